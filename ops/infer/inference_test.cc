// Runs the cases in testdata/. A case is a model in ONNX text, up to the next blank line. A node's
// line may end in `#=` and what inference must find there: each result's type and contents, with
// `?1` for the first unnamed symbol. With GRAFT_UPDATE set to the project's root, the test rewrites
// those.

#include "graft/ops/inference.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ops/shape_context.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

constexpr std::string_view kMarker = "#=";

bool StartsWith(const std::string& line, std::string_view prefix) {
  return line.rfind(prefix, 0) == 0;
}

absl::StatusOr<std::unique_ptr<Model>> Parse(const std::string& text,
                                             const std::string& opset = "21") {
  return ParseModel(StrCat(R"(<ir_version: 10, opset_import: ["": )", opset,
                           R"(, "ai.onnx.ml": 3, "com.microsoft": 1, "lib": 1]>)", text));
}

std::string FactsAt(Inference& inference, const Node& node) {
  if (const absl::Status conflict = inference.ConflictAt(node); !conflict.ok()) {
    return StrCat("conflict: ", MessageOf(conflict));
  }
  std::string text = node.is_opaque() && node.callee() == nullptr ? "opaque " : "";
  const char* separator = "";
  for (Value* value : node.outputs()) {
    if (value == nullptr) continue;
    StrAppend(text, std::exchange(separator, " "), ToString(value->type()));
    if (const Contents* contents = inference.ContentsOf(*value)) {
      const char* comma = "";
      text += "{";
      for (const Dim dim : contents->elements)
        StrAppend(text, std::exchange(comma, ","), ToString(dim));
      text += "}";
    }
  }
  return text;
}

std::string Renumbered(const std::string& text, std::map<std::string, size_t>& numbers) {
  std::string result;
  for (size_t i = 0; i < text.size();) {
    const size_t end = text[i] == '?' ? text.find_first_not_of("0123456789", i + 1) : i + 1;
    const std::string token = text.substr(i, end - i);
    result += token.size() == 1
                  ? token
                  : StrCat("?", numbers.emplace(token, numbers.size() + 1).first->second);
    i += token.size();
  }
  return result;
}

// The first name on a node's line.
std::string ResultName(const std::string& line) {
  const size_t first = line.find_first_not_of(" \",");
  return line.substr(first, line.find_first_of(" ,", first) - first);
}

// Puts what inference finds after each marker in `lines`.
void Annotate(absl::Span<std::string> lines) {
  std::string text = "\n";
  std::string opset = "21";
  InferenceOptions options;
  for (const std::string& line : lines) {
    if (StartsWith(line, "# opset: ")) opset = line.substr(9);
    options.exact = options.exact || line == "# exact";
    options.trust_value_info = options.trust_value_info || line == "# trust-value-info";
    StrAppend(text, line, "\n");
  }
  const absl::StatusOr<std::unique_ptr<Model>> model = Parse(text, opset);
  ASSERT_TRUE(model.ok()) << model.status();
  Graph& graph = (*model)->graph();
  const OpRegistry registry = DefaultRegistry();
  Inference inference(**model, registry, options);
  inference.InferAll(graph);

  std::map<std::string, std::string, std::less<>> facts;
  ForEachGraph(**model, [&](Graph& inner) {
    for (const Node& node : inner.nodes()) {
      const auto* first =
          std::find_if(node.outputs().begin(), node.outputs().end(), [](Value* x) { return x; });
      facts.emplace((*first)->name(), FactsAt(inference, node));
    }
  });
  std::map<std::string, size_t> numbers;
  for (std::string& line : lines) {
    const size_t marker = line.find(kMarker);
    if (marker == std::string::npos) continue;
    line =
        StrCat(line.substr(0, marker), kMarker, " ", Renumbered(facts[ResultName(line)], numbers));
  }
  for (Node& node : graph.nodes()) {
    EXPECT_FALSE(inference.Infer(node)) << graph.name() << ": again at " << Describe(node);
    EXPECT_FALSE(inference.InferKeepingSubgraphs(node)) << graph.name() << ": " << Describe(node);
  }
}

void RunFile(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::string> expected;
  for (std::string line; std::getline(file, line);) expected.push_back(line);
  std::vector<std::string> found = expected;
  for (auto first = found.begin(); first < found.end();) {
    const auto last = std::find(first, found.end(), "");
    Annotate(absl::MakeSpan(&*first, static_cast<size_t>(last - first)));
    first = last == found.end() ? last : last + 1;
  }
  if (const char* root = std::getenv("GRAFT_UPDATE")) {  // NOLINT(concurrency-mt-unsafe)
    std::ofstream updated(root / path);
    for (const std::string& line : found) updated << line << "\n";
    return;
  }
  for (size_t i = 0; i < found.size(); ++i)
    EXPECT_EQ(found[i], expected[i]) << path << ":" << i + 1;
}

TEST(InferenceTest, TextCases) {
  int num_files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("ops/infer/testdata")) {
    RunFile(entry.path());
    ++num_files;
  }
  EXPECT_GT(num_files, 0);
}

void PairwiseDistances(ShapeContext& context) {
  context.SetElement(0, context.input(0).element());
  context.SetShape(0, {context.input(0).dim(0), context.input(1).dim(0)});
  context.SetRank(7, 2);
}

