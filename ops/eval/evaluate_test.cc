// What cases in text cannot show: whole ranges of numbers, large tensors, and where the data lies.
// The operators' values are in passes/rules/constants/fold_*.txt.

#include "graft/ops/eval/evaluate.h"

#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/constants.h"
#include "graft/ir/status.h"
#include "graft/ops/eval_context.h"
#include "graft/ops/registry.h"
#include "graft/passes/driver.h"
#include "graft/passes/rules/families.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

using Ints = std::vector<int64_t>;

class EvaluateTest : public testing::Test {
 protected:
  std::vector<Value*> OperandsFor(const std::vector<const Tensor*>& inputs) {
    std::vector<Value*> operands(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != nullptr) operands[i] = &model_.graph().AddInput();
    }
    return operands;
  }

  EvalOutcome Run(Op op, const std::vector<const Tensor*>& inputs,
                  const std::vector<Attribute>& attributes = {}, const EvalLimits& limits = {}) {
    const Node& node = Builder(model_.graph()).AddNode(op, OperandsFor(inputs), attributes, 1);
    return Evaluate(node, *StandardSchema(op, kNewestOpset), inputs, limits);
  }

  const Tensor& Cast(const Tensor& x, ElementType to) {
    const EvalOutcome outcome =
        Run(Op::kCast, {&x},
            {Attribute::Int(Attr::kTo, static_cast<int>(to)), Attribute::Int(Attr::kSaturate, 0)},
            {1 << 24});
    EXPECT_STREQ(outcome.declined, nullptr);
    return outcome.declined == nullptr ? *outcome.results[0] : x;
  }

  template <typename T>
  const Tensor& List(ElementType element, const std::vector<T>& items) {
    return model_.NewTensor(element, {static_cast<int64_t>(items.size())}, items.data());
  }
  const Tensor& List(const Ints& items) { return List(ElementType::kInt64, items); }

  // 0, 1, 2 and so on.
  const Tensor& Counting(const Ints& dims, ElementType element = ElementType::kInt32) {
    Ints items(CountElements(dims).value_or(0));
    std::iota(items.begin(), items.end(), 0);
    return Cast(model_.NewTensor(ElementType::kInt64, dims, items.data()), element);
  }

  const Tensor& InBlob(std::shared_ptr<const Blob> blob, const Ints& dims) {
    TensorSpec spec;
    spec.element = ElementType::kFloat;
    spec.dims = dims;
    spec.blob = std::move(blob);
    spec.is_external = true;
    return model_.NewTensor(spec);
  }

  Model model_;
};

template <typename T>
std::vector<T> ElementsOf(const Tensor& tensor) {
  std::vector<T> items(tensor.byte_size() / sizeof(T));
  EXPECT_TRUE(tensor.Read(0, {reinterpret_cast<char*>(items.data()), tensor.byte_size()}).ok());
  return items;
}

class MissingFile final : public Blob {
  absl::Status Read(uint64_t /*offset*/, absl::Span<char> /*out*/) const override {
    return absl::NotFoundError("missing");
  }
};

TEST_F(EvaluateTest, LayoutTypeAndChannelsOfAWeightAreFoldedLazily) {
  const Tensor& weight = Counting({8, 20, 30}, ElementType::kFloat);
  const Tensor& factors = Counting({20, 1}, ElementType::kFloat);
  const EvalOutcome scaled = Run(Op::kMul, {&factors, &weight});
  const EvalOutcome turned = Run(Op::kTranspose, {scaled.results[0]});
  const Tensor& wide = Cast(*turned.results[0], ElementType::kDouble);
  for (const Tensor* lazy : {scaled.results[0], turned.results[0], &wide}) {
    EXPECT_EQ(lazy->resident(), nullptr);
  }
  const std::vector<double> got = ElementsOf<double>(wide);
  for (int i = 0; i < weight.count(); ++i) {
    const int channel = i / 30 % 20;
    ASSERT_EQ(got[(i % 30 * 20 + channel) * 8 + i / 600], i * channel);
  }
  EXPECT_NE(
      Run(Op::kMul, {&weight, &Counting({20, 30}, ElementType::kFloat)}).results[0]->resident(),
      nullptr);
  EXPECT_STRNE(Run(Op::kMul, {&weight, &Counting({20}, ElementType::kFloat)}).declined, nullptr);
  EXPECT_STREQ(Run(Op::kTranspose, {&weight}, {}, {100}).declined, kResultTooLarge);
  EXPECT_STRNE(Run(Op::kTranspose, {&weight}, {}, {1 << 20, 100}).declined, nullptr);
}

