// Settling and cloning, seen through the text that they lead to.

#include "graft/ir/settle.h"

#include "graft/ir/access.h"
#include "graft/ir/builder.h"
#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

std::unique_ptr<Model> Parse(std::string_view text, int ir_version = 10) {
  return ParseModel(
             StrCat("<ir_version: ", ir_version, R"(, opset_import: ["" : 18, "f" : 1]>)", text))
      .value();
}

void ExpectSettlesTo(Model& model, std::string_view expected) {
  EXPECT_EQ(ToText(model), ToText(*Parse(expected, static_cast<int>(model.ir_version()))));
  EXPECT_EQ(Verify(model), absl::OkStatus());
}

TEST(Settle, GivesEachOutputAValueOfItsOwn) {
  const auto model =
      Parse("g (float x) => (float a, float b, float c) { a = Neg(x) b = Abs(x) c = Abs(x) }");
  Graph& graph = model->graph();
  graph.SetOutput(1, graph.output(0));
  graph.SetOutput(2, graph.inputs()[0]);
  while (graph.num_nodes() > 1) graph.last_node()->Erase();
  ExpectSettlesTo(
      *model,
      "g (float x) => (float a, float b, float c) { a = Neg(x) b = Identity(a) c = Identity(x) }");
}

TEST(Settle, KeepsTheInterfaceOfAnUnknownOperatorsSubgraph) {
  constexpr char kText[] = R"(g (float x) => (float y) {
    t = Neg(x)
    a = f.Search(t) <body = b (float x, float t) => (float y, float a) { y = Abs(x) a = Abs(t) }>
    y = Add(a, x)
  })";
  const auto model = Parse(kText);
  Access::SetSettled(*model, false);
  ExpectSettlesTo(*model, R"(g (float x) => (float y) {
    t = Neg(x)
    a_1 = f.Search(t) <body = b (float x, float t) => (float y, float a) { y = Abs(x) a = Abs(t) }>
    y = Add(a_1, x)
  })");
}

TEST(Settle, LetsSuchASubgraphReadWhatItsInputsHide) {
  const auto model = Parse(R"(g (float x) => (float y) {
    u = Neg(x)
    v = Identity(x)
    y = f.Search() <body = b (float x, float t) => (float z) { z = Sum(x, t, u, v) }>
  })");
  Node& first = *model->graph().first_node();
  first.output()->set_name("t");
  first.next()->output()->ReplaceAllUsesWith(*model->graph().inputs()[0]);
  first.next()->Erase();
  ExpectSettlesTo(*model, R"(g (float x) => (float y) <float x_2> {
    t_1 = Neg(x)
    x_2 = Identity(x)
    y = f.Search() <body = b (float x, float t) => (float z) { z = Sum(x, t, t_1, x_2) }>
  })");
}

TEST(Settle, RenamesNamesakesButNotTheInterface) {
  const auto model = Parse(
      "g (float x) => (float y) { [n] a = Neg(x) [m] b = Abs(a) c = Exp(b) y_1 = Sin(c) y = "
      "Cos(y_1) }");
  Node& first = *model->graph().first_node();
  first.output()->set_name("y");
  first.next()->set_name("n");
  first.next()->output()->set_name("");
  ExpectSettlesTo(*model,
                  "g (float x) => (float y) { [n] y_2 = Neg(x) [n_4] Abs_3 = Abs(y_2) c = "
                  "Exp(Abs_3) y_1 = Sin(c) y = Cos(y_1) }");
}

TEST(Settle, APinnedValueKeepsItsName) {
  const auto model = Parse("g (float x) => (float y) { a = Neg(x) b = Abs(a) y = Exp(b) }");
  Node& first = *model->graph().first_node();
  first.next()->output()->set_pinned(true);
  first.output()->set_name("b");
  ExpectSettlesTo(*model, "g (float x) => (float y) { b_1 = Neg(x) b = Abs(b_1) y = Exp(b) }");
}

TEST(Settle, ASubgraphNeitherShadowsNorReturnsAnOuterValue) {
  const auto model = Parse(R"(g (bool x) => (bool y) { y = If(x) <
      then_branch = t () => (bool p) { p = Not(x) }, else_branch = e () => (bool p) { p = Not(x) }> })");
  const Node& branch = *model->graph().first_node();
  branch.Subgraph(Attr::kThenBranch)->port(0).name = "x";
  Graph& other = *branch.Subgraph(Attr::kElseBranch);
  other.SetOutput(0, model->graph().inputs()[0]);
  other.first_node()->Erase();
  ExpectSettlesTo(*model, R"(g (bool x) => (bool y) { y = If(x) <
      then_branch = t () => (bool x_1) { x_1 = Not(x) }, else_branch = e () => (bool p) { p = Identity(x) }> })");
}

TEST(Settle, SpellsConstantsAsTheirScopeAllows) {
  const auto old = Parse("g (int64 x) => (int64 y) { y = Add(x, x) }", 3);
  old->graph().first_node()->SetInput(1, Builder(old->graph()).Int64Scalar(2));
  Settle(*old);
  ASSERT_EQ(old->graph().inputs().size(), 2U);
  EXPECT_EQ(ToString(*old->graph().inputs()[1]->declared_type()), "int64");

  const auto model = Parse(R"(g (int64 x) => (int64 y) { y = f.F(x) }
      <domain: "f", opset_import: ["" : 18]> F (u) => (v) { v = Add(u, u) })");
  Graph& body = model->functions()[0]->body();
  body.first_node()->SetInput(1, Builder(body).Int64Scalar(2));
  Settle(*model);
  EXPECT_EQ(body.num_initializers(), 0U);
  EXPECT_EQ(body.first_node()->op(), Op::kConstant);
  EXPECT_EQ(ConstantInt(body.last_node()->input(1)), 2);
}

TEST(Clone, AModelOutlivesItsSource) {
  auto model = Parse(R"(
      g (float[n] x, bool c) => (float[n] y) <float w = {2}, string[1] s = {"text"}> {
        [call] a = f.F <k = 3, names = ["p", "q"]> (x)
        y = If(c) <then_branch = t () => (float[n] p) { p = Mul(a, w) }, else_branch = e () => (float[n] q) { q = Neg(a) }>
      }
      <domain: "f", opset_import: ["" : 18]> F <k, names, alpha: float = 0.5> (u) => (v) { v = Elu <alpha: float = @alpha> (u) })");
  const std::string text = ToText(*model);
  const std::unique_ptr<Model> clone = CloneModel(*model);
  model.reset();
  EXPECT_EQ(Verify(*clone), absl::OkStatus());
  EXPECT_EQ(ToText(*clone), text);
}

TEST(Calls, RecursionIsRefused) {
  Model model;
  Function* first = model.AddFunction(model.OpNameOf("f", "A"));
  Function* second = model.AddFunction(model.OpNameOf("f", "B"));
  Builder(first->body()).AddNode(second->name(), {}, {}, 0);
  EXPECT_EQ(CheckCalls(model), absl::OkStatus());
  Builder(second->body()).AddNode(first->name(), {}, {}, 0);
  EXPECT_EQ(CheckCalls(model), Invalid("function 'f:A' is recursive: it ends up calling itself"));
}

}  // namespace
}  // namespace graft
