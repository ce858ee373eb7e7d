// The bodies of the operators of language models.

#include <cmath>
#include <limits>
#include <string_view>

#include "graft/ops/bodies/definitions.h"
#include "graft/ops/views/microsoft.h"

namespace graft::internal {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// [batch, length, heads * size] => [batch, length, heads, size].
Value* SplitHeads(Value* x, int64_t heads, const Formula& f) {
  return f.ReshapeTail(x, 2,
                       f.Concat({f.List({heads}), f(Op::kDiv, {f.Extent(x, 2), f.Int(heads)})}));
}

// [batch, length, heads, size] => [batch, length, heads * size].
Value* JoinHeads(Value* x, const Formula& f) {
  return f.ReshapeTail(x, 2, f(Op::kMul, {f.Extent(x, 2), f.Extent(x, 3)}));
}

// `extent`, a list of one, raised to `power`, in the element type of `like`.
Value* PowerOf(Value* extent, double power, Value* like, const Formula& f) {
  if (const std::optional<int64_t> size = ConstantInt(extent)) {
    return f.Like(like, std::pow(static_cast<double>(*size), power));
  }
  Value* base = f.Cast(extent, ElementType::kFloat);
  return f.CastLike(f(Op::kPow, {base, f.Like(base, power)}), like);
}

// Repeats each head of `x` in place until it has as many as `query`.
Value* RepeatHeads(Value* x, Value* query, const Formula& f) {
  if (ProvablyEqual(x->type().dim(1), query->type().dim(1))) return x;
  Value* heads = f.Extent(query, 1);
  Value* times = f(Op::kDiv, {heads, f.Extent(x, 1)});
  Value* repeated =
      f(Op::kExpand, {f.Unsqueeze(x, {2}), f.Concat({f.List({1, 1}), times, f.List({1, 1})})});
  return f.Reshape(repeated, f.Concat({f.Extent(x, 0), heads, f.Extent(x, 2), f.Extent(x, 3)}));
}

// Adds the mask, the causal mask and the mask of padding to `scores`.
Value* AddMasks(Value* scores, Value* query, Value* keys, const Node& node, const Formula& f) {
  const AttentionOp op(node);
  Value* zero = f.Like(query, 0);
  Value* masked = f.Like(query, kMasked);
  Value* length = f.Extent(keys, 2);
  if (Value* mask = op.attn_mask()) {
    Value* bias = ElementOf(mask) == ElementType::kBool ? f(Op::kWhere, {mask, zero, masked})
                                                        : f.CastLike(mask, query);
    if (!ProvablyEqual(mask->type().dim(-1), keys->type().dim(2))) {
      bias = f.PadTo(bias, length, kMasked);
    }
    scores = f(Op::kAdd, {scores, bias});
  }
  Value* columns = f.Iota(length);
  if (op.is_causal()) {
    Value* rows = f.Unsqueeze(f.Iota(f.Extent(query, 2)), {1});
    if (op.past_key() != nullptr) rows = f(Op::kAdd, {rows, f.Extent(op.past_key(), 2)});
    scores = f(Op::kAdd, {scores, f(Op::kWhere, {f(Op::kGreater, {columns, rows}), masked, zero})});
  }
  if (Value* lengths = op.nonpad_kv_seqlen()) {
    Value* is_token = f(Op::kLess, {columns, f.Unsqueeze(lengths, {1, 2, 3})});
    scores = f(Op::kAdd, {scores, f(Op::kWhere, {is_token, zero, masked})});
  }
  return scores;
}

// One token of linear attention. It takes the state [batch, heads, dk, dv], the queries
// [batch, heads, group, dk], the key and the value as rows, and then the decay and the rate if any.
void FillRecurrence(Graph& body, bool is_gated, bool is_delta, const Formula& f) {
  const Type& type = body.model().types().UnrankedTensor(ElementType::kFloat);
  const auto input = [&] { return &body.AddInput({}, &type); };
  Value* state = input();
  Value* queries = input();
  Value* key = input();
  Value* value = input();
  if (is_gated) state = f(Op::kMul, {state, input()});
  if (is_delta) value = f(Op::kMul, {input(), f(Op::kSub, {value, f(Op::kMatMul, {key, state})})});
  state = f(Op::kAdd, {state, f(Op::kMul, {f.Transpose(key, {0, 1, 3, 2}), value})});
  body.AddOutput(state, {}, &type);
  body.AddOutput(f(Op::kMatMul, {queries, state}), {}, &type);
}

}  // namespace

