#include "graft/passes/precision/quantize.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/recipes/quantized.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/precision/readers.h"
#include "graft/passes/precision/weights.h"
#include "graft/passes/targets/op_list.h"
#include "graft/passes/targets/standard.h"

namespace graft::precision {
namespace {

using Order = recipes::BlockFormat::Order;

constexpr int64_t kDefaultBlockSize = 32;
constexpr int64_t kOpsetOfBlocks = 21;  // In DequantizeLinear.
constexpr int64_t kOpsetOfDynamicQuantizeLinear = 11;
constexpr int64_t kOpsetOfBroadcasting = 7;

// A weight on its way into the graph.
struct Plan {
  Weight weight;
  StoredMatrix matrix;
  recipes::QuantizedMatrix tensors;
};

std::string NameOf(const Weight& weight) { return std::string(weight.value->name()); }

// The innermost graph around all the readers.
Graph& HomeOf(const Weight& weight) {
  Graph* home = nullptr;
  for (const std::vector<Node*>* readers : {&weight.products, &weight.lookups}) {
    for (const Node* reader : *readers) {
      if (home == nullptr) home = &reader->graph();
      while (!home->Encloses(reader->graph())) home = home->parent();
    }
  }
  return *home;
}

// With room for a code that lies beyond the block's extremes.
bool HasRoom(double peak, ElementType type) {
  return peak <= (type == ElementType::kFloat16 ? 65504 : std::numeric_limits<float>::max()) / 4;
}

class Quantizer {
 public:
  Quantizer(Model& model, const PrecisionOptions& options, const KeepList& keep,
            const OpRegistry& registry, PrecisionReport& report)
      : model_(model), options_(options), keep_(keep), registry_(registry), report_(report) {}

  absl::Status Run() {
    GRAFT_ASSIGN_OR_RETURN(std::vector<Plan> plans, Survey());
    GRAFT_ASSIGN_OR_RETURN(const int64_t opset, OpsetFor(plans));
    if (opset > 0) {
      GRAFT_RETURN_IF_ERROR(RaiseOpset(opset));
      GRAFT_ASSIGN_OR_RETURN(plans, Survey());
    }
    const auto stays = std::stable_partition(plans.begin(), plans.end(), [](const Plan& plan) {
      return plan.weight.obstacle == nullptr;
    });
    for (auto plan = stays; plan != plans.end(); ++plan) {
      report_.unquantized.push_back({NameOf(plan->weight), plan->weight.obstacle});
    }
    plans.erase(stays, plans.end());
    if (plans.empty()) return absl::OkStatus();
    RaiseIrVersion(model_);
    // At version 3 the weights are inputs too.
    if (model_.ir_version() <= 3) GRAFT_RETURN_IF_ERROR(SetIrVersion(model_, 4));
    Rewrite(plans);
    return absl::OkStatus();
  }

 private:
  bool Admits(std::string_view domain, std::string_view op) const {
    return OpList(options_.target_ops).Admits(domain, op) &&
           (!options_.target || OpList(options_.target->ops).Admits(domain, op));
  }

  bool CanCreate(std::string_view op, ElementType type) const {
    return options_.target && Admits(kMicrosoftDomain, op) &&
           HasKernel(*options_.target, kMicrosoftDomain, op, type, model_.graph().opset())
               .value_or(false);
  }

  StoredMatrix FormOf(const Weight& weight) const {
    const Tensor& tensor = *weight.value->constant();
    StoredMatrix matrix;
    matrix.element = tensor.element();
    matrix.rows = weight.rows();
    matrix.columns = tensor.count() / matrix.rows;
    matrix.has_blocks = options_.quantize != Quantization::kDynamicInt8;
    recipes::BlockFormat& format = matrix.format;
    format.bits = options_.quantize == Quantization::kInt4 ? 4 : 8;
    format.block_size = options_.block_size.value_or(kDefaultBlockSize);
    // GatherBlockQuantized knows no padding, of the codes or of the zero points.
    const bool table_packs = CanCreate(kGatherBlockQuantized, ElementType::kUint8) &&
                             matrix.element != ElementType::kBfloat16 &&
                             matrix.rows % (format.block_size * 8 / format.bits) == 0;
    if (matrix.has_blocks && (weight.products.empty() || CanCreate(kMatMulNBits, matrix.element)) &&
        (weight.lookups.empty() || table_packs)) {
      format.order = Order::kPackedColumns;
    } else if (!weight.lookups.empty()) {
      format.bits = 8;  // Gather takes no narrower type.
      if (weight.products.empty()) format.order = Order::kColumns;
    }
    return matrix;
  }

