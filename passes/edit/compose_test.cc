#include "graft/passes/compose.h"

#include "graft/passes/edit/test_support.h"

namespace graft {
namespace {

using Connections = std::vector<std::pair<std::string, std::string>>;

Connections Connecting(const char* output, const char* input) { return {{output, input}}; }

Composition Joined(std::string_view first, std::string_view second, const Connections& ports = {}) {
  return Compose(*Parse(first), *Parse(second), {ports}).value();
}

std::string Refusal(std::string_view first, std::string_view second,
                    const Connections& ports = {}) {
  return std::string(MessageOf(Compose(*Parse(first), *Parse(second), {ports}).status()));
}

TEST(Compose, JoinsEqualNamesAndSharesWeights) {
  const Composition result = Joined(
      R"(a (float[n,2] x, float[2] mask) => (float[n,2] h, float[n,2] t)
           <float[2] w = {1,2}, float[2] v = {3,4}> { [add] t = Sum(x, w, v) h = Mul(t, mask) })",
      R"(b (float[m,2] h, float[2] mask) => (float[m,2] y)
           <float[2] w = {3,4}, float[2] v = {5,6}> { [add] t = Sum(h, w, v) y = Mul(t, mask) })");
  ExpectModel(*result.model, R"(a (float[n,2] x, float[2] mask) => (float[n,2] t, float[n,2] y)
      <float[2] w = {1,2}, float[2] v = {3,4}, float[2] v_1 = {5,6}, float[n,2] h> {
    [add] t = Sum(x, w, v) h = Mul(t, mask) [add_3] t_2 = Sum(h, v, v_1) y = Mul(t_2, mask) })");
  EXPECT_EQ(result.num_connections, 2U);
  EXPECT_EQ(result.shared_bytes, 8U);
  EXPECT_TRUE(result.notices.empty());
}

TEST(Compose, KeepsClashingPortsAndSymbolsApart) {
  constexpr std::string_view kModel =
      R"(g (float[n] x, float[k] u, float[None,n] v) => (float[n] y) {
      y = Neg(x) })";
  const Composition result = Joined(kModel, kModel, Connecting("y", "x"));
  ExpectModel(*result.model, R"(
      g (float[n] x, float[k] u, float[None,n] v, float[k_2] u_2, float[None,n] v_2) => (float[n] y)
        <float[n] y_1> { y_1 = Neg(x) y = Neg(y_1) })");
  ASSERT_EQ(result.notices.size(), 2U);
  ExpectText(result.notices[0], "input 'u' is named 'u_2'");
}

TEST(Compose, ChecksTheJoints) {
  constexpr std::string_view kFirst =
      "a (float[n,2,3] x) => (float[n,2,3] hidden) { hidden = Neg(x) }";
  const auto second = [](const char* type) {
    return StrCat("b (", type, " in) => (int64 y) { y = Size(in) }");
  };
  const Connections ports = Connecting("hidden", "in");
  EXPECT_EQ(Refusal(kFirst, second("int64[n,2,3]"), ports),
            "the first model's output 'hidden' is float[n,2,3], but the second model's input 'in' "
            "is int64[n,2,3]");
  ExpectText(Refusal(kFirst, second("float[n,2,4]"), ports), "is float[n,2,4]");
  ExpectText(Refusal(kFirst, second("float[n,6]"), ports), "is float[n,6]");
  ExpectText(Refusal(kFirst, second("float[n,k,k]"), ports), "'k' is already 2");
  ExpectText(Joined(kFirst, second("float[1,2,3]"), ports).notices.at(0), "only those sizes");
  ExpectText(Refusal(kFirst, second("float[]")), "first model ('hidden') has the name of an input");
  ExpectText(Refusal(kFirst, second("float[]"), Connecting("hiden", "in")), "names are 'hidden'");
  ExpectText(Refusal(kFirst, second("float[]"), {ports[0], ports[0]}), "connected twice");
  ExpectText(
      Refusal(kFirst, "b (float[a,b,c] in, float[4] k) => (float[] y) { y = Add(in, k) }", ports),
      "do not fit: Add node");
}

TEST(Compose, ConvertsToTheHigherOpset) {
  const Composition result =
      Joined("a (float[2] x) => (float[2] h) { h = Neg(x) }",
             R"(<ir_version: 3, opset_import: ["" : 8]> b (float[2] h, float[2] w) => (float[1,2] y)
           <float[2] w = {1,2}> { t = Add(h, w) y = Unsqueeze<axes = [0]>(t) })");
  const Graph& graph = result.model->graph();
  EXPECT_EQ(graph.opset(), 18);
  EXPECT_EQ(graph.inputs().size(), 1U);
  EXPECT_EQ(graph.last_node()->num_inputs(), 2U);
  EXPECT_TRUE(CheckTypes(*result.model).empty());
}

TEST(Compose, RefusesTwoVersionsOfUnknownOperators) {
  constexpr std::string_view kSecond =
      R"(<ir_version: 10, opset_import: ["" : 18, "lib" : 2]> b (float h) => (float y) { y = lib.G(h) })";
  ExpectText(Refusal("a (float x) => (float h) { h = lib.F(x) }", kSecond),
             "version 1 of 'lib' and the second version 2");
  EXPECT_EQ(Joined("a (float x) => (float h) { h = Neg(x) }", kSecond).model->graph().opset("lib"),
            2);
}

TEST(Compose, SharesEqualFunctionsAndRenamesOthers) {
  const auto function = [](const char* name, const char* op) {
    return StrCat(R"(<domain: "lib", opset_import: ["" : 18, "lib" : 1]> )", name,
                  " (p) => (q) { q = ", op, "(p) }\n");
  };
  const std::string both = function("Same", "Abs") + function("Outer", "lib.Inner");
  const Composition result =
      Joined("a (float x) => (float h) { s = lib.Outer(x) h = lib.Kernel(s) }" + both +
                 function("Inner", "Sin") + function("Kernel", "Exp"),
             "b (float h) => (float y) { t = lib.Outer(h) u = lib.Same(t) y = lib.Kernel(u) }" +
                 both + function("Inner", "Cos"));
  ExpectModel(*result.model,
              R"(a (float x) => (float y) <float h> { s = lib.Outer(x) h = lib.Kernel_2(s)
                   t = lib.Outer_2(h) u = lib.Same(t) y = lib.Kernel(u) })" +
                  both + function("Inner", "Sin") + function("Kernel_2", "Exp") +
                  function("Outer_2", "lib.Inner_2") + function("Inner_2", "Cos"));
}

TEST(Compose, MergesMetadata) {
  const Composition result =
      Joined(R"(<ir_version: 8, opset_import: ["" : 18], metadata_props: ["k": "1"]>
                a (float x) => (float h) { h = Neg(x) })",
             R"(<ir_version: 9, opset_import: ["" : 18], metadata_props: ["k": "2", "m": "3"]>
                b (float h) => (float h) {})");
  ExpectModel(*result.model,
              R"(<ir_version: 9, opset_import: ["" : 18], metadata_props: ["k": "1", "m": "3"]>
                 a (float x) => (float h) <float h> { h = Neg(x) })");
  ExpectText(result.notices.at(0), "metadata 'k'");
}

}  // namespace
}  // namespace graft
