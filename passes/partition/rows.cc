#include "graft/passes/partition/rows.h"

#include <algorithm>

#include "graft/ir/strings.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/ops/views/traits.h"

namespace graft {
namespace {

int RankOf(const Value* value) { return value->type().rank(); }

// -1 if the attribute is out of range.
int AxisAttribute(const Node& node) {
  return NormalizeAxis(AxisOp(node).axis(), RankOf(node.input(0))).value_or(-1);
}

bool ListsAxis(const IntList& axes, int axis, int rank) {
  return std::any_of(axes.begin(), axes.end(),
                     [&](int64_t listed) { return NormalizeAxis(listed, rank) == axis; });
}

int64_t CountBefore(const Value& value, int axis) {
  int64_t count = 1;
  for (int i = 0; i < axis; ++i) count *= value.type().dim(i).number();
  return count;
}

void CollectSymbols(Dim dim, Dim batch, std::vector<const DimExpr*>& symbols) {
  if (!dim.is_symbolic() || dim.IdenticalTo(batch)) return;
  if (dim.expr()->kind == DimExpr::Kind::kSymbol) symbols.push_back(dim.expr());
  for (const Dim operand : dim.expr()->operands) CollectSymbols(operand, batch, symbols);
}

bool SliceSpares(const SliceOp& slice, int axis) {
  const MaybeInts axes = slice.axes();
  // Without axes a Slice starts at axis 0.
  return axes && !axes->empty() && !ListsAxis(*axes, axis, RankOf(slice.data()));
}

bool PadSpares(const PadOp& pad, int axis) {
  const int rank = RankOf(pad.data());
  if (pad.axes() != nullptr) {
    const MaybeInts axes = ConstantInts(pad.axes());
    return axes && !ListsAxis(*axes, axis, rank);
  }
  const MaybeInts pads = pad.pads();
  const auto at = static_cast<size_t>(axis);
  return pads && pads->size() == 2 * static_cast<size_t>(rank) && (*pads)[at] == 0 &&
         (*pads)[at + rank] == 0;
}

bool IsAbsentOrSingle(const Value* value) { return value == nullptr || value->type().count() == 1; }

// The scales and zero points are not laid out along `axis`, as they are for blocks.
bool QuantizationSpares(const Node& node, int axis) {
  const QuantizeOp op(node);
  if (op.block_size() != 0) return false;
  return (IsAbsentOrSingle(op.scale()) && IsAbsentOrSingle(op.zero_point())) ||
         axis != AxisAttribute(node);
}

// With the batch on axis 0 and as large afterwards, these modes take each row from itself.
bool ResizeSpares(const ResizeOp& resize) {
  if (resize.has_axes() || resize.keep_aspect_ratio_policy() != "stretch" ||
      RankOf(resize.data()) < 3) {
    return false;
  }
  // Up to rank 3 an interpolation spans all axes, and reads the next row with a weight of 0. That
  // lets a NaN in.
  if (RankOf(resize.data()) == 3 && resize.mode() != "nearest") {
    return false;
  }
  const std::string_view mode = resize.coordinate_transformation_mode();
  return mode != "tf_crop_and_resize" && mode != "tf_half_pixel_for_nn";
}

}  // namespace

bool ShowsDynamicSize(const Value* value) {
  if (value == nullptr || value->contents() == nullptr) return false;
  const Dims elements = value->contents()->elements;
  return std::any_of(elements.begin(), elements.end(), [](Dim dim) { return dim.is_symbolic(); });
}

std::optional<size_t> ShapeOperandOf(const Node& node) {
  if (node.op() == Op::kConstantOfShape) return ConstantOfShapeOp::kData;
  if (node.op() == Op::kReshape) return ReshapeOp::kShape.input;
  if (node.op() == Op::kExpand) return ExpandOp::kShape;
  const Value* sizes = node.op() == Op::kResize ? ResizeOp(node).sizes() : nullptr;
  if (sizes != nullptr && sizes->type().count() != 0) return ResizeOp::kSizes;
  return std::nullopt;
}

int RowChecker::AxisOf(const Value* value) const {
  const std::optional<BatchAxis> found = batch_ != nullptr ? batch_->AxisOf(value) : std::nullopt;
  return found ? found->axis : -1;
}

std::string RowChecker::ShapeObjection(const Value& value) const {
  const Type& type = value.type();
  if (!type.is_tensor() || !type.has_rank() || type.element() == ElementType::kUndefined) {
    return "a shape is unknown, or a value is no tensor";
  }
  if (type.is_static()) return "";
  if (AxisOf(&value) >= 0) {
    // ConstantOfShape and Concat, which pad, take these types in every opset.
    const bool can_pad =
        type.element() <= ElementType::kUint64 && type.element() != ElementType::kString;
    return can_pad ? "" : StrCat("values of type ", NameOf(type.element()), " cannot be padded");
  }
  std::vector<const DimExpr*> symbols;
  for (const Dim dim : type.dims())
    CollectSymbols(dim, batch_ != nullptr ? batch_->size() : Dim(), symbols);
  if (symbols.empty()) return "a shape is not a plain multiple of the batch";
  for (const DimExpr* symbol : symbols) {
    if (symbol->has_unnamed_symbol) {
      return "a dim depends on the data, or on an unnamed dim that `fix_inputs(shapes)` would fix";
    }
  }
  const std::string name = Printable(symbols.front()->name);
  return StrCat("the dim ", name, " is dynamic: `fix_inputs(dims)` ", name, "=N would free it");
}

std::string RowChecker::BodyObjection(const Node& node) const {
  bool is_static = true;
  const auto check = [&](const Value& value) { is_static = is_static && value.type().is_static(); };
  ForEachDependency(node, check);
  node.ForEachSubgraph([&](const Graph& body) {
    ForEachNode(body, [&](const Node& inner) {
      for (const Value* result : inner.outputs()) {
        if (result != nullptr) check(*result);
      }
    });
  });
  return is_static ? "" : "its subgraphs have dynamic shapes";
}

std::string RowChecker::Objection(const Node& node) {
  const Value* first = node.output();
  if (ShowsDynamicSize(first)) return "it exposes a dynamic size";
  std::string objection;
  bool is_batched = false;
  const auto check = [&](const Value& value) {
    if (objection.empty()) objection = ShapeObjection(value);
    is_batched = is_batched || !value.type().is_static();
  };
  ForEachDependency(node, check);
  for (const Value* result : node.outputs()) {
    if (result != nullptr) check(*result);
  }
  if (objection.empty() && node.has_subgraphs()) objection = BodyObjection(node);
  if (!objection.empty() || !is_batched) return objection;

  const auto is_static = [](const Value* result) {
    return result != nullptr && result->type().is_static();
  };
  if (node.is_opaque() || first == nullptr ||
      std::any_of(node.outputs().begin(), node.outputs().end(), is_static) ||
      !KeepsRowsApart(node)) {
    return "it mixes rows, or is not known not to";
  }
  if (MayFailOnPadding(node)) return "the padding could make it fail";
  if (!HasTrait(node, kKeepsZeros) || HasArbitraryPadding(node.input(0)) ||
      AxisOf(node.input(0)) < 0) {
    has_arbitrary_padding_.resize(node.model().value_capacity());
    for (const Value* result : node.outputs()) {
      if (result != nullptr) has_arbitrary_padding_[result->id()] = true;
    }
  }
  return "";
}

// Every result is batched, so an axis that the operator removes or resizes is not the batch.
bool RowChecker::KeepsRowsApart(const Node& node) const {
  const Op op = node.op();
  const OpSchema* schema = inference_.SchemaOf(node);
  const int axis = AxisOf(node.input(0));
  if (schema == nullptr) return false;
  if (schema->Has(kElementwise) || op == Op::kPRelu) return Broadcasts(node);
  if (op == Op::kExpand) return BroadcastsTo(node.input(0), *node.output());
  if (op == Op::kConstantOfShape) return true;
  if (op == Op::kMatMul || op == Op::kMatMulInteger || op == Op::kGemm)
    return MultipliesRowsApart(node);
  if (op == Op::kConcat || op == Op::kGatherElements) {
    const auto has_rows = [&](const Use& use) { return SharesRows(use.value(), *node.output()); };
    return axis != AxisAttribute(node) &&
           std::all_of(node.operands().begin(), node.operands().end(), has_rows);
  }
  if (op == Op::kGather && axis < 0) return true;
  if (HasTrait(op, kPerExample)) {
    const auto is_aligned = [&](const Use& use) {
      return use.index() == AttentionOp::kAttnMask
                 ? BroadcastsTo(use.value(), *node.input(0))
                 : use.value() == nullptr || SharesRows(use.value(), *node.input(0));
    };
    return axis == 0 && AttentionOp(node).nonpad_kv_seqlen() == nullptr &&
           RankOf(node.input(0)) == 4 &&
           std::all_of(node.operands().begin(), node.operands().end(), is_aligned);
  }
  if (HasTrait(op, kRecurrent)) {
    const int batch_axis = RecurrentOp(node).layout() == 0 ? 1 : 0;
    const auto is_aligned = [&](const Use& use) {
      const bool has_rows = use.index() == RecurrentOp::kData ||
                            use.index() == RecurrentOp::kInitialH ||
                            use.index() == RecurrentOp::kInitialC;
      return use.value() == nullptr ||
             (has_rows ? SharesRows(use.value(), *node.input(0)) : AxisOf(use.value()) < 0);
    };
    return axis == batch_axis && RecurrentOp(node).sequence_lens() == nullptr &&
           std::all_of(node.operands().begin(), node.operands().end(), is_aligned);
  }
  if (!OnlyFirstInputIsBatched(node)) return false;
  if (HasTrait(op, kReshaping)) {
    return CountBefore(*node.input(0), axis) == CountBefore(*node.output(), AxisOf(node.output()));
  }
  if (HasTrait(op, kQuantizing)) return QuantizationSpares(node, axis);
  if (op == Op::kTranspose || schema->Has(kReduction) || HasTrait(op, kPointwise)) return true;
  return SparesBatchAxis(node);
}

// It has as many rows as `batched`, on the same axis counting from the last.
bool RowChecker::SharesRows(const Value* input, const Value& batched) const {
  const int from_end = RankOf(&batched) - AxisOf(&batched);
  return AxisOf(input) >= 0 && RankOf(input) - AxisOf(input) == from_end &&
         ProvablyEqual(input->type().dim(-from_end), batched.type().dim(-from_end));
}

// A fixed number of rows other than 1 may suit the real batch, but not the padded one.
bool RowChecker::BroadcastsTo(const Value* input, const Value& batched) const {
  if (input == nullptr) return true;
  if (AxisOf(input) >= 0) return SharesRows(input, batched);
  const int from_end = RankOf(&batched) - AxisOf(&batched);
  return RankOf(input) < from_end || input->type().dim(-from_end).Is(1);
}

bool RowChecker::Broadcasts(const Node& node) const {
  const auto is_aligned = [&](const Use& use) { return BroadcastsTo(use.value(), *node.output()); };
  return std::all_of(node.operands().begin(), node.operands().end(), is_aligned);
}

bool RowChecker::OnlyFirstInputIsBatched(const Node& node) const {
  const auto is_as_wanted = [&](const Use& use) {
    return (AxisOf(use.value()) >= 0) == (use.index() == 0);
  };
  return node.num_inputs() > 0 &&
         std::all_of(node.operands().begin(), node.operands().end(), is_as_wanted);
}

// Only the first input is batched.
bool RowChecker::SparesBatchAxis(const Node& node) const {
  const Value* input = node.input(0);
  const int axis = AxisOf(input);
  const int rank = RankOf(input);
  const bool keeps_extent = ProvablyEqual(input->type().dim(axis), node.output()->type().dim(axis));
  if (HasTrait(node, kPerImage)) return axis == 0 && !BatchNormalizationOp(node).training_mode();
  if (HasTrait(node, kArgReduction)) return axis != AxisAttribute(node);
  if (HasTrait(node, kLayerNormalizing)) return axis < AxisAttribute(node) && Broadcasts(node);
  if (HasTrait(node, kSoftmaxLike)) {  // Before opset 13 they span all axes from theirs on.
    return node.graph().opset() >= 13 ? axis != AxisAttribute(node) : axis < AxisAttribute(node);
  }
  switch (node.op()) {
    case Op::kLpNormalization:
    case Op::kTopK:
    case Op::kSplit:
    case Op::kGather:
      return axis != AxisAttribute(node);
    case Op::kCumSum: {
      const std::optional<int64_t> along = ConstantInt(CumulativeOp(node).axis());
      return along && NormalizeAxis(*along, rank) != axis;
    }
    case Op::kTrilu:
      return axis < rank - 2;
    case Op::kDropout:
      return IsInference(DropoutOp(node));
    case Op::kTile:
      return keeps_extent && TileOp(node).repeats()->constant() != nullptr;
    case Op::kSlice:
      return SliceSpares(SliceOp(node), axis);
    case Op::kPad:
      return PadSpares(PadOp(node), axis);
    case Op::kResize:
      return axis == 0 && keeps_extent && ResizeSpares(ResizeOp(node));
    default:
      return false;
  }
}

bool RowChecker::MultipliesRowsApart(const Node& node) const {
  const MatMulIntegerOp op(node);
  const Value* a = op.a();
  const Value* b = op.b();
  if (node.op() == Op::kGemm) {
    const GemmOp gemm(node);
    return AxisOf(a) != (gemm.trans_a() ? 0 : 1) && AxisOf(b) != (gemm.trans_b() ? 1 : 0) &&
           BroadcastsTo(gemm.c(), *node.output());
  }
  // MatMulInteger may have a zero point for each row or column.
  const auto suits = [&](const Value* zero_point, const Value* matrix) {
    return IsAbsentOrSingle(zero_point) || (AxisOf(zero_point) < 0 && AxisOf(matrix) < 0);
  };
  const bool is_stacked =
      RankOf(a) > 1 && RankOf(b) > 1 && AxisOf(node.output()) < RankOf(node.output()) - 2;
  if (is_stacked && !(BroadcastsTo(a, *node.output()) && BroadcastsTo(b, *node.output()))) {
    return false;
  }
  return AxisOf(a) != RankOf(a) - 1 && AxisOf(b) != std::max(RankOf(b) - 2, 0) &&
         suits(op.a_zero_point(), a) && suits(op.b_zero_point(), b);
}

bool RowChecker::HasArbitraryPadding(const Value* value) const {
  return value != nullptr && value->id() < has_arbitrary_padding_.size() &&
         has_arbitrary_padding_[value->id()];
}

bool RowChecker::MayFailOnPadding(const Node& node) const {
  const Value* second = node.input(1);
  const bool is_batched = AxisOf(second) >= 0;
  if (node.op() == Op::kGather || node.op() == Op::kGatherElements) {
    return is_batched && (HasArbitraryPadding(second) || node.input(0)->type().count() == 0);
  }
  const bool divides = node.op() == Op::kDiv || node.op() == Op::kMod;
  if (!divides || IsFloat(second->type().element())) return false;
  if (is_batched) return true;
  // A NaN is cast to the least integer, and dividing that by -1 traps.
  if (!HasArbitraryPadding(node.input(0))) return false;
  const MaybeInts divisors = ConstantInts(second);
  return !divisors || std::count(divisors->begin(), divisors->end(), -1) > 0;
}

}  // namespace graft
