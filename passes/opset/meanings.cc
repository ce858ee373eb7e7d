// Changes in what an operator computes, and operators that older opsets can do without.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "graft/ops/dim_math.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

bool AreAll(absl::Span<const int64_t> numbers, int64_t wanted) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t each) { return each == wanted; });
}

bool IsUsed(const Value* result) { return result != nullptr && !result->is_unused(); }

bool HasResultsFrom(const Node& node, size_t first) {
  for (size_t i = first; i < node.num_outputs(); ++i) {
    if (node.output(i) != nullptr) return true;
  }
  return false;
}

Results InputsOf(const Node& node) {
  Results inputs;
  for (const Use& use : node.operands()) inputs.push_back(use.value());
  return inputs;
}

// Softmax, LogSoftmax and Hardmax worked on all axes from `axis` on, and since 13 on that one.

bool IsFollowedByOnes(const Type& type, int64_t axis) {
  if (axis == -1) return true;
  const std::optional<int> index = NormalizeAxis(axis, type.rank());
  return index && std::all_of(type.dims().begin() + *index + 1, type.dims().end(),
                              [](Dim dim) { return dim.Is(1); });
}

Obstacle RaiseSoftmax(Step& s) {
  const Formula& f = s.f;
  const int64_t axis = s.Int(Attr::kAxis, 1);
  if (IsFollowedByOnes(s.x()->type(), axis)) {
    s.SetInt(Attr::kAxis, axis);
    return kDone;
  }
  s.SetInt(Attr::kAxis, -1);
  Value* rows = s.Remake({f(Op::kFlatten, {s.x()}, {Attribute::Int(Attr::kAxis, axis)})}).output();
  return s.Replace({f.Reshape(rows, f(Op::kShape, {s.x()}))});
}

Obstacle LowerSoftmax(Step& s) {
  const Type& type = s.x()->type();
  const int64_t axis = s.Int(Attr::kAxis, -1);
  if (IsFollowedByOnes(type, axis)) {
    s.SetInt(Attr::kAxis, axis);
    return kDone;
  }
  const std::optional<int> index = NormalizeAxis(axis, type.rank());
  if (!index) return kUnknownRank;
  IntList swap(type.rank());
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[*index], swap.back());
  s.SetInt(Attr::kAxis, -1);
  return s.Replace({s.f.Transpose(s.Remake({s.f.Transpose(s.x(), swap)}).output(), swap)});
}

Obstacle LowerArgExtreme(Step& s) {
  if (s.Int(Attr::kSelectLastIndex) == 0) return kDone;
  const Formula& f = s.f;
  const int64_t axis = s.Int(Attr::kAxis);
  Value* reversed = f(Op::kSlice, {s.x(), f.List({-1}), f.List({-Formula::kToTheEnd}),
                                   f.List({axis}), f.List({-1})});
  Value* last = f(Op::kSub, {f.Squeeze(f.Extent(s.x(), axis), {0}), f.Int(1)});
  s.node.RemoveAttribute(Attr::kSelectLastIndex);
  return s.Replace({f(Op::kSub, {last, s.Remake({reversed}).output()})});
}

// Normalizations.

Obstacle RaiseSpatialNormalization(Step& s) {
  const bool is_spatial = s.Int(Attr::kSpatial, 1) != 0;
  if (!is_spatial && HasResultsFrom(s.node, 1)) return "it trains with spatial = 0";
  s.node.RemoveAttribute(Attr::kSpatial);
  if (is_spatial) return kDone;
  Results inputs = {s.f.Regroup(s.x(), {0, -1})};
  for (size_t i = 1; i < s.node.num_inputs(); ++i) {
    inputs.push_back(s.f.Regroup(s.node.input(i), {-1}));
  }
  Value* y = s.Remake(inputs).output();
  return s.Replace({s.f.Reshape(y, s.f(Op::kShape, {s.x()}))});
}

