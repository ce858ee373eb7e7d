#include "graft/python/targets.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/op.h"
#include "graft/ir/strings.h"

namespace graft::python {
namespace {

template <typename T, typename Predicate>
bool EraseIf(std::vector<T>& items, const Predicate& predicate) {
  const auto end = std::remove_if(items.begin(), items.end(), predicate);
  const bool found = end != items.end();
  items.erase(end, items.end());
  return found;
}

Target BaseOf(const Datum& name) {
  if (name.is_none()) return {};
  std::optional<Target> target = TargetNamed(name.String());
  Require(target.has_value(), "the target ", Quoted(name.String()),
          " is neither 'standard' nor 'onnxruntime'");
  return std::move(target).value_or(Target());
}

Target::Kernel KernelOf(const Datum& description) {
  Target::Kernel kernel;
  kernel.domain = CanonicalDomain(description["domain"].String());
  kernel.op = description["op"].String();
  for (const std::string& name : description["types"].Strings()) {
    const std::optional<ElementType> type = ElementTypeNamed(name);
    Require(type.has_value(), Quoted(name), " is not an element type");
    kernel.types.push_back(type.value_or(ElementType::kUndefined));
  }
  return kernel;
}

}  // namespace

Target TargetOf(const Datum& description) {
  Target target = BaseOf(description["base"]);
  target.ops = description["ops"].Strings();
  for (const Datum& entry : description["kernels"].List()) {
    Target::Kernel kernel = KernelOf(entry);
    EraseIf(target.kernels, [&](const Target::Kernel& old) {
      return old.domain == kernel.domain && old.op == kernel.op;
    });
    target.kernels.push_back(std::move(kernel));
  }
  for (const std::string& name : description["without"].Strings()) {
    const auto is_it = [&](const std::string& other) { return other == name; };
    Require(EraseIf(target.keeps, is_it) || EraseIf(target.mishandles, is_it),
            "the target's base has no pattern or form named ", Quoted(name));
  }
  for (const std::string& name : description["keeps"].Strings()) target.keeps.push_back(name);
  for (const std::string& name : description["mishandles"].Strings()) {
    target.mishandles.push_back(name);
  }
  return target;
}

}  // namespace graft::python
