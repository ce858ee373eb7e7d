#include "graft/passes/edit.h"

#include "graft/passes/edit/test_support.h"

namespace graft {
namespace {

constexpr std::string_view kNet = R"(
  g (float[n,2] left, float[n,2] right) => (float[n,2] y, float[n,2] z) <float[2] w = {1,2}> {
    [subtract] hidden = Sub(left, right)
    y = Relu(hidden)
    z = Mul(hidden, w)
  })";

EditReport ExpectEdit(std::string_view before, const EditOptions& options, std::string_view after) {
  const std::unique_ptr<Model> model = Parse(before);
  const absl::StatusOr<EditReport> report = Edit(*model, options);
  EXPECT_EQ(report.status(), absl::OkStatus());
  ExpectModel(*model, after);
  return report.value_or(EditReport());
}

void ExpectRefusal(std::string_view text, EditOptions options, std::string_view cause) {
  options.metadata = {{"key", "value"}};
  options.name_nodes = true;
  const std::unique_ptr<Model> model = Parse(text);
  ExpectText(MessageOf(Edit(*model, options).status()), cause);
  EXPECT_EQ(ToText(*model), ToText(*Parse(text)));
}

template <typename List>
EditOptions With(List EditOptions::*field, const std::common_type_t<List>& list) {
  EditOptions options;
  options.*field = list;
  return options;
}

constexpr auto kRenames = &EditOptions::renames;
constexpr auto kAdd = &EditOptions::add_outputs;
constexpr auto kRemove = &EditOptions::remove_outputs;
constexpr auto kOrder = &EditOptions::order_inputs;
constexpr auto kBind = &EditOptions::bindings;
constexpr auto kTypes = &EditOptions::port_types;

EditOptions Renaming(const char* from, const char* to) {
  EditOptions options;
  options.renames.emplace_back(from, to);
  return options;
}

EditOptions Typing(const char* pattern, const char* type) {
  EditOptions options;
  options.port_types.emplace_back(pattern, type);
  return options;
}

EditOptions Binding(const char* pattern, const char* literal) {
  EditOptions options;
  options.bindings.push_back({pattern, literal});
  return options;
}

TEST(Edit, SwapsNames) {
  ExpectEdit(kNet, With(kRenames, {{"left", "right"}, {"right", "y"}, {"y", "left"}}), R"(
    g (float[n,2] right, float[n,2] y) => (float[n,2] left, float[n,2] z) <float[2] w = {1,2}> {
      [subtract] hidden = Sub(right, y)
      left = Relu(hidden)
      z = Mul(hidden, w)
    })");
}

TEST(Edit, RenamesThroughSubgraphsAndOutputsThatAreInputs) {
  ExpectEdit(R"(g (bool c, float x) => (float y, float x) {
      y = If<then_branch = a () => (float p) { t = Neg(x) p = Add(t, x) },
             else_branch = b () => (float q) { q = Abs(x) }>(c) })",
             Renaming("x", "t"), R"(g (bool c, float t) => (float y, float t) {
      y = If<then_branch = a () => (float p) { t_1 = Neg(t) p = Add(t_1, t) },
             else_branch = b () => (float q) { q = Abs(t) }>(c) })");
}

TEST(Edit, RefusesBadNames) {
  ExpectRefusal(kNet, Renaming("rihgt", "r"), "similar names are 'right'");
  ExpectRefusal(kNet, Renaming("hidden", "h"), "it has 'left', 'right', 'y', 'z'");
  ExpectRefusal(kNet, Renaming("y", "hidden"), "another value has that name");
  ExpectRefusal(kNet, Renaming("y", ""), "is empty");
  ExpectRefusal(kNet, With(kRenames, {{"y", "a"}, {"z", "a"}}), "cannot both be named 'a'");
  ExpectRefusal(kNet, With(kRenames, {{"y", "a"}, {"y", "b"}}), "renamed twice");
  ExpectRefusal(kNet, With(kAdd, {"hiden"}), "similar names are 'hidden'");
  ExpectRefusal(kNet, With(kAdd, {"subtract"}), "whose first result is 'hidden'");
  ExpectRefusal(kNet, With(kRemove, {"*"}), "no output left");
  ExpectRefusal(kNet, With(kOrder, {"left", "right", "left"}), "named twice");
  ExpectRefusal(kNet, Typing("y", "flaot"), "not an element type");
}

TEST(Edit, LeavesAPinnedPort) {
  const std::unique_ptr<Model> model = Parse(kNet);
  model->graph().inputs()[0]->set_pinned(true);
  ExpectText(MessageOf(Edit(*model, Renaming("left", "l")).status()), "has to stay");
  ExpectText(MessageOf(Edit(*model, Typing("left", "double")).status()), "has to stay");
}

TEST(Edit, TakesAllNamesFromBeforeTheEdit) {
  EditOptions options = Renaming("hidden", "y");
  options.remove_outputs = {"*"};
  options.add_outputs = {"hid*"};
  options.order_inputs = {"right"};
  ExpectEdit(kNet, options,
             "g (float[n,2] right, float[n,2] left) => (float[n,2] y) { [subtract] y = Sub(left, "
             "right) }");
  options.renames.emplace_back("left", "right");
  ExpectRefusal(kNet, options, "another value has that name");
}

TEST(Edit, ReordersInputsWithDefaults) {
  ExpectEdit("g (float a, float b, float c) => (float y) <float b = {1}> { y = Sum(a, b, c) }",
             With(kOrder, {"c"}),
             "g (float c, float a, float b) => (float y) <float b = {1}> { y = Sum(a, b, c) }");
}

