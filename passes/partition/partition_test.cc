// What the text cases in passes/partition/testdata/partition.txt cannot show: reports, callbacks
// and bounds.

#include "graft/passes/partition/partition.h"

#include <map>

#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/passes/partition/bounds.h"
#include "graft/passes/partition/extract.h"
#include "graft/passes/partition/fit.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

std::unique_ptr<Model> Parse(std::string_view text) {
  return ParseModel(StrCat(R"(<ir_version: 10, opset_import: ["" : 18, "lib" : 1]>)", text))
      .value();
}

constexpr std::string_view kTwoLayers = R"(
  net (float[batch,2] x) => (float[batch,2] y) <float[2,2] w = {1,2,3,4}, float[2,2] v = {5,6,7,8}> {
    [first] a = MatMul(x, w)
    b = Softmax<axis = 0>(a)
    c = MatMul(b, v)
    y = Relu(c)
  })";

TEST(Partition, LowersADisputedNodeOnlyIfItIsListed) {
  constexpr std::string_view kGraph = R"(g (float[1,1,5] x) => (y) {
    y = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1, auto_pad = "VALID">(x)
  })";
  PartitionOptions options;
  EXPECT_EQ(Partition(*Parse(kGraph), options)->kept.at(0).reason,
            "runtimes disagree on it; list it to lower it");
  options.ops = {"MaxPool"};
  EXPECT_EQ(Partition(*Parse(kGraph), options)->lowered_nodes, 1U);
}

TEST(Partition, LowersAMultiHeadAttentionWithACacheOnlyIfItIsListed) {
  constexpr std::string_view kModel = R"(<opset_import: ["" : 18, "com.microsoft" : 1]>
  g (float[1,3,8] x, float[1,2,2,4] past) => (y, k, v) {
    a = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x)
    y, k, v = com.microsoft.MultiHeadAttention<num_heads = 2>(a, x, x, "", "", "", past, past)
  })";
  PartitionOptions options;
  EXPECT_EQ(Partition(**ParseModel(kModel), options)->lowered_nodes, 1U);
  options.ops = {"com.microsoft.MultiHeadAttention"};
  EXPECT_EQ(Partition(**ParseModel(kModel), options)->lowered_nodes, 2U);
}

TEST(Partition, GivesStaticPartsWithOnlyTheirOwnWeights) {
  const std::unique_ptr<Model> model = Parse(kTwoLayers);
  std::vector<std::string> seen;
  const auto note = [&](const Part& part, Model& standalone) {
    const Graph& graph = standalone.graph();
    seen.push_back(StrCat(part.id, " ", ToString(*graph.inputs()[0]->declared_type()), " ",
                          (*graph.initializers().begin()).name(), " ", graph.num_initializers()));
    return Verify(standalone);
  };
  PartitionOptions options;
  options.max_batch_size = 8;
  options.on_group = options.on_part = note;

  const PartitionReport report = Partition(*model, options).value();

  EXPECT_EQ(seen, (std::vector<std::string>{"0 float[batch,2] w 1", "0 float[8,2] w 1",
                                            "1 float[batch,2] v 1", "1 float[8,2] v 1"}));
  EXPECT_EQ(report.model_id, "net");
  EXPECT_EQ(report.lowered_nodes, 3U);
  ASSERT_EQ(report.kept.size(), 1U);
  EXPECT_EQ(report.kept[0].op, "Softmax");
  EXPECT_EQ(report.kept[0].reason, "it mixes rows, or is not known not to");
  EXPECT_EQ(report.parts.at(1).inputs.at(0).name, "b");
  EXPECT_EQ(report.parts.at(1).outputs.at(0).padded_axis, 0);
}

TEST(Partition, AsksTheCallbackWithInferredTypes) {
  const std::unique_ptr<Model> model = Parse(kTwoLayers);
  PartitionOptions options;
  options.is_supported = [](const Node& node) {
    return node.op() == Op::kMatMul && node.output()->type().dim(1).Is(2);
  };
  const PartitionReport report = Partition(*model, options).value();
  EXPECT_EQ(report.lowered_nodes, 2U);
  EXPECT_EQ(report.kept.at(0).reason, "the back end refuses it");
}

TEST(Partition, StopsAtACallbacksError) {
  const std::unique_ptr<Model> model = Parse(kTwoLayers);
  PartitionOptions options;
  options.on_part = [](const Part&, Model&) { return Invalid("no room"); };
  EXPECT_EQ(Partition(*model, options).status(), Invalid("no room"));
}

TEST(Partition, SaysWhichDimWouldFreeANode) {
  const std::unique_ptr<Model> model =
      Parse("g (float[batch,seq] x) => (float[batch,seq] y) { y = Relu(x) }");
  PartitionOptions options;
  options.max_batch_size = 4;
  EXPECT_EQ(Partition(*model, options)->kept.at(0).reason,
            "the dim seq is dynamic: `fix_inputs(dims)` seq=N would free it");
}

