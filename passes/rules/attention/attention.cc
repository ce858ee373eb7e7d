// Writes an attention in the form that the target runs fastest.

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/microsoft.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/cache.h"
#include "graft/passes/rules/attention/factors.h"
#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/attention/masks.h"
#include "graft/passes/rules/attention/recognize.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// The operators that lead into a fused attention and out of it.
constexpr Op kLayoutOps[] = {Op::kReshape, Op::kTranspose};
// Those that masks, caches and other frames need beside them.
constexpr Op kHelperOps[] = {Op::kAdd,       Op::kCast,      Op::kConcat,  Op::kDiv, Op::kExpand,
                             Op::kGather,    Op::kGreater,   Op::kMax,     Op::kMul, Op::kNeg,
                             Op::kShape,     Op::kReduceMax, Op::kSqueeze, Op::kSub, Op::kTile,
                             Op::kUnsqueeze, Op::kWhere};

bool CanCreateAll(absl::Span<const Op> ops, const Rewriter& rewriter) {
  for (const Op op : ops) {
    if (!rewriter.CanCreate(op)) return false;
  }
  return true;
}

enum class Form : uint8_t { kStandard, kMultiHead };

class Writer {
 public:
  Writer(const Attention& attention, Form form, Node& matmul, Rewriter& rewriter)
      : a_(attention), form_(form), matmul_(matmul), rewriter_(rewriter) {
    if (CanCreateAll(kHelperOps, rewriter) && (form == Form::kStandard || !is_grouped())) {
      cache_ = CacheOf(attention, matmul);
    }
  }

  Value* Write() {
    ReadOperands();
    const bool is_packed = form_ == Form::kMultiHead || HasPackedSources();
    // MultiHeadAttention also takes keys and values by heads, unless it has a past.
    const bool packs_keys = form_ == Form::kStandard ? is_packed : cache_ || HasPackedSources();
    masking_ = BuildMasking(a_, queries_, rewriter_);
    if (a_.may_broadcast) BroadcastOperands();
    if (masking_.bias != nullptr) FillOutBias();

    Value* queries = is_packed ? Pack(queries_, a_.heads * a_.key_size, masking_.query_factor)
                               : Times(queries_, masking_.query_factor);
    const int64_t key_heads = form_ == Form::kMultiHead ? a_.heads : a_.key_heads;
    Value* keys = packs_keys ? Pack(keys_, key_heads * a_.key_size, nullptr) : keys_;
    Value* values = packs_keys ? Pack(values_, key_heads * a_.value_size, nullptr) : values_;
    const Node& fused = form_ == Form::kStandard ? AddStandard(queries, keys, values, is_packed)
                                                 : AddMultiHead(queries, keys, values);
    if (cache_) {
      HandOver(*cache_->keys, *fused.output(AttentionOp::kPresentKeyResult), matmul_, rewriter_);
      HandOver(*cache_->values, *fused.output(AttentionOp::kPresentValueResult), matmul_,
               rewriter_);
    }
    return InOwnFrame(is_packed ? Unpack(fused.output(), masking_.result_factor)
                                : Times(fused.output(), masking_.result_factor));
  }

 private:
  bool is_grouped() const { return a_.key_heads != a_.heads; }
  Value* past_keys() const { return cache_ ? cache_->keys->input(0) : nullptr; }
  Value* past_values() const { return cache_ ? cache_->values->input(0) : nullptr; }

  void ReadOperands() {
    queries_ = a_.query.Get(rewriter_);
    keys_ = cache_ ? cache_->keys->input(1) : a_.key.Get(rewriter_);
    values_ = cache_ ? cache_->values->input(1) : a_.value.Get(rewriter_);
    if (!a_.key.is_transposed) keys_ = SwapLastAxes(keys_, rewriter_);
    if (a_.frame == Frame::kFlat) {
      for (Value** x : {&queries_, &keys_, &values_}) *x = Unflatten(*x, a_.heads, rewriter_);
    } else if (a_.frame == Frame::kGrouped) {
      queries_ = rewriter_.Reshape(queries_, {0, a_.heads, -1, a_.key_size});
    }
    if (form_ == Form::kMultiHead && is_grouped()) {
      IntList owners;
      for (int64_t i = 0; i < a_.heads; ++i) owners.push_back(i / (a_.heads / a_.key_heads));
      for (Value** x : {&keys_, &values_}) {
        *x = rewriter_.Add(Op::kGather, {*x, rewriter_.Int64List(owners)}, {attr::Axis(kHeadAxis)});
      }
    }
  }

