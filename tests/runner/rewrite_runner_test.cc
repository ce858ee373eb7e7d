// The runner fails each case that it should, with a rule and verbs that are not graft's own.

#include "graft/tests/rewrite_runner.h"

#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "graft/ir/status.h"
#include "graft/passes/rewriter.h"
#include "gtest/gtest.h"

namespace graft::testing {
namespace {

Outcome CancelNegations(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->ProducerIf(Op::kNeg);
  if (inner == nullptr) return Declined("the input is not negated");
  return rewriter.Replace(node, inner->input(0));
}
constexpr Rule kRules[] = {Rule("own-rule", CancelNegations, "-(-x) => x").At({Op::kNeg})};

absl::Status Misbehave(Model& model, Directives& directives, OptimizeReport& report) {
  Graph& graph = model.graph();
  if (directives.Flag("grow")) graph.InsertNode(nullptr, model.OpNameOf("lib", "Log"), 0, 0);
  if (directives.Flag("disorder")) graph.first_node()->MoveBefore(nullptr);
  report.budget_exhausted = directives.Flag("exhaust");
  return directives.Flag("fail") ? Invalid("it broke") : absl::OkStatus();
}

constexpr std::string_view kModel =
    "g (float x) => (float y) {\n  a = Neg(x)\n  b = Neg(a)\n  y = Sin(b)\n}\n";
constexpr std::string_view kRewritten = "g (float x) => (float y) {\n  y = Sin(x)\n}\n";

struct Result {
  int status = 0;
  std::string output;
  std::string file;
};

Result RunOn(const std::string& cases, std::vector<std::string> arguments = {}) {
  const std::string path = ::testing::TempDir() + "/cases.txt";
  std::ofstream(path) << cases;
  arguments.insert(arguments.begin(), {"runner", path});
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  OptimizeOptions options;
  options.extra_rules = {{"own", kRules}};
  options.passes = {"own"};
  ::testing::internal::CaptureStdout();
  const int status = RunRewriteCases(static_cast<int>(argv.size()), argv.data(),
                                     {OptimizeVerb(options), {"misbehave", Misbehave}});
  std::ifstream file(path);
  return {status, ::testing::internal::GetCapturedStdout(),
          std::string(std::istreambuf_iterator<char>(file), {})};
}

TEST(RewriteRunner, PassesEachKindOfCase) {
  const Result result = RunOn(
      StrCat("# A comment.\n", kModel, "# expect:\n", kRewritten, "\n",                         //
             "h (float x) => (float y) { y = Neg(x) }\n# expect declined: is not negated\n\n",  //
             "# default run: misbehave\n", kModel, "# expect unchanged\n\n",                    //
             "# fail\n", kModel, "# expect error: broke"));
  EXPECT_EQ(result.output, "4 passed, 0 failed\n");
  EXPECT_EQ(result.status, 0);
}

TEST(RewriteRunner, FailsEachKindOfFault) {
  const std::pair<std::string, std::string> examples[] = {
      {"", "there are no cases"},
      {StrCat(kModel), "cases.txt:1: this case has no '# expect' line"},
      {StrCat(kModel, "# expect nothing"), "cases.txt:6: a case ends in"},
      {StrCat("\n\ng () => (y) {}\n# expect unchanged"), "cases.txt:3:10: nothing defines 'y'"},
      {StrCat(kModel, "# expect:\n", kModel), "expected (-) differs from output (+)"},
      {StrCat(kModel, "# expect:\n"), "the expected output is missing"},
      {StrCat(kModel, "# expect unchanged"), "the model changed"},
      {StrCat(kModel, "# expect error: bad"), "but got none"},
      {StrCat(kRewritten, "# expect:\n", kRewritten), "nothing changed"},
      {StrCat(kRewritten, "# expect declined: negated"), "no rule declined"},
      {StrCat("# exacct\n", kRewritten, "# expect unchanged"), "nothing reads the directive"},
      {StrCat("# opset: new\n", kRewritten, "# expect unchanged"), "must be an integer"},
      {StrCat("# run: other\n", kModel, "# expect unchanged"), "there is no verb"},
      {StrCat("# run: misbehave\n# fail\n", kModel, "# expect unchanged"), "it broke"},
      {StrCat("# run: misbehave\n# grow\n", kModel, "# expect:"), "a second run changes"},
      {StrCat("# run: misbehave\n# disorder\n", kModel, "# expect unchanged"), "is not sound"},
      {StrCat("# run: misbehave\n# exhaust\n", kModel, "# expect unchanged"), "out of budget"},
  };
  for (const auto& [cases, complaint] : examples) {
    const Result result = RunOn(cases);
    EXPECT_EQ(result.status, 1) << cases;
    EXPECT_NE(result.output.find(complaint), std::string::npos) << result.output;
  }
}

TEST(RewriteRunner, UpdatesOnlyWhatIsWrong) {
  const std::string right =
      StrCat(kModel, "# expect:\ng (float x) => (float y) { y = Sin(x) }\n\n");
  const std::string wanted = StrCat(kModel, "# expect:\n", kRewritten);
  const Result result =
      RunOn(StrCat(kModel, "# expect:\n", kModel, "\n", right, kModel, "# expect:"), {"--update"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.file, StrCat(wanted, "\n", right, wanted));
}

TEST(RewriteRunner, RunsOneCase) {
  const std::string cases =
      StrCat(kModel, "# expect unchanged\n\nh () => () {}\n# expect unchanged");
  EXPECT_EQ(RunOn(cases, {"--case", "h"}).output, "1 passed, 0 failed\n");
}

}  // namespace
}  // namespace graft::testing