TEST_F(EvaluateTest, HalvesAgreeWithTheScalarConversionsAtEveryValueAndTie) {
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  for (const ElementType half : {ElementType::kFloat16, ElementType::kBfloat16}) {
    const auto widen = half == ElementType::kFloat16 ? Float16ToFloat : Bfloat16ToFloat;
    const auto narrow = half == ElementType::kFloat16 ? ToFloat16 : ToBfloat16;
    const std::vector<float> wide = ElementsOf<float>(Cast(List(half, all), ElementType::kFloat));
    std::vector<float> probes = {65519.9F, 65520, 1e30F, 3.4028235e38F};
    for (const uint16_t bits : all) {
      ASSERT_EQ(std::isnan(wide[bits]), std::isnan(widen(bits)));
      if (std::isnan(wide[bits])) continue;
      ASSERT_EQ(wide[bits], widen(bits));
      probes.push_back(wide[bits]);
      if (!std::isfinite(wide[bits + 1])) continue;
      const float tie = wide[bits] + (wide[bits + 1] - wide[bits]) / 2;
      probes.insert(probes.end(), {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    const auto got = ElementsOf<uint16_t>(Cast(List(ElementType::kFloat, probes), half));
    for (size_t i = 0; i < probes.size(); ++i) ASSERT_EQ(got[i], narrow(probes[i])) << probes[i];
  }
}

TEST_F(EvaluateTest, EveryFloat8SurvivesTheWayThroughFloat) {
  std::vector<uint8_t> all(256);
  std::iota(all.begin(), all.end(), 0);
  const std::pair<ElementType, int> kNans[] = {{ElementType::kFloat8E4M3Fn, 2},
                                               {ElementType::kFloat8E4M3Fnuz, 1},
                                               {ElementType::kFloat8E5M2, 6},
                                               {ElementType::kFloat8E5M2Fnuz, 1},
                                               {ElementType::kFloat8E8M0, 1}};
  for (const auto& [type, nans] : kNans) {
    const Tensor& wide = Cast(List(type, all), ElementType::kFloat);
    const std::vector<float> numbers = ElementsOf<float>(wide);
    const std::vector<uint8_t> back = ElementsOf<uint8_t>(Cast(wide, type));
    int seen = 0;
    for (const uint8_t bits : all) {
      seen += std::isnan(numbers[bits]) ? 1 : 0;
      EXPECT_TRUE(std::isnan(numbers[bits]) || back[bits] == bits) << NameOf(type) << +bits;
    }
    EXPECT_EQ(seen, nans) << NameOf(type);
  }
}

TEST_F(EvaluateTest, TransposesAcrossTilesAtEveryWidth) {
  const Ints dims = {35, 3, 67};
  const Ints strides = {201, 67, 1};
  Ints perm = {0, 1, 2};
  do {
    Ints wanted;
    for (int64_t i = 0; i < dims[perm[0]]; ++i) {
      for (int64_t j = 0; j < dims[perm[1]]; ++j) {
        for (int64_t k = 0; k < dims[perm[2]]; ++k) {
          wanted.push_back(i * strides[perm[0]] + j * strides[perm[1]] + k * strides[perm[2]]);
        }
      }
    }
    for (const ElementType element : {ElementType::kInt4, ElementType::kInt8, ElementType::kInt16,
                                      ElementType::kFloat, ElementType::kInt64}) {
      const EvalOutcome outcome =
          Run(Op::kTranspose, {&Counting(dims, element)}, {Attribute::Ints(Attr::kPerm, perm)});
      ASSERT_STREQ(outcome.declined, nullptr);
      EXPECT_EQ(ElementsOf<char>(*outcome.results[0]),
                ElementsOf<char>(Cast(List(wanted), element)));
    }
  } while (std::next_permutation(perm.begin(), perm.end()));
}

TEST_F(EvaluateTest, BroadcastsAcrossBlocks) {
  for (const ElementType element : {ElementType::kInt32, ElementType::kFloat}) {
    const EvalOutcome outcome =
        Run(Op::kSub, {&Counting({2, 1, 1100}, element), &Counting({3, 1}, element)});
    ASSERT_STREQ(outcome.declined, nullptr);
    const Ints got = ElementsOf<int64_t>(Cast(*outcome.results[0], ElementType::kInt64));
    ASSERT_EQ(got.size(), 6600U);
    for (int64_t i = 0; i < 6600; ++i) ASSERT_EQ(got[i], i / 3300 * 1100 + i % 1100 - i / 1100 % 3);
  }
}

TEST_F(EvaluateTest, ReshapeSharesDataThatItNeverReads) {
  const Tensor& weight = InBlob(std::make_shared<MissingFile>(), {64, 64});
  const EvalOutcome outcome = Run(Op::kReshape, {&weight, &List({-1})});
  ASSERT_STREQ(outcome.declined, nullptr);
  EXPECT_EQ(outcome.results[0]->blob(), weight.blob());
  EXPECT_TRUE(outcome.results[0]->is_external());
  EXPECT_STREQ(Run(Op::kNeg, {&weight}).declined, "an input's data cannot be read");
}

TEST_F(EvaluateTest, OnlyLargeResultsOfExternalWeightsAreExternal) {
  auto buffer = std::make_shared<Buffer>(64 * 64 * 4);
  std::memset(buffer->data(), 0, buffer->size());
  const Tensor& weight = InBlob(buffer, {64, 64});
  EXPECT_TRUE(Run(Op::kTranspose, {&weight}).results.at(0)->is_external());
  EXPECT_FALSE(Run(Op::kReduceMax, {&weight}).results.at(0)->is_external());
  EXPECT_FALSE(Run(Op::kTranspose, {&Counting({64, 64})}).results.at(0)->is_external());
}

TEST_F(EvaluateTest, RefusesSizeAndWorkBeforeSpendingThem) {
  EXPECT_STREQ(Run(Op::kConstantOfShape, {&List({1 << 25, 1 << 25})}).declined, kResultTooLarge);
  const Tensor& square = Counting({512, 512}, ElementType::kFloat);
  const EvalOutcome product = Run(Op::kMatMul, {&square, &square});
  EXPECT_STREQ(product.declined, "computing it would take too long");
  EXPECT_LT(product.steps, 1U << 24);
  const Tensor& empty = model_.NewTensor(ElementType::kFloat, {int64_t{1} << 50, 0}, "");
  EXPECT_STREQ(Run(Op::kSoftmax, {&empty}).declined, "computing it would take too long");
}

TEST_F(EvaluateTest, DeclinesCastsThatRoundDifferentlyThroughFloat) {
  const auto declines = [&](const Tensor& x, ElementType to) {
    return Run(Op::kCast, {&x}, {Attribute::Int(Attr::kTo, static_cast<int>(to))}).declined !=
           nullptr;
  };
  EXPECT_TRUE(declines(List<int32_t>(ElementType::kInt32, {1, 16842753}), ElementType::kBfloat16));
  EXPECT_FALSE(declines(List<int32_t>(ElementType::kInt32, {16842755}), ElementType::kBfloat16));
  EXPECT_TRUE(
      declines(List<double>(ElementType::kDouble, {1.00048828125001}), ElementType::kFloat16));
  EXPECT_FALSE(declines(List<double>(ElementType::kDouble, {0.1}), ElementType::kFloat16));
  EXPECT_TRUE(
      declines(List<double>(ElementType::kDouble, {1.06250000001}), ElementType::kFloat8E4M3Fn));
  const Tensor& huge = List<uint64_t>(ElementType::kUint64, {0x8000008000000001});
  EXPECT_EQ(NumbersOf(Cast(huge, ElementType::kFloat)), NumberList{0x1p63 + 0x1p40});
}

// Under the sanitizers, this is the check that no kernel trusts its arguments.
TEST_F(EvaluateTest, ArbitraryArgumentsGiveResultsOrAReason) {
  std::mt19937 random(1);
  const auto pick = [&](const auto& items) { return items[random() % std::size(items)]; };
  const int64_t kNumbers[] = {0, 0, 0, 1, 1, 1, 1, 2, 2, 3, -1, -1, -2, 7, INT64_MIN, INT64_MAX};
  const int64_t kSizes[] = {0, 1, 1, 2, 2, 2, 2, 4};
  const ElementType kTypes[] = {ElementType::kFloat,   ElementType::kFloat, ElementType::kFloat,
                                ElementType::kFloat16, ElementType::kInt64, ElementType::kUint64,
                                ElementType::kInt4,    ElementType::kBool};
  const Attr kIntNames[] = {Attr::kAxis,      Attr::kTo,        Attr::kK,         Attr::kGroup,
                            Attr::kBlocksize, Attr::kBlockSize, Attr::kBatchDims, Attr::kNumGroups,
                            Attr::kBroadcast, Attr::kCeilMode,  Attr::kTransA,    Attr::kFmod};
  const Attr kListNames[] = {Attr::kAxes, Attr::kPerm, Attr::kPads, Attr::kKernelShape,
                             Attr::kStrides};
  const char* const kTexts[] = {"reflect", "wrap",  "edge",      "cubic",
                                "add",     "ij,jk", "...i->...", "LEFT"};
  const auto numbers = [&](size_t count) {
    Ints items(count);
    for (int64_t& item : items) item = pick(kNumbers);
    return items;
  };
  const auto tensor = [&](ElementType element, size_t rank) {
    Ints dims(rank);
    for (int64_t& dim : dims) dim = pick(kSizes);
    const Ints items = numbers(CountElements(dims).value_or(0));
    return &Cast(model_.NewTensor(ElementType::kInt64, dims, items.data()), element);
  };
  int evaluated = 0;
  for (int round = 0; round < 130 * kNumOps; ++round) {
    const auto op = static_cast<Op>(round % kNumOps);
    const OpSchema* schema = CanEvaluate(op) ? StandardSchema(op, pick(Ints{6, 11, 27})) : nullptr;
    if (schema == nullptr) continue;
    const ElementType element = pick(kTypes);
    std::vector<const Tensor*> inputs(1 + random() % 4);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_argument = i > 0 && random() % 2 == 0;
      inputs[i] =
          is_argument ? tensor(ElementType::kInt64, random() % 2) : tensor(element, random() % 5);
      if (random() % 20 == 0) inputs[i] = nullptr;
    }
    Node& node =
        Builder(model_.graph()).AddNode(op, OperandsFor(inputs), {}, op == Op::kTopK ? 2 : 1);
    for (const Attr name : kIntNames) {
      if (random() % 2 == 0) node.SetAttribute(Attribute::Int(name, pick(kNumbers)));
    }
    for (const Attr name : kListNames) {
      if (random() % 3 == 0) node.SetAttribute(Attribute::Ints(name, numbers(random() % 3)));
    }
    for (const Attr name : {Attr::kMode, Attr::kReduction, Attr::kEquation, Attr::kDirection}) {
      if (random() % 2 == 0) node.SetAttribute(Attribute::String(name, pick(kTexts)));
    }
    const EvalOutcome outcome = Evaluate(node, *schema, inputs, {4096});
    EXPECT_EQ(outcome.results.size(), outcome.declined != nullptr ? 0 : node.num_outputs());
    EXPECT_LE(outcome.bytes, 4096U);
    evaluated += outcome.declined == nullptr ? 1 : 0;
  }
  EXPECT_GT(evaluated, 2000);
}

absl::Status Twice(EvalContext& context) {
  const Array* x = context.input(0);
  if (x == nullptr || x->element != ElementType::kFloat) return Invalid("not a float tensor");
  const MutableArray* y = context.NewResult(0, x->element, x->dims);
  if (y == nullptr) return Invalid("no room");
  for (int64_t i = 0; i < x->count; ++i) y->writable<float>()[i] = 2 * x->as<float>()[i];
  return absl::OkStatus();
}

TEST(FoldTest, UsesTheEvaluatorOfARegisteredOperator) {
  OpRegistry registry;
  OpSchema schema;
  schema.domain = "my";
  schema.name = "Twice";
  schema.evaluator = Twice;
  ASSERT_TRUE(registry.Register(schema).ok());
  const auto model = ParseModel(R"(<ir_version: 10, opset_import: ["": 18, "my": 1]>
      g () => (float[2] a, int64[1] b) <float[2] f = {1.5, -2}, int64[1] i = {3}> {
        a = my.Twice(f)
        b = my.Twice(i)
      })");
  ASSERT_TRUE(model.ok()) << model.status();
  OptimizeReport report;
  ASSERT_TRUE(ApplyRules(**model, {FoldRules().rules.data()}, registry, {}, report).ok());
  const Graph& graph = (*model)->graph();
  EXPECT_EQ(ConstantNumbers(graph.output(0)), NumberList({3, -4}));
  EXPECT_EQ(graph.output(1)->constant(), nullptr);
}

// The nodes that folding leaves of a graph with an output for each value that `add` makes.
template <typename Add>
size_t NodesLeft(int count, uint64_t fold_limit, const Add& add) {
  Model model;
  model.opsets().Set(kOnnxDomain, 18);
  Builder builder(model.graph());
  for (int i = 0; i < count; ++i) model.graph().AddOutput(add(builder));
  OptimizeOptions options;
  options.fold_limit = fold_limit;
  OptimizeReport report;
  EXPECT_TRUE(ApplyRules(model, {FoldRules().rules.data()}, OpRegistry(), options, report).ok());
  return model.graph().num_nodes();
}

TEST(FoldTest, TheWholeHasABudgetThatSmallFoldsDoNotDrawOn) {
  const auto zeros = [](int64_t count) {
    return [count](Builder& b) { return b.Add(Op::kConstantOfShape, {b.Int64List({count})}); };
  };
  // The budget is 16 times the limit, and 1 KiB for each node.
  EXPECT_EQ(NodesLeft(40, 1 << 16, zeros(1 << 14)), 24U);
  EXPECT_EQ(NodesLeft(2000, 256, zeros(64)), 0U);
}

TEST(FoldTest, LeavesQuantizedWeightsNarrow) {
  const auto cast = [](int64_t count) {
    return [count](Builder& b) {
      const std::vector<int8_t> weight(count);
      return b.Cast(b.Constant(b.model().NewTensor(ElementType::kInt8, {count}, weight.data())),
                    ElementType::kFloat);
    };
  };
  EXPECT_EQ(NodesLeft(1, 1 << 20, cast(1023)), 0U);
  EXPECT_EQ(NodesLeft(1, 1 << 20, cast(1024)), 1U);
}

}  // namespace
}  // namespace graft
