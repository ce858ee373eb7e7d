// docs/operators.md is what the tables say. With GRAFT_UPDATE set to the project's root, the test
// rewrites the page.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "graft/ir/strings.h"
#include "graft/ops/bodies/bodies.h"
#include "graft/ops/eval/evaluate.h"
#include "graft/ops/inference.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

constexpr char kPath[] = "docs/operators.md";

constexpr char kIntroduction[] = R"(# Operators

What graft can do with each standard operator. Any other operator is kept as it is, unless it is
[registered](shapes.md#your-own-operators).

| Column | Meaning |
|---|---|
| Versions | The opsets in which the operator changed. One in brackets is deprecated. |
| Traits | Of the newest version |
| Shapes | Its results' types and shapes are [inferred](shapes.md) |
| Fold | It is [folded](folding.md) when its inputs are constants |
| Expand | `inline --schema-functions` and `--target-ops` can replace it by simpler operators |

This page is generated from the operator table:

    GRAFT_UPDATE=$PWD bazel-bin/passes/operators_page_test
)";

std::string TraitsOf(const OpSchema& schema) {
  constexpr std::pair<Traits, const char*> kNames[] = {
      {kElementwise, "elementwise"}, {kBroadcasting, "broadcasting"}, {kCommutative, "commutative"},
      {kRandom, "random"},           {kSideEffects, "side effects"},  {kReduction, "reduction"}};
  std::string text;
  for (const auto& [trait, name] : kNames) {
    if (schema.Has(trait)) StrAppend(text, text.empty() ? "" : ", ", name);
  }
  return text;
}

std::string Row(Op op) {
  const absl::Span<const OpSchema> versions = StandardVersions(op);
  std::string row = StrCat("| ", NameOf(op), " |");
  for (const OpSchema& schema : versions) {
    StrAppend(row, schema.is_deprecated ? " (" : " ", schema.since_version,
              schema.is_deprecated ? ")" : "");
  }
  StrAppend(row, " | ", TraitsOf(versions.back()), " |");
  const bool has_shapes = std::all_of(versions.begin(), versions.end(), HasShapeRule);
  EXPECT_TRUE(has_shapes) << NameOf(op);
  for (const bool can : {has_shapes, CanEvaluate(op), internal::HasBody(op)})
    row += can ? " yes |" : " |";
  return row + "\n";
}

std::string Section(std::string_view title, std::string_view domain, int64_t opset) {
  std::string text = StrCat("\n## ", title, ", up to opset ", opset,
                            "\n\n| Operator | Versions | Traits | Shapes | Fold | Expand |\n"
                            "|---|---|---|---|---|---|\n");
  for (int i = static_cast<int>(Op::kReturn) + 1; i < kNumOps; ++i) {
    if (DomainOf(static_cast<Op>(i)) == domain) text += Row(static_cast<Op>(i));
  }
  return text;
}

TEST(OperatorsPageTest, IsCurrent) {
  const std::string page =
      StrCat(kIntroduction, Section("The default domain", kOnnxDomain, kNewestOpset),
             Section("`ai.onnx.ml`", kMlDomain, kNewestMlOpset));
  if (const char* root = std::getenv("GRAFT_UPDATE")) {  // NOLINT(concurrency-mt-unsafe)
    std::ofstream(StrCat(root, "/", kPath)) << page;
    return;
  }
  std::ifstream file(kPath);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), page)
      << "Run: GRAFT_UPDATE=$PWD bazel-bin/passes/operators_page_test";
}

}  // namespace
}  // namespace graft