void SetNumResults(Node& node, size_t count) {
  node.ResizeOutputs(count);
  for (size_t i = 0; i < count; ++i) {
    if (node.output(i) == nullptr) node.NewOutput(i);
  }
}

// More results than one used to mean training.
Obstacle RaiseTrainingMode(Step& s) {
  if (IsUsed(s.node.output(3)) || IsUsed(s.node.output(4))) return "its saved statistics are used";
  const bool trains = HasResultsFrom(s.node, 1);
  if (trains) s.SetInt(Attr::kTrainingMode, 1);
  SetNumResults(s.node, trains ? 3 : 1);
  return kDone;
}

// Opsets 14 and 15 let the parameters have other types than the input.
Obstacle LowerNormalizationTypes(Step& s) {
  Results inputs = InputsOf(s.node);
  ElementType wide = ElementType::kFloat;
  bool differ = false;
  for (const Value* input : inputs) {
    if (ElementOf(input) == ElementType::kUndefined) return kUnknownElement;
    if (ElementOf(input) == ElementType::kDouble) wide = ElementType::kDouble;
    differ = differ || ElementOf(input) != ElementOf(s.x());
  }
  if (!differ) return kDone;
  for (Value*& input : inputs) input = s.f.Cast(input, wide);
  Results results;
  for (Value* result : s.Remake(inputs).outputs()) {
    Value* like = s.node.input(results.empty() ? 0 : 3);
    results.push_back(result != nullptr ? s.f.CastLike(result, like) : nullptr);
  }
  return s.Replace(results);
}

Obstacle LowerTrainingMode(Step& s) {
  if (const Obstacle obstacle = LowerNormalizationTypes(s)) return obstacle;
  if (!s.replacement.empty() || s.Int(Attr::kTrainingMode) == 0) return kDone;
  s.node.RemoveAttribute(Attr::kTrainingMode);
  SetNumResults(s.node, 5);
  return kDone;
}

// The scale and the bias were given for each group, and since 21 for each channel.
Obstacle RaiseGroupNormalization(Step& s) {
  const Formula& f = s.f;
  const int64_t groups = s.Int(Attr::kNumGroups);
  if (groups <= 0) return "its number of groups is not positive";
  Value* shape = f.Concat({f.List({groups}), f(Op::kDiv, {f.Extent(s.x(), 1), f.Int(groups)})});
  for (const size_t i : {1, 2}) {
    s.node.SetInput(i, f.Regroup(f(Op::kExpand, {f.Unsqueeze(s.node.input(i), {1}), shape}), {-1}));
  }
  return kDone;
}

Obstacle LowerGroupNormalization(Step&) { return "ONNX has withdrawn the older version"; }

// Pools.

// Rounding the number of windows down gives the result's shape too.
bool CeilingIsIdle(Step& s) {
  const IntList kernel = s.Ints(Attr::kKernelShape);
  const size_t count = kernel.size();
  const auto list = [&](Attr key, size_t size, int64_t fallback) {
    IntList numbers = s.Ints(key);
    numbers.resize(size, fallback);
    return numbers;
  };
  const IntList strides = list(Attr::kStrides, count, 1);
  const IntList dilations = list(Attr::kDilations, count, 1);
  const IntList pads = list(Attr::kPads, 2 * count, 0);
  if (AreAll(strides, 1)) return true;
  if (s.String(Attr::kAutoPad, "NOTSET") != "NOTSET") return false;
  const DimMath math(s.node.model().types());
  for (size_t i = 0; i < count; ++i) {
    const auto axis = static_cast<int64_t>(i) + 2;
    const Dim padded = math.Add(s.x()->type().dim(axis), math.Add(pads[i], pads[count + i]));
    const Dim reach = math.Add(math.Mul(math.Sub(kernel[i], 1), dilations[i]), 1);
    const Dim windows = math.Add(math.FloorDiv(math.Sub(padded, reach), strides[i]), 1);
    if (!ProvablyEqual(windows, s.node.output()->type().dim(axis))) return false;
  }
  return true;
}

