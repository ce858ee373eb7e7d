#include "graft/ir/op.h"

#include <array>
#include <cstddef>

namespace graft {
namespace {

constexpr std::string_view kOpNames[] = {
    "",
    "Return",
#define GRAFT_OP(enumerator, domain, name) name,
#include "graft/ir/operators.inc"
#undef GRAFT_OP
};

constexpr bool kIsMl[] = {
    false,
    false,
#define GRAFT_OP(enumerator, domain, name) (domain) == kMlDomain,
#include "graft/ir/operators.inc"
#undef GRAFT_OP
};

constexpr std::string_view kAttrNames[] = {
    "",
#define GRAFT_ATTR(enumerator, name) name,
#include "graft/ir/attributes.inc"
#undef GRAFT_ATTR
};

// An open-addressed table of indices into a list of names, built by the compiler. 0 is a free slot.
constexpr size_t kSlots = 2048;
using NameIndex = std::array<uint16_t, kSlots>;

constexpr size_t FirstSlot(std::string_view name) {
  const auto at = [name](size_t index) { return size_t{static_cast<unsigned char>(name[index])}; };
  const size_t size = name.size();
  return (size * 389 + at(0) * 131 + at(size / 2) * 17 + at(size - 1)) % kSlots;
}

template <size_t kCount>
constexpr NameIndex IndexOf(const std::string_view (&names)[kCount], size_t first) {
  NameIndex index = {};
  for (size_t i = first; i < kCount; ++i) {
    size_t slot = FirstSlot(names[i]);
    while (index[slot] != 0) slot = (slot + 1) % kSlots;
    index[slot] = static_cast<uint16_t>(i);
  }
  return index;
}

constexpr NameIndex kOpIndex = IndexOf(kOpNames, 2);
constexpr NameIndex kAttrIndex = IndexOf(kAttrNames, 1);

uint16_t Find(const NameIndex& index, const std::string_view* names, std::string_view name) {
  if (name.empty()) return 0;
  size_t slot = FirstSlot(name);
  while (index[slot] != 0 && names[index[slot]] != name) slot = (slot + 1) % kSlots;
  return index[slot];
}

}  // namespace

std::string_view NameOf(Op op) { return kOpNames[static_cast<size_t>(op)]; }
std::string_view DomainOf(Op op) {
  return kIsMl[static_cast<size_t>(op)] ? kMlDomain : kOnnxDomain;
}

Op OpNamed(std::string_view domain, std::string_view type) {
  const auto op = static_cast<Op>(Find(kOpIndex, kOpNames, type));
  return DomainOf(op) == CanonicalDomain(domain) ? op : Op::kOther;
}

std::string_view NameOf(Attr attr) { return kAttrNames[static_cast<size_t>(attr)]; }
Attr AttrNamed(std::string_view name) {
  return static_cast<Attr>(Find(kAttrIndex, kAttrNames, name));
}

}  // namespace graft
