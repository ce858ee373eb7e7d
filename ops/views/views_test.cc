#include <memory>
#include <string>

#include "graft/ops/registry.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/ops/views/ml_operators.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/spelling.h"
#include "graft/ops/views/traits.h"
#include "graft/ops/views/windows.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

class ViewsTest : public testing::Test {
 protected:
  Node& Parse(int opset, const std::string& call) {
    model_ = ParseModel("<ir_version: 8, opset_import: [\"\" : " + std::to_string(opset) +
                        "]> g (float[2,3,4] x, int64[1] n) => (float y) <int64[1] one = {1}, "
                        "int64[2] two = {2, 3}, float half = {0.5}> { y = " +
                        call + " }")
                 .value();
    return *model_->graph().last_node();
  }

  std::unique_ptr<Model> model_;
};

TEST_F(ViewsTest, DefaultsFollowTheVersion) {
  EXPECT_EQ(SoftmaxOp(Parse(12, "Softmax(x)")).axis(), 1);
  EXPECT_EQ(SoftmaxOp(Parse(13, "Softmax(x)")).axis(), -1);
  EXPECT_EQ(SoftmaxOp(Parse(13, "Softmax(x)"), 12).axis(), 1);
  EXPECT_EQ(AxisOp(Parse(13, "Flatten(x)")).axis(), 1);
  EXPECT_EQ(AxisOp(Parse(13, "TopK<axis = 2>(x, one)")).axis(), 2);
  EXPECT_TRUE(ReduceOp(Parse(13, "ReduceMax(x)")).keepdims());
  EXPECT_EQ(ResizeOp(Parse(10, "Resize(x, half)")).coordinate_transformation_mode(), "asymmetric");
}

TEST_F(ViewsTest, FindsWhatMoved) {
  EXPECT_EQ(ReduceOp(Parse(13, "ReduceMax<axes = [1]>(x)")).axes(), IntList{1});
  EXPECT_EQ(ReduceOp(Parse(18, "ReduceMax(x, one)")).axes(), IntList{1});
  EXPECT_EQ(ReduceOp(Parse(18, "ReduceMax(x)")).axes(), IntList{});
  EXPECT_EQ(ReduceOp(Parse(18, "ReduceMax(x, n)")).axes(), std::nullopt);
  EXPECT_EQ(ResizeOp(Parse(10, "Resize(x, half)")).roi(), nullptr);
  EXPECT_EQ(ScalesOf(ResizeOp(Parse(10, "Resize(x, half)"))), NumberList{0.5});
  EXPECT_EQ(ScalesOf(ResizeOp(Parse(11, "Resize(x, x, half)"))), NumberList{0.5});
}

TEST_F(ViewsTest, WritesTheSpellingOfTheOpset) {
  for (const int opset : {11, 13}) {
    Node& node = Parse(opset, "ReduceSum(x)");
    Builder builder(node);
    SetArgument(node, ReduceOp::kAxes, {2}, builder);
    node.SetAttribute(attr::Keepdims(false));
    EXPECT_EQ(ReduceOp(node).axes(), IntList{2});
    EXPECT_EQ(ReduceOp(node).axes_input() != nullptr, opset == 13);
    EXPECT_FALSE(ReduceOp(node).keepdims());
  }
}

struct Call {
  const Node& node;
  const Attribute* bound;
};

ViewSource ViewSourceOf(Call& call) {
  return {&call.node, 0, &call, [](void* self, Attr) { return static_cast<Call*>(self)->bound; }};
}

TEST_F(ViewsTest, AContextResolvesReferences) {
  Node& node = Parse(13, "Softmax(x)");
  node.SetAttribute(Attribute::Reference(Attr::kAxis, Attribute::Kind::kInt, "along"));
  const Attribute two = attr::Axis(2);
  Call call = {node, &two};
  EXPECT_EQ(SoftmaxOp(call).axis(), 2);
  call.bound = nullptr;
  EXPECT_EQ(SoftmaxOp(call).axis(), -1);
}

TEST_F(ViewsTest, DerivesMeanings) {
  const SliceEntry entry = EntriesOf(SliceOp(Parse(9, "Slice<starts=[1], ends=[5]>(x)")))->at(0);
  EXPECT_EQ((IntList{entry.axis, entry.start, entry.end, entry.step}), (IntList{0, 1, 5, 1}));
  EXPECT_FALSE(EntriesOf(SliceOp(Parse(13, "Slice(x, one, two)"))));
  EXPECT_EQ(PermutationOf(TransposeOp(Parse(13, "Transpose(x)")), 3), (IntList{2, 1, 0}));
  EXPECT_FALSE(PermutationOf(TransposeOp(Parse(13, "Transpose<perm = [0, 0, 1]>(x)")), 3));
  EXPECT_EQ(DimRangeOf(ShapeOp(Parse(15, "Shape<start = -2>(x)")), 3).count, 2);
  EXPECT_EQ(AmountsOf(PadOp(Parse(18, "Pad(x, two, half, one)")), 3), (IntList{0, 2, 0, 0, 3, 0}));
  EXPECT_EQ(FillOf(PadOp(Parse(18, "Pad(x, two, half, one)"))), 0.5);
  EXPECT_EQ(LimitsOf(ClipOp(Parse(13, "Clip(x, half)")), 9), std::pair(0.5, 9.0));
  EXPECT_EQ(WindowAxisOf(WindowOp(Parse(13, "MaxPool<pads = [1, 2]>(x)")), 0, 1)->pad_after, 2);
  EXPECT_FALSE(IsInference(DropoutOp(Parse(6, "Dropout(x)"))));
  EXPECT_TRUE(IsInference(DropoutOp(Parse(13, "Dropout(x)"))));
  EXPECT_TRUE(IsInference(BatchNormalizationOp(Parse(15, "BatchNormalization(x, x, x, x, x)"))));
}

TEST(TraitsTest, AreInTheTableToo) {
  EXPECT_TRUE(HasTrait(Op::kFlatten, kReshaping | kProduct));
  EXPECT_FALSE(HasTrait(Op::kTranspose, kReshaping));
  EXPECT_TRUE(StandardSchema(Op::kCast, 13)->Has(kElementwise | kKeepsZeros));
}

}  // namespace
}  // namespace graft