// Also for opset 22, which says that no window starts in the padding.
Obstacle DropIdleCeiling(Step& s) {
  if (s.node.Int(Attr::kCeilMode) != 0 && CeilingIsIdle(s)) s.node.RemoveAttribute(Attr::kCeilMode);
  return kDone;
}

Obstacle LowerPoolWindows(Step& s) {
  if (AreAll(s.Ints(Attr::kDilations), 1)) s.node.RemoveAttribute(Attr::kDilations);
  return s.opset == 19 ? kDone : DropIdleCeiling(s);
}

Obstacle LowerMaxPoolIndices(Step& s) {
  if (IsUsed(s.node.output(1))) return "its indices are used";
  s.node.ResizeOutputs(1);
  s.node.RemoveAttribute(Attr::kStorageOrder);
  return kDone;
}

// Recurrences.

Obstacle LowerLayout(Step& s) {
  if (s.Int(Attr::kLayout) == 0) return kDone;
  s.node.RemoveAttribute(Attr::kLayout);
  Results inputs = InputsOf(s.node);
  for (const size_t i : {0, 5, 6}) {  // X, initial_h and initial_c.
    if (s.node.input(i) != nullptr) inputs[i] = s.f.Transpose(inputs[i], {1, 0, 2});
  }
  Results results;
  for (Value* result : s.Remake(inputs).outputs()) {
    const IntList perm = results.empty() ? IntList{2, 0, 1, 3} : IntList{1, 0, 2};
    results.push_back(result != nullptr ? s.f.Transpose(result, perm) : nullptr);
  }
  return s.Replace(results);
}

// Scan had a batch axis in opset 8. That is a Scan over a Scan.
Obstacle RaiseScan(Step& s) {
  if (s.node.input(0) != nullptr) return "it has sequence lengths";
  if (const IntList directions = s.Ints(Attr::kDirections); !directions.empty()) {
    s.node.SetAttribute(Attribute::Ints(Attr::kScanInputDirections, directions));
  }
  s.node.RemoveAttribute(Attr::kDirections);
  Results inputs = InputsOf(s.node);
  inputs.erase(inputs.begin());
  const Attribute body = s.f.Body("batch", [&](Graph& graph) {
    Results rows;
    for (size_t i = 0; i < inputs.size(); ++i) rows.push_back(&graph.AddInput());
    Node& inner = s.Remake(rows);
    SetNumResults(inner, inner.num_outputs());
    for (Value* result : inner.outputs()) graph.AddOutput(result);
  });
  const Attribute count = Attribute::Int(Attr::kNumScanInputs, static_cast<int64_t>(inputs.size()));
  const Node& outer = s.f.builder().AddNode(Op::kScan, inputs, {body, count}, s.node.num_outputs());
  return s.Replace(Results(outer.outputs().begin(), outer.outputs().end()));
}

Obstacle LowerScan(Step& s) {
  constexpr Attr kNew[] = {Attr::kScanInputAxes, Attr::kScanOutputAxes,
                           Attr::kScanOutputDirections};
  for (const Attr key : kNew) {
    if (!AreAll(s.Ints(key), 0)) return "it scans another axis than 0, or writes in reverse";
  }
  for (const Attr key : kNew) s.node.RemoveAttribute(key);
  if (const IntList directions = s.Ints(Attr::kScanInputDirections); !directions.empty()) {
    s.node.SetAttribute(Attribute::Ints(Attr::kDirections, directions));
  }
  s.node.RemoveAttribute(Attr::kScanInputDirections);
  Results inputs = {nullptr};
  for (Value* input : InputsOf(s.node)) inputs.push_back(s.f.Unsqueeze(input, {0}));
  Results results;
  for (Value* result : s.host.Remake(s.node, inputs, s.opset - 1).outputs()) {
    results.push_back(result != nullptr ? s.f.Squeeze(result, {0}) : nullptr);
  }
  return s.Replace(results);
}

