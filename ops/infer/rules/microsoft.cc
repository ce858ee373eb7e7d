// The operators of onnxruntime that language models carry. They come in through the same door as a
// program's own, and nothing checks their nodes first.

#include "graft/ops/views/microsoft.h"

#include <algorithm>
#include <cassert>
#include <optional>
#include <utility>

#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/registry.h"
#include "graft/ops/shape_context.h"

namespace graft {
namespace {

// Gives every result the element type of one input.
void ElementsLike(ShapeContext& context, size_t input) {
  for (size_t i = 0; i < context.num_outputs(); ++i)
    context.SetElement(i, context.input(input).element());
}

void LikeInput(ShapeContext& context) { context.SetType(0, context.input(0)); }

// Its result has the type of the scale.
void SimplifiedLayerNormalization(ShapeContext& context) {
  context.SetElement(0, context.input(1).element());
  context.SetShape(0, context.input(0));
}

// The fourth result is the sum before normalization.
void SkipLayerNormalization(ShapeContext& context) {
  LikeInput(context);
  context.SetType(3, context.input(0));
}

void EmbedLayerNormalization(ShapeContext& context) {
  const Type& ids = context.input(0);
  const Dim dims[] = {ids.dim(0), ids.dim(1), context.input(2).dim(1)};
  ElementsLike(context, 2);
  context.SetShape(0, dims);
  context.SetElement(1, ElementType::kInt32);
  context.SetShape(1, {ids.dim(0)});
  context.SetShape(2, dims);
}

Dim Positive(int64_t number) { return number > 0 ? Dim(number) : Dim(); }

void Attention(ShapeContext& context) {
  const DimMath math = context.math();
  const Type& input = context.input(0);
  const absl::Span<const int64_t> widths = context.IntsAttr("qkv_hidden_sizes");
  const Dim width =
      widths.size() == 3 ? Positive(widths[2]) : math.ExactDiv(context.input(1).dim(1), 3);
  ElementsLike(context, 0);
  context.SetShape(0, {input.dim(0), input.dim(1), width});
  const Type& past = context.input(4);
  if (context.IntAttr("past_present_share_buffer") != 0) return context.SetShape(1, past);
  if (past.rank() != 5) return;
  context.SetShape(1,
                   {2, past.dim(1), past.dim(2), math.Add(past.dim(3), input.dim(1)), past.dim(4)});
}

// A cache may be one buffer for past and present, so its length may be left open.
void SetPresent(ShapeContext& context, size_t result, const Type& past, Dim head_size,
                Dim length = {}) {
  context.SetElement(result, past.element());
  if (past.rank() == 4) context.SetShape(result, {past.dim(0), past.dim(1), length, head_size});
}

void MultiHeadAttention(ShapeContext& context) {
  const DimMath math = context.math();
  const Type& query = context.input(0);
  const Type& value = context.input(2);
  Dim width;
  if (query.rank() == 5) width = math.Mul(query.dim(2), query.dim(4));
  if (context.input(1).rank() == 5) width = query.dim(2);
  if (value.rank() == 3) width = value.dim(2);
  if (value.rank() == 4) width = math.Mul(value.dim(1), value.dim(3));
  ElementsLike(context, 0);
  context.SetShape(0, {query.dim(0), query.dim(1), width});
  using Layout = MultiHeadAttentionOp;
  const Type& past_key = context.input(Layout::kPastKey);
  const bool appends = value.rank() == 3 && !context.has_input(Layout::kPastSequenceLength);
  const Dim length = appends ? math.Add(past_key.dim(2), value.dim(1)) : Dim();
  if (context.has_input(Layout::kPastKey))
    SetPresent(context, 1, past_key, past_key.dim(3), length);
  if (!context.has_input(Layout::kPastValue)) return;
  // onnxruntime wants past values with the keys' head size, and gives present ones their own.
  const Dim head_size = math.ExactDiv(width, Positive(context.IntAttr("num_heads")));
  SetPresent(context, 2, context.input(Layout::kPastValue), head_size, length);
}

void GroupQueryAttention(ShapeContext& context) {
  const DimMath math = context.math();
  const Type& query = context.input(0);
  Dim width = query.dim(2);
  if (!context.has_input(1)) {  // Query, key and value are packed in one input.
    const Dim heads = Positive(context.IntAttr("num_heads"));
    const Dim all = math.Add(heads, math.Mul(Positive(context.IntAttr("kv_num_heads")), 2));
    width = math.Mul(math.ExactDiv(width, all), heads);
  }
  context.SetElement(0, query.element());
  context.SetShape(0, {query.dim(0), query.dim(1), width});
  SetPresent(context, 1, context.input(3), context.input(3).dim(3));
  SetPresent(context, 2, context.input(4), context.input(4).dim(3));
}

void MatMulNBits(ShapeContext& context) {
  const Type& input = context.input(0);
  ElementsLike(context, 0);
  if (input.rank() < 1) return;
  DimList dims(input.dims().begin(), input.dims().end());
  dims.back() = Positive(context.IntAttr("N"));
  context.SetShape(0, dims);
}

// The first factor's dims or the second's, as the product sees them.
DimList FactorOf(ShapeContext& context, size_t input, const char* transposes, const char* rotates) {
  DimList dims(context.input(input).dims().begin(), context.input(input).dims().end());
  if (context.IntAttr(rotates) != 0) std::rotate(dims.begin(), dims.begin() + 1, dims.end() - 1);
  if (context.IntAttr(transposes) != 0) std::swap(dims.end()[-1], dims.end()[-2]);
  return dims;
}

void FusedMatMul(ShapeContext& context) {
  ElementsLike(context, 0);
  if (context.input(0).rank() < 2 || context.input(1).rank() < 2) return;
  const DimList a = FactorOf(context, 0, "transA", "transBatchA");
  const DimList b = FactorOf(context, 1, "transB", "transBatchB");
  DimList dims = context.Broadcast(Dims(a).first(a.size() - 2), Dims(b).first(b.size() - 2));
  dims.insert(dims.end(), {a.end()[-2], b.back()});
  context.SetShape(0, dims);
}

// Its third input is a scale, which has the result's type.
void ScaledMatMul(ShapeContext& context) {
  ElementsLike(context, 2);
  internal::LinearAlgebraRule(Op::kMatMul)(context);
}

void FusedGemm(ShapeContext& context) {
  ElementsLike(context, 0);
  context.SetShape(0, {context.input(0).dim(context.IntAttr("transA") != 0 ? 1 : 0),
                       context.input(1).dim(context.IntAttr("transB") != 0 ? 0 : 1)});
}

void FusedConv(ShapeContext& context) {
  ElementsLike(context, 0);
  internal::WindowRule(Op::kConv)(context);
}

void GatherBlockQuantized(ShapeContext& context) {
  const Type& table = context.input(0);
  const Type& indices = context.input(1);
  ElementsLike(context, 2);
  const std::optional<int> axis = NormalizeAxis(context.IntAttr("gather_axis"), table.rank());
  if (!axis || !indices.has_rank()) return;
  DimList dims(table.dims().begin(), table.dims().end());
  if (table.element() == ElementType::kUint8) {  // Each byte holds several elements.
    const Dim per_byte = context.math().ExactDiv(8, Positive(context.IntAttr("bits", 4)));
    dims.back() = context.math().Mul(dims.back(), per_byte);
  }
  dims.insert(dims.erase(dims.begin() + *axis), indices.dims().begin(), indices.dims().end());
  context.SetShape(0, dims);
}

void BiasSplitGelu(ShapeContext& context) {
  const Type& input = context.input(0);
  ElementsLike(context, 0);
  context.SetShape(0, {input.dim(0), input.dim(1), context.math().FloorDiv(input.dim(2), 2)});
}

constexpr OpSchema kSchemas[] = {
    {kMicrosoftDomain, "Attention", 1, 0, Attention},
    {kMicrosoftDomain, "BiasGelu", 1, 0, LikeInput},
    {kMicrosoftDomain, "BiasSplitGelu", 1, 0, BiasSplitGelu},
    {kMicrosoftDomain, "DynamicQuantizeMatMul", 1, 0, ScaledMatMul},
    {kMicrosoftDomain, "EmbedLayerNormalization", 1, 0, EmbedLayerNormalization},
    {kMicrosoftDomain, "FastGelu", 1, 0, LikeInput},
    {kMicrosoftDomain, "FusedConv", 1, 0, FusedConv},
    {kMicrosoftDomain, "FusedGemm", 1, 0, FusedGemm},
    {kMicrosoftDomain, "FusedMatMul", 1, 0, FusedMatMul},
    {kMicrosoftDomain, "GatherBlockQuantized", 1, 0, GatherBlockQuantized},
    {kMicrosoftDomain, "Gelu", 1, kElementwise, LikeInput},
    {kMicrosoftDomain, "GroupNorm", 1, 0, LikeInput},
    {kMicrosoftDomain, "GroupQueryAttention", 1, 0, GroupQueryAttention},
    {kMicrosoftDomain, "MatMulIntegerToFloat", 1, 0, ScaledMatMul},
    {kMicrosoftDomain, "MatMulNBits", 1, 0, MatMulNBits},
    {kMicrosoftDomain, "MultiHeadAttention", 1, 0, MultiHeadAttention},
    {kMicrosoftDomain, "QuickGelu", 1, kElementwise, LikeInput},
    {kMicrosoftDomain, "RotaryEmbedding", 1, 0, LikeInput},
    {kMicrosoftDomain, "SkipLayerNormalization", 1, 0, SkipLayerNormalization},
    {kMicrosoftDomain, "SkipSimplifiedLayerNormalization", 1, 0, SkipLayerNormalization},
    // onnxruntime keeps this one in the default domain.
    {kOnnxDomain, "SimplifiedLayerNormalization", 1, 0, SimplifiedLayerNormalization},
};

}  // namespace

OpRegistry DefaultRegistry() {
  OpRegistry registry;
  for (const OpSchema& schema : kSchemas) {
    [[maybe_unused]] const absl::Status status = registry.Register(schema);
    assert(status.ok());
  }
  return registry;
}

}  // namespace graft