  // Packing the operands would undo the exporter's Transposes.
  bool HasPackedSources() const {
    const Value* values = a_.frame == Frame::kFlat ? a_.value.source : values_;
    if (const Node* flatten = values->ProducerIf(Op::kReshape)) values = flatten->input(0);
    return !a_.may_broadcast && (a_.key_heads == 1 || BeforeHeadsMoved(*values) != nullptr);
  }

  // The operators want one batch for all, and a query for each row of the bias.
  void BroadcastOperands() {
    Value* batch = Extent(queries_, kBatchAxis, rewriter_);
    for (Value* x : {keys_, values_, masking_.bias}) {
      if (x == nullptr) continue;
      if (StaysWithin(x->type().dim(kBatchAxis), queries_->type().dim(kBatchAxis),
                      rewriter_.math()))
        continue;
      batch = rewriter_.Add(Op::kMax, {batch, Extent(x, kBatchAxis, rewriter_)});
    }
    Value* one = rewriter_.Int64List({1});
    Value* rows = masking_.bias != nullptr ? Extent(masking_.bias, kLengthAxis, rewriter_) : one;
    for (Value** x : {&queries_, &keys_, &values_}) {
      Value* shape = rewriter_.Concat({batch, one, x == &queries_ ? rows : one, one}, 0);
      *x = rewriter_.Add(Op::kExpand, {*x, shape});
    }
  }

  // The standard pads a short last axis, and MultiHeadAttention broadcasts neither of the last two.
  void FillOutBias() {
    const Type& type = masking_.bias->type();
    const bool needs_rows =
        !ProvablyEqual(type.dim(-2), queries_->type().dim(kLengthAxis)) &&
        (form_ == Form::kMultiHead || HasHabit(rewriter_.target(), Habit::kBroadcastAttentionMask));
    if (!needs_rows && ProvablyEqual(type.dim(-1), a_.num_keys)) return;
    Value* rows = needs_rows ? Extent(queries_, kLengthAxis, rewriter_) : rewriter_.Int64List({1});
    Value* columns = Extent(keys_, kLengthAxis, rewriter_);
    if (cache_)
      columns = rewriter_.Add(Op::kAdd, {Extent(past_keys(), kLengthAxis, rewriter_), columns});
    masking_.bias =
        rewriter_.Add(Op::kExpand, {masking_.bias, rewriter_.Concat({rows, columns}, 0)});
  }

  Value* Times(Value* x, Value* factor) const {
    return factor != nullptr ? rewriter_.Add(Op::kMul, {x, factor}) : x;
  }

  // A factor that all heads share is applied to the packed tensor, where it separates no
  // Transposes.
  Value* PackedFactor(Value* factor) const {
    const bool is_shared = factor != nullptr && factor->type().dim(kHeadAxis).Is(1);
    return is_shared ? rewriter_.Squeeze(factor, {kHeadAxis}) : nullptr;
  }

  Value* Pack(Value* x, int64_t width, Value* factor) const {
    Value* shared = PackedFactor(factor);
    if (shared == nullptr) x = Times(x, factor);
    return Times(JoinHeads(SwapHeadsAndLength(x, rewriter_), width, rewriter_), shared);
  }

  Value* Unpack(Value* x, Value* factor) const {
    Value* shared = PackedFactor(factor);
    x = SwapHeadsAndLength(SplitHeads(Times(x, shared), a_.heads, a_.value_size, rewriter_),
                           rewriter_);
    return shared == nullptr ? Times(x, factor) : x;
  }

