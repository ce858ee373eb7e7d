#include "graft/ops/table/disputed.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "graft/ir/limits.h"
#include "graft/ir/strings.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/table/flags.h"
#include "graft/ops/views/windows.h"

namespace graft {

// Outside the unnamed namespace, where a view would not find it.
inline ViewSource ViewSourceOf(const Suspect& suspect) {
  return {&suspect.node, suspect.opset, const_cast<Suspect*>(&suspect), [](void* self, Attr key) {
            const auto& s = *static_cast<Suspect*>(self);
            return s.resolve(*s.node.FindAttribute(key));
          }};
}

namespace {

// What a condition finds.

constexpr uint64_t kAllAxes = ~uint64_t{0};

Doubt Elements(bool is_met) { return {is_met, is_met, false, 0, 0, {}}; }
Doubt Shape(bool is_met) { return is_met ? Doubt{true, true, true, kAllAxes, 0, {}} : Doubt(); }
Doubt Extents(uint64_t axes) { return {axes != 0, axes != 0, false, axes, 0, {}}; }
Doubt StoppingRulesIf(bool stops, Doubt doubt) {
  doubt.stops_rules = doubt.stops_rules && stops;
  return doubt;
}
Doubt Declarable(Doubt doubt) {
  doubt.is_declarable = true;
  return doubt;
}
uint64_t Bit(size_t axis) { return axis < 64 ? uint64_t{1} << axis : 0; }

// Reading a node, which may break its schema.

bool Has(const Suspect& s, size_t input) { return s.node.input(input) != nullptr; }
const Type& TypeOf(const Suspect& s, size_t input) {
  return Has(s, input) ? s.node.input(input)->type() : s.node.model().types().Unknown();
}

// The elements of a short list of integers; some may be unknown.
std::optional<DimList> ListAt(const Suspect& s, size_t input) {
  const Value* value = s.node.input(input);
  if (value == nullptr) return std::nullopt;
  if (value->type().count() == 0) return DimList();
  if (const Contents* known = value->contents()) {
    return DimList(known->elements.begin(), known->elements.end());
  }
  const Tensor* tensor = value->constant();
  if (tensor == nullptr || tensor->count() > kMaxRank) return std::nullopt;
  const std::optional<IntList> ints = IntsOf(*tensor);
  if (!ints) return std::nullopt;
  return DimList(ints->begin(), ints->end());
}

Dim ScalarAt(const Suspect& s, size_t input) {
  const std::optional<DimList> list = ListAt(s, input);
  return list && list->size() == 1 ? list->front() : Dim();
}

// From the attribute or from the second input.
std::optional<DimList> AxesOf(const Suspect& s) {
  if (Has(s, ReduceOp::kAxes)) return ListAt(s, ReduceOp::kAxes);
  const IntSpan axes = ReduceOp(s).axes_attribute();
  return DimList(axes.begin(), axes.end());
}

bool MayBeOne(const Suspect& s, Dim dim) {
  return !DimMath(s.node.model().types()).ProvablyDifferent(dim, 1);
}

template <typename List, typename Test>
bool Any(const List& list, const Test& test) {
  return std::any_of(list.begin(), list.end(), test);
}

// Windows.

// One spatial axis.
struct Window : WindowAxis {
  size_t index;
  Dim extent;
  int64_t reach;  // Of the dilated kernel; 0 if that is unknown.

