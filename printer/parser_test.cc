#include "graft/printer/parser.h"

#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/printer/printer.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

struct Example {
  const char* text;
  const char* wanted;
};

// The model as graft prints it, or the error.
std::string Reprint(std::string_view text, const ParseOptions& options = {}) {
  const auto model = ParseModel(text, options);
  if (!model.ok()) return std::string(MessageOf(model.status()));
  EXPECT_EQ(Verify(**model), absl::OkStatus()) << text;
  PrintOptions print;
  print.header = false;
  return ToText(**model, print);
}

std::string WithNode(std::string_view node) {
  return StrCat("g (float x) => (float x) {\n  ", node, "\n}\n");
}

std::string Repeat(std::string_view text, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) out += text;
  return out;
}

TEST(Parser, ReadsOtherSpellingsOfANode) {
  constexpr Example kExamples[] = {
      {"y=Relu ( x )", "y = Relu(x)"},
      {"[] y = Relu(x,)", "y = Relu(x)"},
      {"[\"n\"] \"y\" = Relu(\"x\")", "[n] y = Relu(x)"},
      {"y,,z = F(,x,,x)", "y, \"\", z = F(\"\", x, \"\", x)"},
      {"y = F(x) <a = 1>", "y = F <a = 1> (x)"},
      {"y = F <> (x)", "y = F(x)"},
      {"y = F <a: float = 1, b: floats = [1, 2],> (x)", "y = F <a = 1.0, b = [1.0, 2.0]> (x)"},
      {"y = F <a = [1, 2.5, 3]> (x)", "y = F <a = [1.0, 2.5, 3.0]> (x)"},
      {"y = F <a = [.5, +2., 1E3, -Infinity, NaN]> (x)",
       "y = F <a = [0.5, 2.0, 1000.0, -inf, nan]> (x)"},
      {"y = F <a: string = \"\\q\\x41\\x4\"> (x)", "y = F <a = \"qAx4\"> (x)"},
      {"y = F <a: tensor = int64 k = {1,}> (x)", "y = F <a = int64 k {1}> (x)"},
      {"y = F <a = bool[2] {true, false}> (x)", "y = F <a = bool[2] {1, 0}> (x)"},
      {"y = F <a = float16[3] {1.0, 0, -2.0}> (x)", "y = F <a = float16[3] {15360, 0, 49152}> (x)"},
      {"y = F <a = bfloat16 {1.0}> (x)", "y = F <a = bfloat16 {16256}> (x)"},
      {"y = F <a = int4[3] {1, -1, -8}> (x)", "y = F <a = int4[3] {241, 8}> (x)"},
      {"y = F <a = int4 {-1}> (x)", "y = F <a = int4 {15}> (x)"},
      {"y = F <a = uint2[5] {0, 1, 2, 3, 1}> (x)", "y = F <a = uint2[5] {228, 1}> (x)"},
      {"y = F <a = float[2][\"location\": \"w\"]> (x)",
       "y = F <a = float[2] = [\"location\": \"w\"]> (x)"},
      {"y = F <a = inf_branch () => (x) {}> ()", "y = F() <a = inf_branch () => (x) {\n  }>"},
  };
  for (const Example& example : kExamples) {
    EXPECT_EQ(Reprint(WithNode(example.text)), WithNode(example.wanted));
  }
}