  absl::StatusOr<std::vector<Plan>> Survey() {
    Settle(model_);  // The report needs a name for each weight.
    Inference inference(model_, registry_);
    inference.InferAll(model_.graph());
    for (const Function* function : model_.functions()) inference.InferAll(function->body());
    std::vector<Plan> plans;
    for (Weight& weight : FindWeights(model_, options_.quantize_embeddings, keep_)) {
      Plan& plan = plans.emplace_back(Plan{std::move(weight)});
      if (plan.weight.obstacle != nullptr) continue;
      plan.matrix = FormOf(plan.weight);
      const auto [entry, is_new] =
          encodings_.try_emplace({plan.weight.value->constant(), plan.weight.is_transposed,
                                  plan.matrix.format.bits, plan.matrix.format.order});
      if (!is_new) {
        std::tie(plan.tensors, plan.weight.obstacle) = entry->second;
      } else if (const absl::Status read = Encode(plan); !read.ok()) {
        // Under another code, since kNotFound would blame an option for a missing file.
        return Invalid("tensor ", Quoted(NameOf(plan.weight)), ": ", MessageOf(read));
      }
      entry->second = {plan.tensors, plan.weight.obstacle};
    }
    return plans;
  }

  // The opset to raise the model to, or 0. Fails if the target lacks an operator.
  absl::StatusOr<int64_t> OpsetFor(const std::vector<Plan>& plans) const {
    int64_t opset = 0;
    for (const Plan& plan : plans) {
      if (plan.weight.obstacle != nullptr) continue;
      int64_t needed = kOpsetOfBroadcasting;
      std::vector<Op> ops;
      if (!plan.matrix.has_blocks) {
        needed = kOpsetOfDynamicQuantizeLinear;
        ops = {Op::kCast, Op::kMul};
        if (!plan.weight.products.empty()) {
          ops.insert(ops.begin(), {Op::kDynamicQuantizeLinear, Op::kMatMulInteger});
        }
      } else if (!plan.matrix.is_packed()) {
        needed = kOpsetOfBlocks;
        ops = {Op::kDequantizeLinear};
      }
      for (const Op op : ops) {
        if (Admits(kOnnxDomain, graft::NameOf(op))) continue;
        return Invalid("quantizing needs ", graft::NameOf(op),
                       ", which the target's operators lack");
      }
      if (plan.weight.value->graph().opset() < needed) opset = std::max(opset, needed);
    }
    return opset > 0 ? std::max(opset, model_.graph().opset()) : 0;
  }

  absl::Status RaiseOpset(int64_t opset) {
    const std::string need = StrCat("quantizing needs opset ", opset);
    if (options_.keep_opset)
      return absl::NotFoundError(StrCat(need, ", so `opset` cannot be lower"));
    ConvertOpsetOptions converting;
    converting.registry = &registry_;
    const absl::StatusOr<ConvertOpsetReport> done = ConvertOpset(model_, opset, converting);
    GRAFT_RETURN_IF_ERROR(Within(need, done.status()));
    report_.notices.insert(report_.notices.end(), done->notices.begin(), done->notices.end());
    return absl::OkStatus();
  }

  // Scans the weight, and makes its recipes or finds an obstacle.
  static absl::Status Encode(Plan& plan) {
    const StoredMatrix& matrix = plan.matrix;
    const Tensor& stored = *plan.weight.value->constant();
    recipes::Peaks peaks;
    if (matrix.has_blocks) {
      GRAFT_ASSIGN_OR_RETURN(const recipes::Range range, recipes::RangeOf(stored));
      peaks = {{range.peak()}, !range.is_finite()};
    } else {
      const int64_t rows = plan.weight.is_transposed ? 1 : matrix.rows;
      GRAFT_ASSIGN_OR_RETURN(peaks, recipes::PeaksOf(stored, {1, rows, matrix.columns}));
    }
    const double peak = *std::max_element(peaks.of_channel.begin(), peaks.of_channel.end());
    if (peaks.has_nan || !HasRoom(peak, matrix.element)) {
      plan.weight.obstacle = "it has a NaN, an infinity, or a number close to one";
      return absl::OkStatus();
    }
    const Tensor* plain = &stored;
    if (plan.weight.is_transposed) {
      GRAFT_ASSIGN_OR_RETURN(plain, recipes::Transposed(stored, {1, 0}));
    }
    GRAFT_ASSIGN_OR_RETURN(plan.tensors, matrix.has_blocks
                                             ? recipes::QuantizedInBlocks(*plain, matrix.format)
                                             : recipes::QuantizedByColumn(*plain, peaks.of_channel,
                                                                          matrix.format.order));
    if (SizeOf(plan.tensors) >= stored.byte_size()) {
      plan.weight.obstacle = "it has too few rows to become smaller";
    }
    return absl::OkStatus();
  }

