// Reading a model's node as a pattern of another opset spells it.

#ifndef GRAFT_PASSES_TEXT_RULES_SPELLING_H_
#define GRAFT_PASSES_TEXT_RULES_SPELLING_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"
#include "graft/ops/table/signature.h"
#include "graft/ops/views/view.h"

namespace graft::internal {

// Holds the lists of attributes that no node has.
struct AttributeLists {
  std::deque<IntList> ints;
  std::deque<std::vector<float>> floats;
};

// A standard node of opset `own` means the same in `other`, once its arguments have moved.
bool MeansTheSame(const Node& node, int64_t own, int64_t other);

// The attributes of `op` that later versions take as inputs.
absl::Span<const Argument> MovedArguments(Op op);

// What leaving the attribute out would mean for `node`; nothing if that has no spelling.
std::optional<Attribute> DefaultOf(const AttributeSpec& spec, const Node& node,
                                   AttributeLists& lists);

// Two values of an attribute of `node` agree. An `axis` may count from either end.
bool AreEquivalent(const Attribute& a, const Attribute& b, const Node& node);

// Nothing unless an attribute of `kind` holds exactly these elements.
std::optional<Attribute> AsAttribute(const Tensor& tensor, AttrName name, Attribute::Kind kind,
                                     AttributeLists& lists);
// The input that later versions take for this attribute of `node`. Null if its type is unknown.
const Tensor* AsInput(const Attribute& attribute, const Node& node);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_SPELLING_H_