// The operators that stay on the host when the batch is padded.
std::string KeptFromPadding(std::string_view inputs, std::string_view nodes) {
  const std::unique_ptr<Model> model =
      ParseModel(StrCat(R"(<ir_version: 11, opset_import: ["" : 23]> g ()", inputs,
                        ") => (y) <float[3] s = {1,1,2}, int32 minus = {-1}, int32 two = {2}> {",
                        nodes, "}"))
          .value();
  PartitionOptions options;
  options.max_batch_size = 8;
  const PartitionReport report = Partition(*model, options).value();
  std::string kept;
  for (const PartitionReport::Kept& entry : report.kept) kept += entry.op;
  return kept;
}

TEST(Partition, DoesNotPadBesideAFixedNumberOfRows) {
  struct Case {
    std::string_view op, node, inputs, fixed, free;
  };
  for (const Case& c : {
           Case{"Gemm", "(x, w, k)", "float[N,2] x, float[2,3] w", "float[2,3]", "float[1,3]"},
           Case{"PRelu", "(x, k)", "float[N,3] x", "float[2,3]", "float[3]"},
           Case{"Concat", "<axis = 1>(x, k)", "float[N,3] x", "float[1,3]", "float[N,3]"},
           Case{"LayerNormalization", "(x, k)", "float[N,3] x", "float[2,3]", "float[3]"},
           Case{"RMSNormalization", "(x, k)", "float[N,3] x", "float[2,3]", "float[3]"},
           Case{"QuantizeLinear", "<axis = 0>(x, k)", "float[N,3] x", "float[2]", "float"},
           Case{"DequantizeLinear", "<axis = 0>(x, k)", "int8[N,3] x", "float[2]", "float"},
           Case{"MatMulInteger", "(x, w, k)", "uint8[N,2] x, uint8[2,3] w", "uint8[2]", "uint8"},
           Case{"GridSample", "(x, k)", "float[N,1,2,2] x", "float[1,2,2,2]", "float[N,2,2,2]"},
           Case{"Attention", "(x, k, k)", "float[N,1,2,4] x", "float[2,1,2,4]", "float[N,1,2,4]"},
           Case{"Attention", "(x, x, x, k)", "float[N,1,2,4] x", "bool[2,1,2,2]", "bool[2,2]"},
       }) {
    const std::string node = StrCat("y = ", c.op, c.node);
    EXPECT_EQ(KeptFromPadding(StrCat(c.inputs, ", ", c.fixed, " k"), node), c.op);
    EXPECT_EQ(KeptFromPadding(StrCat(c.inputs, ", ", c.free, " k"), node), "") << c.op;
  }
}

TEST(Partition, KeepsWhatThePaddingWouldReach) {
  const auto kept = [](std::string_view nodes) { return KeptFromPadding("float[N,2,4] x", nodes); };
  EXPECT_EQ(kept(R"(y = Resize<mode = "linear">(x, "", s))"), "Resize");
  EXPECT_EQ(kept(R"(y = Resize(x, "", s))"), "");
  EXPECT_EQ(kept("y = Transpose<perm: ints = []>(x)"), "Transpose");
  EXPECT_EQ(kept("q = Div(x, x) i = Cast<to = 6>(q) y = Div(i, minus)"), "Div");
  EXPECT_EQ(kept("q = Div(x, x) i = Cast<to = 6>(q) y = Div(i, two)"), "");
}

TEST(Partition, NotesMisspeltOperators) {
  PartitionOptions options;
  options.ops = {"MatMul", "ai.onnx:Relu", "Conv", "my.Kernel", "softmax", "Rleu", "Xyzzy"};
  options.block_ops = {"Mull", "BatchNorm"};
  const std::string unknown = " is neither a standard operator nor in the model";
  EXPECT_EQ(
      Partition(*Parse(kTwoLayers), options)->preparation.notices,
      (std::vector<std::string>{"'softmax'" + unknown + "; did you mean 'Softmax'?",
                                "'Rleu'" + unknown + "; did you mean 'Relu'?", "'Xyzzy'" + unknown,
                                "'Mull'" + unknown + "; did you mean 'Mul'?",
                                "'BatchNorm'" + unknown + "; did you mean 'BatchNormalization'?"}));
}

