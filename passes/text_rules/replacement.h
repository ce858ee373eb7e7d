// Putting a rule's replacement in the place of a match.

#ifndef GRAFT_PASSES_TEXT_RULES_REPLACEMENT_H_
#define GRAFT_PASSES_TEXT_RULES_REPLACEMENT_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/text_rules/matcher.h"

namespace graft::internal {

// Empty if it is done; otherwise why the model cannot take the replacement. It is an error if the
// replacement does not compute the types of the match. In both cases the nodes stay as they were.
absl::StatusOr<std::string> Replace(const TextRule& rule, const Matcher& match,
                                    absl::FunctionRef<bool(const OpName&)> may_create,
                                    Rewriter& rewriter);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_REPLACEMENT_H_
