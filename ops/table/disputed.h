// Nodes on which the specification, ONNX's inference and onnxruntime disagree.

#ifndef GRAFT_OPS_TABLE_DISPUTED_H_
#define GRAFT_OPS_TABLE_DISPUTED_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "graft/ir/constants.h"
#include "graft/ir/node.h"

namespace graft {

// A sentence on who disagrees about `node` in `opset`, in some run that the facts about its inputs
// allow. Empty if nobody does.
std::string_view Dispute(const Node& node, int64_t opset);
// Likewise in any version of its operator.
std::string_view Dispute(const Node& node);
// Only a dispute that `opset` ended, so that the node may compute something else on either side.
std::string_view DisputeSettledIn(const Node& node, int64_t opset);

// It is disputed, and Doubt::is_declarable.
bool HasDeclarableDispute(const Node& node);

// The table, as the manual has it.
std::string DisputesAsMarkdown();

// What a dispute leaves open. The elements of the results always are.
struct Doubt {
  explicit operator bool() const { return is_raised; }

  bool is_raised = false;
  // False if ordinary nodes may meet the condition in some run. Rules then treat the node as usual.
  bool stops_rules = false;
  bool covers_rank = false;
  uint64_t axes = 0;        // A bit for each axis whose extent is open.
  size_t first_result = 0;  // Earlier results are agreed on.
  std::string_view sentence;
  // The specification, ONNX's inference and the shape rule agree, so a model may declare that
  // shape.
  bool is_declarable = false;
};

// A node as inference sees it.
struct Suspect {
  const Node& node;
  int64_t opset;
  // What an attribute reference stands for, or null.
  absl::FunctionRef<const Attribute*(const Attribute&)> resolve;
  // The elements of a small float tensor, if they are known.
  std::optional<NumberList> (*numbers_of)(const Value&);
};

// A quick test. If it fails, DoubtAbout finds nothing.
bool MayBeDisputed(const Node& node);
// All that the table holds against the node, with the first entry's sentence.
Doubt DoubtAbout(const Suspect& suspect);

}  // namespace graft

#endif  // GRAFT_OPS_TABLE_DISPUTED_H_
