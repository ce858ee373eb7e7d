// Operators on images, in either order of axes.

#include <algorithm>
#include <numeric>

#include "graft/ops/caffe2/translation.h"
#include "graft/ops/views/operators.h"

namespace graft::caffe2 {
namespace {

enum LegacyPad : int64_t { kNotSet = 0, kValid = 1, kSame = 2, kCaffePooling = 3 };
// No real window comes near this, and arithmetic below it cannot overflow.
constexpr int64_t kMaxWindowNumber = 1 << 24;

IntList ChannelsFirst(int rank) {
  IntList perm(static_cast<size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  return perm;
}

IntList ChannelsLast(int rank) {
  IntList perm(static_cast<size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return perm;
}

// Runs `layer` on the first input with its channels first, and puts them back.
template <absl::StatusOr<Value*> (*kLayer)(const OpView&, Value* x)>
absl::Status InEitherOrder(const OpView& op) {
  const int rank = op.Rank(0);
  if (rank < 2) return Unsupported("its input has no channels");
  const bool moves = op.IsNhwc() && rank > 2;
  GRAFT_ASSIGN_OR_RETURN(
      Value* const y,
      kLayer(op, moves ? op.out().Transpose(op.In(0), ChannelsFirst(rank)) : op.In(0)));
  return op.Result(moves ? op.out().Transpose(y, ChannelsLast(rank)) : y);
}

// From "strides", "stride", or "stride_h" and "stride_w".
IntList PerAxis(const OpView& op, std::string_view name, size_t count, int64_t fallback) {
  if (op.Has(name)) return IntList(count, op.Int(name));
  if (op.Has(StrCat(name, "_h")))
    return {op.Int(StrCat(name, "_h")), op.Int(StrCat(name, "_w"), fallback)};
  const IntList list = op.Ints(StrCat(name, "s"));
  return list.empty() ? IntList(count, fallback) : list;
}

// Before each of `count` axes, and then after each.
IntList PadsOf(const OpView& op, size_t count) {
  if (op.Has("pad_t")) return {op.Int("pad_t"), op.Int("pad_l"), op.Int("pad_b"), op.Int("pad_r")};
  return PerAxis(op, "pad", 2 * count, 0);
}

struct Window {
  IntList kernel;
  IntList strides;
  IntList dilations;
  IntList pads;
  bool is_same = false;

  std::vector<Attribute> Attributes(bool with_dilations) const {
    std::vector<Attribute> attributes = {attr::KernelShape(kernel), attr::Strides(strides),
                                         is_same ? attr::AutoPad("SAME_UPPER") : attr::Pads(pads)};
    if (with_dilations) attributes.push_back(attr::Dilations(dilations));
    return attributes;
  }
};

// Caffe rounds the output's size up, so the last window may hang over the end.
absl::Status PadAsCaffe(const Value& x, Window& window) {
  const size_t count = window.kernel.size();
  for (size_t i = 0; i < count; ++i) {
    const Dim size = x.type().dim(static_cast<int64_t>(i) + 2);
    if (!size.is_number() || size.number() > kMaxWindowNumber)
      return Unsupported("legacy_pad 3 needs a static height and width");
    const int64_t in = size.number();
    const int64_t head = window.pads[i];
    const int64_t stride = window.strides[i];
    int64_t out =
        (std::max<int64_t>(in + 2 * head - window.kernel[i], 0) + stride - 1) / stride + 1;
    if (head > 0 && (out - 1) * stride >= in + head) --out;
    window.pads[count + i] =
        std::max<int64_t>(0, (out - 1) * stride + window.kernel[i] - in - head);
    if (window.pads[count + i] >= window.kernel[i])
      return Unsupported("its last window lies outside the input");
  }
  return absl::OkStatus();
}

// `weights` may be null. If not, they have their channels first.
absl::StatusOr<Window> WindowOf(const OpView& op, const Value& x, const Value* weights) {
  const auto count = static_cast<size_t>(x.type().rank() - 2);
  Window window = {PerAxis(op, "kernel", count, 0), PerAxis(op, "stride", count, 1),
                   PerAxis(op, "dilation", count, 1), PadsOf(op, count)};
  for (size_t i = 0; weights != nullptr && i < window.kernel.size(); ++i) {
    const Dim size = weights->type().dim(static_cast<int64_t>(i) + 2);
    if (window.kernel[i] == 0 && size.is_number()) window.kernel[i] = size.number();
  }
  const auto fits = [](const IntList& list, size_t size, int64_t least) {
    return list.size() == size && std::all_of(list.begin(), list.end(), [&](int64_t n) {
             return n >= least && n <= kMaxWindowNumber;
           });
  };
  if (count == 0 || !fits(window.kernel, count, 1) || !fits(window.strides, count, 1) ||
      !fits(window.dilations, count, 1) || !fits(window.pads, 2 * count, 0)) {
    return Invalid("its kernel, strides, dilations or pads do not suit an input of rank ",
                   x.type().rank());
  }
  const int64_t legacy = op.Int("legacy_pad", kNotSet);
  window.is_same = legacy == kSame;
  if (legacy == kValid) window.pads.assign(2 * count, 0);
  if (legacy == kCaffePooling) {
    if (weights != nullptr) return Unsupported("legacy_pad 3 is for pooling");
    GRAFT_RETURN_IF_ERROR(PadAsCaffe(x, window));
  }
  return window;
}

absl::StatusOr<Value*> Conv(const OpView& op, Value* x) {
  if (op.Rank(1) != op.Rank(0)) return Invalid("its weights and its input differ in rank");
  Value* weights = op.IsNhwc() ? op.out().Transpose(op.In(1), ChannelsFirst(op.Rank(1))) : op.In(1);
  GRAFT_ASSIGN_OR_RETURN(const Window window, WindowOf(op, *x, weights));
  std::vector<Attribute> attributes = window.Attributes(/*with_dilations=*/true);
  attributes.push_back(attr::Group(op.Int("group", 1)));
  if (op.type() != "ConvTranspose")
    return op.out().Add(Op::kConv, {x, weights, op.In(2)}, attributes);
  if (op.Int("legacy_pad") != kNotSet) return Unsupported("it has legacy_pad");
  const IntList adjustments = PerAxis(op, "adj", window.kernel.size(), 0);
  attributes.push_back(attr::OutputPadding(adjustments));
  return op.out().Add(Op::kConvTranspose, {x, weights, op.In(2)}, attributes);
}

absl::StatusOr<Value*> Pool(const OpView& op, Value* x) {
  const bool is_max = op.type().substr(0, 3) == "Max";
  if (op.Int("global_pooling") != 0)
    return op.out().Add(is_max ? Op::kGlobalMaxPool : Op::kGlobalAveragePool, {x});
  GRAFT_ASSIGN_OR_RETURN(const Window window, WindowOf(op, *x, nullptr));
  std::vector<Attribute> attributes = window.Attributes(/*with_dilations=*/false);
  if (!is_max && op.Int("count_include_pad") != 0)
    attributes.push_back(attr::CountIncludePad(true));
  return op.out().Add(is_max ? Op::kMaxPool : Op::kAveragePool, {x}, attributes);
}

absl::StatusOr<Value*> PadImage(const OpView& op, Value* x) {
  const IntList pads = PadsOf(op, 2);
  if (op.Rank(0) != 4 || pads.size() != 4) return Invalid("it pads two axes of an input of rank 4");
  if (x->type().element() != ElementType::kFloat) return Unsupported("its input is not a float");
  const std::string_view mode = op.op().String("mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge") {
    return Invalid("its mode ", Quoted(mode), " is unknown");
  }
  // Caffe2 mirrors the whole image, and ONNX what is left of it.
  if (mode != "constant" && *std::min_element(pads.begin(), pads.end()) < 0) {
    return Unsupported("it crops and has the mode ", mode);
  }
  Value* amounts = op.out().Int64List({0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3]});
  Value* filler = mode == "constant" ? op.Scalar(op.Float("value", 0)) : nullptr;
  return op.out().Add(Op::kPad, {x, amounts, filler}, {attr::Mode(mode)});
}

absl::StatusOr<Value*> SpatialBn(const OpView& op, Value* x) {
  if (op.Int("is_test") == 0) return Unsupported("it is in training mode (is_test = 0)");
  return op.out().Add(Op::kBatchNormalization, {x, op.In(1), op.In(2), op.In(3), op.In(4)},
                      {attr::Epsilon(op.Float("epsilon", 1e-5F))});
}

absl::StatusOr<Value*> InstanceNorm(const OpView& op, Value* x) {
  return op.out().Add(Op::kInstanceNormalization, {x, op.In(1), op.In(2)},
                      {attr::Epsilon(op.Float("epsilon", 1e-5F))});
}

absl::StatusOr<Value*> Lrn(const OpView& op, Value* x) {
  return op.out().Add(Op::kLRN, {x},
                      {attr::Alpha(op.Float("alpha", 0)), attr::Beta(op.Float("beta", 0)),
                       attr::Bias(op.Float("bias", 1)), attr::Size(op.Int("size"))});
}

// One entry for each channel, shaped to broadcast over the rest.
Value* PerChannel(const OpView& op, size_t input) {
  IntList shape(static_cast<size_t>(op.Rank(0) - 1), 1);
  shape[0] = -1;
  return op.out().Reshape(op.In(input), shape);
}

absl::StatusOr<Value*> PRelu(const OpView& op, Value* x) {
  return op.out().Add(Op::kPRelu, {x, PerChannel(op, 1)});
}

absl::StatusOr<Value*> AffineChannel(const OpView& op, Value* x) {
  Value* scaled = op.out().Add(Op::kMul, {x, PerChannel(op, 1)});
  return op.out().Add(Op::kAdd, {scaled, PerChannel(op, 2)});
}

absl::StatusOr<Value*> ChannelShuffle(const OpView& op, Value* x) {
  Translation& out = op.out();
  const int64_t groups = op.Int("group", 1);
  const Dim channels = x->type().dim(1);
  if (!channels.is_number()) return Unsupported("the number of channels is dynamic");
  if (groups < 1 || channels.number() % groups != 0)
    return Invalid("its group does not divide the channels");
  Value* head = out.Add(Op::kShape, {x}, {attr::End(1)});
  Value* tail = out.Add(Op::kShape, {x}, {attr::Start(2)});
  Value* grouped = out.Add(
      Op::kReshape,
      {x, out.Concat({head, out.Int64List({groups, channels.number() / groups}), tail}, 0)});
  IntList perm(static_cast<size_t>(x->type().rank() + 1));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[1], perm[2]);
  return out.Add(Op::kReshape, {out.Transpose(grouped, perm), out.Add(Op::kShape, {x})});
}

absl::StatusOr<Value*> ResizeNearest(const OpView& op, Value* x) {
  const float scales[] = {1, 1, op.Float("height_scale", 1), op.Float("width_scale", 1)};
  Value* factors = op.out().Constant(op.out().model().NewTensor(ElementType::kFloat, {4}, scales));
  return op.out().Add(Op::kResize, {x, nullptr, factors},
                      {attr::CoordinateTransformationMode("asymmetric"), attr::Mode("nearest"),
                       attr::NearestMode("floor")});
}

absl::Status SwitchOrder(const OpView& op) {
  if (op.Rank(0) < 3) return Invalid("its input is no image");
  return op.Result(op.out().Transpose(
      op.In(0), op.type() == "NHWC2NCHW" ? ChannelsFirst(op.Rank(0)) : ChannelsLast(op.Rank(0))));
}

constexpr Translator kTranslators[] = {
    {"Conv", 2, 3, InEitherOrder<Conv>},
    {"Conv1D", 2, 3, InEitherOrder<Conv>},
    {"Conv2D", 2, 3, InEitherOrder<Conv>},
    {"Conv3D", 2, 3, InEitherOrder<Conv>},
    {"ConvTranspose", 2, 3, InEitherOrder<Conv>},
    {"MaxPool", 1, 1, InEitherOrder<Pool>},
    {"MaxPool1D", 1, 1, InEitherOrder<Pool>},
    {"MaxPool2D", 1, 1, InEitherOrder<Pool>},
    {"MaxPool3D", 1, 1, InEitherOrder<Pool>},
    {"AveragePool", 1, 1, InEitherOrder<Pool>},
    {"AveragePool1D", 1, 1, InEitherOrder<Pool>},
    {"AveragePool2D", 1, 1, InEitherOrder<Pool>},
    {"AveragePool3D", 1, 1, InEitherOrder<Pool>},
    {"PadImage", 1, 1, InEitherOrder<PadImage>},
    {"SpatialBN", 5, 5, InEitherOrder<SpatialBn>},
    {"InstanceNorm", 3, 3, InEitherOrder<InstanceNorm>},
    {"LRN", 1, 1, InEitherOrder<Lrn>},
    {"PRelu", 2, 2, InEitherOrder<PRelu>},
    {"AffineChannel", 3, 3, InEitherOrder<AffineChannel>},
    {"ChannelShuffle", 1, 1, InEitherOrder<ChannelShuffle>},
    {"ResizeNearest", 1, 1, InEitherOrder<ResizeNearest>},
    {"NHWC2NCHW", 1, 1, SwitchOrder},
    {"NCHW2NHWC", 1, 1, SwitchOrder},
};

}  // namespace

absl::Span<const Translator> LayerTranslators() { return kTranslators; }

}  // namespace graft::caffe2
