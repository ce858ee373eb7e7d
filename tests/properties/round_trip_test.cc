// Random models survive each format.

#include <string>
#include <vector>

#include "graft/io/io.h"
#include "graft/ir/verify.h"
#include "graft/printer/diff.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"
#include "graft/tests/properties/random_model.h"
#include "gtest/gtest.h"

namespace graft::testing {
namespace {

constexpr uint64_t kSeeds = 150;

// Equal bytes show that nothing was lost. The diff says what was, and must itself find nothing.
void ExpectSame(Model& original, const absl::StatusOr<std::unique_ptr<Model>>& copy) {
  ASSERT_EQ(copy.status(), absl::OkStatus());
  EXPECT_EQ(Verify(**copy), absl::OkStatus());
  EXPECT_EQ(ToString(Diff(original, **copy, {/*declared_types=*/true}).value()), "");
  EXPECT_TRUE(SaveToBytes(original).value() == SaveToBytes(**copy).value());
}

TEST(RoundTrip, ThroughEachFormat) {
  for (const Format format : {Format::kBinary, Format::kOnnxText, Format::kProtoText}) {
    for (uint64_t seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(::testing::Message()
                   << "format " << static_cast<int>(format) << ", seed " << seed);
      const std::unique_ptr<Model> model = RandomModel(seed);
      SaveOptions options;
      options.format = format;
      const absl::StatusOr<std::string> bytes = SaveToBytes(*model, options);
      ASSERT_EQ(bytes.status(), absl::OkStatus());
      ExpectSame(*model, LoadFromBytes(*bytes, {format}));
    }
  }
}

TEST(RoundTrip, ThroughTextForATerminal) {
  PrintOptions options;
  options.escape_controls = true;
  for (uint64_t seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const std::unique_ptr<Model> model = RandomModel(seed);
    const std::string text = ToText(*model, options);
    EXPECT_EQ(text.find_first_of(std::string_view("\0\r\x1b\xff", 4)), std::string::npos);
    ExpectSame(*model, ParseModel(text));
  }
}

TEST(RoundTrip, KeepsTheSpellingOfTheDefaultDomain) {
  const std::string text =
      "<ir_version: 10, opset_import: [\"ai.onnx\" : 18]>\n"
      "g (x) => (y) {\n  y = ai.onnx.Neg(x)\n}\n";
  EXPECT_EQ(ToText(**LoadFromBytes(SaveToBytes(**ParseModel(text)).value())), text);
}

TEST(RoundTrip, DiffNoticesAnyOneEdit) {
  for (uint64_t seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    const std::unique_ptr<Model> model = RandomModel(seed);
    const std::unique_ptr<Model> edited = RandomModel(seed);
    std::vector<Node*> nodes;
    ForEachNode(edited->graph(), [&](Node& node) { nodes.push_back(&node); });
    if (nodes.empty()) continue;
    Node& node = *nodes[seed % nodes.size()];
    if (seed % 3 == 0 && node.input(0) != nullptr) {
      node.SetInput(0, nullptr);
    } else if (seed % 3 == 1 && !node.attributes().empty()) {
      node.SetAttribute(Attribute::Int(node.attributes()[0].name(), 12345));
    } else {
      node.set_op_name(edited->OpNameOf(Op::kSin));
    }
    EXPECT_FALSE(Diff(*model, *edited).value().empty()) << seed;
    EXPECT_FALSE(Diff(*edited, *model).value().empty()) << seed;
  }
}

}  // namespace
}  // namespace graft::testing
