// The bounds that end a run whose rules would go on and on.

#include <memory>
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

}  // namespace
}  // namespace graft
