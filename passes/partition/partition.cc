#include "graft/passes/partition/partition.h"

#include "graft/ir/status.h"
#include "graft/passes/engine/dead_code.h"
#include "graft/passes/inline.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/optimize.h"
#include "graft/passes/partition/dim_bounds.h"
#include "graft/passes/partition/groups.h"
#include "graft/passes/partition/inferred.h"
#include "graft/passes/partition/outline.h"
#include "graft/passes/partition/rows.h"
#include "graft/passes/partition/support.h"

namespace graft {
namespace {

constexpr int64_t kFunctionsSinceIrVersion = 8;

std::string ModelIdOf(const Model& model) {
  for (const Property& entry : model.info().metadata) {
    if (entry.key == "model_id" && !entry.value.empty()) return std::string(entry.value);
  }
  return model.graph().name().empty() ? "unnamed_0" : std::string(model.graph().name());
}

// Leaves a flat graph whose constants are initializers and, for padding, whose shapes are plain.
absl::StatusOr<OptimizeReport> Prepare(Model& model, const PartitionOptions& options, bool pads,
                                       Support& support) {
  std::vector<std::string> notices = support.Misspellings(model);
  InlineOptions inlining;
  inlining.registry = options.preparation.registry;
  inlining.keep_unconvertible = true;
  inlining.filter = [&](const Node& call) { return !support.IsBlocked(call); };
  GRAFT_ASSIGN_OR_RETURN(const InlineReport inlined, Inline(model, inlining));
  notices.insert(notices.end(), inlined.notices.begin(), inlined.notices.end());

  OptimizeOptions rewrites = options.preparation;
  rewrites.passes = {"constants"};
  if (pads) rewrites.passes = {"constants", "remove-identity", "shape-arithmetic", "fold"};
  if (pads && model.graph().opset() < kOldestOpsetForPadding) {
    rewrites.opset = kOldestOpsetForPadding;
    notices.push_back(
        StrCat("raised the opset to ", kOldestOpsetForPadding, ", which padding needs"));
  }
  GRAFT_ASSIGN_OR_RETURN(OptimizeReport report, Optimize(model, rewrites));
  report.notices.insert(report.notices.begin(), notices.begin(), notices.end());
  if (model.ir_version() < kFunctionsSinceIrVersion) {
    GRAFT_RETURN_IF_ERROR(SetIrVersion(model, kFunctionsSinceIrVersion));
  }
  return report;
}

class Partitioner {
 public:
  // `rows` is null unless the parts are to be static.
  Partitioner(const PartitionOptions& options, Support& support, RowChecker* rows,
              const Batch* batch, Outliner& outliner, PartitionReport& report)
      : options_(options),
        support_(support),
        rows_(rows),
        batch_(batch),
        outliner_(outliner),
        report_(report) {}

  absl::Status Cut(Graph& graph) {
    std::vector<Node*> owners;
    const auto keep = [&](Node& node, std::string_view reason) {
      kept_.Add(node, reason);
      if (node.has_subgraphs()) owners.push_back(&node);
    };
    const std::vector<NodeGroup> groups = GatherGroups(graph, [&](Node& node) {
      std::string objection(support_.Objection(node));
      if (objection.empty() && rows_ != nullptr) objection = rows_->Objection(node);
      if (!objection.empty()) keep(node, objection);
      return objection.empty();
    });

    std::optional<Padder> padder;
    if (batch_ != nullptr) padder.emplace(*batch_);
    for (const NodeGroup& group : groups) {
      if (group.size() < options_.min_ops) {
        for (Node* node : group) keep(*node, "its group is smaller than `min_ops`");
        continue;
      }
      for (const Node* node : group) CountLowered(*node);
      GRAFT_ASSIGN_OR_RETURN(report_.parts.emplace_back(),
                             outliner_.Outline(group, padder ? &*padder : nullptr));
    }

    absl::Status status;
    for (const Node* owner : owners) {
      // Only the standard control flow is known to run its bodies on the host.
      if (owner->op() == Op::kOther) continue;
      // Padding reads the batch from outside, which onnxruntime refuses in this body.
      if (owner->op() == Op::kSequenceMap && batch_ != nullptr) continue;
      owner->ForEachSubgraph([&](Graph& body) { status.Update(status.ok() ? Cut(body) : status); });
    }
    return status;
  }

  const KeptTally& kept() const { return kept_; }

 private:
  void CountLowered(const Node& node) {
    ++report_.lowered_nodes;
    node.ForEachSubgraph(
        [&](const Graph& body) { ForEachNode(body, [&](Node&) { ++report_.lowered_nodes; }); });
  }

  const PartitionOptions& options_;
  Support& support_;
  RowChecker* rows_;
  const Batch* batch_;
  Outliner& outliner_;
  PartitionReport& report_;
  KeptTally kept_;
};

}  // namespace

absl::StatusOr<PartitionReport> Partition(Model& model, const PartitionOptions& options) {
  if (model.dialect() != Model::Dialect::kOnnx) return Invalid("this is not an ONNX model");
  if (options.max_batch_size.value_or(1) < 1) return Invalid("a bound must be at least 1");
  const bool pads = options.max_batch_size && options.adjust_batch;
  Support support(options);
  GRAFT_RETURN_IF_ERROR(support.ResolveBlockedNodes(model));
  PartitionReport report;
  report.model_id = ModelIdOf(model);
  GRAFT_ASSIGN_OR_RETURN(report.preparation, Prepare(model, options, pads, support));

  Inferred inferred(model, options.preparation.registry);
  std::optional<Batch> batch;
  std::optional<RowChecker> rows;
  if (pads) {
    if (Value* input = BatchInput(model.graph())) {
      batch.emplace(*input, *options.max_batch_size);
    } else {
      report.preparation.notices.emplace_back(
          "no input has a dynamic first dim, so there is no batch to pad");
    }
    rows.emplace(batch ? &*batch : nullptr, inferred.inference());
  }

  Outliner outliner(model, report.model_id, batch ? &*batch : nullptr, options);
  Partitioner partitioner(options, support, rows ? &*rows : nullptr, batch ? &*batch : nullptr,
                          outliner, report);
  GRAFT_RETURN_IF_ERROR(partitioner.Cut(model.graph()));
  partitioner.kept().AddTo(report);
  if (!report.parts.empty()) model.opsets().Set(kPartitionDomain, 1);
  DeadCode(inferred.inference()).Sweep(model.graph());
  return report;
}

}  // namespace graft
