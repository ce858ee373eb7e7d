// Every version of every operator, on arguments that fit its signature and are otherwise nonsense.

#include <random>
#include <string_view>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ops/inference.h"
#include "graft/ops/table/signature.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

class NodeMaker {
 public:
  NodeMaker(Model& model, uint32_t seed) : model_(model), builder_(model.graph()), random_(seed) {}

  void Make(const OpSchema& schema) {
    const Signature& signature = *SignatureOf(schema);
    std::vector<Value*> inputs;
    for (const Parameter& parameter : signature.inputs()) {
      const bool is_absent = parameter.presence == Parameter::Presence::kOptional && Below(2) == 0;
      inputs.push_back(is_absent ? nullptr : Input(parameter.types().tensors));
      if (parameter.presence == Parameter::Presence::kVariadic)
        inputs.push_back(Input(parameter.types().tensors));
    }
    const size_t num_outputs = signature.outputs().size() + (signature.output(9) ? Below(3) : 0);
    Node& node = builder_.AddNode(schema.op, inputs, {}, num_outputs);
    for (const AttributeSpec& spec : signature.attributes()) {
      if (spec.is_required || Below(3) == 0) AddAttribute(node, spec);
    }
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  int64_t Number() {
    constexpr int64_t kExtremes[] = {INT64_MIN, INT64_MIN + 1, INT32_MIN, INT32_MAX, INT64_MAX, 64};
    return Below(8) == 0 ? kExtremes[Below(std::size(kExtremes))]
                         : static_cast<int64_t>(Below(6)) - 2;
  }

  IntList Numbers(size_t count) {
    IntList numbers(count);
    for (int64_t& number : numbers) number = Number();
    return numbers;
  }

  Value* Input(ElementSet allowed) {
    const bool is_integer = allowed.Contains(ElementType::kInt64);
    IntList shape(Below(2) == 0 ? 1 : Below(6));
    for (int64_t& extent : shape) extent = static_cast<int64_t>(Below(shape.size() == 1 ? 5 : 3));
    if (is_integer && Below(4) > 0) {
      const IntList elements = Numbers(static_cast<size_t>(*CountElements(shape)));
      return builder_.Constant(TensorOfInts(model_, ElementType::kInt64, shape, elements));
    }
    TypePool& types = model_.types();
    DimList dims(shape.begin(), shape.end());
    for (Dim& dim : dims) {
      if (Below(4) == 0)
        dim = Below(4) == 0 ? Dim(INT64_MAX) : types.Symbol(Below(2) == 0 ? "a" : "b");
    }
    const Type& type =
        Below(8) == 0 ? types.Unknown() : types.Tensor(ElementType::kUndefined, dims);
    return &model_.graph().AddInput({}, &type);
  }

  void AddAttribute(Node& node, const AttributeSpec& spec) {
    constexpr std::string_view kWords[] = {"",     "SAME_UPPER",  "not_larger",
                                           "none", "i...,j->...", "...i,."};
    if (spec.kind == Attribute::Kind::kInt) node.SetAttribute(Attribute::Int(spec.key, Number()));
    if (spec.kind == Attribute::Kind::kInts)
      node.SetAttribute(Attribute::Ints(spec.key, Numbers(Below(4))));
    if (spec.kind == Attribute::Kind::kString) {
      node.SetAttribute(Attribute::String(spec.key, kWords[Below(std::size(kWords))]));
    }
  }

  Model& model_;
  Builder builder_;
  std::mt19937 random_;
};

void ExpectWellFormed(const Node& node, const Value& value) {
  for (const Dim dim : value.type().dims()) {
    EXPECT_TRUE(dim.is_symbolic() || (dim.is_number() && dim.number() >= 0)) << Describe(node);
  }
  if (value.contents() == nullptr) return;
  EXPECT_EQ(value.type().count(), static_cast<int64_t>(value.contents()->elements.size()))
      << Describe(node);
}

TEST(ShapeRulesTest, GiveWellFormedFactsOrAConflict) {
  constexpr int kNodesPerVersion = 40;
  const OpRegistry registry;
  uint32_t seed = 0;
  for (int op = static_cast<int>(Op::kReturn) + 1; op < kNumOps; ++op) {
    for (const OpSchema& schema : StandardVersions(static_cast<Op>(op))) {
      Model model;
      model.opsets().Set(schema.domain, schema.since_version);
      NodeMaker maker(model, ++seed);
      for (int i = 0; i < kNodesPerVersion; ++i) maker.Make(schema);
      Inference inference(model, registry);
      inference.InferAll(model.graph());
      for (Node& node : model.graph().nodes()) {
        for (const Value* value : node.outputs()) ExpectWellFormed(node, *value);
        EXPECT_FALSE(inference.Infer(node)) << Describe(node);
      }
    }
  }
}

}  // namespace
}  // namespace graft