// Branches.

bool ShapesClash(const Type* a, const Type* b) {
  if (a == nullptr || b == nullptr || !a->has_rank() || !b->has_rank()) return false;
  const auto may_agree = [](Dim x, Dim y) {
    return !x.is_number() || !y.is_number() || x.number() == y.number();
  };
  return !std::equal(a->dims().begin(), a->dims().end(), b->dims().begin(), b->dims().end(),
                     may_agree);
}

// Before opset 11 both branches give the same shapes. ONNX's checker also reads the declared ones.
Obstacle LowerIf(Step& s) {
  if (s.Find(Attr::kThenBranch) == nullptr || s.Find(Attr::kElseBranch) == nullptr) return kDone;
  const Graph& a = *s.node.Subgraph(Attr::kThenBranch);
  const Graph& b = *s.node.Subgraph(Attr::kElseBranch);
  for (size_t i = 0; i < std::min(a.num_outputs(), b.num_outputs()); ++i) {
    for (const Type* one : {&a.output(i)->type(), a.port(i).declared_type}) {
      for (const Type* other : {&b.output(i)->type(), b.port(i).declared_type}) {
        if (ShapesClash(one, other)) return "its branches give different shapes";
      }
    }
    if (!ProvablySameShape(a.output(i)->type(), b.output(i)->type())) {
      s.warning = "before opset 11 its branches must give the same shapes, and they may not";
    }
  }
  return kDone;
}

// Dropout's mask had the type of the data, and since 10 is bool.
Obstacle ConvertMask(Step& s, int64_t to_opset) {
  if (!IsUsed(s.node.output(1))) {
    s.node.ResizeOutputs(1);
    return kDone;
  }
  const Node& dropout = s.host.Remake(s.node, {s.x()}, to_opset);
  Value* mask = to_opset == s.opset ? s.f.CastLike(dropout.output(1), s.x())
                                    : s.f.Cast(dropout.output(1), ElementType::kBool);
  return s.Replace({dropout.output(0), mask});
}

Obstacle RaiseMask(Step& s) { return ConvertMask(s, s.opset); }
Obstacle LowerMask(Step& s) { return ConvertMask(s, s.opset - 1); }

// Shapes.

// Without elements the result is its shape alone, where a -1 stands for 0.
Value* EmptyLike(const Step& s) {
  const Formula& f = s.f;
  return f.CastLike(f(Op::kConstantOfShape, {f(Op::kMax, {s.node.input(1), f.Int(0)})}), s.x());
}

// If all sizes but one are positive numbers, those and a -1, which may stand for 0.
std::optional<IntList> WithOneOpenSize(const Contents* contents) {
  if (contents == nullptr) return std::nullopt;
  IntList sizes;
  for (const Dim size : contents->elements) {
    sizes.push_back(size.is_number() && size.number() > 0 ? size.number() : -1);
  }
  if (std::count(sizes.begin(), sizes.end(), -1) != 1) return std::nullopt;
  return sizes;
}

