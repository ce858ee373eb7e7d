#include "graft/printer/printer.h"

#include <sstream>
#include <string>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

std::unique_ptr<Model> Parse(std::string_view text) {
  auto model = ParseModel(text);
  EXPECT_EQ(model.status(), absl::OkStatus());
  return model.ok() ? *std::move(model) : std::make_unique<Model>();
}

TEST(Printer, WritesWhatItRead) {
  constexpr std::string_view kText = R"text(<
  ir_version: 10,
  opset_import: ["" : 18, "my-org.x" : 1],
  producer_name: "say \"hi\" \\",
  producer_version: "",
  domain: "d",
  model_version: -3,
  doc_string: "größe",
  metadata_props: ["a": "1", "b": ""]
>
"my graph" (
  float x,
  float[] "in:0",
  int64[n,"2*n",?,-1] float,
  "seq",
  map(string, seq(optional(bool[1]))) m,
  seq(?) s,
  undefined[2] u,
  opaque("d", "n") o
) => (sparse_tensor(float[]) y, float x) <
  float[5] f = {0.1, 1e-45, 3.4028235e+38, -0, -nan},
  double[2] d = {0.30000000000000004, -inf},
  complex64[1] c = {1, -2.5},
  int4[3] q = {241, 8},
  uint64 big = {18446744073709551615},
  int64[0] none = {},
  string[2] words = {"a", ""},
  float[2] far = ["location": "w.bin", "offset": "0"],
  sparse_tensor(float[2,3]) few = {float[1] {7}, int64[1] {4}},
  float[5] f,
  float[1] t
> {
  ["/a/b"] t, "", v = "my-org.x"."aten::add":"1" <"a b" = 1.0, e: ints = [], s: strings = []> (x, "")
  = com.example.Log <ts = [int8 a {-1}, bool[1] {1}], to = [float[2], seq(bool)], ty = float> ()
  y = If(x) <then_branch = "float" () => (float z) <float k = {1}> {
    z = ai.onnx.Add(k, t)
  }, more = [a () => () {
  }, "" (i) => (i) {
  }]>
}
<domain: "lib", overload: "fast", opset_import: ["" : 13], doc_string: "F">
F <p, "q r", alpha = 0.5, list: floats = []> (float[2] a, b) => (r, a) <float[2] r> {
  r = Elu <alpha: float = @alpha, any = @"q r"> (a)
}
)text";
  EXPECT_EQ(ToText(*Parse(kText)), kText);
}

TEST(Printer, AbridgesAndShowsTypes) {
  const auto model = Parse(
      "g (x) => (z) <int8[2] a = {1, 2}, int8[3] b = {1, 2, 3}, float[?] y, float[?] z> {"
      "  y, w = F(x) <body = b () => () {}>  z = Neg(y)  k = Neg(z) }");
  TypePool& types = model->types();
  Access::SetType(*model->graph().output(0),
                  types.Tensor(ElementType::kFloat, {types.Symbol("a\nb")}));
  PrintOptions options;
  options.max_elements = 2;
  options.types_in_comments = options.elide_subgraphs = true;
  EXPECT_EQ(ToText(model->graph(), options),
            "g (x) => (z) <int8[2] a = {1, 2}, int8[3] b = {...}> {\n"
            "  y, w = F(x) <body = b {...}>  # float[?], ?\n"
            "  z = Neg(y)  # float[a\\x0ab]\n"
            "  k = Neg(z)\n}");
}

TEST(Printer, AbridgesVeryLongAttributes) {
  PrintOptions options;
  options.max_elements = 2;
  const std::vector<int64_t> numbers(100);
  const std::string text(2000, 'a');
  const Attribute attributes[] = {Attribute::Ints("a", numbers), Attribute::String("a", text)};
  EXPECT_EQ(ToText(attributes[0], options), "a = [...]");
  EXPECT_EQ(ToText(attributes[1], options), "a = ...");
  EXPECT_GT(ToText(attributes[1]).size(), text.size());
}

TEST(Printer, EscapesControlsOnRequest) {
  const Attribute attribute = Attribute::String("s", "\x1b[0m\n\xff ö \xc2\x9b\\");
  PrintOptions options;
  options.escape_controls = true;
  const std::string text = ToText(attribute, options);
  EXPECT_EQ(text, R"(s = "\x1b[0m\x0a\xff ö \xc2\x9b\\")");
  const auto model = Parse("g () => () { = F <" + text + "> () }");
  EXPECT_EQ(model->graph().first_node()->String("s"), attribute.s());
}

TEST(Printer, StreamsAndStopsAtTheSinksError) {
  Model model;
  const std::vector<int32_t> numbers(100'000, 7);
  const Tensor& tensor = model.NewTensor(ElementType::kInt32, {100'000}, numbers.data());
  std::ostringstream stream;
  EXPECT_TRUE(Print(tensor, StreamSink(stream)).ok());
  EXPECT_TRUE(SameTensor(**ParseTensor(stream.str(), model), tensor));
  int calls = 0;
  const auto refuse = [&](std::string_view) { return Invalid("call ", ++calls); };
  EXPECT_EQ(MessageOf(Print(tensor, refuse)), "call 1");
  EXPECT_EQ(calls, 1);
}

TEST(Printer, FailsRatherThanLosingData) {
  const auto discard = [](std::string_view) { return absl::OkStatus(); };
  const auto model = Parse("g () => () <float w = [\"location\": \"w\"]> {}");
  PrintOptions options;
  options.embed_external_data = true;
  EXPECT_FALSE(Print(*model, discard, options).ok());
  EXPECT_FALSE(Print(Attribute::Undefined("a"), discard).ok());
  EXPECT_FALSE(Print(model->types().UnrankedTensor(static_cast<ElementType>(99)), discard).ok());
}

TEST(Printer, RefusesAnAttributeThatTheParserWouldFindTwice) {
  const auto model = Parse("g (x) => (y) { y = Op <a = 1, b = 2> (x) }");
  model->graph().first_node()->AddStableAttribute(Attribute::Int("a", 3));
  const absl::Status status = Print(*model, [](std::string_view) { return absl::OkStatus(); });
  EXPECT_EQ(
      MessageOf(status),
      "the text syntax cannot carry the attribute 'a' twice, as in Op node with the result 'y'");
}

TEST(Printer, SettlesAModelButNotItsParts) {
  const auto model = Parse("g (x) => (y) { y = Neg(x) }");
  Node& node = *model->graph().first_node();
  node.output()->set_name("");
  EXPECT_EQ(ToText(node), StrCat("\"%", node.output()->id(), "\" = Neg(x)"));
  EXPECT_NE(ToText(*model).find("  y = Neg(x)\n"), std::string::npos);
}

}  // namespace
}  // namespace graft