TEST(Bounds, FollowTheFirstDim) {
  const std::unique_ptr<Model> model = Parse(R"(
    g (float[2] bias, float[batch,3] x, int64[seq] ids) => (float[?] flat) <int64[1] all = {-1}, int64[1] three = {3}> {
      r = Relu(x)
      t = Transpose(x)
      flat = Reshape(x, all)
      shape = Shape(x)
      like = ConstantOfShape(shape)
      fill = ConstantOfShape(three)
      twice = Concat<axis = 0>(ids, ids)
      negated = Neg(ids)
      hits = NonZero(ids)
    })");
  std::map<std::string, std::string> found;
  const std::vector<BoundShape> bounds = InferBounds(*model, {8, 32}).value();
  for (const BoundShape& bound : bounds) {
    std::string& text = found[std::string(bound.value->name())] = NameOf(bound.dim_type);
    for (const int64_t dim : bound.dims.value()) StrAppend(text, " ", dim);
  }
  const std::map<std::string, std::string> expected = {
      {"bias", "CONSTANT 2"}, {"x", "BATCH 8 3"},      {"ids", "SEQ 32"},
      {"all", "CONSTANT 1"},  {"three", "CONSTANT 1"}, {"r", "BATCH 8 3"},
      {"t", "UNKNOWN 3 8"},   {"flat", "UNKNOWN 24"},  {"shape", "CONSTANT 2"},
      {"like", "BATCH 8 3"},  {"fill", "CONSTANT 3"},  {"twice", "UNKNOWN 64"},
      {"negated", "SEQ 32"},  {"hits", "UNKNOWN 1 -1"}};
  EXPECT_EQ(found, expected);
}

TEST(Fit, NamesEveryNodeAndCause) {
  const std::unique_ptr<Model> model = Parse(kTwoLayers);
  EXPECT_TRUE(FindMisfits(*model, {{"MatMul", "Softmax", "Relu"}, 14}).empty());
  EXPECT_EQ(FindMisfits(*model, {{"MatMul", "Softmax"}, 13}),
            std::vector<std::string>{
                "Relu node with the result 'y': the operator is not in the list; it is "
                "version 14 of the operator, past opset 13"});
  EXPECT_EQ(FindMisfits(*model, {{}, std::nullopt, true}).size(), 5U);
}

TEST(Extract, TakesCapturesFunctionsAndOnlyItsOwnWeights) {
  const std::unique_ptr<Model> model = Parse(R"(
    g (float[n] x, bool c) => (float[n] y) <float before = {1}, float inside = {2}> {
      a = Mul(x, before)
      both = Concat<axis = 0>(a, a)
      b = If(c) <then_branch = t () => (float[?] p) { p = Add(both, inside) },
                 else_branch = e () => (float[?] q) { q = lib.Used(both) }>
      y = lib.Unused(x)
    }
    <domain: "lib", opset_import: ["" : 18]> Used (u) => (v) { v = Neg(u) }
    <domain: "lib", opset_import: ["" : 18]> Unused (u) => (v) { v = Abs(u) })");

  const std::unique_ptr<Model> part = Extract(*model, {{"both", "c"}, {"b"}}).value();

  EXPECT_EQ(Verify(*part), absl::OkStatus());
  EXPECT_EQ(ToString(*part->graph().inputs()[0]->declared_type()), "float[2*n]");
  EXPECT_EQ(part->graph().num_nodes(), 1U);
  ASSERT_EQ(part->graph().num_initializers(), 1U);
  EXPECT_EQ((*part->graph().initializers().begin()).name(), "inside");
  ASSERT_EQ(part->functions().size(), 1U);
  EXPECT_EQ(part->functions()[0]->name().type, "Used");
  EXPECT_EQ(Extract(*model, {{}, {"a"}}).value()->graph().inputs().size(), 1U);
}

TEST(Extract, FeedsOneResultOfANodeAndComputesAnother) {
  const std::unique_ptr<Model> model =
      Parse("g (float[4] x) => (float[2] y) { a, b = Split<num_outputs = 2>(x) y = Add(a, b) }");
  const std::unique_ptr<Model> part = Extract(*model, {{"a", "x"}, {}}).value();
  EXPECT_EQ(part->graph().last_node()->input(0), part->graph().inputs()[0]);
}

TEST(Extract, SaysWhatIsMissing) {
  const std::unique_ptr<Model> model = Parse(R"(
    g (float[2] x, float[2] z) => (float[2] y) { [adder] total = Add(x, z) y = Neg(total) })");
  const auto error = [&](const ExtractOptions& options) {
    return std::string(MessageOf(Extract(*model, options).status()));
  };
  EXPECT_EQ(error({{"tot"}, {}}),
            "the main graph has no value named 'tot': similar names are 'total'");
  EXPECT_EQ(
      error({{}, {"adder"}}),
      "the main graph has no value named 'adder': it is a node, whose first result is 'total'");
  EXPECT_EQ(error({{"x", "x"}, {}}), "'x' is named twice");
  EXPECT_EQ(error({{"x"}, {}}),
            "the cut is incomplete: the outputs also need the model's input 'z'; add that, or the "
            "values computed from it, to the inputs");
}

}  // namespace
}  // namespace graft