// The attribute only matters if the shape holds a 0, and then the data is empty.
Obstacle LowerAllowZero(Step& s) {
  if (s.Int(Attr::kAllowzero) == 0) return kDone;
  const Type& type = s.x()->type();
  const Contents* contents = s.host.ContentsOf(*s.node.input(1));
  bool is_idle = contents != nullptr;
  bool is_empty = type.count() == 0;
  for (size_t i = 0; contents != nullptr && i < contents->elements.size(); ++i) {
    const Dim size = contents->elements[i];
    if (ProvablyEqual(size, type.dim(static_cast<int64_t>(i)))) continue;
    is_empty = is_empty || size.Is(0);
    is_idle = is_idle && (size.Is(-1) || LowerBound(size) > 0);
  }
  const auto is_positive = [](Dim dim) { return LowerBound(dim) > 0; };
  is_idle = is_idle ||
            (type.has_rank() && std::all_of(type.dims().begin(), type.dims().end(), is_positive));
  if (!is_idle && is_empty) return s.Replace({EmptyLike(s)});

  const auto is_from_dims = [](Dim size) { return LowerBound(size) >= -1; };
  if (is_idle ||
      (contents != nullptr &&
       std::all_of(contents->elements.begin(), contents->elements.end(), is_from_dims) &&
       s.host.MayAssume("before opset 14 Reshape has no allowzero, so sizes that are "
                        "computed from dims are taken not to be 0; --exact tests them"))) {
    s.node.RemoveAttribute(Attr::kAllowzero);
    return kDone;
  }
  const Formula& f = s.f;
  if (const std::optional<IntList> sizes = WithOneOpenSize(contents)) {
    return s.Replace({f(Op::kReshape, {s.x(), f.List(*sizes)})});
  }
  Value* has_none = f(Op::kEqual, {f(Op::kSize, {s.x()}), f.Int(0)});
  const Attribute empty = f.Body("empty", [&](Graph& graph) { graph.AddOutput(EmptyLike(s)); });
  const Attribute full = f.Body("not_empty", [&](Graph& graph) {
    graph.AddOutput(f(Op::kReshape, {s.x(), s.node.input(1)}));
  });
  return s.Replace({f(Op::kIf, {has_none},
                      {full.WithName(Attr::kElseBranch), empty.WithName(Attr::kThenBranch)})});
}

Obstacle LowerDepthToSpace(Step& s) {
  if (s.String(Attr::kMode, "DCR") == "DCR") return kDone;
  const Formula& f = s.f;
  const int64_t size = s.Int(Attr::kBlocksize);
  // Reorders the channels from [channel, row, column] to [row, column, channel].
  if (size <= 0) return "its block size is not positive";
  Value* channels = f(Op::kDiv, {f(Op::kDiv, {f.Extent(s.x(), 1), f.Int(size)}), f.Int(size)});
  Value* blocks = f.ReshapeTail(
      s.x(), 1, f.Concat({channels, f.List({size, size}), f.Extent(s.x(), 2), f.Extent(s.x(), 3)}));
  Value* swapped = f.Transpose(blocks, {0, 2, 3, 1, 4, 5});
  s.node.RemoveAttribute(Attr::kMode);
  return s.Replace({s.Remake({f.Reshape(swapped, f(Op::kShape, {s.x()}))}).output()});
}

Obstacle LowerBroadcasting(Step& s) {
  const Results inputs = InputsOf(s.node);
  const auto is_like_first = [&](const Value* input) {
    return input == s.x() || ProvablySameShape(input->type(), s.x()->type());
  };
  if (std::all_of(inputs.begin(), inputs.end(), is_like_first)) return kDone;
  if (s.node.op() == Op::kMax || s.node.op() == Op::kMin) return "its inputs may broadcast";
  Value* sum = s.x();
  for (size_t i = 1; i < inputs.size(); ++i) sum = s.f(Op::kAdd, {sum, inputs[i]});
  if (s.node.op() == Op::kSum) return s.Replace({sum});
  return s.Replace({s.f(Op::kDiv, {sum, s.f.Like(sum, static_cast<double>(inputs.size()))})});
}

Obstacle LowerConstantOfShape(Step& s) {
  const Attribute* value = s.Find(Attr::kValue);
  Value* filler = value != nullptr ? s.f.Regroup(s.f.builder().Constant(*value->tensor()), {})
                                   : s.f.builder().Scalar(ElementType::kFloat, 0);
  return s.Replace({s.f(Op::kExpand, {filler, s.x()})});
}