TEST(Edit, ExposesWhatCannotBeInferredOnlyWithAType) {
  constexpr std::string_view kCustom = "g (float x) => (float y) { h = lib.F(x) y = lib.G(h) }";
  ExpectRefusal(kCustom, With(kAdd, {"h"}), "give it a port type");
  EditOptions options = Typing("h", "float32");
  options.add_outputs = {"h"};
  ExpectRefusal(kCustom, options, "the rank of 'h'");
  options.port_types = {{"h", "float32[n,4]"}};
  ExpectEdit(kCustom, options, R"(g (float x) => (float y, float[n,4] h) {
      h_1 = lib.F(x) y = lib.G(h_1) h = Cast<to = 1>(h_1) })");
}

TEST(Edit, LeavesOutWhatAPatternMatchesButCannotBeInferred) {
  const EditReport report = ExpectEdit(
      "g (float x) => (float y) { h1 = Neg(x) h2 = lib.F(h1) y = lib.G(h2) }", With(kAdd, {"h*"}),
      "g (float x) => (float y, float h1) { h1 = Neg(x) h2 = lib.F(h1) y = lib.G(h2) }");
  ASSERT_EQ(report.notices.size(), 1U);
  ExpectText(report.notices[0], "'h2' cannot be inferred");
}

TEST(Edit, TakesDimsOnlyForAnOutputWithoutARank) {
  constexpr std::string_view kKnown = "g (float[2] x) => (float[2] y) { y = Neg(x) }";
  ExpectRefusal(kKnown, Typing("x", "float[2]"), "is an input");
  ExpectRefusal(kKnown, Typing("y", "float[2]"), "is known to be float[2]");
  ExpectRefusal(kKnown, Typing("y", "float[2"), "has no valid dims");
}

TEST(Edit, CastsAtThePorts) {
  ExpectEdit(
      "g (int64[n] x, int64 u) => (int64[n] y, int64[n] x, int64[n] z) { y = Neg(x) z = Abs(y) }",
      With(kTypes, {{"*", "int32"}, {"z", "INT64"}}),
      R"(g (int32[n] x, int32 u) => (int32[n] y, int32[n] x, int64[n] z) <int64[n] y_2> {
      Cast_1 = Cast<to = 7>(x) y_2 = Neg(Cast_1) z = Abs(y_2) y = Cast<to = 6>(y_2) })");
  ExpectRefusal(kNet, Typing("y", "int4"), "opset 18 has no Cast from float to int4");
  ExpectRefusal("g (seq(float) s) => (int64 n) { n = SequenceLength(s) }", Typing("s", "double"),
                "not a tensor");
  ExpectRefusal("g (float w) => (float y) <float w = {1}> { y = Neg(w) }", Typing("w", "double"),
                "a default");
}

TEST(Edit, BindsLiterals) {
  const struct {
    const char *type, *literal, *declared, *elements;
  } cases[] = {
      {"bool[1]", "True", "bool[1]", "1"},
      {"float16", " 1", "float16", "1.0"},
      {"int32[2,3]", "-7", "int32[2,3]", "-7,-7,-7,-7,-7,-7"},
      {"float[n,2]", "1, 2.5, 3, 4", "float[2,2]", "1,2.5,3,4"},
      {"int64[a,b]", "[[1], [2]]", "int64[2,1]", "1,2"},
      {"int64[n]", "[]", "int64[0]", ""},
      {"int64[n]", "int64[1] {5}", "int64[1]", "5"},
      {"string[2]", R"(["a, b]", "C\""])", "string[2]", R"("a, b]", "C\"")"},
  };
  for (const auto& [type, literal, declared, elements] : cases) {
    ExpectEdit(
        StrCat("g (", type, " x) => (", type, " y) { y = Identity(x) }"), Binding("x", literal),
        StrCat("g () => (", type, " y) <", declared, " x = {", elements, "}> { y = Identity(x) }"));
  }
}

TEST(Edit, RefusesConstantsThatDoNotFit) {
  ExpectRefusal(kNet, Binding("left", "0"), "one element cannot fill float[n,2]");
  ExpectRefusal(kNet, Binding("left", "1,2,3"), "it is float[n,2], but the constant is float[3]");
  ExpectRefusal(kNet, Binding("left", "int64[1,2] {1,2}"), "the constant is int64[1,2]");
  ExpectRefusal(kNet, Binding("left", "[1,two]"), "its elements are float: ");
  for (const char* ragged : {"[[1,2],[3]]", "[[1],2]", "[1", "1]", "[1] [2]", ""}) {
    ExpectRefusal(kNet, Binding("left", ragged), "neither an element nor a list");
  }
  ExpectRefusal(kNet, With(kBind, {{"left", "1,2,3,4"}, {"right", "1,2,3,4,5,6"}}),
                "do not suit the model: node 'subtract'");
}

TEST(Edit, SetsMetadataAndNamesNodes) {
  EditOptions options;
  options.metadata = {{"b", "3"}, {"c", "4"}, {"c", "5"}};
  options.name_nodes = true;
  ExpectEdit(
      R"(<ir_version: 10, opset_import: ["" : 18], metadata_props: ["a": "1", "b": "2"]>
      g (float x) => (float y) { a = Neg(x) [Neg_0] b = Neg(a) y = Abs(b) })",
      options,
      R"(<ir_version: 10, opset_import: ["" : 18], metadata_props: ["a": "1", "b": "3", "c": "5"]>
      g (float x) => (float y) { [Neg_1] a = Neg(x) [Neg_0] b = Neg(a) [Abs_0] y = Abs(b) })");
}

}  // namespace
}  // namespace graft
