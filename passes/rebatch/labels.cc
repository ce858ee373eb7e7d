#include "graft/passes/rebatch/labels.h"

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <string_view>
#include <utility>

#include "graft/ir/limits.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/ops/views/einsum.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft::rebatch {
namespace {

// Labels below kMaxRank are mostly the numbers of the first input's or the result's axes.
constexpr int64_t kInner = kMaxRank;

IntList Counting(int64_t count, int64_t first = 0) {
  IntList labels(static_cast<size_t>(std::max<int64_t>(count, 0)));
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

IntList Joined(IntList first, const IntList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Each method returns whether the labels describe the node.
class Labeler {
 public:
  Labeler(Sweep& sweep, const Node& node)
      : sweep_(sweep), node_(node), old_{sweep, node}, rank_(Rank(0)) {
    labels_.inputs.resize(node.num_inputs());
    labels_.results.resize(node.num_outputs());
  }

  AxisLabels Take() { return std::move(labels_); }

  bool Label(const OpSchema& schema) {
    const Op op = node_.op();
    if (schema.Has(kElementwise) || op == Op::kPRelu) return Broadcasting(node_.num_inputs());
    if (schema.Has(kReduction)) return Reduce();
    if (HasTrait(op, kQuantizing)) return Quantize();
    if (HasTrait(op, kPerImage)) return PerImage();
    if (HasTrait(op, kRecurrent)) return Recurrent();
    if (HasTrait(op, kArgReduction)) return Along({Axis()});
    if (HasTrait(op, kLayerNormalizing)) return LayerNormalization();
    if (HasTrait(op, kSoftmaxLike)) {
      return SoftmaxOp(node_).version() >= 13 ? Along({Axis()}) : From(Axis());
    }
    switch (op) {
      case Op::kCastLike:
        labels_.inputs[1].is_ignored = true;
        return Along({});
      case Op::kIdentity:
      case Op::kDropout:
      case Op::kBernoulli:
      case Op::kRandomNormalLike:
      case Op::kRandomUniformLike:
        return Along({});
      case Op::kExpand:
        return Broadcasting(1);
      case Op::kLpNormalization:
      case Op::kTopK:
      case Op::kSplit:
        return Along({Axis()});
      case Op::kCumSum:
      case Op::kCumProd:
        return Along(OpView(old_).IntsOf(CumulativeOp::kAxis));
      case Op::kMeanVarianceNormalization: {
        const IntSpan axes = MeanVarianceNormalizationOp(node_).axes();
        return Along(IntList(axes.begin(), axes.end()));
      }
      case Op::kTrilu:
      case Op::kDet:
        return From(rank_ - 2);
      case Op::kConcat:
      case Op::kGatherElements:
      case Op::kScatter:
      case Op::kScatterElements:
        return AllAlong(Axis());
      case Op::kTranspose:
        return Transpose();
      case Op::kSlice:
        return Slice();
      case Op::kPad:
        return Pad();
      case Op::kTile:
        return Tile();
      case Op::kResize:
      case Op::kUpsample:
        return Resize();
      case Op::kGather:
        return Gather();
      case Op::kGatherND:
        return GatherND();
      case Op::kScatterND:
        return ScatterND();
      case Op::kOneHot:
        return OneHot();
      case Op::kMatMul:
        return MatMul(MatMulOp::kB);
      case Op::kMatMulInteger:
        return AreSingle({MatMulIntegerOp::kAZeroPoint}) && MatMul(MatMulIntegerOp::kB);
      case Op::kQLinearMatMul:
        return AreSingle({QLinearMatMulOp::kAScale, QLinearMatMulOp::kYScale}) &&
               MatMul(QLinearMatMulOp::kB);
      case Op::kGemm:
        return Gemm();
      case Op::kEinsum:
        return Einsum();
      case Op::kAttention:
        return Attention();
      case Op::kRotaryEmbedding:
        return RotaryEmbeddingOp(node_).position_ids() != nullptr
                   ? First({0, RotaryEmbeddingOp::kPositionIds})
                   : First({0, RotaryEmbeddingOp::kCosCache, RotaryEmbeddingOp::kSinCache});
      case Op::kGridSample:
        return First({0, GridSampleOp::kGrid});
      case Op::kDeformConv:
        return First({0, DeformConvOp::kOffset, DeformConvOp::kMask});
      case Op::kSTFT:
      case Op::kCol2Im:
        return First({0});
      case Op::kDFT:
        return DFTOp(node_).axis_input() == nullptr &&
               NormalizeAxis(DFTOp(node_).axis_attribute(), rank_) != 0 && First({0});
      case Op::kCenterCropPad: {
        const IntSpan axes = CenterCropPadOp(node_).axes();
        return !axes.empty() && Along(IntList(axes.begin(), axes.end()));
      }
      case Op::kReverseSequence:
        Set(ReverseSequenceOp::kSequenceLens, {ReverseSequenceOp(node_).batch_axis()});
        return Along({ReverseSequenceOp(node_).time_axis()});
      case Op::kBinarizer:
      case Op::kImputer:
      case Op::kLinearClassifier:
      case Op::kLinearRegressor:
      case Op::kNormalizer:
      case Op::kSVMClassifier:
      case Op::kSVMRegressor:
      case Op::kScaler:
      case Op::kTreeEnsembleClassifier:
      case Op::kTreeEnsembleRegressor:
        return rank_ == 2 && First({0});
      case Op::kOther:
        return OfOnnxRuntime();
      default:
        return false;
    }
  }

 private:
  const Type& Old(size_t input) const { return sweep_.Old(*node_.input(input)); }
  int Rank(size_t input) const { return node_.input(input) != nullptr ? Old(input).rank() : 0; }
  int ResultRank(size_t index = 0) const {
    return node_.output(index) != nullptr ? sweep_.Old(*node_.output(index)).rank() : 0;
  }
  int64_t Axis() const { return NormalizeAxis(AxisOp(node_).axis(), rank_).value_or(0); }
  bool AreSingle(std::initializer_list<size_t> inputs) const {
    return std::all_of(inputs.begin(), inputs.end(),
                       [&](size_t i) { return node_.input(i) == nullptr || Old(i).count() == 1; });
  }

  void Set(size_t input, IntList labels, bool broadcasts = false) {
    if (node_.input(input) != nullptr) labels_.inputs[input] = {std::move(labels), broadcasts};
  }
  bool SetResults(const IntList& labels) {
    for (AxisLabels::Operand& result : labels_.results) result.labels = labels;
    return true;
  }
  static IntList OneLabel(int rank, int axis) {
    IntList labels(static_cast<size_t>(rank), kNoLabel);
    if (axis >= 0 && axis < rank) labels[axis] = 0;
    return labels;
  }

  bool Broadcasting(size_t num_inputs) {
    for (size_t i = 0; i < num_inputs; ++i) Set(i, Counting(ResultRank()), /*broadcasts=*/true);
    return SetResults(Counting(ResultRank()));
  }

  // It works along `axes` of the first input. Results of a lower rank lack them.
  bool Along(std::initializer_list<int64_t> axes) { return Along(MaybeInts(IntList(axes))); }
  bool Along(const MaybeInts& axes) {
    if (!axes) return false;
    IntList kept = Counting(rank_);
    for (const int64_t axis : *axes) {
      const std::optional<int> at = NormalizeAxis(axis, rank_);
      if (!at) return false;
      kept[*at] = kNoLabel;
    }
    Set(0, kept);
    if (ResultRank() < rank_)
      kept.erase(std::remove(kept.begin(), kept.end(), kNoLabel), kept.end());
    return SetResults(kept);
  }
  bool From(int64_t axis) { return Along(Counting(rank_ - axis, axis)); }

  bool AllAlong(int64_t axis) {
    if (!Along({axis})) return false;
    IntList& shared = labels_.inputs[0].labels;
    for (size_t i = 1; node_.op() != Op::kConcat && i < node_.num_inputs(); ++i) {
      for (int at = 0; at < rank_; ++at) {  // Indices may cover less than the data.
        if (!ProvablyEqual(Old(i).dim(at), Old(0).dim(at))) shared[at] = kNoLabel;
      }
    }
    for (size_t i = 1; i < node_.num_inputs(); ++i) Set(i, shared);
    return SetResults(shared);
  }

  // These inputs and all results have examples along their first axis.
  bool First(std::initializer_list<size_t> inputs) {
    for (const size_t i : inputs) Set(i, OneLabel(Rank(i), 0));
    for (size_t i = 0; i < node_.num_outputs(); ++i) {
      labels_.results[i].labels = OneLabel(ResultRank(i), 0);
    }
    return true;
  }

  bool PerImage() {
    // A MaxPool's indices count through the whole batch.
    if (node_.output(1) != nullptr) return false;
    if (node_.op() == Op::kBatchNormalization && !IsInference(BatchNormalizationOp(node_))) {
      return false;
    }
    First({0});
    if (node_.op() == Op::kConv && ConvOp(node_).group() == 1 && rank_ > 2) {
      labels_.inputs[0].labels[1] = kInner;
      Set(ConvOp::kWeights, Joined({kInner}, IntList(rank_ - 2, kNoLabel)));
    }
    return true;
  }

  bool Reduce() {
    const ReduceOp reduce(old_);
    const MaybeInts axes = reduce.axes();
    return axes && axes->empty() && !reduce.noop_with_empty_axes() ? From(0) : Along(axes);
  }

  bool Quantize() {
    if (QuantizeOp(node_).block_size() != 0) return false;
    return AreSingle({QuantizeOp::kScale}) ? Along({}) : Along({Axis()});
  }

  bool LayerNormalization() {
    From(Axis());
    for (size_t i = 0; i < node_.num_inputs(); ++i) Set(i, Counting(rank_), i > 0);
    return true;
  }

  bool Recurrent() {
    const bool is_batch_first = RecurrentOp(node_).layout() != 0;
    const IntList state = OneLabel(3, is_batch_first ? 0 : 1);
    Set(RecurrentOp::kData, {state[0], state[1], kInner});
    Set(RecurrentOp::kWeights, {kInner});
    Set(RecurrentOp::kSequenceLens, {0});
    Set(RecurrentOp::kInitialH, state);
    Set(RecurrentOp::kInitialC, state);
    SetResults(state);
    labels_.results[0].labels = OneLabel(4, is_batch_first ? 0 : 2);
    return true;
  }

  bool Transpose() {
    const MaybeInts perm = PermutationOf(TransposeOp(node_), rank_);
    Set(0, Counting(rank_));
    return perm && SetResults(*perm);
  }

  bool Slice() {
    const SliceOp slice(old_);
    if (slice.has_axes()) return Along(slice.axes());
    if (slice.starts_input() == nullptr) {
      return Along(Counting(static_cast<int64_t>(slice.starts_attribute().size())));
    }
    return Along(Counting(Old(SliceOp::kStarts).count().value_or(rank_)));
  }

  bool Pad() {
    const MaybeInts amounts = AmountsOf(PadOp(old_), rank_);
    if (!amounts || amounts->size() != 2 * static_cast<size_t>(rank_)) return false;
    IntList axes;
    for (int axis = 0; axis < rank_; ++axis) {
      if ((*amounts)[axis] != 0 || (*amounts)[axis + rank_] != 0) axes.push_back(axis);
    }
    return Along(axes);
  }

  bool Tile() {
    IntList axes;
    for (int axis = 0; axis < rank_; ++axis) {
      if (!ProvablyEqual(Old(0).dim(axis), sweep_.Old(*node_.output()).dim(axis))) {
        axes.push_back(axis);
      }
    }
    return Along(axes);
  }

  bool Resize() {
    const ResizeOp resize(node_);
    const IntSpan axes = resize.axes();
    const auto is_first = [&](int64_t axis) { return NormalizeAxis(axis, rank_) == 0; };
    const auto listed = std::find_if(axes.begin(), axes.end(), is_first);
    if (!axes.empty() && listed == axes.end()) return First({0});
    const std::optional<NumberList> scales = ScalesOf(resize);
    const auto index = static_cast<size_t>(listed - axes.begin());
    const std::string_view mode = resize.coordinate_transformation_mode();
    return mode != "tf_crop_and_resize" && mode != "tf_half_pixel_for_nn" &&
           resize.keep_aspect_ratio_policy() == "stretch" &&
           ProvablyEqual(Old(0).dim(0), sweep_.Old(*node_.output()).dim(0)) &&
           (!scales || index >= scales->size() || (*scales)[index] == 1) && First({0});
  }

  bool Gather() {
    const int64_t axis = Axis();
    const IntList picked = Counting(Rank(GatherOp::kIndices), kInner);
    Along({axis});
    Set(GatherOp::kIndices, picked);
    return SetResults(Joined(Joined(Counting(axis), picked), Counting(rank_ - axis - 1, axis + 1)));
  }

  bool GatherND() {
    const int64_t shared = GatherNDOp(node_).batch_dims();
    const Dim depth = Old(GatherNDOp::kIndices).dim(-1);
    if (!depth.is_number()) return false;
    const int64_t rest = shared + depth.number();
    const IntList picked =
        Joined(Counting(shared), Counting(Rank(GatherNDOp::kIndices) - 1 - shared, kInner));
    Set(GatherNDOp::kIndices, Joined(picked, {kNoLabel}));
    Set(GatherNDOp::kData, Joined(Joined(Counting(shared), IntList(depth.number(), kNoLabel)),
                                  Counting(rank_ - rest, rest)));
    return SetResults(Joined(picked, Counting(rank_ - rest, rest)));
  }

  bool ScatterND() {
    const Dim depth = Old(ScatterOp::kIndices).dim(-1);
    if (!depth.is_number() || !Along(Counting(depth.number()))) return false;
    Set(ScatterOp::kUpdates, Counting(rank_ - depth.number(), depth.number()));
    return true;
  }

  bool OneHot() {
    const std::optional<int> axis = NormalizeAxis(OneHotOp(node_).axis(), rank_ + 1);
    if (!axis) return false;
    IntList labels = Counting(rank_);
    Set(OneHotOp::kIndices, labels);
    labels.insert(labels.begin() + *axis, kNoLabel);
    return SetResults(labels);
  }

  bool MatMul(size_t second) {
    constexpr int64_t kRow = kInner + 1;
    constexpr int64_t kColumn = kInner + 2;
    const bool has_rows = rank_ > 1;
    const bool has_columns = Rank(second) > 1;
    IntList stack = Counting(std::max(rank_, Rank(second)) - 2);
    Set(0, has_rows ? Joined(stack, {kRow, kInner}) : IntList{kInner}, has_rows);
    Set(second, has_columns ? Joined(stack, {kInner, kColumn}) : IntList{kInner}, has_columns);
    if (has_rows) stack.push_back(kRow);
    if (has_columns) stack.push_back(kColumn);
    return SetResults(stack);
  }

  bool Gemm() {
    const GemmOp gemm(node_);
    Set(GemmOp::kA, gemm.trans_a() ? IntList{kInner, 0} : IntList{0, kInner});
    Set(GemmOp::kB, gemm.trans_b() ? IntList{1, kInner} : IntList{kInner, 1});
    Set(GemmOp::kC, {0, 1}, /*broadcasts=*/true);
    return SetResults({0, 1});
  }

  bool Einsum() {
    std::vector<int> ranks;
    for (size_t i = 0; i < node_.num_inputs(); ++i) ranks.push_back(Rank(i));
    const auto terms = EinsumLabels(EinsumOp(node_).equation(), ranks);
    if (!terms) return false;
    for (size_t i = 0; i < ranks.size(); ++i) Set(i, (*terms)[i]);
    return SetResults(terms->back());
  }

  bool Attention() {
    Set(AttentionOp::kAttnMask, OneLabel(4, 0), /*broadcasts=*/true);
    return First({AttentionOp::kQuery, AttentionOp::kKey, AttentionOp::kValue,
                  AttentionOp::kPastKey, AttentionOp::kPastValue, AttentionOp::kNonpadKvSeqlen});
  }

  // These have no views. Their operands are numbered as in onnxruntime's ContribOperators.md.
  bool OfOnnxRuntime() {
    const std::string_view type = node_.op_name().type;
    if (node_.op_name().domain.empty()) {
      return type == "SimplifiedLayerNormalization" && node_.Int("axis", -1) == -1 && Along({-1});
    }
    if (node_.op_name().domain != "com.microsoft") return false;
    if (type == "BiasGelu" || type == "FastGelu" || type == "MatMulNBits") return Along({-1});
    if (type == "SkipLayerNormalization" || type == "SkipSimplifiedLayerNormalization") {
      if (Rank(1) != rank_ || !ProvablyEqual(Old(0).dims(), Old(1).dims()) || !Along({-1})) {
        return false;
      }
      Set(1, labels_.inputs[0].labels);
      return true;
    }
    if (type == "FusedGemm") return Gemm();
    if (type == "FusedConv") return First({0, 3});
    if (type == "GroupNorm" || type == "BiasSplitGelu") return First({0});
    // A mask of one axis may list the samples more than once.
    if (type == "MultiHeadAttention" && Rank(4) != 1 && node_.input(9) == nullptr) {
      Set(5, OneLabel(4, 0), /*broadcasts=*/true);
      return First({0, 1, 2, 4, 6, 7});
    }
    if (type == "Attention" && Rank(3) != 1 && node_.input(4) == nullptr &&
        node_.output(1) == nullptr) {
      Set(5, OneLabel(4, 0), /*broadcasts=*/true);
      return First({0, 3});
    }
    return false;
  }

  Sweep& sweep_;
  const Node& node_;
  AsItWas old_;
  int rank_;  // Of the first input.
  AxisLabels labels_;
};

}  // namespace

int AxisLabels::Operand::AxisOf(int64_t label) const {
  if (label == kNoLabel || std::count(labels.begin(), labels.end(), label) != 1) return 0;
  return static_cast<int>(std::find(labels.begin(), labels.end(), label) - labels.end());
}

int64_t AxisLabels::Operand::LabelOf(int axis_from_end) const {
  return -axis_from_end <= static_cast<int>(labels.size()) ? labels.end()[axis_from_end] : kNoLabel;
}

std::optional<AxisLabels> LabelsOf(Sweep& sweep, const Node& node) {
  const OpSchema* schema = sweep.SchemaOf(node);
  if (schema == nullptr || node.input(0) == nullptr || node.num_outputs() == 0) return std::nullopt;
  const auto lacks_rank = [&](const Value* x) { return x != nullptr && !sweep.Old(*x).has_rank(); };
  for (const Use& use : node.operands()) {
    if (lacks_rank(use.value())) return std::nullopt;
  }
  if (std::any_of(node.outputs().begin(), node.outputs().end(), lacks_rank)) return std::nullopt;
  if (node.output() == nullptr && !HasTrait(node.op(), kRecurrent)) return std::nullopt;
  Labeler labeler(sweep, node);
  return labeler.Label(*schema) ? std::optional(labeler.Take()) : std::nullopt;
}

}  // namespace graft::rebatch