Obstacle LowerTrilu(Step& s) {
  const Formula& f = s.f;
  const ElementType element = ElementOf(s.x());
  if (element == ElementType::kUndefined) return kUnknownElement;
  if (element == ElementType::kString) return "it holds strings";
  Value* diagonal = f.Unsqueeze(f.Iota(f.Extent(s.x(), -2)), {1});
  Value* columns = f.Iota(f.Extent(s.x(), -1));
  if (Value* k = s.node.input(1)) {
    constexpr int64_t kSafe = std::numeric_limits<int32_t>::max();
    if (const int64_t known = ConstantInt(k).value_or(kSafe); known > -kSafe && known < kSafe) {
      diagonal = f(Op::kAdd, {diagonal, k});
    } else {  // That sum might overflow.
      columns = f(Op::kSub, {columns, diagonal});
      diagonal = k;
    }
  }
  Value* is_cut = f(s.Int(Attr::kUpper, 1) != 0 ? Op::kLess : Op::kGreater, {columns, diagonal});
  if (element == ElementType::kBool)
    return s.Replace({f(Op::kAnd, {f(Op::kNot, {is_cut}), s.x()})});
  return s.Replace({f(Op::kWhere, {is_cut, f.Like(s.x(), 0), s.x()})});
}

// The rest.

// Both kinds of 16-bit float hold it exactly.
bool IsSmallHalfInteger(std::optional<double> number) {
  return number && std::abs(*number) <= 64 && std::floor(2 * *number) == 2 * *number;
}

bool FitsFloat(const Value* value) {
  const ElementType element = ElementOf(value);
  if (element == ElementType::kUndefined) return false;
  if (element == ElementType::kFloat || BitsOf(element) <= 16) return true;
  const std::optional<NumberList> numbers = ConstantNumbers(value);
  return numbers && std::all_of(numbers->begin(), numbers->end(), [](double number) {
           return std::abs(number) <= std::numeric_limits<float>::max() &&
                  static_cast<float>(number) == number;
         });
}

// A rounded exponent may turn from odd to even, so the base is widened to a type that holds it.
Obstacle LowerPow(Step& s) {
  if (ElementOf(s.x()) == ElementType::kUndefined) return kUnknownElement;
  if (!IsFloat(ElementOf(s.x()))) return "its base is an integer";
  Value* exponent = s.node.input(1);
  const ElementType wide = FitsFloat(exponent) ? ElementType::kFloat : ElementType::kDouble;
  if (BitsOf(ElementOf(s.x())) < BitsOf(wide) && ElementOf(exponent) != ElementOf(s.x()) &&
      !IsSmallHalfInteger(ConstantNumber(exponent))) {
    Value* power = s.Remake({s.f.Cast(s.x(), wide), exponent}).output();
    return s.Replace({s.f.CastLike(power, s.x())});
  }
  s.node.SetInput(1, s.f.CastLike(exponent, s.x()));
  return kDone;
}

Obstacle LowerScatterReduction(Step& s) {
  const std::string_view reduction = s.String(Attr::kReduction, "none");
  return reduction == "max" || reduction == "min" ? "it reduces by max or min" : kDone;
}

// Since 18 these two also take what is not optional.
Obstacle LowerOptional(Step& s) {
  if (s.x() != nullptr && s.x()->type().is_unknown()) return "the type of its input is unknown";
  if (s.x() != nullptr && s.x()->type().kind() == Type::Kind::kOptional) return kDone;
  if (s.node.op() == Op::kOptionalGetElement) return s.Replace({s.x()});
  return s.Replace({s.f.builder().Scalar(ElementType::kBool, s.x() != nullptr ? 1 : 0)});
}

