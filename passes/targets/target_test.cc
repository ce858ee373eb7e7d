// A caller's own target.

#include "graft/passes/target.h"

#include <algorithm>
#include <memory>
#include <string>

#include "graft/ir/strings.h"
#include "graft/passes/optimize.h"
#include "graft/passes/rewriter.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

std::unique_ptr<Model> Parse(const std::string& graph) {
  return ParseModel(StrCat("<opset_import: [\"\": 18]> ", graph)).value();
}

std::string OpsAfter(const std::string& graph, const OptimizeOptions& options) {
  const std::unique_ptr<Model> model = Parse(graph);
  EXPECT_TRUE(Optimize(*model, options).ok());
  std::string ops;
  for (const Node& node : model->graph().nodes())
    StrAppend(ops, ops.empty() ? "" : " ", NameOf(node.op()));
  return ops;
}

std::string MaxWithZero(const std::string& type) {
  return StrCat("g (", type, "[2] x) => (", type, "[2] y) <", type, " z = {0}> { y = Max(x, z) }");
}

TEST(Target, LimitsTypesWithinWhatTheStandardAllows) {
  OptimizeOptions options;
  EXPECT_EQ(OpsAfter(MaxWithZero("int32"), options), "Max");
  options.target = Target();
  EXPECT_EQ(OpsAfter(MaxWithZero("int32"), options), "Relu");
  EXPECT_EQ(OpsAfter(MaxWithZero("uint32"), options), "Max");
  options.target->kernels = {{"", "Relu", {ElementType::kInt32}, 19}};
  EXPECT_EQ(OpsAfter(MaxWithZero("int32"), options), "Max");
}

TEST(Target, LimitsOperatorsAndIsNarrowedByTargetOps) {
  OptimizeOptions options;
  options.target = StandardTarget();
  options.target->ops = {"Max"};
  EXPECT_EQ(OpsAfter(MaxWithZero("float"), options), "Max");
  options.target->ops = {"Max", "Relu"};
  EXPECT_EQ(OpsAfter(MaxWithZero("float"), options), "Relu");
  options.target_ops = {"Max"};
  EXPECT_EQ(OpsAfter(MaxWithZero("float"), options), "Max");
}

TEST(Target, KeepsOnlyThePatternsThatItNames) {
  const std::string graph =
      "g (float[1,1,4] x, float[1,1,4] b) => (float[1,1,2] y) { s = Add(x, b) r = Relu(s) "
      "y = MaxPool<kernel_shape = [2], strides = [2]>(r) }";
  OptimizeOptions options;
  options.target = Target();
  EXPECT_EQ(OpsAfter(graph, options), "Add MaxPool Relu");
  options.target->keeps = {"layer-activation"};
  EXPECT_EQ(OpsAfter(graph, options), "Add Relu MaxPool");
  options.target->keeps = {"inner-softmax"};
  EXPECT_EQ(Optimize(*Parse(graph), options).status().message(),
            StrCat("the target keeps ", Quoted("inner-softmax"), ", which is no such pattern"));
}

Outcome AskForVendorOp(Node& node, Rewriter& rewriter) {
  const ElementType element = node.output()->type().element();
  return Declined(rewriter.CanCreate("com.vendor", "Fast", element) ? "yes" : "no");
}

TEST(Target, AdmitsAnotherDomainOnlyByItsKernels) {
  static constexpr Rule kRules[] = {Rule("ask", AskForVendorOp, "nothing").At({Op::kMax})};
  OptimizeOptions options;
  options.extra_rules = {{"asking", kRules}};
  options.passes = {"ask"};
  options.count_declines = true;
  const auto answer = [&](const char* type) {
    return Optimize(*Parse(MaxWithZero(type)), options)->rules.at(0).declines.at(0).reason;
  };
  EXPECT_EQ(answer("float"), "no");
  options.target.emplace().kernels = {{"com.vendor", "Fast", {ElementType::kFloat}}};
  EXPECT_EQ(answer("float"), "yes");
  EXPECT_EQ(answer("double"), "no");
  options.target_ops = {"Max"};
  EXPECT_EQ(answer("float"), "no");
}

TEST(Target, OnlyThatOfOnnxRuntimeHasOtherDomains) {
  const auto has_other_domain = [](const Target& target) {
    return std::any_of(target.kernels.begin(), target.kernels.end(),
                       [](const Target::Kernel& kernel) { return !kernel.domain.empty(); });
  };
  EXPECT_FALSE(has_other_domain(TargetNamed("standard").value()));
  EXPECT_TRUE(has_other_domain(TargetNamed("OnnxRuntime").value()));
  EXPECT_FALSE(TargetNamed("other").has_value());
}

TEST(DeclaredShapes, AreThoseWhereOnnxLosesADim) {
  const auto declared = [](const OptimizeOptions& options) {
    const std::unique_ptr<Model> model = Parse(
        "g (float[N,S,4] x) => (float[?,4] y) <int64[2] rows = {-1, 4}> "
        "{ a = Softmax(x) b = Reshape(a, rows) c = Softmax<axis = 0>(b) "
        "d = Concat<axis = 0>(c, c) y = Softmax(d) }");
    EXPECT_TRUE(Optimize(*model, options).ok());
    std::string text;
    for (const Node& node : model->graph().nodes()) {
      const Value& result = *node.output();
      if (result.declared_type() == nullptr || result.is_graph_output()) continue;
      StrAppend(text, result.name(), result.declared_type()->dim(0).expr()->name, " ");
    }
    return text;
  };
  OptimizeOptions options;
  EXPECT_EQ(declared(options), "bN*S d2*N*S ");
  options.skip = {"declare-shapes"};
  EXPECT_EQ(declared(options), "");
}

TEST(KeptNodes, AreFreeAgainAfterwards) {
  const std::unique_ptr<Model> model = Parse(MaxWithZero("float"));
  OptimizeOptions options;
  options.keep_nodes = {"Max"};
  ASSERT_TRUE(Optimize(*model, options).ok());
  EXPECT_EQ(model->graph().first_node()->op(), Op::kMax);
  ASSERT_TRUE(Optimize(*model).ok());
  EXPECT_EQ(model->graph().first_node()->op(), Op::kRelu);
}

TEST(KeptNodes, StayInTheirFunctions) {
  const std::string text = R"(<opset_import: ["": 18, "f": 1]>
      g (float[2] x) => (float[2] y) { a = f.A(x) y = f.B(a) }
      <domain: "f", opset_import: ["": 18]> A (p) => (q) { inner = Identity(p) q = Abs(inner) }
      <domain: "f", opset_import: ["": 18]> B (p) => (q) { q = Exp(p) })";
  const auto after = [&](const char* entry) {
    const std::unique_ptr<Model> model = ParseModel(text).value();
    OptimizeOptions options;
    options.keep_nodes = {entry};
    EXPECT_TRUE(Optimize(*model, options).ok());
    std::string ops;
    for (const Node& node : model->graph().nodes()) StrAppend(ops, node.op_name().type, " ");
    return ops;
  };
  EXPECT_EQ(after("inner"), "A Exp ");
  EXPECT_EQ(after("f.B"), "Abs B ");
  EXPECT_EQ(after("Identity"), "Identity Abs Exp ");
}

}  // namespace
}  // namespace graft
