#include "graft/passes/precision/readers.h"

#include <numeric>

#include "graft/ir/access.h"
#include "graft/ops/views/operators.h"

namespace graft::precision {
namespace {

using Order = recipes::BlockFormat::Order;

// Lets the kernel round activations to 8 bits, as onnxruntime does for the standard form.
constexpr int64_t kInt8Accuracy = 4;

// Of DynamicQuantizeLinear.
enum { kCodesResult, kScaleResult, kZeroPointResult };

Value* AddMicrosoft(const char* op, Builder::Inputs inputs, Builder::Attributes attributes,
                    Builder& builder) {
  const auto import = [](Opsets& opsets) {
    if (opsets.VersionOf(kMicrosoftDomain) == 0) opsets.Set(kMicrosoftDomain, 1);
  };
  import(builder.model().opsets());
  if (Function* function = builder.graph().function()) import(function->opsets);
  if (inputs.back() == nullptr) inputs.remove_suffix(1);
  return builder.AddNode(builder.model().OpNameOf(kMicrosoftDomain, op), inputs, attributes, 1)
      .output();
}

Value* Dequantize(Builder::Inputs inputs, int64_t axis, const StoredMatrix& matrix,
                  Builder& builder) {
  if (inputs.back() == nullptr) inputs.remove_suffix(1);
  return builder.Add(Op::kDequantizeLinear, inputs,
                     {attr::Axis(axis), attr::BlockSize(matrix.format.block_size)});
}

Value* CastUnlessSame(Value* x, ElementType from, ElementType to, Builder& builder) {
  return from == to ? x : builder.Cast(x, to);
}

// onnxruntime merges a MatMul and an Add of two matrices into a Gemm, for which it has no quantized
// kernel. It leaves a Sum alone.
Op AdderOf(const Value& addend, const StoredMatrix& matrix) {
  const bool is_dequantized = matrix.has_blocks && !matrix.is_packed();
  return is_dequantized && addend.type().rank() == 2 ? Op::kSum : Op::kAdd;
}

void KeepAddApart(const Value& product, const StoredMatrix& matrix) {
  if (product.type().rank() != 2 || !product.has_one_use()) return;
  const Use& use = *product.uses().begin();
  Node& add = use.user();
  if (!add.Is(Op::kAdd)) return;
  add.set_op_name(add.model().OpNameOf(AdderOf(*add.input(1 - use.index()), matrix)));
}

Value* PackedLookup(Value* indices, const StoredMatrix& matrix, Builder& builder) {
  const recipes::BlockFormat& format = matrix.format;
  Value* table = matrix.codes;
  if (table->constant()->rank() != 2) {
    table = builder.Reshape(table, {matrix.columns, matrix.rows * format.bits / 8});
  }
  return AddMicrosoft(kGatherBlockQuantized, {table, indices, matrix.scales, matrix.zero_points},
                      {Attribute::Int("bits", format.bits), attr::BlockSize(format.block_size)},
                      builder);
}

// Gathers the codes and the scales, so that only those entries are dequantized.
Value* Lookup(Value* indices, const StoredMatrix& matrix, Builder& builder) {
  if (matrix.is_packed()) return PackedLookup(indices, matrix, builder);
  const bool by_rows = matrix.format.order == Order::kRows;
  const int rank = indices->type().rank();
  // onnxruntime would take the only scale of a single entry for that of a tensor without blocks.
  const bool adds_axis = rank < 1;
  if (adds_axis) indices = builder.Unsqueeze(indices, {0});
  const auto gather = [&](Value* table) {
    if (!by_rows) return builder.Add(Op::kGather, {table, indices});
    IntList perm(rank + (adds_axis ? 2 : 1));
    std::iota(perm.begin(), perm.end() - 1, 1);
    return builder.Transpose(builder.Add(Op::kGather, {table, indices}, {attr::Axis(1)}), perm);
  };
  Value* codes = gather(matrix.codes);
  Value* entries = nullptr;
  if (matrix.has_blocks) {
    entries = Dequantize({codes, gather(matrix.scales)}, -1, matrix, builder);
  } else {
    Value* numbers = builder.Cast(codes, ElementType::kFloat);
    Value* scales = builder.Unsqueeze(builder.Add(Op::kGather, {matrix.scales, indices}), {-1});
    entries = CastUnlessSame(builder.Add(Op::kMul, {numbers, scales}), ElementType::kFloat,
                             matrix.element, builder);
  }
  return adds_axis ? builder.Squeeze(entries, {0}) : entries;
}

}  // namespace

Value* ReaderWriter::IntegerProduct(Value* x, const StoredMatrix& matrix, Builder& builder) {
  const Node*& quantizer = quantizers_[{x, &builder.graph()}];
  if (quantizer == nullptr) {
    Value* floats = CastUnlessSame(x, matrix.element, ElementType::kFloat, builder);
    quantizer = &builder.AddNode(Op::kDynamicQuantizeLinear, {floats}, {}, 3);
  }
  Value* sums = builder.Add(Op::kMatMulInteger, {quantizer->output(kCodesResult), matrix.codes,
                                                 quantizer->output(kZeroPointResult)});
  Value* numbers = builder.Cast(sums, ElementType::kFloat);
  Value* scales = builder.Add(Op::kMul, {quantizer->output(kScaleResult), matrix.scales});
  return CastUnlessSame(builder.Add(Op::kMul, {numbers, scales}), ElementType::kFloat,
                        matrix.element, builder);
}

Value* ReaderWriter::Product(const Node& reader, Value* x, const StoredMatrix& matrix,
                             Builder& builder) {
  if (!matrix.has_blocks) return IntegerProduct(x, matrix, builder);
  const Graph& home = matrix.codes->graph();
  if (matrix.is_packed()) {
    // The 8-bit kernel of onnxruntime 1.26 overlooks zero points that are in an enclosing graph.
    const bool may_round = matrix.zero_points == nullptr || &home == &reader.graph();
    return AddMicrosoft(
        kMatMulNBits, {x, matrix.codes, matrix.scales, matrix.zero_points},
        {Attribute::Int("K", matrix.rows), Attribute::Int("N", matrix.columns),
         Attribute::Int("accuracy_level", may_round ? kInt8Accuracy : 0),
         Attribute::Int("bits", matrix.format.bits), attr::BlockSize(matrix.format.block_size)},
        builder);
  }
  // onnxruntime fails to load a pair that it can fuse, if the codes are in an enclosing graph.
  Builder beside_codes = builder;
  for (const Graph* graph = &reader.graph(); graph != &home; graph = graph->parent()) {
    beside_codes.InsertBefore(*graph->owner());
    dequantizes_outside_ = true;
  }
  return builder.Add(Op::kMatMul, {x, Dequantize({matrix.codes, matrix.scales, matrix.zero_points},
                                                 0, matrix, beside_codes)});
}

Value* ReaderWriter::Gemm(const Node& node, const StoredMatrix& matrix, Builder& builder) {
  const GemmOp gemm(node);
  const auto times = [&](Value* x, float factor) {
    return factor == 1 ? x : builder.Add(Op::kMul, {x, builder.Scalar(matrix.element, factor)});
  };
  Value* a = gemm.trans_a() ? builder.Transpose(gemm.a(), {1, 0}) : gemm.a();
  Value* product = times(Product(node, a, matrix, builder), gemm.alpha());
  if (gemm.c() == nullptr || gemm.beta() == 0) return product;
  return builder.Add(AdderOf(*gemm.c(), matrix), {product, times(gemm.c(), gemm.beta())});
}

void ReaderWriter::Replace(Node& reader, const StoredMatrix& matrix) {
  Builder builder(reader);
  Value& old = *reader.output();
  Value* result = nullptr;
  if (reader.op() == Op::kGather) {
    result = Lookup(GatherOp(reader).indices(), matrix, builder);
  } else {
    result = reader.op() == Op::kGemm ? Gemm(reader, matrix, builder)
                                      : Product(reader, MatMulOp(reader).a(), matrix, builder);
    if (result->producer()->op() == Op::kMatMul) KeepAddApart(old, matrix);
  }
  result->producer()->set_name(Stable(reader.name()));
  result->set_name(Stable(old.name()));
  result->set_declared_type(old.declared_type());
  result->set_rider(old.rider());
  Access::SetType(*result, old.type());
  old.ReplaceAllUsesWith(*result);
  reader.Erase();
}

}  // namespace graft::precision