Expansion ExpandAttention(const Node& node, const Formula& f) {
  const AttentionOp op(node);
  Value* query = op.query();
  Value* keys = op.key();
  Value* values = op.value();
  if (!query->type().has_rank()) return UnknownRank();
  if (op.attn_mask() != nullptr && ElementOf(op.attn_mask()) == ElementType::kUndefined) {
    return Invalid("the element type of its mask is unknown");
  }
  const bool is_packed = query->type().rank() == 3;
  if (is_packed) {
    const int64_t q_heads = op.q_num_heads(0);
    const int64_t kv_heads = op.kv_num_heads(0);
    if (q_heads <= 0 || kv_heads <= 0) return Invalid("it lacks its numbers of heads");
    query = f.Transpose(SplitHeads(query, q_heads, f), {0, 2, 1, 3});
    keys = f.Transpose(SplitHeads(keys, kv_heads, f), {0, 2, 1, 3});
    values = f.Transpose(SplitHeads(values, kv_heads, f), {0, 2, 1, 3});
  }
  if (op.past_key() != nullptr) keys = f.Concat({op.past_key(), keys}, 2);
  if (op.past_value() != nullptr) values = f.Concat({op.past_value(), values}, 2);

  // Each factor takes the root of the scale, so that a product of 16-bit floats does not overflow.

  Value* root = op.has_scale() ? f.Like(query, std::sqrt(static_cast<double>(op.scale(0))))
                               : PowerOf(f.Extent(query, 3), -0.25, query, f);
  Value* columns = f.Transpose(RepeatHeads(f(Op::kMul, {keys, root}), query, f), {0, 1, 3, 2});
  Value* product = f(Op::kMatMul, {f(Op::kMul, {query, root}), columns});
  Value* capped = product;
  if (const float softcap = op.softcap(); softcap > 0) {
    Value* cap = f.Like(query, softcap);
    capped = f(Op::kMul, {f(Op::kTanh, {f(Op::kDiv, {product, cap})}), cap});
  }
  Value* scores = AddMasks(capped, query, keys, node, f);
  const ElementType precision = op.softmax_precision(ElementType::kUndefined);
  Value* weights = precision == ElementType::kUndefined
                       ? f(Op::kSoftmax, {scores})
                       : f.CastLike(f(Op::kSoftmax, {f.Cast(scores, precision)}), query);
  Value* y = f(Op::kMatMul, {weights, RepeatHeads(f.CastLike(values, query), query, f)});
  if (is_packed) y = JoinHeads(f.Transpose(y, {0, 2, 1, 3}), f);

  Value* const stages[] = {product, capped, scores, weights};
  const int64_t stage = op.qk_matmul_output_mode();
  if (stage < 0 || stage > 3) return Invalid("there is no qk_matmul_output_mode ", stage);
  return Results{y, keys, values, stages[stage]};
}