  // How far the window can move, for an extent that is a number.
  int64_t room() const { return extent.number() + pad_before + pad_after - reach; }
  // Rounding up may add a window.
  bool may_overhang() const { return stride > 1 && (!extent.is_number() || room() % stride != 0); }
};

// The axes of the result whose window meets `test`. Attributes that are invalid dispute nothing.
uint64_t AxesWhere(const Suspect& s, absl::FunctionRef<bool(const Window&)> test) {
  const WindowOp window(s);
  const IntSpan kernel = window.kernel_shape();
  const Type& input = TypeOf(s, 0);
  const Type& weights =
      TypeOf(s, s.node.op() == Op::kQLinearConv ? QLinearConvOp::kWeights : ConvOp::kWeights);
  const auto rank = static_cast<size_t>(std::max({input.rank(), weights.rank(), 2}));
  const size_t count = kernel.empty() ? rank - 2 : kernel.size();
  const auto is_sane = [](int64_t x) { return x >= INT32_MIN && x <= INT32_MAX; };
  uint64_t axes = 0;
  for (size_t i = 0; i < count && i < kMaxRank; ++i) {
    const auto axis = static_cast<int64_t>(i) + 2;
    const Dim size = kernel.empty() ? weights.dim(axis) : Dim(kernel[i]);
    const std::optional<WindowAxis> stepping = WindowAxisOf(window, i, count);
    if (!stepping) return 0;
    Window w = {*stepping, i, input.dim(axis), 0};
    if (w.stride < 1 || w.dilation < 1 || !is_sane(w.stride) || !is_sane(w.dilation) ||
        !is_sane(w.pad_before) || !is_sane(w.pad_after)) {
      return 0;
    }
    if (w.extent.is_number() && w.extent.number() > INT64_MAX / 4) w.extent = Dim();
    if (size.is_number() && is_sane(size.number())) w.reach = (size.number() - 1) * w.dilation + 1;
    if (test(w)) axes |= Bit(i + 2);
  }
  return axes;
}

bool PadsToSame(const Suspect& s) { return WindowOp(s).auto_pad().substr(0, 5) == "SAME_"; }
bool RoundsUp(const Suspect& s) { return WindowOp(s).ceil_mode(); }

Doubt PadsTwice(const Suspect& s) {
  const std::string_view mode = WindowOp(s).auto_pad();
  if (mode.empty() || mode == "NOTSET") return {};
  return Extents(Any(WindowOp(s).pads(), [](int64_t x) { return x != 0; }) ? kAllAxes << 2 : 0);
}

Doubt DilatesSamePool(const Suspect& s) {
  if (!PadsToSame(s)) return {};
  return Extents(AxesWhere(s, [](const Window& w) { return w.dilation != 1; }));
}

Doubt WindowMayNotFit(const Suspect& s) {
  if (PadsToSame(s) || RoundsUp(s)) return {};
  const DimMath math(s.node.model().types());
  bool is_certain = false;
  const uint64_t axes = AxesWhere(s, [&](const Window& w) {
    const int64_t margin = w.pad_before + w.pad_after - w.reach;
    // onnxruntime refuses an image without pixels.
    if (w.stride == 1 || std::max<int64_t>(LowerBound(w.extent), 1) >= -margin) return false;
    if (!math.ExactDiv(math.Add(w.extent, margin), w.stride).is_unknown()) return false;
    is_certain = is_certain || w.extent.is_number();
    return true;
  });
  return StoppingRulesIf(is_certain, Extents(axes));
}

Doubt LastWindowStartsInPadding(const Suspect& s) {
  if (!RoundsUp(s)) return {};
  return Extents(AxesWhere(s, [&](const Window& w) {
    if (!w.extent.is_number() || PadsToSame(s)) return w.pad_after + w.stride > w.reach;
    const int64_t last = (w.room() + w.stride - 1) / w.stride;
    return last * w.stride >= w.extent.number() + w.pad_before;
  }));
}

Doubt RoundsValidPoolUp(const Suspect& s) {
  if (!RoundsUp(s) || WindowOp(s).auto_pad() != "VALID") return {};
  return Extents(AxesWhere(s, [](const Window& w) { return w.may_overhang(); }));
}

Doubt CountsOverhang(const Suspect& s) {
  return Elements(RoundsUp(s) && PoolOp(s).count_include_pad() && !PadsToSame(s) &&
                  AxesWhere(s, [](const Window& w) { return w.may_overhang(); }) != 0);
}

Doubt TransposesToSame(const Suspect& s) {
  if (!PadsToSame(s) || !ConvOp(s).output_shape().empty()) return {};
  const IntSpan extra = ConvOp(s).output_padding();
  return Extents(AxesWhere(s, [&](const Window& w) {
    return (w.index < extra.size() && extra[w.index] != 0) ||
           std::max<int64_t>(w.reach, 1) < w.stride;
  }));
}

Doubt TransposesToLess(const Suspect& s) {
  const IntSpan shape = ConvOp(s).output_shape();
  if (shape.empty() || shape.size() + 2 != TypeOf(s, 0).dims().size()) return {};
  return Shape(AxesWhere(s, [&](const Window& w) {
                 return w.index < shape.size() && shape[w.index] < LowerBound(w.extent);
               }) != 0);
}

Doubt ScalesCrop(const Suspect& s) {
  if (ResizeOp(s).coordinate_transformation_mode() != "tf_crop_and_resize") return {};
  if (Has(s, ResizeOp::kSizes) && TypeOf(s, ResizeOp::kSizes).count() != 0) return {};
  uint64_t axes = 0;
  for (const int64_t axis : ResizeOp(s).axes()) {
    const std::optional<int> normal = NormalizeAxis(axis, TypeOf(s, 0).rank());
    if (normal) axes |= Bit(static_cast<size_t>(*normal));
  }
  return Extents(axes != 0 ? axes : kAllAxes);
}

Doubt AlignsLonePixel(const Suspect& s) {
  if (!AffineGridOp(s).align_corners()) return {};
  const std::optional<DimList> size = ListAt(s, AffineGridOp::kSize);
  const bool may_be_lone = !size || Any(Dims(*size).subspan(std::min<size_t>(2, size->size())),
                                        [&](Dim dim) { return MayBeOne(s, dim); });
  return StoppingRulesIf(false, Elements(may_be_lone));
}

// Reductions.

bool IsEmpty(const Type& type) {
  return Any(type.dims(), [](Dim dim) { return dim.Is(0); });
}

Doubt SkipsEmptyTensor(const Suspect& s) {
  if (!ReduceOp(s).noop_with_empty_axes()) return {};
  const std::optional<DimList> axes = AxesOf(s);
  const Type& input = TypeOf(s, 0);
  if (!axes) return Shape(IsEmpty(input) && !TypeOf(s, ReduceOp::kAxes).count());
  const auto may_be_zero = [](Dim dim) { return LowerBound(dim) <= 0; };
  return Shape(axes->empty() && (!input.has_rank() || Any(input.dims(), may_be_zero)));
}

Doubt CountsBackInEmptyTensor(const Suspect& s) {
  if (!IsEmpty(TypeOf(s, 0))) return {};
  const std::optional<DimList> axes = AxesOf(s);
  return Shape(ArgReduceOp(s).axis() < 0 ||
               (axes && Any(*axes, [](Dim axis) { return LowerBound(axis) < 0; })));
}

Doubt ReducesAxisOfScalar(const Suspect& s) {
  if (TypeOf(s, 0).rank() != 0) return {};
  const std::optional<DimList> axes = AxesOf(s);
  return Shape(axes && !axes->empty());
}

// Other operators.

Doubt HasAmbiguousFlag(const Suspect& s) {
  return Shape(Any(s.node.attributes(), [&](const Attribute& attribute) {
    const Attribute* given = attribute.is_reference() ? s.resolve(attribute) : &attribute;
    return given != nullptr && internal::IsAmbiguousFlag(attribute.key(), given->i());
  }));
}

Doubt SqueezesEmptyList(const Suspect& s) {
  if (!SqueezeOp(s).has_axes()) return {};
  const std::optional<DimList> axes = AxesOf(s);
  const Type& input = TypeOf(s, 0);
  return Shape(axes && axes->empty() &&
               (!input.has_rank() || Any(input.dims(), [&](Dim dim) { return MayBeOne(s, dim); })));
}

Doubt StepsBackToOpenEnd(const Suspect& s) {
  const std::optional<DimList> steps = ListAt(s, SliceOp::kSteps);
  if (!steps || !Any(*steps, [](Dim step) { return LowerBound(step) < 0; })) return {};
  const DimList ends = ListAt(s, SliceOp::kEnds).value_or(DimList());
  const DimList listed = ListAt(s, SliceOp::kAxes).value_or(DimList());
  uint64_t axes = 0;
  for (size_t i = 0; i < std::min(steps->size(), ends.size()); ++i) {
    if (LowerBound((*steps)[i]) >= 0 || !(ends[i].Is(INT32_MAX) || ends[i].Is(INT64_MAX))) continue;
    const Dim axis = !Has(s, SliceOp::kAxes) ? Dim(static_cast<int64_t>(i))
                     : i < listed.size()     ? listed[i]
                                             : Dim();
    const std::optional<int> normal =
        axis.is_number() ? NormalizeAxis(axis.number(), TypeOf(s, 0).rank()) : std::nullopt;
    axes |= normal ? Bit(static_cast<size_t>(*normal)) : kAllAxes;
  }
  return Extents(axes);
}

Doubt PermutesByEmptyList(const Suspect& s) {
  const TransposeOp op(s);
  return Shape(op.has_perm() && op.perm().empty() && TypeOf(s, 0).rank() != 0);
}

Doubt SearchesScalar(const Suspect& s) { return Extents(TypeOf(s, 0).rank() == 0 ? kAllAxes : 0); }
Doubt ExtractsFromVector(const Suspect& s) { return Shape(TypeOf(s, 0).rank() == 1); }

Doubt DropsDimsBesideScalarSplit(const Suspect& s) {
  const SplitToSequenceOp op(s);
  return Shape(!op.keepdims() && op.split() != nullptr && op.split()->type().rank() != 1);
}

Doubt SpanOverflows(const Suspect& s) {
  const Dim start = ScalarAt(s, RangeOp::kStart);
  const Dim limit = ScalarAt(s, RangeOp::kLimit);
  if (!start.is_number() || !limit.is_number()) return {};
  // A double holds every integer up to 2^53.
  const int64_t most = TypeOf(s, 0).element() == ElementType::kInt32 ? INT32_MAX : int64_t{1} << 53;
  int64_t span = 0;
  const bool overflows = __builtin_sub_overflow(limit.number(), start.number(), &span);
  return Extents(overflows || span > most || span < -most - 1 ? kAllAxes : 0);
}

Doubt LengthDependsOnPrecision(const Suspect& s) {
  const ElementType element = TypeOf(s, 0).element();
  if (!IsFloat(element) || element == ElementType::kDouble) return {};
  double arguments[3];
  for (size_t i = 0; i < 3; ++i) {
    if (TypeOf(s, i).count() != 1) return {};
    const std::optional<NumberList> numbers = s.numbers_of(*s.node.input(i));
    if (!numbers || numbers->size() != 1) return {};
    arguments[i] = numbers->front();
  }
  const auto [start, limit, delta] = arguments;
  if (delta == 0) return {};
  const auto length = [](double steps) { return std::max(std::ceil(steps), 0.0); };
  const double exact = length((limit - start) / delta);
  const auto span = static_cast<float>(limit - start);
  const bool agrees =
      length(span / delta) == exact && length(span / static_cast<float>(delta)) == exact;
  return Extents(agrees ? 0 : kAllAxes);
}

Doubt InvertsOneSide(const Suspect& s) {
  const DFTOp dft(s);
  if (!dft.inverse() || !dft.onesided()) return {};
  const int rank = TypeOf(s, 0).rank();
  const Dim listed = s.opset < 20           ? Dim(dft.axis_attribute())
                     : Has(s, DFTOp::kAxis) ? ScalarAt(s, DFTOp::kAxis)
                                            : Dim(-2);
  const std::optional<int> axis =
      listed.is_number() ? NormalizeAxis(listed.number(), rank) : std::nullopt;
  return Declarable(Extents(
      axis ? Bit(static_cast<size_t>(*axis)) | Bit(static_cast<size_t>(rank - 1)) : kAllAxes));
}

Doubt LeavesSidesUnsaid(const Suspect& s) {
  return Extents(STFTOp(s).Has(Attr::kOnesided) ? 0 : Bit(2));
}

Doubt HasLoneCausalQuery(const Suspect& s) {
  const AttentionOp op(s);
  return StoppingRulesIf(
      false, Elements(op.is_causal() && !op.past_key() && MayBeOne(s, TypeOf(s, 0).dim(-2)) &&
                      !TypeOf(s, AttentionOp::kKey).dim(-2).Is(1)));
}

Doubt CapsMaskedScores(const Suspect& s) {
  const AttentionOp op(s);
  const bool masks = op.is_causal() || op.attn_mask() || op.nonpad_kv_seqlen();
  return StoppingRulesIf(false, Elements(masks && op.softcap() != 0));
}

Doubt GivesCappedScores(const Suspect& s) {
  const AttentionOp op(s);
  const bool gives = s.node.output(AttentionOp::kQkMatmulOutputResult) != nullptr;
  return StoppingRulesIf(false,
                         Elements(gives && op.softcap() != 0 && op.qk_matmul_output_mode() < 2));
}

Doubt MayScanNothing(const Suspect& s) {
  const Graph* body = LoopOp(s.node).body();
  if (body == nullptr || body->inputs().size() < 2) return {};
  const Dim trips = Has(s, LoopOp::kTripCount) ? ScalarAt(s, LoopOp::kTripCount) : Dim(1);
  const Dim condition = Has(s, LoopOp::kCond) ? ScalarAt(s, LoopOp::kCond) : Dim(1);
  if (LowerBound(trips) > 0 && condition.Is(1)) return {};
  Doubt doubt;
  doubt.first_result = body->inputs().size() - 2;
  for (size_t i = doubt.first_result + 1; i < body->num_outputs(); ++i) {
    const Type* declared = body->port(i).declared_type;
    if (declared == nullptr || !declared->has_rank()) {
      doubt.covers_rank = true;
      continue;
    }
    for (size_t axis = 0; axis < declared->dims().size(); ++axis) {
      const Dim dim = declared->dims()[axis];
      if (!dim.is_number() || dim.number() < 0) doubt.axes |= Bit(axis + 1);
    }
  }
  doubt.is_raised = doubt.covers_rank || doubt.axes != 0;
  doubt.stops_rules = doubt.is_raised && (UpperBound(trips) <= 0 || condition.Is(0));
  return doubt;
}

// The table.

struct Operators {
  std::string_view label;  // If empty, the operators' names.
  std::array<Op, 12> ops;  // Up to the first kOther. None stands for all.
};
static_assert(Op() == Op::kOther);

constexpr Operators kPools = {{}, {Op::kAveragePool, Op::kLpPool, Op::kMaxPool}};
constexpr Operators kWindows = {"Convolutions and pools",
                                {Op::kAveragePool, Op::kLpPool, Op::kMaxPool, Op::kConv,
                                 Op::kConvInteger, Op::kQLinearConv, Op::kConvTranspose}};
constexpr Operators kReductions = {
    "Reductions",
    {Op::kReduceL1, Op::kReduceL2, Op::kReduceLogSum, Op::kReduceLogSumExp, Op::kReduceMax,
     Op::kReduceMean, Op::kReduceMin, Op::kReduceProd, Op::kReduceSum, Op::kReduceSumSquare,
     Op::kArgMax, Op::kArgMin}};
constexpr Operators Only(Op op) { return {{}, {op}}; }

struct Entry {
  Operators operators;
  // Null where only computing the result shows the dispute. The evaluator or shape rule then tells.
  Doubt (*find)(const Suspect&);
  std::string_view condition;
  std::string_view sentence;
  int64_t settled_in = INT64_MAX;  // The first opset in which all agree.
};

constexpr Entry kEntries[] = {
    {{"Any", {}},
     HasAmbiguousFlag,
     "A flag such as `keepdims` is neither 0 nor 1",
     "onnxruntime 1.26 takes some such flags as set and others as unset, and the specification "
     "does not say"},
    {kWindows, PadsTwice, "`auto_pad` stands beside `pads` other than 0",
     "the specification forbids auto_pad beside pads, and ONNX's inference and onnxruntime 1.26 "
     "differ on which wins"},
    {kPools, DilatesSamePool, "`SAME` padding has a dilation",
     "onnxruntime 1.26 pads as if there were no dilation, unlike the specification"},
    {kPools, WindowMayNotFit,
     "The window may be larger than the padded image, as in a 2×2 pool of stride 2 over a symbolic "
     "extent",
     "where no window fits, onnxruntime 1.26 rounds their number toward zero, and the "
     "specification down"},
    {kPools, LastWindowStartsInPadding,
     "With `ceil_mode`, the last window may start past the image",
     "ONNX's inference counts a window that starts past the image, and onnxruntime 1.26 does not",
     22},
    {kPools, RoundsValidPoolUp,
     "With `ceil_mode` and `VALID` padding, the last window may overhang",
     "onnxruntime 1.26 keeps a window that overhangs VALID padding, and the specification does "
     "not"},
    {Only(Op::kAveragePool), CountsOverhang,
     "With `ceil_mode` and `count_include_pad`, the last window may overhang the padding",
     "before opset 19 onnxruntime 1.26 divides an overhanging window by its whole size, and ONNX's "
     "reference by the part inside",
     19},
    {Only(Op::kConvTranspose), TransposesToSame,
     "`SAME` padding has an `output_padding`, or a kernel shorter than the stride",
     "the specification multiplies the extent by the stride, but ONNX's inference adds "
     "output_padding, and neither it nor onnxruntime 1.26 pads by less than 0"},
    {Only(Op::kConvTranspose), TransposesToLess, "`output_shape` is smaller than the input",
     "ONNX's inference drops the spatial axes, and onnxruntime 1.26 follows output_shape"},
    {Only(Op::kResize), ScalesCrop, "`tf_crop_and_resize` has scales",
     "the specification scales the cropped region, and onnxruntime 1.26 the whole image"},
    {{{}, {Op::kResize, Op::kUpsample}},
     nullptr,
     "A scaled extent rounds differently in `float` and `double`",
     "onnxruntime 1.26 multiplies in float, and the specification exactly"},
    {Only(Op::kAffineGrid), AlignsLonePixel, "With `align_corners`, an extent may be 1",
     "onnxruntime 1.26 puts a lone pixel at +1, and the specification at -1"},
    {kReductions, SkipsEmptyTensor, "`noop_with_empty_axes` applies to a tensor that may be empty",
     "onnxruntime 1.26 reduces an empty tensor in spite of noop_with_empty_axes, and the "
     "specification does not"},
    {kReductions, CountsBackInEmptyTensor,
     "An axis is negative, and the tensor is known to be empty",
     "onnxruntime 1.26 overlooks a negative axis of an empty tensor, unlike the specification"},
    {kReductions, ReducesAxisOfScalar, "An axis of a scalar is listed",
     "the specification gives a scalar no axis, and onnxruntime 1.26 does not always refuse one"},
    {Only(Op::kSqueeze), SqueezesEmptyList, "The list of axes is empty, and an extent may be 1",
     "onnxruntime 1.26 squeezes every 1 for an empty list, and the specification none"},
    {Only(Op::kSlice), StepsBackToOpenEnd,
     "A negative step leads towards the largest `int32` or `int64`",
     "onnxruntime 1.26 goes back to the start, and the specification takes nothing"},
    {Only(Op::kTranspose), PermutesByEmptyList,
     "`perm` is empty, and the input may not be a scalar",
     "ONNX's inference gives a scalar, and onnxruntime 1.26 refuses the node"},
    {Only(Op::kNonZero), SearchesScalar, "The input is a scalar",
     "onnxruntime 1.26 gives a scalar one row of indices, and the specification none"},
    {Only(Op::kArrayFeatureExtractor), ExtractsFromVector, "The input is a vector",
     "onnxruntime 1.26 gives a matrix, and the specification a vector"},
    {Only(Op::kSplitToSequence), DropsDimsBesideScalarSplit,
     "`keepdims` is 0 beside a scalar `split`",
     "the specification ignores keepdims beside a split, and onnxruntime 1.26 does not"},
    {Only(Op::kRange), SpanOverflows, "`limit - start` overflows the integer type, or passes 2^53",
     "onnxruntime 1.26 and ONNX's inference wrap or round the span, and the specification does "
     "not"},
    {Only(Op::kRange), LengthDependsOnPrecision, "The length differs between `float` and `double`",
     "onnxruntime 1.26 and ONNX's inference compute the length in other precisions than the "
     "specification"},
    {{{}, {Op::kCast, Op::kCastLike}},
     nullptr,
     "An element rounds to a narrow float differently by way of `float`",
     "onnxruntime 1.26 rounds twice, and the specification once"},
    {Only(Op::kDFT), InvertsOneSide, "Both `inverse` and `onesided` are set",
     "the specification restores the real signal, and onnxruntime 1.26 halves a complex one"},
    {Only(Op::kSTFT), LeavesSidesUnsaid, "`onesided` is left out",
     "the specification and onnxruntime 1.26 give one side by default, and ONNX's inference both"},
    {Only(Op::kAttention), HasLoneCausalQuery,
     "With `is_causal` and no past, there may be a single query",
     "onnxruntime 1.26 lets a single causal query see all keys, and the specification only the "
     "first"},
    {Only(Op::kAttention), CapsMaskedScores, "`softcap` meets a mask, `is_causal` or key lengths",
     "onnxruntime 1.26 masks before the softcap, and the specification after it"},
    {Only(Op::kAttention), GivesCappedScores,
     "With `softcap`, the scores are a result in mode 0 or 1",
     "onnxruntime 1.26 and ONNX's reference take the scores at different steps"},
    {Only(Op::kLoop), MayScanNothing,
     "It may make no trip, and the body does not declare a scan output's dims as numbers",
     "after no trip onnxruntime 1.26 gives 0 for each extent that it did not infer, and the "
     "specification does not say"},
};
static_assert(std::size(kEntries) <= 64);

// For each operator, a bit for each entry that may apply to it.
constexpr std::array<uint64_t, kNumOps> IndexEntries() {
  std::array<uint64_t, kNumOps> index = {};
  for (size_t i = 0; i < std::size(kEntries); ++i) {
    if (kEntries[i].find == nullptr) continue;
    const std::array<Op, 12>& ops = kEntries[i].operators.ops;
    for (const Op op : ops) index[static_cast<size_t>(op)] |= uint64_t{1} << i;
    if (ops[0] != Op::kOther) continue;
    for (uint64_t& entries : index) entries |= uint64_t{1} << i;
  }
  index[static_cast<size_t>(Op::kOther)] = 0;
  return index;
}
constexpr std::array<uint64_t, kNumOps> kEntriesOf = IndexEntries();

constexpr auto kUnbound = [](const Attribute&) -> const Attribute* { return nullptr; };
std::optional<NumberList> NumbersOfConstant(const Value& value) { return ConstantNumbers(&value); }

}  // namespace

bool MayBeDisputed(const Node& node) {
  static_assert(kEntries[0].find == HasAmbiguousFlag);
  if (kEntriesOf[static_cast<size_t>(node.op())] > 1) return true;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.is_reference() || internal::IsAmbiguousFlag(attribute.key(), attribute.i()))
      return true;
  }
  return false;
}

