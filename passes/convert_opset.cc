#include "graft/passes/convert_opset.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graft/ir/status.h"
#include "graft/passes/opset/converter.h"

namespace graft {
namespace {

using internal::Conversion;
using internal::ConversionResult;

bool LowersAnything(const Model& model, int64_t opset) {
  return model.graph().opset() > opset ||
         std::any_of(model.functions().begin(), model.functions().end(),
                     [&](const Function* function) { return function->body().opset() > opset; });
}

// Within a function, types and attributes are unknown. Where that is in the way, this has
// `conversion` inline the functions at fault, or failing that, all.
absl::StatusOr<std::vector<internal::Blocker>> Plan(const Model& model, Conversion& conversion) {
  GRAFT_ASSIGN_OR_RETURN(const ConversionResult alone, Rehearse(model, conversion));
  if (model.functions().empty()) return alone.blockers;
  if (alone.blockers.empty() && !LowersAnything(model, conversion.opset)) return alone.blockers;

  Conversion whole = conversion;
  whole.inlining.emplace();
  GRAFT_ASSIGN_OR_RETURN(const ConversionResult inlined, Rehearse(model, whole));
  // Only inlining shows whether the older operators take the types that reach them.
  if (inlined.type_misfits <= alone.type_misfits) {
    if (alone.blockers.empty()) return alone.blockers;
    std::set<std::string> at_fault;
    for (const internal::Blocker& blocker : alone.blockers) at_fault.insert(blocker.function);
    conversion.inlining.emplace().filter = [at_fault](const Node& call) {
      return at_fault.count(internal::FullName(call.op_name())) > 0;
    };
    GRAFT_ASSIGN_OR_RETURN(const ConversionResult partly, Rehearse(model, conversion));
    if (partly.blockers.empty()) return partly.blockers;
  }
  conversion = std::move(whole);
  return inlined.blockers;
}

}  // namespace

absl::StatusOr<ConvertOpsetReport> ConvertOpset(Model& model, int64_t opset,
                                                const ConvertOpsetOptions& options) {
  if (model.dialect() != Model::Dialect::kOnnx) return Invalid("a Caffe2 net has no opset");
  if ((opset < internal::kOldestOpset || opset > kNewestOpset) && opset != model.graph().opset()) {
    return absl::NotFoundError(StrCat("graft converts to opsets ", internal::kOldestOpset, " to ",
                                      kNewestOpset, ", not to ", opset));
  }
  Conversion conversion;
  conversion.opset = opset;
  conversion.should_expand = options.should_expand;
  conversion.expands_foreign = options.should_expand != nullptr;
  conversion.exact = options.exact;
  conversion.registry = options.registry;
  GRAFT_ASSIGN_OR_RETURN(const std::vector<internal::Blocker> blockers, Plan(model, conversion));
  if (!blockers.empty()) {
    return internal::BlockedBy(StrCat("cannot convert to opset ", opset), blockers);
  }
  GRAFT_ASSIGN_OR_RETURN(ConversionResult result, Convert(model, conversion));
  ConvertOpsetReport report = {std::move(result.report.notices)};
  if (const uint64_t count = result.report.functions_removed; result.report.calls > 0) {
    report.notices.push_back(StrCat(count, count == 1 ? " function was" : " functions were",
                                    " inlined, since converting needs what only a call tells"));
  }
  return report;
}

}  // namespace graft