// Nothing has checked this node. It becomes a standard Attention, which may be expanded in turn.
Expansion ExpandMultiHeadAttention(const Node& node, const Formula& f) {
  using Layout = MultiHeadAttentionOp;
  const auto rank = [&](size_t index) {
    return node.input(index) != nullptr ? node.input(index)->type().rank() : -1;
  };
  const int64_t heads = node.Int(Attr::kNumHeads);
  const int key_rank = rank(Layout::kKey);
  if (heads <= 0 || rank(Layout::kQuery) != 3 || key_rank < 3 || key_rank > 4 ||
      rank(Layout::kValue) != key_rank) {
    return Invalid("its query, key and value are packed together, or of unknown rank");
  }
  Value* past_key = node.input(Layout::kPastKey);
  Value* past_value = node.input(Layout::kPastValue);
  const bool appends = key_rank == 3 && past_key != nullptr && past_value != nullptr &&
                       node.output(AttentionOp::kPresentKeyResult) != nullptr &&
                       node.output(AttentionOp::kPresentValueResult) != nullptr;
  const bool has_cache = past_key != nullptr || past_value != nullptr || node.num_outputs() > 1;
  if (node.input(Layout::kBias) != nullptr || node.input(Layout::kKeyPaddingMask) != nullptr ||
      node.num_inputs() > Layout::kPastSequenceLength || node.num_outputs() > 3 ||
      node.Int("unidirectional") != 0 || node.Float(Attr::kScale) < 0 || has_cache != appends) {
    return Invalid("it has more than an attention bias and a growing cache");
  }
  Results inputs;
  for (const size_t index : {Layout::kQuery, Layout::kKey, Layout::kValue}) {
    Value* x = node.input(index);
    inputs.push_back(rank(index) == 4 ? x : f.Transpose(SplitHeads(x, heads, f), {0, 2, 1, 3}));
  }
  inputs.insert(inputs.end(), {node.input(Layout::kAttentionBias), past_key, past_value});
  while (inputs.back() == nullptr) inputs.pop_back();
  Node& standard = f.builder().AddNode(Op::kAttention, inputs, {}, appends ? 3 : 1);
  if (const float scale = node.Float(Attr::kScale); scale != 0) {
    standard.SetAttribute(attr::Scale(scale));
  }
  Results results(standard.outputs().begin(), standard.outputs().end());
  results[0] = JoinHeads(f.Transpose(results[0], {0, 2, 1, 3}), f);
  return results;
}

Expansion ExpandRotaryEmbedding(const Node& node, const Formula& f) {
  const RotaryEmbeddingOp op(node);
  Value* x = op.data();
  if (!x->type().has_rank()) return UnknownRank();
  const bool is_packed = x->type().rank() == 3;
  if (is_packed) {
    if (op.num_heads(0) <= 0) return Invalid("it lacks its number of heads");
    x = SplitHeads(x, op.num_heads(0), f);
  }
  const auto per_token = [&](Value* cache) {
    if (op.position_ids() != nullptr) cache = f(Op::kGather, {cache, op.position_ids()});
    return f.Unsqueeze(cache, {is_packed ? 2 : 1});
  };
  Value* cosine = per_token(op.cos_cache());
  Value* sine = per_token(op.sin_cache());

  const int64_t partial = op.rotary_embedding_dim();
  const bool is_interleaved = op.interleaved();
  Value* last = f.List({3});
  Value* end = partial > 0 ? f.List({partial}) : f.Extent(x, 3);
  Value* half = f(Op::kDiv, {end, f.Int(2)});
  Value* step = is_interleaved ? f.List({2}) : nullptr;
  Value* a = f(Op::kSlice, {x, f.List({0}), is_interleaved ? end : half, last, step});
  Value* b = f(Op::kSlice, {x, is_interleaved ? f.List({1}) : half, end, last, step});
  Value* real = f(Op::kSub, {f(Op::kMul, {a, cosine}), f(Op::kMul, {b, sine})});
  Value* imaginary = f(Op::kAdd, {f(Op::kMul, {a, sine}), f(Op::kMul, {b, cosine})});

  Results parts = {real, imaginary};
  if (is_interleaved) {
    Value* pairs = f.Concat({f.Unsqueeze(real, {4}), f.Unsqueeze(imaginary, {4})}, 4);
    parts = {f.ReshapeTail(pairs, 3, end)};
  }
  if (partial > 0) parts.push_back(f(Op::kSlice, {x, end, f.List({Formula::kToTheEnd}), last}));
  Value* y = parts.size() == 1 ? parts[0] : f.Concat(parts, 3);
  return Results{is_packed ? JoinHeads(y, f) : y};
}