  Value* InOwnFrame(Value* y) const {
    if (a_.frame == Frame::kByHeads) return y;
    if (a_.frame == Frame::kGrouped) {
      const int64_t groups = matmul_.input(0)->type().dim(kHeadAxis).number();
      return rewriter_.Reshape(y, {0, groups, -1, a_.value_size});
    }
    if (a_.heads == 1) return rewriter_.Squeeze(y, {kHeadAxis});
    Value* target =
        rewriter_.Concat({rewriter_.Int64List({-1}), Extent(queries_, kLengthAxis, rewriter_),
                          rewriter_.Int64List({a_.value_size})},
                         0);
    return rewriter_.Add(Op::kReshape, {y, target});
  }

  const Node& AddNode(const OpName& op, absl::Span<Value* const> inputs,
                      Builder::Attributes attributes) const {
    while (inputs.back() == nullptr) inputs.remove_suffix(1);
    return rewriter_.AddNode(op, inputs, attributes, cache_ ? 3 : 1);
  }

  const Node& AddStandard(Value* queries, Value* keys, Value* values, bool is_packed) const {
    absl::InlinedVector<Attribute, 5> attributes = {attr::Scale(static_cast<float>(a_.scale))};
    if (is_packed) {
      attributes.push_back(attr::QNumHeads(a_.heads));
      attributes.push_back(attr::KvNumHeads(a_.key_heads));
    }
    if (a_.cap != 0) attributes.push_back(attr::Softcap(static_cast<float>(a_.cap)));
    if (a_.softmax_element != a_.element)
      attributes.push_back(attr::SoftmaxPrecision(a_.softmax_element));
    return AddNode(rewriter_.model().OpNameOf(Op::kAttention),
                   {queries, keys, values, masking_.bias, past_keys(), past_values()}, attributes);
  }

  const Node& AddMultiHead(Value* queries, Value* keys, Value* values) const {
    using Layout = MultiHeadAttentionOp;
    Value* inputs[Layout::kPastValue + 1] = {queries, keys, values};
    inputs[Layout::kAttentionBias] = masking_.bias;
    inputs[Layout::kPastKey] = past_keys();
    inputs[Layout::kPastValue] = past_values();
    return AddNode(
        ImportMicrosoftOp(Layout::kName, rewriter_.graph()), inputs,
        {Attribute::Int(Attr::kNumHeads, a_.heads), attr::Scale(static_cast<float>(a_.scale))});
  }

  const Attention& a_;
  const Form form_;
  Node& matmul_;
  Rewriter& rewriter_;
  std::optional<Cache> cache_;
  // By heads, and without the past.
  Value* queries_ = nullptr;
  Value* keys_ = nullptr;
  Value* values_ = nullptr;
  Masking masking_;
};

const char* WhyNoForm(const Attention& attention, const Node& matmul, const Rewriter& rewriter) {
  const bool is_plain = attention.steps.empty() && !attention.may_broadcast &&
                        attention.frame == Frame::kByHeads &&
                        attention.heads == attention.key_heads;
  if (!CanCreateAll(kLayoutOps, rewriter) || (!is_plain && !CanCreateAll(kHelperOps, rewriter))) {
    return "the target lacks an operator that the operands or the mask need";
  }
  if (attention.batch.Is(0) || attention.num_queries.Is(0) || attention.num_keys.Is(0)) {
    if (const char* why = Objection(rewriter.target(), Habit::kEmptyAttention, matmul)) return why;
  }
  return attention.cap != 0 && attention.has_mask
             ? Objection(rewriter.target(), Habit::kCappedAttentionMask, matmul)
             : nullptr;
}

const char* WhyNotMultiHead(const Attention& attention, bool has_standard_form) {
  if (attention.cap != 0) return "MultiHeadAttention cannot cap the scores";
  if (attention.may_broadcast) return "the operands may have to be copied to one batch";
  const bool has_cache = !ProvablyEqual(attention.num_queries, attention.num_keys);
  return attention.key_heads != attention.heads && (has_cache || has_standard_form)
             ? "grouped queries are faster than MultiHeadAttention"
             : nullptr;
}

