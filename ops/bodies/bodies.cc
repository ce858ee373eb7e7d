#include "graft/ops/bodies/bodies.h"

#include <cassert>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/bodies/definitions.h"
#include "graft/ops/bodies/texts.h"
#include "graft/ops/registry.h"
#include "graft/ops/table/signature.h"
#include "graft/ops/views/microsoft.h"
#include "graft/printer/parser.h"

namespace graft::internal {
namespace {

struct Definition {
  Op op;
  Expansion (*expand)(const Node& node, const Formula& f);
};

// The other operators have their bodies as text.
constexpr Definition kDefinitions[] = {
    {Op::kAffineGrid, ExpandAffineGrid},
    {Op::kAttention, ExpandAttention},
    {Op::kBernoulli, ExpandBernoulli},
    {Op::kBlackmanWindow, ExpandWindow},
    {Op::kCastLike, ExpandCastLike},
    {Op::kCausalConvWithState, ExpandCausalConvWithState},
    {Op::kCenterCropPad, ExpandCenterCropPad},
    {Op::kClip, ExpandClip},
    {Op::kGroupNormalization, ExpandGroupNormalization},
    {Op::kHammingWindow, ExpandWindow},
    {Op::kHannWindow, ExpandWindow},
    {Op::kLayerNormalization, ExpandLayerNormalization},
    {Op::kLinearAttention, ExpandLinearAttention},
    {Op::kLogSoftmax, ExpandSoftmax},
    {Op::kNegativeLogLikelihoodLoss, ExpandNegativeLogLikelihoodLoss},
    {Op::kRMSNormalization, ExpandRmsNormalization},
    {Op::kRange, ExpandRange},
    {Op::kReduceL1, ExpandReduction},
    {Op::kReduceL2, ExpandReduction},
    {Op::kReduceLogSum, ExpandReduction},
    {Op::kReduceLogSumExp, ExpandReduction},
    {Op::kReduceSumSquare, ExpandReduction},
    {Op::kRotaryEmbedding, ExpandRotaryEmbedding},
    {Op::kSequenceMap, ExpandSequenceMap},
    {Op::kShrink, ExpandShrink},
    {Op::kSoftmax, ExpandSoftmax},
    {Op::kSoftmaxCrossEntropyLoss, ExpandSoftmaxCrossEntropyLoss},
};

// What a Constant node gives at `call`. A reference is to a float or a list of ints.
Value* BindConstant(const Attribute& value, const Node& call, const Formula& f) {
  if (!value.is_reference())
    return f.builder().Constant(call.model().ImportTensor(*value.tensor()));
  const Attr key = AttrNamed(value.reference());
  const Attribute* given = call.FindAttribute(key);
  const Attribute bound =
      given != nullptr ? *given
                       : *SignatureOf(call.op(), kNewestOpset)->FindAttribute(key)->Default();
  if (bound.kind() == Attribute::Kind::kInts) return f.List(bound.ints());
  return f.builder().Scalar(ElementType::kFloat, bound.f());
}

Results Instantiate(const Graph& body, const Node& call, const Formula& f) {
  absl::flat_hash_map<const Value*, Value*> values;
  for (const Value* formal : body.inputs()) values[formal] = call.input(formal->index());
  for (const Node& node : body.nodes()) {
    Results inputs;
    for (const Use& use : node.operands()) inputs.push_back(values[use.value()]);
    Value*& result = values[node.output()];
    if (node.op() == Op::kConstant) {
      result = BindConstant(node.attributes()[0], call, f);
    } else if (node.op() == Op::kCastLike) {
      result = f.CastLike(inputs[0], inputs[1]);
    } else {
      result = f(node.op(), inputs, node.attributes());
    }
  }
  Results results;
  for (size_t i = 0; i < body.num_outputs(); ++i) results.push_back(values[body.output(i)]);
  return results;
}

}  // namespace

bool HasBody(Op op) {
  const OpSchema* schema = StandardSchema(op, kNewestOpset);
  return schema != nullptr && schema->has_function_body;
}

bool IsForeignFusion(const Node& node) {
  return node.op_name().domain == kMicrosoftDomain && node.callee() == nullptr &&
         node.op_name().type == MultiHeadAttentionOp::kName;
}

absl::StatusOr<Results> Bodies::Expand(const Node& node, const Formula& f) {
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.is_reference()) {
      return Invalid("its attribute ", Quoted(attribute.name()), " differs from call to call");
    }
    if (attribute.key() == Attr::kStashType && !IsFloat(LayerNormalizationOp(node).stash_type())) {
      return Invalid("its stash_type is not a type of floats");
    }
  }
  if (IsForeignFusion(node)) return ExpandMultiHeadAttention(node, f);
  for (const Definition& definition : kDefinitions) {
    if (definition.op == node.op()) return definition.expand(node, f);
  }

  if (texts_ == nullptr) {
    auto texts = std::make_unique<Model>();
    GRAFT_RETURN_IF_ERROR(ParseFunctions(kBodyTexts, *texts).status());
    texts_ = std::move(texts);
  }
  const bool is_tanh = node.op() == Op::kGelu && GeluOp(node).approximate() == "tanh";
  const Function* text =
      texts_->OpNameOf("body", is_tanh ? "TanhGelu" : NameOf(node.op())).function;
  assert(text != nullptr);
  return Instantiate(text->body(), node, f);
}

}  // namespace graft::internal