TEST(Parser, NamesTheCause) {
  constexpr Example kExamples[] = {
      {"y = Relu(z)", "2:12: nothing defines 'z'"},
      {"x = Relu(x)", "2:3: 'x' is defined twice"},
      {"y = Relu(y)", "2:12: the graph has a cycle"},
      {"y Relu(x)", "2:5: expected ',' or '=', found 'Relu'"},
      {"y = Add(x, 1.5)", "expected an input or ')', found '1.5'"},
      {"y = Relu(\"x)", "2:12: this string never ends"},
      {"y = F <a = 1, a = 2> (x)", "2:17: the attribute 'a' is given twice"},
      {"y = F <a = []> (x)", "an empty list needs its kind"},
      {"y = F <a = same> (x)",
       "a string in double quotes, a tensor, a type or a graph, found 'same'"},
      {"y = F <a = [1, \"b\"]> (x)", "expected a value of the kind int, found one of string"},
      {"y = F <a: int = 1.5> (x)", "expected a value of the kind int, found one of float"},
      {"y = F <a: int = [1]> (x)", "cannot be a list"},
      {"y = F <a: ints = 1> (x)", "needs a list"},
      {"y = F <a: long = 1> (x)", "expected a kind of attribute"},
      {"y = F <a = 9223372036854775808> (x)", "is out of range for an integer"},
      {"y = F <a = 1e39> (x)", "is out of range for a float"},
      {"y = F <a = 1.2.3> (x)", "expected a float, found '1.2.3'"},
      {"y = F <a = float[9] {...}> (x)", "print the model with `max_elements=None`"},
      {"y = F <a = float[9] ...> (x)", "print the model with `max_elements=None`"},
      {"y = F <a = [...]> (x)", "print the model with `max_elements=None`"},
      {"y = F <a = float[3] {1, 2}> (x)", "the dims call for 3 numbers, but there are 2"},
      {"y = F <a = float[1000000000000] {1}> (x)", "but there are 1"},
      {"y = F <a = complex64 {1}> (x)", "the dims call for 2 numbers"},
      {"y = F <a = string[2] {\"a\"}> (x)", "the dims call for 2 strings"},
      {"y = F <a = float[n] {1}> (x)", "whose dims are sizes"},
      {"y = F <a = float[-1] {1}> (x)", "whose dims are sizes"},
      {"y = F <a = float[4294967296,4294967296] {}> (x)", "has too many elements"},
      {"y = F <a = int8 {128}> (x)", "it must be from -128 to 127"},
      {"y = F <a = uint64 {-1}> (x)", "expected an unsigned integer"},
      {"y = F <a = int4[3] {1, 8, 1}> (x)", "8 is out of range for int4"},
      {"y = F <a = float16[2] {1.5, 2}> (x)", "is a bit pattern"},
      {"y = F <a = sparse_tensor(float[2]) {int8[1] {1}}> (x)", "the values must be float"},
      {"y = F <a = b () => (z) {}> ()", "nothing defines 'z'"},
      {"} F () => () <float c = {1}> {", "a function cannot have initializers"},
      {"} F () => () {} F () => () {", "the function 'F' is defined twice"},
      {"} <name: \"f\"> F () => () {", "a function's header has no field 'name'"},
  };
  for (const Example& example : kExamples) {
    const std::string message = Reprint(WithNode(example.text));
    EXPECT_NE(message.find(example.wanted), std::string::npos) << message;
  }
}

TEST(Parser, PointsAtTheError) {
  ParseOptions options;
  options.file_name = "m.onnxtxt";
  options.first_line = 10;
  EXPECT_EQ(Reprint("g (float x) => (y) {\r\n\t\"größe\" = Add(x; x)\r\n}", options),
            "m.onnxtxt:11:17: expected an input or ')', found ';'\n"
            "   \"größe\" = Add(x; x)\n"
            "                  ^");
  EXPECT_EQ(Reprint("g (flaot x)"),
            "1:4: expected a type such as float or int64, found 'flaot'\n  g (flaot x)\n     ^");
  EXPECT_EQ(Reprint(""), "1:1: expected the graph's name, found the end of the text\n  \n  ^");
  EXPECT_LT(Reprint(StrCat("g (", Repeat(" ", 9000), "!", Repeat(" ", 9000), ")")).size(), 300U);
  EXPECT_NE(Reprint("\xFF\xFEg").find("UTF-16"), std::string::npos);
}

constexpr std::string_view kWhole = R"(<ir_version: 9, opset_import: ["" : 18, "l" : 1],
 doc_string: "two
lines", metadata_props: ["k": "v"]>
g (float[n,2] x, bool c, int64 w = {1}) => (seq(float[]) y) <float[2] k = {1, 2}, float[?] t> {
  [n] t = l.F:o <p = [1.5], q = sparse_tensor(float[4]) {float[1] {1}, int64[1] {2}}> (x, k)
  y = If(c) <then_branch = a () => (t) {}, else_branch = b () => (u) { u = Neg(t) }>
}
<domain: "l", overload: "o", opset_import: ["" : 18]>
F <p, q = 1> (a, b) => (r) { r = Elu <alpha: float = @p> (a) })";

