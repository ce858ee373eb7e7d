// Which nodes the driver shows to a rule, and the bounds on its time and memory.

#include <memory>
#include <set>
#include <string>

#include "graft/ir/strings.h"
#include "graft/ir/verify.h"
#include "graft/passes/optimize.h"
#include "graft/passes/rewriter.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

Outcome SwapOperands(Node& node, Rewriter& /*rewriter*/) {
  node.SetInputs({node.input(1), node.input(0)});
  return Rewritten();
}

Outcome ClaimToRewrite(Node& /*node*/, Rewriter& /*rewriter*/) { return Rewritten(); }

constexpr Rule kEndless[] = {Rule("swap", SwapOperands, "a + b => b + a").At({Op::kAdd}),
                             Rule("claim", ClaimToRewrite, "nothing").At({Op::kSum})};

OptimizeReport RunEndlessly(const std::string& node) {
  const std::unique_ptr<Model> model =
      ParseModel(
          StrCat("<opset_import: [\"\": 18]> g (float a, float b) => (float y) { y = ", node, " }"))
          .value();
  OptimizeOptions options;
  options.extra_rules = {{"endless", kEndless}};
  OptimizeReport report = Optimize(*model, options).value();
  EXPECT_TRUE(Verify(*model).ok());
  EXPECT_EQ(model->graph().num_nodes(), 1U);
  return report;
}

TEST(Budget, StopsRulesWithANotice) {
  const OptimizeReport report = RunEndlessly("Add(a, b)");
  EXPECT_TRUE(report.budget_exhausted);
  EXPECT_EQ(report.rewrites, 1000U + 16 * 3);
  ASSERT_EQ(report.notices.size(), 1U);
  EXPECT_NE(report.notices[0].find("budget"), std::string::npos);
}

TEST(Budget, VisitsAWideNodeAFewTimes) {
  std::string sum = "Sum(a";
  for (int i = 0; i < 1000; ++i) sum += ", b";
  const OptimizeReport report = RunEndlessly(sum + ")");
  EXPECT_FALSE(report.budget_exhausted);
  EXPECT_GT(report.rewrites, 8U);
  EXPECT_LT(report.rewrites, 100U);
}

std::unique_ptr<Model> ModelOf(const std::string& nodes) {
  return ParseModel(StrCat("<opset_import: [\"\": 18]> g (float[n,3] x) => (float[] y) ",
                           "<float[1] c = {2}> { ", nodes, " }"))
      .value();
}

// The operators of the nodes that a rule with this clue is tried on.
std::set<std::string> TriedOn(Clue clue) {
  const auto name_operator = [](Node& node, Rewriter& /*rewriter*/) {
    return Declined(NameOf(node.op()).data());
  };
  const Rule rules[] = {Rule("look", +name_operator, "").At(OpSet::All()).Given(clue)};
  OptimizeOptions options;
  options.extra_rules = {{"looking", rules}};
  options.passes = {"look"};
  options.count_declines = true;
  const std::unique_ptr<Model> model = ModelOf(
      "k = Constant <value_float = 3.0> () a = Add(c, x) b = Sub(k, a) m = Mul(b, c) "
      "d = Div(m, a) s = Shape(d) y = Expand(d, s)");
  const OptimizeReport report = Optimize(*model, options).value();
  std::set<std::string> operators;
  for (const auto& decline : report.rules.at(0).declines) operators.insert(decline.reason);
  return operators;
}

TEST(Clue, SparesARuleTheNodesThatLackIt) {
  using Names = std::set<std::string>;
  EXPECT_EQ(TriedOn(Clue::kNone),
            (Names{"Add", "Constant", "Div", "Expand", "Mul", "Shape", "Sub"}));
  EXPECT_EQ(TriedOn(Clue::kConstantData), (Names{"Add", "Constant", "Sub"}));
  EXPECT_EQ(TriedOn(Clue::kConstantOperand), (Names{"Add", "Constant", "Mul", "Shape", "Sub"}));
  EXPECT_EQ(TriedOn(Clue::kContents), Names{"Shape"});
}

TEST(Sweep, GivesNewNodesThePlacesOfErasedOnes) {
  constexpr int kLinks = 2000;
  std::string nodes = "v0 = Sin(x) ";
  for (int i = 0; i < kLinks; ++i)
    StrAppend(nodes, "t", i, " = Transpose(v", i, ") v", i + 1, " = Tanh(t", i, ") ");
  const std::unique_ptr<Model> model = ModelOf(StrCat(nodes, "y = Cos(v", kLinks, ")"));
  const size_t before = model->node_capacity();
  ASSERT_TRUE(Optimize(*model).ok());
  EXPECT_TRUE(Verify(*model).ok());
  EXPECT_EQ(model->graph().num_nodes(), kLinks + 2U);
  EXPECT_LT(model->node_capacity(), before + 200);
}

// Inference remembers the form of the last node that fitted its schema.
TEST(Sweep, TellsABrokenNodeFromASoundOneBeforeIt) {
  for (const char* broken : {"Softmax <axis = 1.0> (a)", "Softmax <to = 1> (a)",
                             "Softmax <axis = 1> (a, a)", "Softmax <axis = 1> (\"\")"}) {
    const std::unique_ptr<Model> model =
        ModelOf(StrCat("a = Softmax <axis = 1> (x) b = ", broken, " y = Add(a, b)"));
    ASSERT_TRUE(Optimize(*model).ok());
    EXPECT_FALSE(model->graph().first_node()->is_opaque());
    EXPECT_TRUE(model->graph().first_node()->next()->is_opaque()) << broken;
  }
}

}  // namespace
}  // namespace graft
