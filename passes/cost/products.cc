#include "graft/passes/cost/products.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "graft/ops/views/einsum.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft::cost {
namespace {

constexpr std::string_view kMicrosoftDomain = "com.microsoft";

int RankOf(const Value* value) { return value != nullptr ? value->type().rank() : -1; }
Dim DimOf(const Value* value, int axis) {
  return value != nullptr ? value->type().dim(axis) : Dim();
}

// Of the axes from `first` on.
Formula Elements(const Value* value, int first = 0) {
  if (RankOf(value) < first) return Dim();
  return Formula::Product(value->type().dims().subspan(static_cast<size_t>(first)));
}

Formula Convolution(const Value* sites, const Value* weights) {
  return Elements(sites) * Elements(weights, 1);
}

// The two are equal, and one may be known better.
Formula Inner(Dim a, Dim b) { return b.is_number() || !Formula(a).is_known() ? b : a; }

Formula MatMul(const Node& node, const Value* a, const Value* b) {
  return Elements(node.output()) * Inner(DimOf(a, -1), DimOf(b, RankOf(b) == 1 ? 0 : -2));
}

Formula Gemm(const GemmOp& gemm) {
  return Elements(gemm.node().output()) *
         Inner(DimOf(gemm.a(), gemm.trans_a() ? 0 : 1), DimOf(gemm.b(), gemm.trans_b() ? 1 : 0));
}

// Operands are multiplied from the left, and an axis is summed as soon as nothing else needs it.
Formula Einsum(const Node& node) {
  std::vector<int> ranks;
  for (const Use& use : node.operands()) ranks.push_back(RankOf(use.value()));
  const auto terms = EinsumLabels(EinsumOp(node).equation(), ranks);
  if (!terms) return Dim();
  std::map<int64_t, size_t> last_term;
  for (size_t i = 0; i < terms->size(); ++i) {
    for (const int64_t label : (*terms)[i]) last_term[label] = i;
  }
  Formula sum;
  std::map<int64_t, Dim> open;
  for (size_t i = 0; i < ranks.size(); ++i) {
    for (int axis = 0; axis < ranks[i]; ++axis) {
      const Dim dim = DimOf(node.input(i), axis);
      Dim& known = open.try_emplace((*terms)[i][axis], dim).first->second;
      if (known.Is(1) || (dim.is_number() && !dim.Is(1))) known = dim;
    }
    if (i == 0) continue;
    DimList extents;
    for (auto entry = open.begin(); entry != open.end();) {
      extents.push_back(entry->second);
      entry = last_term[entry->first] == i ? open.erase(entry) : std::next(entry);
    }
    sum += Formula::Product(extents);
  }
  return sum;
}

Formula Recurrent(const RecurrentOp& op) {
  return Formula::Product({DimOf(op.data(), 0), DimOf(op.data(), 1)}) *
         (Elements(op.weights()) + Elements(op.recurrence()));
}

// Each element of the queries and of the result meets each key once.
Formula Attending(const Formula& queries, const Node& node, Dim keys, const Value* past) {
  return (queries + Elements(node.output())) *
         (Formula(keys) + (past != nullptr ? DimOf(past, -2) : Dim(0)));
}

Formula Attention(const AttentionOp& op) {
  return Attending(Elements(op.query()), op.node(), DimOf(op.key(), -2), op.past_key());
}

// onnxruntime's operators have no views. Their operands are numbered as in its ContribOperators.md.

Formula MultiHeadAttention(const Node& node) {
  const Value* query = node.input(0);
  const Value* key = node.input(1);
  if (key == nullptr) {  // Query, key and value are packed in one input.
    return Attending(Elements(node.output()), node, DimOf(query, 1), node.input(6));
  }
  return Attending(Elements(query), node, DimOf(key, RankOf(key) == 4 ? 2 : 1), node.input(6));
}

Formula GroupQueryAttention(const Node& node) {
  // A cache that is one buffer for past and present is longer than the total.
  const Value* total = node.input(6);
  const Contents* known = total != nullptr ? total->contents() : nullptr;
  Dim keys = known != nullptr && known->elements.size() == 1 ? known->elements[0] : Dim();
  if (const std::optional<int64_t> number = ConstantInt(total)) keys = *number;
  const Formula queries = Elements(node.output());
  return Formula(keys).is_known()
             ? Attending(queries, node, keys, nullptr)
             : Attending(queries, node, DimOf(node.input(0), 1), node.input(3));
}

// It projects its input to queries, keys and values first.
Formula ProjectingAttention(const Node& node) {
  const Value* input = node.input(0);
  const Value* weights = node.input(1);
  const IntSpan widths = node.Ints("qkv_hidden_sizes");
  const Formula tokens = Formula::Product({DimOf(input, 0), DimOf(input, 1)});
  const Formula queries = widths.empty() ? Elements(node.output()) : tokens * Dim(widths[0]);
  return tokens * Elements(weights) + Attending(queries, node, DimOf(input, 1), node.input(4));
}

Formula FusedMatMul(const Node& node) {
  const int axis = node.Int("transA") == 0 || RankOf(node.input(0)) == 1 ? -1
                   : node.Int("transBatchA") != 0                        ? 0
                                                                         : -2;
  return Elements(node.output()) * DimOf(node.input(0), axis);
}

std::optional<Formula> OfMicrosoft(const Node& node) {
  const std::string_view type = node.op_name().type;
  if (type == "MultiHeadAttention") return MultiHeadAttention(node);
  if (type == "GroupQueryAttention") return GroupQueryAttention(node);
  if (type == "Attention") return ProjectingAttention(node);
  if (type == "MatMulNBits") return Elements(node.output()) * Dim(node.Int("K"));
  if (type == "FusedMatMul") return FusedMatMul(node);
  if (type == "FusedGemm") return Gemm(GemmOp(node));
  if (type == "FusedConv") return Convolution(node.output(), node.input(ConvOp::kWeights));
  if (type == "DynamicQuantizeMatMul" || type == "MatMulIntegerToFloat") {
    return MatMul(node, node.input(0), node.input(1));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Formula> ProductsOf(const Node& node) {
  if (HasTrait(node.op(), kRecurrent)) return Recurrent(RecurrentOp(node));
  switch (node.op()) {
    case Op::kConv:
    case Op::kConvInteger:
    case Op::kDeformConv:
      return Convolution(node.output(), ConvOp(node).weights());
    case Op::kQLinearConv:
      return Convolution(node.output(), QLinearConvOp(node).weights());
    case Op::kConvTranspose:
      return Convolution(ConvOp(node).data(), ConvOp(node).weights());
    case Op::kMatMul:
    case Op::kMatMulInteger:
      return MatMul(node, MatMulOp(node).a(), MatMulOp(node).b());
    case Op::kQLinearMatMul:
      return MatMul(node, QLinearMatMulOp(node).a(), QLinearMatMulOp(node).b());
    case Op::kGemm:
      return Gemm(GemmOp(node));
    case Op::kEinsum:
      return Einsum(node);
    case Op::kAttention:
      return Attention(AttentionOp(node));
    default:
      return node.op_name().domain == kMicrosoftDomain ? OfMicrosoft(node) : std::nullopt;
  }
}

std::optional<int64_t> UnpackedCount(const Use& use) {
  const Node& node = use.user();
  if (node.op_name().domain != kMicrosoftDomain) return std::nullopt;
  if (node.op_name().type == "MatMulNBits" && use.index() == 1) {
    return CountElements({node.Int("K"), node.Int("N")});
  }
  const Tensor* table = use.value()->initializer();
  if (node.op_name().type == "GatherBlockQuantized" && use.index() == 0 && table != nullptr &&
      table->element() == ElementType::kUint8) {
    return table->count() * (8 / std::clamp<int64_t>(node.Int("bits", 4), 1, 8));
  }
  return std::nullopt;
}

}  // namespace graft::cost