Doubt DoubtAbout(const Suspect& suspect) {
  Doubt all;
  uint64_t entries = kEntriesOf[static_cast<size_t>(suspect.node.op())];
  for (; entries != 0; entries &= entries - 1) {
    const Entry& entry = kEntries[__builtin_ctzll(entries)];
    const Doubt doubt = suspect.opset < entry.settled_in ? entry.find(suspect) : Doubt();
    if (!doubt) continue;
    if (!all) {
      all = doubt;
      all.sentence = entry.sentence;
    }
    all.stops_rules = all.stops_rules || doubt.stops_rules;
    all.covers_rank = all.covers_rank || doubt.covers_rank;
    all.is_declarable = all.is_declarable && doubt.is_declarable;
    all.axes |= doubt.axes;
    all.first_result = std::min(all.first_result, doubt.first_result);
  }
  return all;
}

std::string_view Dispute(const Node& node, int64_t opset) {
  if (node.callee() != nullptr) return {};
  return DoubtAbout({node, opset, kUnbound, NumbersOfConstant}).sentence;
}

std::string_view Dispute(const Node& node) { return Dispute(node, 1); }

bool HasDeclarableDispute(const Node& node) {
  return node.callee() == nullptr &&
         DoubtAbout({node, node.graph().opset(), kUnbound, NumbersOfConstant}).is_declarable;
}

std::string_view DisputeSettledIn(const Node& node, int64_t opset) {
  uint64_t entries = kEntriesOf[static_cast<size_t>(node.op())];
  for (; entries != 0; entries &= entries - 1) {
    const Entry& entry = kEntries[__builtin_ctzll(entries)];
    if (entry.settled_in == opset && entry.find({node, opset - 1, kUnbound, NumbersOfConstant})) {
      return entry.sentence;
    }
  }
  return {};
}

std::string DisputesAsMarkdown() {
  std::string text = "| Operator | Condition | Who disagrees |\n|---|---|---|\n";
  for (const Entry& entry : kEntries) {
    std::string label(entry.operators.label);
    for (const Op op : entry.operators.ops) {
      if (op == Op::kOther || !entry.operators.label.empty()) break;
      StrAppend(label, label.empty() ? "" : ", ", NameOf(op));
    }
    if (entry.settled_in != INT64_MAX) StrAppend(label, " before opset ", entry.settled_in);
    StrAppend(text, "| ", label, " | ", entry.condition, " | ", entry.sentence, " |\n");
  }
  return text;
}

}  // namespace graft
