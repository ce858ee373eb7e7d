#include "graft/passes/cost.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/cost/macs.h"
#include "graft/passes/cost/memory.h"
#include "graft/passes/cost/products.h"
#include "graft/passes/inline.h"

namespace graft {
namespace {

using cost::Formula;

struct Tally {
  void Add(const Tally& other) {
    num_nodes += other.num_nodes;
    macs += other.macs;
    parameters += other.parameters;
    weight_bytes += other.weight_bytes;
    if (other.peak.Estimate() > peak.Estimate()) peak = other.peak;
  }

  CostReport::Row AsRow(std::string_view name, std::string_view op) const {
    return {std::string(name),
            std::string(op),
            num_nodes,
            {macs.number(), macs.ToString()},
            parameters,
            weight_bytes,
            {peak.number(), peak.ToString()}};
  }

  int64_t num_nodes = 0;
  Formula macs;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  Formula peak;
};

// Formulas need a name for each dynamic dim of the inputs.
void NameOpenDims(Model& model, Inference& inference) {
  inference.Begin(model.graph());
  for (Value* input : model.graph().inputs()) {
    const Type& type = input->type();
    if (!type.has_rank() || type.is_static() || input->initializer() != nullptr) continue;
    DimList dims(type.dims().begin(), type.dims().end());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (Formula(dims[axis]).is_known()) continue;
      std::string name = StrCat(input->name(), "_dim", axis);
      while (model.types().HasSymbol(name)) name += '_';
      dims[axis] = model.types().Symbol(name);
    }
    input->set_declared_type(&model.types().Tensor(type.element(), dims));
  }
}

int64_t BytesOf(const Tensor& tensor) {
  if (!tensor.is_sparse()) return static_cast<int64_t>(tensor.byte_size());
  const Tensor* indices = tensor.sparse_indices();
  return BytesOf(*tensor.sparse_values()) + (indices != nullptr ? BytesOf(*indices) : 0);
}

// Shapes, indices, masks, scalars and the settings of an operator are not learned.
int64_t ParametersOf(const Tensor& tensor, const Use& use) {
  if (const std::optional<int64_t> unpacked = cost::UnpackedCount(use)) return *unpacked;
  const Op op = use.user().op();
  const bool is_setting = op == Op::kResize || op == Op::kUpsample || op == Op::kOneHot ||
                          HasTrait(op, kQuantizing) ||
                          (use.user().op_name().type == "MatMulNBits" && use.index() < 5);
  if (tensor.rank() == 0 || (is_setting && use.index() > 0)) return 0;
  const ElementType element = tensor.element();
  const bool is_quantized =
      IsInteger(element) && (BitsOf(element) <= 16 || op == Op::kDequantizeLinear ||
                             (op == Op::kQLinearConv && use.index() == QLinearConvOp::kBias));
  return IsFloat(element) || is_quantized ? tensor.count() : 0;
}

// Gives each weight to its first reader, past the nodes that only transpose or dequantize it.
class WeightCounter {
 public:
  explicit WeightCounter(const Model& model) : values_(model.value_capacity()) {}

  void Add(const Node& node, Tally& tally) {
    Weights read;
    for (const Use& use : node.operands()) {
      const Value* value = use.value();
      if (value == nullptr || std::exchange(values_[value->id()].is_counted, true)) continue;
      const Weights& passed = values_[value->id()];
      const Tensor* tensor =
          value->producer() != nullptr ? value->constant() : value->initializer();
      read.parameters += tensor != nullptr ? ParametersOf(*tensor, use) : passed.parameters;
      read.bytes += tensor != nullptr ? BytesOf(*tensor) : passed.bytes;
    }
    const Value* result = node.output();
    if (result != nullptr && result->is_constant_derived() && result->num_uses() > 0) {
      values_[result->id()] = read;
    } else {
      tally.parameters += read.parameters;
      tally.weight_bytes += read.bytes;
    }
  }

 private:
  struct Weights {
    int64_t parameters = 0;
    int64_t bytes = 0;
    bool is_counted = false;
  };

  std::vector<Weights> values_;  // By value id.
};

std::string OperatorOf(const Node& node) {
  const OpName& name = node.op_name();
  return name.domain.empty() ? StrCat(name.type) : StrCat(name.domain, ":", name.type);
}

CostReport Count(Model& model, Inference& inference, bool lists_nodes) {
  CostReport report;
  std::vector<Formula> macs(model.node_capacity());
  for (cost::NodeMacs& entry : cost::MacsOf(model.graph(), inference)) {
    macs[entry.node->id()] = std::move(entry.macs);
    if (!entry.gap.empty())
      report.uncounted.push_back(StrCat(Describe(*entry.node), ": ", entry.gap));
  }
  const cost::Memory memory = cost::MemoryOf(model);
  if (!memory.unknown.empty()) {
    const size_t others = memory.unknown.size() - 1;
    report.uncounted.push_back(StrCat("the memory of ", Quoted(memory.unknown[0]->name()),
                                      others > 0 ? StrCat(" and ", others, " more") : "",
                                      ": the size is not known"));
  }

  Tally total;
  std::map<std::string, Tally> by_operator;
  WeightCounter weights(model);
  ForEachNode(model.graph(), [&](const Node& node) {
    if (node.op() == Op::kConstant) return;
    Tally tally = {1, macs[node.id()], 0, 0, memory.at_node[node.id()]};
    weights.Add(node, tally);
    total.Add(tally);
    const std::string op = OperatorOf(node);
    by_operator[op].Add(tally);
    if (!lists_nodes) return;
    const bool goes_by_result = node.name().empty() && node.output() != nullptr;
    report.nodes.push_back(tally.AsRow(goes_by_result ? node.output()->name() : node.name(), op));
  });
  ForEachGraph(model.graph(), [&](Graph& graph) { weights.Add(graph.return_node(), total); });
  total.peak = memory.peak;
  report.total = total.AsRow("", "");

  std::vector<std::pair<std::string, Tally>> ranked(by_operator.begin(), by_operator.end());
  const auto rank = [](const Tally& x) { return std::pair(x.macs.Estimate(), x.weight_bytes); };
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const auto& a, const auto& b) { return rank(a.second) > rank(b.second); });
  for (const auto& [op, tally] : ranked) report.operators.push_back(tally.AsRow("", op));
  return report;
}

}  // namespace

absl::StatusOr<CostReport> CountCost(const Model& model, const CostOptions& options) {
  const OpRegistry standard = DefaultRegistry();
  const OpRegistry& registry = options.registry != nullptr ? *options.registry : standard;
  std::unique_ptr<Model> copy = CloneModel(model);
  if (copy->dialect() == Model::Dialect::kCaffe2) {
    GRAFT_ASSIGN_OR_RETURN(caffe2::Export exported, caffe2::ExportToOnnx(*copy));
    copy = std::move(exported.model);
  }
  if (!copy->functions().empty()) {
    InlineOptions inlining;
    inlining.keep_unconvertible = true;
    inlining.registry = &registry;
    GRAFT_RETURN_IF_ERROR(Inline(*copy, inlining).status());
  }
  Inference inference(*copy, registry);
  NameOpenDims(*copy, inference);
  inference.InferAll(copy->graph());
  return Count(*copy, inference, options.nodes);
}

}  // namespace graft