// Since 24 a mask may be shorter than the keys.
Obstacle LowerAttention(Step& s) {
  if (s.node.input(6) != nullptr) return "it has nonpad_kv_seqlen";
  s.node.ResizeInputs(std::min<size_t>(s.node.num_inputs(), 6));
  Value* mask = s.node.input(3);
  if (mask == nullptr) return kDone;
  const ElementType element = ElementOf(mask);
  if (element != ElementType::kBool && !IsFloat(element)) return "its mask may need padding";
  Value* length = s.f.Extent(s.node.input(1), -2);
  if (s.node.input(4) != nullptr) length = s.f(Op::kAdd, {length, s.f.Extent(s.node.input(4), -2)});
  const double filler = IsFloat(element) ? -std::numeric_limits<double>::infinity() : 0;
  s.node.SetInput(3, s.f.PadTo(mask, length, filler));
  return kDone;
}

Obstacle LowerRange(Step& s) {
  if (BitsOf(ElementOf(s.x())) == 16 && IsFloat(ElementOf(s.x()))) return "it counts 16-bit floats";
  s.node.RemoveAttribute(Attr::kStashType);
  return kDone;
}

constexpr Change kChanges[] = {
    {Op::kArgMax, 12, nullptr, LowerArgExtreme},
    {Op::kArgMin, 12, nullptr, LowerArgExtreme},
    {Op::kAttention, 24, nullptr, LowerAttention},
    {Op::kAveragePool, 10, nullptr, DropIdleCeiling},
    {Op::kAveragePool, 19, nullptr, LowerPoolWindows},
    {Op::kAveragePool, 22, nullptr, DropIdleCeiling},
    {Op::kBatchNormalization, 9, RaiseSpatialNormalization, nullptr},
    {Op::kBatchNormalization, 14, RaiseTrainingMode, LowerTrainingMode},
    {Op::kBatchNormalization, 15, nullptr, LowerNormalizationTypes},
    {Op::kConstantOfShape, 9, nullptr, LowerConstantOfShape},
    {Op::kDepthToSpace, 11, nullptr, LowerDepthToSpace},
    {Op::kDropout, 10, RaiseMask, LowerMask},
    {Op::kGRU, 14, nullptr, LowerLayout},
    {Op::kGroupNormalization, 21, RaiseGroupNormalization, LowerGroupNormalization},
    {Op::kHardmax, 13, RaiseSoftmax, LowerSoftmax},
    {Op::kIf, 11, nullptr, LowerIf},
    {Op::kLSTM, 14, nullptr, LowerLayout},
    {Op::kLogSoftmax, 13, RaiseSoftmax, LowerSoftmax},
    {Op::kLpPool, 18, nullptr, LowerPoolWindows},
    {Op::kMax, 8, nullptr, LowerBroadcasting},
    {Op::kMaxPool, 8, nullptr, LowerMaxPoolIndices},
    {Op::kMaxPool, 10, nullptr, LowerPoolWindows},
    {Op::kMaxPool, 22, nullptr, DropIdleCeiling},
    {Op::kMean, 8, nullptr, LowerBroadcasting},
    {Op::kMin, 8, nullptr, LowerBroadcasting},
    {Op::kOptionalGetElement, 18, nullptr, LowerOptional},
    {Op::kOptionalHasElement, 18, nullptr, LowerOptional},
    {Op::kPow, 12, nullptr, LowerPow},
    {Op::kRNN, 14, nullptr, LowerLayout},
    {Op::kRange, 27, nullptr, LowerRange},
    {Op::kReshape, 14, nullptr, LowerAllowZero},
    {Op::kScan, 9, RaiseScan, LowerScan},
    {Op::kScatterElements, 18, nullptr, LowerScatterReduction},
    {Op::kScatterND, 18, nullptr, LowerScatterReduction},
    {Op::kSoftmax, 13, RaiseSoftmax, LowerSoftmax},
    {Op::kSum, 8, nullptr, LowerBroadcasting},
    {Op::kTrilu, 14, nullptr, LowerTrilu},
};

}  // namespace

absl::Span<const Change> MeaningChanges() { return kChanges; }

}  // namespace graft::internal
