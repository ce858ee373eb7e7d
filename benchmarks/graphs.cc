#include "graft/benchmarks/graphs.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/settle.h"
#include "graft/ir/strings.h"

namespace graft {
namespace {

constexpr ElementType kFloat = ElementType::kFloat;
constexpr int64_t kOpset = 18;

// A model from float[4,6] to float[24].
class Draft {
 public:
  Draft() {
    model_->opsets().Set(kOnnxDomain, kOpset);
    model_->graph().set_name("stress");
  }

  Builder& builder() { return builder_; }
  Value* input() const { return input_; }

  Value* Filled(Builder::Ints dims, int64_t count, double number) {
    return builder_.Constant(
        TensorOfNumbers(*model_, kFloat, dims, std::vector<double>(count, number)));
  }

  std::unique_ptr<Model> Finish(Value* result) {
    model_->graph().AddOutput(builder_.Reshape(result, {24}), "y",
                              &model_->types().StaticTensor(kFloat, {24}));
    Settle(*model_);
    return std::move(model_);
  }

 private:
  std::unique_ptr<Model> model_ = std::make_unique<Model>();
  Builder builder_{model_->graph()};
  Value* input_ = &model_->graph().AddInput("x", &model_->types().StaticTensor(kFloat, {4, 6}));
};

Value* Chain(Builder& builder, Op op, Value* value, int64_t length) {
  for (int64_t i = 0; i < length; ++i) value = builder.Add(op, {value});
  return value;
}

// An If whose branches `fill(Builder&, bool is_then)` builds.
template <typename Fill>
Value* Branch(Builder& builder, Value* condition, const Fill& fill) {
  const auto body = [&](bool is_then) -> Graph& {
    Graph& graph = builder.graph().NewSubgraph();
    graph.set_name(is_then ? "then" : "else");
    Builder inner(graph);
    graph.AddOutput(fill(inner, is_then), {}, &builder.types().StaticTensor(kFloat, {4, 6}));
    return graph;
  };
  return builder.Add(Op::kIf, {condition},
                     {Attribute::OfGraph(Attr::kThenBranch, body(true)),
                      Attribute::OfGraph(Attr::kElseBranch, body(false))});
}

// Layers as PyTorch exports them: long names, shape arithmetic, Constant nodes and weights.
std::unique_ptr<Model> ExportedLayers(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  Value* value = draft.input();
  for (int64_t layer = 0; layer < size / 10; ++layer) {
    int count = 0;
    const auto add = [&](Op op, Builder::Inputs inputs, Builder::Attributes attributes = {}) {
      Value* result = builder.Add(op, inputs, attributes);
      const std::string name =
          StrCat("/model/layers.", layer, "/self_attn/", NameOf(op), "_", count++);
      result->producer()->set_name(name);
      result->set_name(name + "_output_0");
      return result;
    };
    const auto constant = [&](Builder::Ints dims, int64_t number) {
      const Tensor& tensor = TensorOfInts(builder.model(), ElementType::kInt64, dims, {number});
      return add(Op::kConstant, {}, {Attribute::OfTensor(Attr::kValue, tensor)});
    };
    Value* weight = draft.Filled({6, 6}, 36, 1.0 / static_cast<double>(layer + 6));
    weight->set_name(StrCat("model.layers.", layer, ".self_attn.weight"));
    Value* rows = add(Op::kGather, {add(Op::kShape, {value}), constant({}, 0)});
    Value* first = add(Op::kUnsqueeze, {rows, constant({1}, 0)});
    Value* target = add(Op::kConcat, {first, constant({1}, -1)}, {Attribute::Int(Attr::kAxis, 0)});
    value = add(Op::kReshape, {add(Op::kMatMul, {value, weight}), target});
    value = add(Op::kSoftmax, {value}, {Attribute::Int(Attr::kAxis, -1)});
  }
  return draft.Finish(value);
}

// One Reshape sinks past every Add, whose other operands are ever longer constant chains.
std::unique_ptr<Model> ReshapeOverConstants(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  Value* value = builder.Reshape(draft.input(), {24});
  Value* constant = draft.Filled({24}, 24, 1);
  for (int64_t i = 0; i < size / 3; ++i) {
    constant = builder.Add(Op::kNeg, {constant});
    value = builder.Add(Op::kTanh, {builder.Add(Op::kAdd, {value, constant})});
  }
  return draft.Finish(value);
}

// Each Transpose meets its inverse one Tanh later.
std::unique_ptr<Model> Transposes(int64_t size) {
  Draft draft;
  Value* value = draft.input();
  for (int64_t i = 0; i < size / 2; ++i) {
    value = draft.builder().Add(Op::kTanh, {draft.builder().Transpose(value, {1, 0})});
  }
  return draft.Finish(value);
}

// A chain of Identity nodes, whose end has as many readers, which one Sum takes in.
std::unique_ptr<Model> FanOut(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  Value* hub = Chain(builder, Op::kIdentity, draft.input(), size / 2);
  std::vector<Value*> readers;
  for (int64_t i = 0; i <= size / 2; ++i) {
    const float alpha = static_cast<float>(i) / static_cast<float>(size);
    readers.push_back(builder.Add(Op::kLeakyRelu, {hub}, {Attribute::Float(Attr::kAlpha, alpha)}));
  }
  return draft.Finish(builder.Add(Op::kSum, readers));
}

// Two equal chains, which merge one link at a time, and a dead one.
std::unique_ptr<Model> TwinChains(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  Value* left = Chain(builder, Op::kSin, draft.input(), size / 3);
  Value* right = Chain(builder, Op::kSin, draft.input(), size / 3);
  Chain(builder, Op::kCos, draft.input(), size / 3);
  return draft.Finish(builder.Add(Op::kAdd, {left, right}));
}

// Calls of one function, whose local names collide.
std::unique_ptr<Model> Calls(int64_t size) {
  Draft draft;
  Model& model = draft.builder().model();
  model.opsets().Set("local", 1);
  Function& step = *model.AddFunction(model.OpNameOf("local", "Step"));
  step.opsets.Set(kOnnxDomain, kOpset);
  Builder body(step.body());
  Value* argument = &step.body().AddInput("x");
  Value* sine = body.Add(Op::kSin, {argument});
  sine->set_name("t");
  step.body().AddOutput(body.Add(Op::kAdd, {sine, argument}), "r");

  Value* value = draft.input();
  for (int64_t i = 0; i < size / 2; ++i) {
    value = draft.builder().AddNode(step.name(), {value}, {}, 1).output();
  }
  return draft.Finish(value);
}

// If nodes with a constant condition, whose branches capture outer values.
std::unique_ptr<Model> Branches(int64_t size) {
  Draft draft;
  Value* yes = draft.builder().Scalar(ElementType::kBool, 1);
  Value* value = draft.input();
  for (int64_t i = 0; i < size / 3; ++i) {
    value = Branch(draft.builder(), yes, [&](Builder& inner, bool is_then) {
      return inner.Add(is_then ? Op::kSub : Op::kMul, {value, draft.input()});
    });
  }
  return draft.Finish(value);
}

Value* Nest(Builder& builder, Value* condition, Value* value, int depth) {
  if (depth == 0) return builder.Add(Op::kSin, {value});
  return Branch(builder, condition, [&](Builder& inner, bool is_then) -> Value* {
    return is_then ? Nest(inner, condition, value, depth - 1) : inner.Add(Op::kCos, {value});
  });
}

// If nodes within each other, about as deep as protobuf's own parser goes.
std::unique_ptr<Model> DeepNesting(int64_t size) {
  constexpr int kDepth = 30;
  Draft draft;
  Builder& builder = draft.builder();
  Value* condition =
      &builder.graph().AddInput("flag", &builder.types().StaticTensor(ElementType::kBool, {}));
  Value* value = draft.input();
  for (int64_t i = 0; i < size / (2 * kDepth + 1); ++i) {
    value = Nest(builder, condition, value, kDepth);
  }
  return draft.Finish(value);
}

// A tree of Concats that flattens into one, of which as many Slices are taken.
std::unique_ptr<Model> HugeConcat(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  Value* joined = draft.input();
  Value* part = draft.input();
  for (int64_t i = 0; i < size / 3; ++i) {
    part = builder.Add(Op::kSin, {part});
    joined = builder.Concat({joined, part}, 0);
  }
  std::vector<Value*> slices;
  for (int64_t i = 0; i <= size / 3; ++i)
    slices.push_back(builder.Slice(joined, {4 * i}, {4 * i + 4}, {0}));
  return draft.Finish(builder.Add(Op::kSum, slices));
}

// Each step makes the expression for a dynamic dim longer.
std::unique_ptr<Model> LongDims(int64_t size) {
  Draft draft;
  Builder& builder = draft.builder();
  TypePool& types = builder.types();
  Value* more = &builder.graph().AddInput("more", &types.Tensor(kFloat, {types.Symbol("n"), 6}));
  Value* value = draft.input();
  Value *start = builder.Int64List({1}), *end = builder.Int64List({1000});
  Value *axis = builder.Int64List({0}), *step = builder.Int64List({2});
  for (int64_t i = 0; i < size / 2; ++i) {
    value = builder.Add(Op::kSlice, {builder.Concat({value, more}, 0), start, end, axis, step});
  }
  return draft.Finish(
      builder.Add(Op::kAdd, {draft.input(), builder.Reduce(Op::kReduceSum, value, {0}, true)}));
}

constexpr GraphFamily kFamilies[] = {
    {"exported_layers", ExportedLayers},
    {"reshape_over_constants", ReshapeOverConstants},
    {"transposes", Transposes},
    {"fan_out", FanOut},
    {"twin_chains", TwinChains},
    {"calls", Calls},
    {"branches", Branches},
    {"deep_nesting", DeepNesting},
    {"huge_concat", HugeConcat},
    {"long_dims", LongDims},
};

}  // namespace

absl::Span<const GraphFamily> GraphFamilies() { return kFamilies; }

void RegisterOverFamilies(std::string_view job,
                          const std::function<void(benchmark::State&, Model&)>& run) {
  for (const GraphFamily& family : kFamilies) {
    const auto measure = [make = family.make, run](benchmark::State& state) {
      const int64_t size = state.range(0);
      run(state, *make(size));
      state.SetComplexityN(size);
      state.SetItemsProcessed(state.iterations() * size);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
    benchmark::RegisterBenchmark(StrCat(job, "/", family.name).c_str(), measure)
        ->RangeMultiplier(4)
        ->Range(1 << 12, 1 << 20)
        ->Unit(benchmark::kMillisecond)
        ->Complexity();
  }
}

}  // namespace graft