Expansion ExpandCausalConvWithState(const Node& node, const Formula& f) {
  const CausalConvWithStateOp op(node);
  Value* x = op.data();
  Value* weight = op.weight();
  const Dim channels = weight->type().dim(0).is_number() ? weight->type().dim(0) : x->type().dim(1);
  if (!channels.is_number()) return Invalid("its number of channels is unknown");
  const std::string_view activation = op.activation();
  if (activation != "none" && activation != "silu" && activation != "swish") {
    return Invalid("there is no activation ", Quoted(activation));
  }
  Value* history = nullptr;
  if (op.past_state() != nullptr) {
    history = f.Concat({op.past_state(), x}, 2);
  } else {
    Value* before = f(Op::kSub, {f.Extent(weight, 2), f.Int(1)});
    history = f(Op::kPad, {x, f.Concat({f.List({0, 0}), before, f.List({0, 0, 0})})});
  }
  Value* y = f(Op::kConv, {history, weight, op.bias()}, {attr::Group(channels.number())});
  if (activation != "none") y = f(Op::kMul, {y, f(Op::kSigmoid, {y})});
  return Results{
      y, f(Op::kSlice, {history, f.Extent(x, 2), f.List({Formula::kToTheEnd}), f.List({2})})};
}

Expansion ExpandLinearAttention(const Node& node, const Formula& f) {
  const LinearAttentionOp op(node);
  const int64_t q_heads = op.q_num_heads(0);
  const int64_t heads = op.kv_num_heads(0);
  if (heads <= 0 || q_heads <= 0 || q_heads % heads != 0) {
    return Invalid("q_num_heads is not a multiple of kv_num_heads");
  }
  const std::string_view rule = op.update_rule();
  const bool is_gated = rule == "gated" || rule == "gated_delta";
  const bool is_delta = rule == "delta" || rule == "gated_delta";
  if ((!is_gated && !is_delta && rule != "linear") || is_gated != (op.decay() != nullptr) ||
      is_delta != (op.beta() != nullptr)) {
    return Invalid("its inputs do not fit the update rule ", Quoted(rule));
  }

  // An input in float, with the tokens first and its last axis split in three.
  const auto by_token = [&](Value* input, int64_t a, int64_t b, int64_t c) {
    Value* split = f.Regroup(f.Cast(input, ElementType::kFloat), {0, 0, a, b, c});
    return f.Transpose(split, {1, 0, 2, 3, 4});
  };
  Results inputs = {nullptr, by_token(op.query(), heads, q_heads / heads, -1),
                    by_token(op.key(), heads, 1, -1), by_token(op.value(), heads, 1, -1)};
  if (is_gated) inputs.push_back(f(Op::kExp, {by_token(op.decay(), heads, -1, 1)}));
  if (is_delta) inputs.push_back(by_token(op.beta(), -1, 1, 1));
  Value* key_size = f.Extent(inputs[2], 4);
  Value* past = op.past_state();
  inputs[0] = past != nullptr
                  ? f.Cast(past, ElementType::kFloat)
                  : f(Op::kConstantOfShape, {f.Concat({f.Extent(op.query(), 0), f.List({heads}),
                                                       key_size, f.Extent(inputs[3], 4)})});

  const Attribute body = f.Body(
      "linear_attention", [&](Graph& graph) { FillRecurrence(graph, is_gated, is_delta, f); });
  const auto num_scanned = static_cast<int64_t>(inputs.size() - 1);
  const Node& scan =
      f.builder().AddNode(Op::kScan, inputs, {body, attr::NumScanInputs(num_scanned)}, 2);

  const float scale = op.scale();
  Value* y = f.Regroup(f.Transpose(scan.output(1), {1, 0, 2, 3, 4}), {0, 0, -1});
  y = f(Op::kMul,
        {y, scale != 0 ? f.Like(inputs[1], scale) : PowerOf(key_size, -0.5, inputs[1], f)});
  return Results{f.CastLike(y, op.query()),
                 f.CastLike(scan.output(0), past != nullptr ? past : op.query())};
}

}  // namespace graft::internal