  static uint64_t SizeOf(const recipes::QuantizedMatrix& tensors) {
    return tensors.codes->byte_size() + tensors.scales->byte_size() +
           (tensors.zero_points != nullptr ? tensors.zero_points->byte_size() : 0);
  }

  void Store(Plan& plan) {
    const std::string name = NameOf(plan.weight);
    Graph& home = HomeOf(plan.weight);
    const auto add = [&](const Tensor* tensor, std::string_view suffix) -> Value* {
      if (tensor == nullptr) return nullptr;
      return &home.AddInitializer(*tensor, StrCat(name, suffix));
    };
    StoredMatrix& matrix = plan.matrix;
    const Tensor* codes = plan.tensors.codes;
    if (matrix.is_packed() && plan.weight.products.empty()) {
      const int64_t dims[] = {matrix.columns, codes->count() / matrix.columns};
      TensorSpec flat = codes->spec();
      flat.dims = dims;
      codes = &model_.NewTensor(flat);
    }
    matrix.codes = add(codes, "_codes");
    matrix.scales = add(plan.tensors.scales, "_scales");
    matrix.zero_points = add(plan.tensors.zero_points, "_zeros");
    report_.quantized.push_back({name, plan.weight.value->constant()->byte_size(),
                                 SizeOf(plan.tensors), plan.tensors.error});
  }

  void Rewrite(std::vector<Plan>& plans) {
    absl::flat_hash_map<const Node*, const StoredMatrix*> matrices;
    size_t wide_tables = 0;
    for (Plan& plan : plans) {
      Store(plan);
      for (const Node* reader : plan.weight.products) matrices[reader] = &plan.matrix;
      for (const Node* reader : plan.weight.lookups) matrices[reader] = &plan.matrix;
      wide_tables += options_.quantize == Quantization::kInt4 && plan.matrix.format.bits == 8;
    }
    ReaderWriter writer;
    const auto replace = [&](Node& node) {
      if (const auto entry = matrices.extract(&node)) writer.Replace(node, *entry.mapped());
    };
    ForEachNode(model_.graph(), replace);
    for (const Function* function : model_.functions()) ForEachNode(function->body(), replace);

    for (const Plan& plan : plans) {
      for (Node* transpose : plan.weight.transposes) transpose->Erase();
      Value& floats = *plan.weight.value;
      if (floats.producer() != nullptr) {
        floats.producer()->Erase();
      } else {
        floats.graph().RemoveInitializer(floats);
      }
    }

    std::stable_sort(report_.quantized.begin(), report_.quantized.end(),
                     [](const auto& a, const auto& b) { return a.error > b.error; });
    if (wide_tables > 0) {
      report_.notices.push_back(StrCat(wide_tables,
                                       wide_tables == 1 ? " table has" : " tables have",
                                       " 8 bits, since the target cannot gather them in 4"));
    }
    if (writer.dequantizes_outside()) {
      report_.notices.emplace_back(
          "weights that several subgraphs share are dequantized outside them, in every run; with "
          "`target` onnxruntime they need not be");
    }
  }

  Model& model_;
  const PrecisionOptions& options_;
  const KeepList& keep_;
  const OpRegistry& registry_;
  PrecisionReport& report_;
  // What Encode gave, so that the survey after raising the opset reads nothing again.
  absl::flat_hash_map<std::tuple<const Tensor*, bool, int, Order>,
                      std::pair<recipes::QuantizedMatrix, const char*>>
      encodings_;
};

}  // namespace

absl::Status CheckQuantizing(const PrecisionOptions& options) {
  if (options.quantize_embeddings && options.quantize == Quantization::kNone) {
    return absl::NotFoundError("`quantize_embeddings` needs `quantize`");
  }
  if (!options.block_size) return absl::OkStatus();
  if (options.quantize != Quantization::kInt4 && options.quantize != Quantization::kInt8) {
    return absl::NotFoundError("`block_size` needs `quantize` int4 or int8");
  }
  const int64_t size = *options.block_size;
  if (size >= 16 && size <= 256 && (size & (size - 1)) == 0) return absl::OkStatus();
  return absl::NotFoundError(StrCat(
      "`block_size` must be 16, 32, 64, 128 or 256, not ", size,
      ": onnxruntime gives zeros for larger blocks, and has no quantized kernel for the others"));
}

absl::Status Quantize(Model& model, const PrecisionOptions& options, const KeepList& keep,
                      const OpRegistry& registry, PrecisionReport& report) {
  return Quantizer(model, options, keep, registry, report).Run();
}

}  // namespace graft::precision
