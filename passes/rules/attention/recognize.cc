#include "graft/passes/rules/attention/recognize.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/common/bounds.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/reshaping.h"

namespace graft {
namespace {

using Kind = ScoreStep::Kind;

// The search for the scores looks at no more nodes than this.
constexpr int kMaxSearched = 48;
// Adding a score to a number below this leaves the number.
constexpr double kAbsorbing = -1e30;
// A key whose score is below this gets no weight beside one that is not masked.
constexpr double kNegligible = -1e3;
constexpr int64_t kMaxWidth = int64_t{1} << 20;

constexpr char kOddLayout[] = "the scores are reshaped in a way that mixes their axes";

// A node on the way from the product to the weights, and the input by which the scores enter.
struct Link {
  const Node* node;
  size_t input;
};
using Path = absl::InlinedVector<Link, 12>;

// The p of Where(IsNaN(p), 0, p), or null.
Value* GuardedBy(const Node& node) {
  if (!node.Is(Op::kWhere)) return nullptr;
  const Node* test = node.input(0)->ProducerIf(Op::kIsNaN);
  const bool guards = test != nullptr && test->input(0) == node.input(2) &&
                      ConstantNumber(node.input(1)) == 0.0 &&
                      node.input(1)->type().rank() <= node.input(2)->type().rank();
  return guards ? node.input(2) : nullptr;
}

// Appends the nodes before `weights`, last first, up to the Softmax. False if there is none.
bool WalkToSoftmax(const Value& weights, Path& path) {
  for (const Node* node = weights.producer(); path.size() < kMaxScanned;) {
    if (node == nullptr) return false;
    const bool is_guard = GuardedBy(*node) != nullptr;
    if (!is_guard && !node->Is(Op::kSoftmax) && !node->Is(Op::kCast) && !IsReshaping(*node)) break;
    path.push_back({node, is_guard ? size_t{2} : 0});
    if (node->Is(Op::kSoftmax)) return true;
    node = node->input(path.back().input)->producer();
  }
  return false;
}

// The range of the inputs of `node` that may be the scores.
std::pair<size_t, size_t> ScoreInputs(const Node& node) {
  switch (node.op()) {
    case Op::kAdd:
    case Op::kMul:
    case Op::kMax:
      return {0, 2};
    case Op::kWhere:
      return {1, 3};
    case Op::kSub:
    case Op::kDiv:
    case Op::kCast:
    case Op::kClip:
    case Op::kTanh:
      return {0, 1};
    default:
      return {0, IsReshaping(node) ? 1 : 0};
  }
}

// Extends `path` backwards through nodes that die with it, and returns the MatMul that it reaches.
const Node* WalkToProduct(Path& path, int& budget) {
  const Node* node = SoleProducer(*path.back().node, path.back().input);
  if (node == nullptr || --budget < 0) return nullptr;
  if (node->Is(Op::kMatMul)) return node->input(1)->type().rank() > 2 ? node : nullptr;
  for (auto [input, end] = ScoreInputs(*node); input < end; ++input) {
    path.push_back({node, input});
    if (const Node* product = WalkToProduct(path, budget)) return product;
    path.pop_back();
  }
  return nullptr;
}

bool WeightsDieWith(const Node& matmul, const Path& path) {
  const Node* reader = &matmul;
  for (const Link& link : path) {
    const Value& weights = *link.node->output();
    const bool dies = GuardedBy(*reader) != nullptr
                          ? weights.num_uses() == 2 && !weights.is_pinned() &&
                                &weights.graph() == &reader->graph() &&
                                DiesWith(*reader->input(0), *reader)
                          : DiesWith(weights, *reader);
    if (!dies) return false;
    reader = link.node;
  }
  return true;
}

// The number that `dim` is, if it could count heads or their elements; else 0.
int64_t CountOf(Dim dim) {
  return dim.is_number() && dim.number() > 0 && dim.number() < kMaxWidth ? dim.number() : 0;
}

class Recognizer {
 public:
  Recognizer(const Node& matmul, const Rewriter& rewriter, Attention& attention)
      : matmul_(matmul), math_(rewriter.math()), a_(attention) {}

