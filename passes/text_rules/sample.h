// A model on which to try a rule.

#ifndef GRAFT_PASSES_TEXT_RULES_SAMPLE_H_
#define GRAFT_PASSES_TEXT_RULES_SAMPLE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/text_rules/rule_file.h"

namespace graft::internal {

// The pattern as a main graph, with the functions of its file that define the operators of the
// rule. An attribute has the value that the pattern's header gives it; failing that, a float has
// an arbitrary one, and any other is left out. Inputs have only the types that they declare.
absl::StatusOr<std::unique_ptr<Model>> SampleOf(const TextRule& rule);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_SAMPLE_H_