TEST(InferenceTest, UsesRegisteredRulesAndTraits) {
  const auto model = Parse(R"(g (float[n,3] a, float[m,3] b) => (float[] y) {
    d = lib.Distances(a, b)
    y = lib.Cube(d)
  })")
                         .value();
  OpRegistry registry;
  ASSERT_TRUE(registry.Register({"lib", "Distances", 1, 0, PairwiseDistances}).ok());
  ASSERT_TRUE(registry.Register({"lib", "Cube", 1, kElementwise}).ok());
  Inference(*model, registry).InferAll(model->graph());
  EXPECT_EQ(ToString(model->graph().output(0)->type()), "float[n,m]");
  EXPECT_FALSE(model->graph().first_node()->is_opaque());
}

TEST(InferenceTest, FactsOnlyTighten) {
  const auto model =
      Parse("g (float[n,3] a, float[] b, float[2,?] c) => (float[] y) { y = Neg(a) }").value();
  const OpRegistry registry;
  Inference inference(*model, registry);
  Graph& graph = model->graph();
  inference.InferAll(graph);
  Node& node = *graph.first_node();
  node.SetInput(0, graph.inputs()[1]);
  EXPECT_FALSE(inference.Infer(node));
  EXPECT_EQ(ToString(node.output()->type()), "float[n,3]");
  node.SetInput(0, graph.inputs()[2]);
  EXPECT_TRUE(inference.Infer(node));
  EXPECT_EQ(ToString(node.output()->type()), "float[2,3]");
}

TEST(InferenceTest, MarksWhatConstantsAloneDecide) {
  const auto model =
      Parse(R"(g (float[2] x, float[2] d) => (float[2] a, float[2] b, float[2] r, float[2] e)
      <float[2] w = {1, 2}, float[2] d = {1, 2}> {
    a = Neg(w)
    b = Add(a, x)
    r = RandomUniformLike(w)
    e = Neg(d)
  })")
          .value();
  const OpRegistry registry;
  Inference(*model, registry).InferAll(model->graph());
  for (size_t i = 0; i < 4; ++i)
    EXPECT_EQ(model->graph().output(i)->is_constant_derived(), i == 0) << i;
}

TEST(InferenceTest, TakesEachNodesOpsetFromTheCaller) {
  const auto model =
      Parse("g (float[2] x) => (float[] y) { y = Unsqueeze<axes = [0]>(x) }").value();
  const OpRegistry registry;
  InferenceOptions options;
  options.opset_of = [](const Node&) { return 11; };
  Inference(*model, registry, options).InferAll(model->graph());
  EXPECT_EQ(ToString(model->graph().output(0)->type()), "float[1,2]");
}

// Each function calls the next twice.
std::string CallTree(int depth) {
  constexpr std::string_view kHeader = R"(<domain: "lib", opset_import: ["": 21, "lib": 1]>)";
  std::string text = "g (float[n] x) => (float[] y) { y = lib.f0(x) }\n";
  for (int i = 0; i < depth; ++i) {
    StrAppend(text, kHeader, "f", i, " (x) => (y) { a = lib.f", i + 1, "(x) y = lib.f", i + 1,
              "(a) }\n");
  }
  return StrCat(text, kHeader, "f", depth, " (x) => (y) { y = Neg(x) }");
}

TEST(InferenceTest, EqualCallsShareOneRun) {
  const auto model = Parse(CallTree(60)).value();
  const OpRegistry registry;
  Inference(*model, registry).InferAll(model->graph());
  EXPECT_EQ(ToString(model->graph().output(0)->type()), "float[n]");
}

TEST(InferenceTest, EachCallSeesItsOwnAttributes) {
  const auto model = Parse(R"(
    g (float[2,3] x) => (float[] y) { y = lib.Outer<along = 1>(x) }
    <domain: "lib", opset_import: ["": 21, "lib": 1]>
    Outer <along: int = 0> (x) => (y) { t = lib.Inner(x) y = Concat<axis: int = @along>(t, t, t) }
    <domain: "lib", opset_import: ["": 21]>
    Inner <along: int = 0> (x) => (y) { y = Concat<axis: int = @along>(x, x) })")
                         .value();
  const OpRegistry registry;
  Inference(*model, registry).InferAll(model->graph());
  EXPECT_EQ(ToString(model->graph().output(0)->type()), "float[4,9]");
}

// The extent after nested loops that each double it is unknown, at any depth and in linear time.
TEST(InferenceTest, DeepLoopsEnd) {
  std::string body = "y40 = Concat<axis = 0>(x40, x40)";
  for (int i = 39; i >= 0; --i) {
    const int k = i + 1;
    body = StrCat("y", i, " = Loop(m, \"\", x", i, ") <body = b (int64 i", k, ", bool c", k,
                  ", float[] x", k, ") => (bool c", k, ", float[] y", k, ") {", body, "}>");
  }
  const auto model = Parse(StrCat("g (int64 m, float[2] x0) => (float[] y0) {", body, "}")).value();
  const OpRegistry registry;
  Inference(*model, registry).InferAll(model->graph());
  const Type& type = model->graph().output(0)->type();
  EXPECT_EQ(type.element(), ElementType::kFloat);
  EXPECT_FALSE(type.is_static());
}

}  // namespace
}  // namespace graft