Outcome FuseAttention(Node& matmul, Rewriter& rewriter) {
  if (!IsSoftmaxResult(*matmul.input(0)) || matmul.input(1)->type().rank() == 2) return NoMatch();
  const ElementType element = ElementOf(matmul.output());
  const bool has_standard = CanFuseInto(Op::kAttention, element, rewriter);
  const bool has_multi_head =
      rewriter.CanCreate(kMicrosoftDomain, MultiHeadAttentionOp::kName, element);
  if (!has_standard && !has_multi_head) {
    return Declined(rewriter.CanCreate(Op::kAttention)
                        ? kNoKernel
                        : "Attention needs opset 23 and a target that takes it");
  }
  Attention attention;
  if (const char* why = Recognize(matmul, rewriter, attention)) return Declined(why);
  if (const char* why = WhyNoForm(attention, matmul, rewriter)) return Declined(why);
  const char* why_not = WhyNotMultiHead(attention, has_standard);
  if (why_not != nullptr && !has_standard) return Declined(why_not);
  const Form form = has_multi_head && why_not == nullptr ? Form::kMultiHead : Form::kStandard;
  return rewriter.Replace(matmul, Writer(attention, form, matmul, rewriter).Write());
}

// [batch, any, any, size] => [batch, heads, rows, size]. Where `rows` is 0 and so copies a dim,
// that dim is 0 too.
Value* Regroup(Value* x, int64_t heads, Value* rows, Rewriter& rewriter) {
  Value* target =
      rewriter.Concat({rewriter.Int64List({0, heads}), rows, rewriter.Int64List({0})}, 0);
  return rewriter.Add(Op::kReshape, {x, target});
}

// The rows of all heads that share a key head make one matrix, so the keys need no copies.
Outcome GroupQueries(Node& matmul, Rewriter& rewriter) {
  Value* left = matmul.input(0);
  const Type& right = matmul.input(1)->type();
  if (right.rank() != 4 || left->type().rank() != 4) return NoMatch();
  const Factor factor = FactorOf(matmul, 1, Role::kKey);
  if (factor.repeats == 1 || !ProvablyEqual(left->type().dim(kHeadAxis), right.dim(kHeadAxis))) {
    return NoMatch();
  }
  if (!factor.dies) return Declined("the repeated heads have other readers");
  if (ProvablyEqual(factor.length(), left->type().dim(kLengthAxis))) {
    return Declined("without a cache, repeating the heads costs as little");
  }
  if (factor.scale != 1 && !IsFloat(ElementOf(left))) return Declined("a scale of integers rounds");
  if (!CanCreateAll({Op::kConcat, Op::kGather, Op::kMul, Op::kReshape, Op::kShape, Op::kSqueeze},
                    rewriter)) {
    return Declined("the target lacks an operator that regrouping needs");
  }
  const int64_t heads = right.dim(kHeadAxis).number();
  Value* rows = Extent(left, kLengthAxis, rewriter);
  Value* group_rows = rewriter.Add(Op::kMul, {rows, rewriter.Int64List({factor.repeats})});
  if (factor.scale != 1) {
    left = rewriter.Add(Op::kMul, {left, rewriter.Scalar(ElementOf(left), factor.scale)});
  }
  left = Regroup(left, heads / factor.repeats, group_rows, rewriter);
  Value* shared = factor.Get(rewriter);
  if (factor.is_transposed) shared = SwapLastAxes(shared, rewriter);
  return rewriter.Replace(
      matmul, Regroup(rewriter.Add(Op::kMatMul, {left, shared}), heads, rows, rewriter));
}

constexpr Rule kRules[] = {
    Rule("fuse-attention", FuseAttention,
         "Softmax(scale * Q K' + mask) V => Attention, or the target's own operator")
        .At({Op::kMatMul})
        .Since(11)
        .In(Phase::kFuse)
        .Inexact(),
    // A phase later, so that it takes what fuse-attention has left.
    Rule("group-queries", GroupQueries,
         "MatMul(q, repeated heads of k) => Reshape(MatMul(Reshape(q), k))")
        .At({Op::kMatMul})
        .Since(kNumpyBroadcasting)
        .In(Phase::kSink)
        .Inexact(),
};

}  // namespace

RuleFamily AttentionRules() { return {"attention", kRules}; }

}  // namespace graft
