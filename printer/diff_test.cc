#include "graft/printer/diff.h"

#include <string>

#include "graft/ir/status.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

std::string DiffOf(std::string_view first, std::string_view second, DiffOptions options = {}) {
  const auto a = ParseModel(first);
  const auto b = ParseModel(second);
  if (!a.ok() || !b.ok()) return a.status().ToString() + b.status().ToString();
  const auto differences = Diff(**a, **b, options);
  const auto reverse = Diff(**b, **a, options);
  if (!differences.ok()) return differences.status().ToString();
  EXPECT_EQ(differences->empty(), reverse->empty());
  return ToString(*differences);
}

TEST(Diff, IgnoresInnerNamesAndOrder) {
  EXPECT_EQ(DiffOf(R"(g (x) => (y) <float u = {1}, float v = {2}, float idle = {3}, bool no = {0}> {
                        a = Neg(x)  b = Neg(x)  c = F <p = 1, q = 2> (a, b, u)
                        dead = Add(a, v)  dead2 = Add(b, v)  = Log(dead)
                        y = If(c) <body = b (i) => (o) { o = Sub(i, a) }> }
                      F (a) => (b) { b = Abs(a) }  G (a) => (a) {})",
                   R"(h (x) => (y) <bool k = {0}, float u = {2}, float v = {1}, float m = {3}> {
                        a = Neg(x)  [label] b = Neg(x)  d = Add(a, u)  e = Add(b, u)
                        t = F <q = 2, p = 1> (b, a, v)  = Log(e)
                        y = If(t) <body = other (o) => (i) { i = Sub(o, b) }> }
                      G (z) => (z) {}  F (b) => (a) { a = Abs(b) })"),
            "");
}

TEST(Diff, ReportsEachKindOfDifference) {
  struct Example {
    const char* first;
    const char* second;
    const char* wanted;
  };
  constexpr Example kExamples[] = {
      {"<ir_version: 9> g () => () {}", "g () => () {}",
       "@ model: the IR version differs\n- 9\n+ 10\n"},
      {"<opset_import: [\"\": 9]> g () => () {}", "<opset_import: [\"ai.onnx\": 8]> g () => () {}",
       "@ model: the imports differ\n- \"\" : 9\n+ \"\" : 8\n"},
      {"g (float[n] x) => () {}", "g (float[m] x) => () {}",
       "@ graph: input 0 has another type\n- float[n] x\n+ float[m] x\n"},
      {"g (x) => () {}", "g (z) => () {}", "@ graph: input 0 has another name\n- ? x\n+ ? z\n"},
      {"g (x) => () {}", "g (w, x) => () {}", "@ graph: input 0 is only in the second\n+ ? w\n"},
      {"g (x, w) => () {}", "g (w, x) => () {}",
       "@ graph: input 1 has another position\n- ? w\n+ ? w\n"},
      {"g (float x = {1}) => () {}", "g (float x) => () {}",
       "@ graph: initializers only in the first\n- x = float {1}\n"},
      {"g (a, b) => (y) { y = Sub(a, b) }", "g (a, b) => (y) { [n] y = Sub(b, a) }",
       "@ graph: input 0 differs; input 1 differs\n- y = Sub(a, b)\n+ y = Sub(b, a)\n"},
      {"g (x) => (y) { y = F(x, \"\") }", "g (x) => (y) { y, z = F(x) }",
       "@ graph: the number of inputs differs; the results differ\n"
       "- y = F(x, \"\")\n+ y, z = F(x)\n"},
      {"g () => (y) { a, b = F() y = G(a) }", "g () => (y) { a, b = F() y = G(b) }",
       "@ graph: input 0 differs\n- y = G(a)\n+ y = G(b)\n"},
      {"g () => (y) { y = F <a = 0.0, t = float> () }",
       "g () => (y) { y = F <a = -0.0, t = bool> () }",
       "@ graph: attribute 'a' differs; attribute 't' differs\n"
       "- y = F <a = 0.0, t = float> ()\n+ y = F <a = -0.0, t = bool> ()\n"},
      {"g () => (w) <float[2,2] w = {1, 2, 3, 4}> {}",
       "g () => (w) <float[2,2] w = {1, 2, 4, 2}> {}",
       "@ graph: initializer 'w' differs in 2 of 4 elements, first at [1,0], by at most 2\n"
       "- w = float[2,2] {1, 2, 3, 4}\n+ w = float[2,2] {1, 2, 4, 2}\n"},
      {"g () => (w) <int4[3] w = {1, 2, 3}> {}", "g () => (w) <int4[3] w = {1, 0, 3}> {}",
       "@ graph: initializer 'w' differs in 1 of 3 elements, first at [1]\n"
       "- w = int4[3] {33, 3}\n+ w = int4[3] {1, 3}\n"},
      {"g () => (w) <string w = {\"a\"}> {}", "g () => (w) <string w = {\"b\"}> {}",
       "@ graph: initializer 'w' differs in value\n- w = string {\"a\"}\n+ w = string {\"b\"}\n"},
      {"g (x) => (y) { a = N(x) y = G(a, a) }", "g (x) => (y) { a = N(x) b = N(x) y = G(a, b) }",
       "@ graph: the nodes differ\n+ b = N(x)\n"
       "@ graph: input 1 differs\n- y = G(a, a)\n+ y = G(a, b)\n"},
      {"g (x) => (y) { y = F() <b = b () => (r) { r = Sin(x) }> }",
       "g (x) => (y) { y = F() <b = b () => (r) { r = Cos(x) }> }",
       "@ graph > F 'y' > b: the nodes differ\n- r = Sin(x)\n+ r = Cos(x)\n"},
      {"g () => () {} F (a, b) => (a) {}", "g () => () {} F (a, b) => (b) {}",
       "@ function F: output 0 is another value\n- ? a\n+ ? b\n"},
      {"g () => () {} F <p = 1> () => () {}", "g () => () {} F <p = 2> () => () {} G () => () {}",
       "@ function F: the default of attribute 'p' differs\n- p = 1\n+ p = 2\n"
       "@ model: the functions differ\n+ G\n"},
  };
  for (const Example& example : kExamples) {
    EXPECT_EQ(DiffOf(example.first, example.second), example.wanted);
  }
}

