// Runs the C++ examples of the manual. //cli/tests:docs_test requires that they stand here.

#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>

#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/ops/shape_context.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/inline.h"
#include "graft/passes/optimize.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/text_rules.h"
#include "graft/printer/parser.h"
#include "graft/tests/rewrite_runner.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

absl::Status OptimizeFile() {
  GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<graft::Model> model, graft::Load("in.onnx"));
  GRAFT_RETURN_IF_ERROR(graft::Optimize(*model).status());
  return graft::Save(*model, "out.onnx");
}

TEST(ManualTest, Readme) {
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(::testing::TempDir());
  std::filesystem::copy(home / "examples/bert.onnx", "in.onnx");
  EXPECT_EQ(OptimizeFile(), absl::OkStatus());
  EXPECT_LT(Load("out.onnx").value()->graph().num_nodes(),
            Load("in.onnx").value()->graph().num_nodes());
  std::filesystem::current_path(home);
}

TEST(ManualTest, Inlining) {
  const std::unique_ptr<Model> model = Load("examples/bert_functions.onnx").value();

  graft::InlineOptions options;
  options.filter = [](const graft::Node& call) { return call.callee()->body().num_nodes() < 20; };
  absl::StatusOr<graft::InlineReport> report = graft::Inline(*model, options);

  EXPECT_GT(report.value().calls, 0u);
  EXPECT_FALSE(model->functions().empty());
}

void PairwiseDistances(graft::ShapeContext& context) {
  context.SetElement(0, context.input(0).element());
  context.SetShape(0, {context.input(0).dim(0), context.input(1).dim(0)});
}

TEST(ManualTest, Shapes) {
  graft::OpRegistry registry = graft::DefaultRegistry();
  absl::Status status = registry.Register(
      {"my.domain", "Distances", /*since_version=*/1, /*traits=*/0, PairwiseDistances});
  ASSERT_EQ(status, absl::OkStatus());

  const std::unique_ptr<Model> model = ParseModel(R"(
    <opset_import: ["": 18, "my.domain": 1]>
    g (float[n,8] a, float[3,8] b) => (y) { y = my.domain.Distances(a, b) })")
                                           .value();
  InferShapes(*model, {&registry});
  EXPECT_EQ(ToString(model->graph().output(0)->type()), "float[n,3]");
}

// Abs(Neg(x)) => Abs(x)
Outcome DropSignBeforeAbs(Node& abs, Rewriter& rewriter) {
  const Node* neg = abs.input(0)->ProducerIf(Op::kNeg);
  if (neg == nullptr) return NoMatch();
  if (!IsFloat(abs.output()->type().element()))
    return Declined("the least integer has no negation");
  return rewriter.Replace(abs, rewriter.Add(Op::kAbs, {neg->input(0)}));
}

constexpr Rule kRules[] = {
    Rule("drop-sign-before-abs", DropSignBeforeAbs, "Abs(Neg(x)) => Abs(x)").At({Op::kAbs}),
};

absl::StatusOr<OptimizeReport> Fuse(Model& model, const std::string& text) {
  graft::TextRules rules;
  GRAFT_RETURN_IF_ERROR(rules.Add(text, "acme.rules"));
  graft::OptimizeOptions options;
  options.text_rules = &rules;
  return graft::Optimize(model, options);
}

TEST(ManualTest, TextRules) {
  std::ifstream file("examples/acme.rules");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const std::unique_ptr<Model> model = ParseModel(R"(
    <opset_import: ["": 18]>
    g (float[2] p, float[2] q) => (y) { a = LeakyRelu<alpha = 0.5>(p) y = Mul(q, a) })")
                                           .value();
  const TextMatch match = FindMatches(model->graph(), text).value().at(0);
  EXPECT_EQ(match.value("s")->name(), "q");
  EXPECT_EQ(match.attribute("alpha")->f(), 0.5);
  EXPECT_EQ(Fuse(*model, text).value().rewrites, 1u);
  EXPECT_EQ(model->graph().first_node()->op_name().domain, "acme");
}

TEST(ManualTest, RewriteCases) {
  OptimizeOptions options;
  options.extra_rules = {{"mine", kRules}};
  std::string program = "runner";
  std::string file = "examples/manual_cases.txt";
  char* arguments[] = {program.data(), file.data()};
  EXPECT_EQ(testing::RunRewriteCases(2, arguments, {testing::OptimizeVerb(options)}), 0);
}

}  // namespace
}  // namespace graft