  const char* Run() {
    WalkToSoftmax(*matmul_.input(0), path_);
    if (!WeightsDieWith(matmul_, path_)) return "the attention weights have other readers";
    int budget = kMaxSearched;
    product_ = WalkToProduct(path_, budget);
    if (product_ == nullptr) return "the scores are no masked product, or have other readers";
    std::reverse(path_.begin(), path_.end());
    if (const char* why = ReadFactors()) return why;
    if (const char* why = ReadSizes()) return why;
    frame_ = a_.frame;
    for (const Link& link : path_) {
      if (const char* why = Read(*link.node, link.input)) return why;
    }
    if (frame_ != a_.frame || (a_.may_broadcast && is_reshaped_)) return kOddLayout;
    const auto scale = static_cast<float>(a_.scale);
    if (!std::isnormal(scale) || scale < 0) return "the scale is not a positive number";
    return CheckFills();
  }

 private:
  const Type& queries() const { return product_->input(0)->type(); }
  const Type& keys() const { return product_->input(1)->type(); }
  const Type& values() const { return matmul_.input(1)->type(); }

  const char* ReadFactors() {
    const int rank = queries().rank();
    if ((rank != 3 && rank != 4) || keys().rank() != rank || values().rank() != rank) {
      return "queries, keys and values do not all have rank 3, or all rank 4";
    }
    a_.element = queries().element();
    if (values().element() != a_.element) return "the values have another type than the queries";
    a_.query = FactorOf(*product_, 0, Role::kQuery);
    a_.key = FactorOf(*product_, 1, Role::kKey);
    a_.value = FactorOf(matmul_, 1, Role::kValue);
    a_.scale = a_.query.scale * a_.key.scale;
    return nullptr;
  }

  // The heads that a reshaping of the scores, or of flat queries, shows; else `otherwise`.
  int64_t HeadsInView(int64_t otherwise) const {
    for (const Link& link : path_) {
      const Type& type = link.node->output()->type();
      const int64_t heads = CountOf(type.dim(kHeadAxis));
      if (IsReshaping(*link.node) && type.rank() == 4 && heads > otherwise) return heads;
    }
    const Node* flatten = ReshapingProducer(*a_.query.source);
    if (queries().rank() != 3 || flatten == nullptr) return otherwise;
    const Type& type = flatten->input(0)->type();
    const bool shows =
        type.rank() == 4 && ProvablyEqual(type.dims().last(2), queries().dims().last(2));
    return shows ? std::max(otherwise, CountOf(type.dim(kHeadAxis))) : otherwise;
  }

  const char* ReadSizes() {
    a_.key_size = std::max(CountOf(queries().dim(-1)), CountOf(keys().dim(-2)));
    a_.value_size = CountOf(values().dim(-1));
    a_.batch = queries().dim(kBatchAxis);
    a_.num_queries = queries().dim(-2);
    a_.num_keys = keys().dim(-1);
    const bool is_flat = queries().rank() == 3;
    const int64_t own_heads = is_flat ? 1 : CountOf(queries().dim(kHeadAxis));
    if (own_heads == 0 || a_.value_size == 0 || !queries().dim(-1).Is(a_.key_size) ||
        !keys().dim(-2).Is(a_.key_size) || a_.key_size == 0) {
      return "the number of heads or their size is not known";
    }
    a_.may_broadcast = !ProvablyEqual(keys().dim(kBatchAxis), a_.batch) ||
                       !ProvablyEqual(values().dim(kBatchAxis), a_.batch);
    a_.heads = HeadsInView(own_heads);
    if (is_flat) {
      a_.frame = Frame::kFlat;
      a_.key_heads = a_.heads;
      a_.batch = math_.ExactDiv(a_.batch, a_.heads);
      return a_.heads > 1 && (a_.may_broadcast || a_.batch.is_unknown()) ? kOddLayout : nullptr;
    }
    a_.key_heads = CountOf(keys().dim(kHeadAxis)) / a_.key.repeats;
    if (a_.key_heads == 0 || a_.key_heads != CountOf(values().dim(kHeadAxis)) / a_.value.repeats ||
        own_heads % CountOf(keys().dim(kHeadAxis)) != 0 ||
        own_heads % CountOf(values().dim(kHeadAxis)) != 0) {
      return "keys and values do not share the heads of the queries alike";
    }
    if (a_.heads == own_heads) return nullptr;
    a_.frame = Frame::kGrouped;
    a_.num_queries = math_.ExactDiv(a_.num_queries, a_.heads / own_heads);
    return a_.heads % own_heads != 0 || a_.num_queries.is_unknown() ? kOddLayout : nullptr;
  }

