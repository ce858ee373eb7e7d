// The names of operators and attributes. What they mean is in ops/.

#ifndef GRAFT_IR_OP_H_
#define GRAFT_IR_OP_H_

#include <cstdint>
#include <string_view>

namespace graft {

class Function;

inline constexpr std::string_view kOnnxDomain = {};
inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kCaffe2Domain = "org.pytorch.caffe2";

// "" and "ai.onnx" are one domain.
constexpr std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? kOnnxDomain : domain;
}

// The standard operators. The numbers change between releases: do not store them.
enum class Op : uint16_t {
  kOther,   // A custom operator or a function call: see Node::op_name.
  kReturn,  // The user of a graph's outputs. It is in no node list.
#define GRAFT_OP(enumerator, domain, name) enumerator,
#include "graft/ir/operators.inc"
#undef GRAFT_OP
  kCount,
};
inline constexpr int kNumOps = static_cast<int>(Op::kCount);

// The attribute names of the standard operators. The numbers change between releases.
enum class Attr : uint16_t {
  kOther,  // Any other name: see Attribute::name.
#define GRAFT_ATTR(enumerator, name) enumerator,
#include "graft/ir/attributes.inc"
#undef GRAFT_ATTR
  kCount,
};

// All O(1).
std::string_view NameOf(Op op);
std::string_view DomainOf(Op op);
Op OpNamed(std::string_view domain, std::string_view type);
std::string_view NameOf(Attr attr);
Attr AttrNamed(std::string_view name);

// An operator's identity. A model interns these, so within one model equal means same address.
struct OpName {
  std::string_view domain;  // Canonical.
  std::string_view type;
  std::string_view overload;
  Op op = Op::kOther;
  uint32_t id = 0;               // Dense within the model.
  Function* function = nullptr;  // The model's function of this name, if it has one.
};

}  // namespace graft

#endif  // GRAFT_IR_OP_H_