TEST(Diff, GetsBackInStepWithoutNames) {
  EXPECT_EQ(DiffOf("g (x) => (y) { a = A(x) b = B(a) c = C(b) d = D(c) e = E(d) y = F(e) }",
                   "g (x) => (y) { p = A(x) q = X(p) r = C(q) s = D(r) y = F(s) }"),
            "@ graph: the nodes differ\n- b = B(a)\n+ q = X(p)\n- e = E(d)\n"
            "@ graph: input 0 differs\n- y = F(e)\n+ y = F(s)\n");
}

TEST(Diff, ComparesDeclaredTypesOnRequest) {
  constexpr std::string_view kFirst = "g (x) => () <float[2] t> { t = Neg(x) }";
  constexpr std::string_view kSecond = "g (x) => () { t = Neg(x) }";
  EXPECT_EQ(DiffOf(kFirst, kSecond), "");
  EXPECT_EQ(DiffOf(kFirst, kSecond, {/*declared_types=*/true}),
            "@ graph: the declared types differ\n- float[2] t\n+ ? t\n");
}

TEST(Diff, DoesNotGuessAtUnreadableWeights) {
  constexpr std::string_view kText = "g () => (w) <float w = [\"location\": \"w\"]> {}";
  EXPECT_NE(DiffOf(kText, kText).find("cannot be read"), std::string::npos);
}

TEST(Diff, WalksALongChain) {
  const auto chain = [](std::string_view first_op) {
    std::string text = StrCat("g (x) => (v20000) { v0 = ", first_op, "(x)");
    for (int i = 0; i < 20000; ++i) StrAppend(text, " v", i + 1, " = Neg(v", i, ")");
    return text + "}";
  };
  EXPECT_EQ(DiffOf(chain("Sin"), chain("Cos")),
            "@ graph: the nodes differ\n- v0 = Sin(x)\n+ v0 = Cos(x)\n");
}

}  // namespace
}  // namespace graft