  std::optional<Frame> FrameOf(const Type& scores) const {
    if (scores.rank() < 3) return std::nullopt;
    const Dims leading = scores.dims().first(scores.dims().size() - 1);
    if (ProvablyEqual(leading, queries().dims().first(queries().dims().size() - 1)))
      return a_.frame;
    if (ProvablyEqual(leading, {a_.batch, a_.heads, a_.num_queries})) return Frame::kByHeads;
    if (ProvablyEqual(leading, {math_.Mul(a_.batch, a_.heads), a_.num_queries}))
      return Frame::kFlat;
    // The batch is what remains of the elements.
    if (scores.rank() == 5 && ProvablyEqual(leading.last(2), {a_.heads, a_.num_queries})) {
      return Frame::kWindows;
    }
    return std::nullopt;
  }

  const char* Read(const Node& node, size_t input) {
    const Type& before = node.input(input)->type();
    const Type& after = node.output()->type();
    if (IsReshaping(node)) {
      const std::optional<Frame> frame = FrameOf(after);
      // If it has as many elements as the product, no mask has added keys.
      const bool keeps_keys =
          ProvablyEqual(before.dim(-1), after.dim(-1)) ||
          (frame != Frame::kWindows && ProvablyEqual(after.dim(-1), a_.num_keys));
      if (!frame || !keeps_keys) return kOddLayout;
      frame_ = *frame;
      is_reshaped_ = true;
      return nullptr;
    }
    if (after.rank() != before.rank())
      return "a mask has more axes than the scores, or unknown ones";
    if (node.op() == Op::kCast) {
      const bool is_wide = after.element() == a_.element || after.element() == ElementType::kFloat;
      return is_wide ? nullptr : "the scores are cast to another type than float";
    }
    if (node.op() == Op::kSoftmax) {
      a_.softmax_element = after.element();
      const bool is_last = NormalizeAxis(SoftmaxOp(node).axis(), after.rank()) == after.rank() - 1;
      return is_last ? nullptr : "the Softmax does not run over the keys";
    }
    if (a_.softmax_element != ElementType::kUndefined) {
      a_.has_nan_guard = true;
      return nullptr;
    }
    return ReadArithmetic(node, input);
  }