TEST(Parser, LineEndsMarksAndCommentsMakeNoDifference) {
  const std::string wanted = ToText(**ParseModel(kWhole));
  const std::string whole(kWhole);
  for (const std::string& variant :
       {absl::StrReplaceAll(whole, {{"\n", "\r\n"}}), "\xEF\xBB\xBF" + whole,
        "# One \"\n\n" + absl::StrReplaceAll(whole, {{"{\n", "{ # (\n\n\t"}}) + "#"}) {
    const auto model = ParseModel(variant);
    ASSERT_EQ(model.status(), absl::OkStatus());
    EXPECT_EQ(ToText(**model), wanted);
  }
}

TEST(Parser, SurvivesEveryCutAndEveryLostCharacter) {
  for (size_t i = 0; i < kWhole.size(); ++i) {
    EXPECT_NE(Reprint(std::string(kWhole.substr(0, i))), "");
    EXPECT_NE(Reprint(std::string(kWhole).erase(i, 1)), "");
  }
}

TEST(Parser, SortsNodes) {
  EXPECT_EQ(Reprint("g (x) => (z) { z = F() <b = b () => (u) { u = G(v) v = H(y) }> y = Neg(x) }"),
            "g (x) => (z) {\n  y = Neg(x)\n"
            "  z = F() <b = b () => (u) {\n    v = H(y)\n    u = G(v)\n  }>\n}\n");
}

TEST(Parser, RefusesWhatIsPastALimit) {
  const auto graphs = [](int depth) {
    return Repeat("g () => () { = F() <b = ", depth) + "g () => () {}" + Repeat("> }", depth);
  };
  EXPECT_TRUE(ParseModel(graphs(kMaxGraphNesting)).ok());
  EXPECT_NE(Reprint(graphs(kMaxGraphNesting + 1)).find("nested more than"), std::string::npos);
  Model model;
  const auto sequences = [](int depth) {
    return Repeat("seq(", depth) + "bool" + Repeat(")", depth);
  };
  EXPECT_TRUE(ParseType(sequences(kMaxTypeNesting), model).ok());
  EXPECT_FALSE(ParseType(sequences(kMaxTypeNesting + 1), model).ok());
  EXPECT_TRUE(ParseType("bool[" + Repeat("1,", kMaxRank) + "]", model).ok());
  EXPECT_FALSE(ParseType("bool[" + Repeat("1,", kMaxRank + 1) + "]", model).ok());
  EXPECT_FALSE(ParseTensor(Repeat("sparse_tensor(bool[1]) {", 100000), model).ok());
  EXPECT_FALSE(ParseModel("g () => () {} <domain: \"l\"> F () => () { = l.F() }").ok());
}

TEST(Parser, AddsAllFunctionsOrNone) {
  Model model;
  EXPECT_FALSE(ParseFunctions("F (a) => (a) {} G (a) => (b) { b = F(c) }", model).ok());
  EXPECT_TRUE(model.functions().empty());
  const auto functions = ParseFunctions("F (a) => (a) {} G (a) => (b) { b = F(a) }", model);
  ASSERT_TRUE(functions.ok());
  EXPECT_EQ((*functions)[1]->body().first_node()->callee(), (*functions)[0]);
}

TEST(Parser, FillsAGraph) {
  Model model;
  ASSERT_TRUE(ParseGraph("g (x) => (y) { y = Relu(x) }", model.graph()).ok());
  EXPECT_EQ(model.graph().output(0)->producer()->op(), Op::kRelu);
  EXPECT_FALSE(ParseGraph("g () => () {} more", model.graph().NewSubgraph()).ok());
}

TEST(Parser, BindsExternalData) {
  constexpr std::string_view kText = "g () => (w) <uint8[2] w = [\"location\": \"file\"]> {}";
  ParseOptions options;
  options.bind_external = [](TensorSpec& spec) {
    auto buffer = std::make_shared<Buffer>(4);
    spec.external_data[0].value.copy(buffer->data(), 4);
    spec.blob = buffer;
    spec.blob_offset = 1;
    return absl::OkStatus();
  };
  const auto bound = ParseModel(kText, options);
  EXPECT_EQ((*bound)->graph().output(0)->initializer()->Load()->bytes(), "il");
  const auto unbound = ParseModel(kText);
  EXPECT_FALSE((*unbound)->graph().output(0)->initializer()->Load().ok());
  options.bind_external = [](TensorSpec&) { return Invalid("not here"); };
  EXPECT_EQ(Reprint(kText, options).substr(0, 14), "1:27: not here");
}

}  // namespace
}  // namespace graft