  const char* ReadArithmetic(const Node& node, size_t input) {
    if (const std::optional<WithScalar> factor = SplitFactor(node)) {
      if (!(factor->scalar > 0)) return "the scale is not a positive number";
      a_.scale *= factor->scalar;
      a_.cap *= factor->scalar;
      if (a_.has_mask) a_.steps.push_back({Kind::kScale, nullptr, factor->scalar});
      return nullptr;
    }
    if (node.op() == Op::kTanh) {
      if (a_.has_mask || a_.cap != 0) return "the scores are capped after a mask, or twice";
      a_.cap = 1;
      return nullptr;
    }
    if (node.op() == Op::kMax || node.op() == Op::kClip) {
      const std::optional<Bounds> bounds = BoundsOf(node);
      if (!bounds || bounds->low > kAbsorbing || bounds->high < -kAbsorbing) {
        return "the scores are clipped";
      }
      if (a_.has_mask) a_.steps.push_back({Kind::kFloor, nullptr, bounds->low});
      return nullptr;
    }
    if (ElementOf(node.output()) != a_.element) return "a mask has another type than the queries";
    ScoreStep step = {node.op() == Op::kSub ? Kind::kSubtract : Kind::kAdd, nullptr, 0, frame_};
    if (node.op() == Op::kWhere) {
      const std::optional<double> fill = ConstantNumber(node.input(3 - input));
      if (!fill) return "masked scores do not become a constant";
      step = {input == 1 ? Kind::kKeepWhere : Kind::kFillWhere, node.input(0), *fill, frame_};
    } else {
      step.operand = node.input(1 - input);
    }
    if (node.op() == Op::kMul || node.op() == Op::kDiv) {
      const Type& type = step.operand->type();
      if (a_.has_mask || a_.cap != 0 || (type.rank() != 0 && !type.dim(-1).Is(1))) {
        return "a factor of the scores cannot move to the queries";
      }
      step.kind = node.op() == Op::kMul ? Kind::kMultiply : Kind::kDivide;
    } else {
      a_.has_mask = true;
    }
    a_.steps.push_back(step);
    return CheckOperand(step.operand->type(), node.input(input)->type());
  }

  const char* CheckOperand(const Type& operand, const Type& scores) {
    const auto stays = [&](int axis, Dim full) {
      return operand.rank() < -axis || StaysWithin(operand.dim(axis), full, math_);
    };
    // The product with the values would fail if a mask made more keys of one.
    if (!stays(-1, a_.num_keys) && !ProvablyEqual(a_.num_keys, values().dim(-2))) {
      return "a mask may have more keys than the scores";
    }
    if (frame_ == Frame::kGrouped) return kOddLayout;
    if (frame_ == Frame::kByHeads && !stays(-3, a_.heads)) return "a mask may add heads";
    for (int axis = -scores.rank(); axis < -1; ++axis) {
      if (!stays(axis, scores.dim(axis))) a_.may_broadcast = true;
    }
    if (frame_ == Frame::kByHeads) return nullptr;
    // The operand is reshaped along with the scores, so it must be clear what it broadcasts.
    const int split = frame_ == Frame::kFlat ? -3 : -4;
    const bool is_clear = operand.rank() < -split || operand.dim(split).Is(1) ||
                          ProvablyEqual(operand.dim(split), scores.dim(split)) ||
                          (frame_ == Frame::kFlat && a_.heads == 1);
    const bool is_per_window = frame_ == Frame::kFlat || operand.rank() < 5 || operand.dim(0).Is(1);
    if (!is_clear || !is_per_window || (a_.may_broadcast && a_.heads > 1)) return kOddLayout;
    return nullptr;
  }

  // A Where becomes an added mask, which must give the same weights.
  const char* CheckFills() {
    double later_scale = 1;
    int num_masks = 0;
    for (auto step = a_.steps.rbegin(); step != a_.steps.rend(); ++step) {
      if (step->kind == Kind::kScale) later_scale *= step->number;
      const bool selects = step->kind == Kind::kKeepWhere || step->kind == Kind::kFillWhere;
      if (selects || step->kind == Kind::kAdd || step->kind == Kind::kSubtract) ++num_masks;
      if (!selects || step->number * later_scale <= kAbsorbing) continue;
      if (!(step->number * later_scale <= kNegligible)) return "masked keys keep some weight";
      a_.has_weak_fill = true;
    }
    return a_.has_weak_fill && num_masks > 1
               ? "a mask selects a moderate number, and another mask may outweigh it"
               : nullptr;
  }

  const Node& matmul_;
  const DimMath math_;
  Attention& a_;
  Path path_;
  const Node* product_ = nullptr;
  Frame frame_ = Frame::kByHeads;  // Of the scores so far.
  bool is_reshaped_ = false;
};

}  // namespace

bool IsSoftmaxResult(const Value& weights) {
  Path path;
  return WalkToSoftmax(weights, path);
}

const char* Recognize(const Node& matmul, const Rewriter& rewriter, Attention& attention) {
  return Recognizer(matmul, rewriter, attention).Run();
}

}  // namespace graft
