#include "graft/ir/graph.h"

#include <algorithm>
#include <random>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/builder.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

class GraphTest : public testing::Test {
 protected:
  Value* Neg(Value* input) { return builder_.Add(Op::kNeg, {input}); }

  std::vector<const Value*> CapturesOf(const Graph& graph) {
    std::vector<const Value*> captures;
    for (const Value& value : graph.captures()) captures.push_back(&value);
    return captures;
  }

  Model model_;
  Graph& graph_ = model_.graph();
  Builder builder_{graph_};
  Value* x_ = &graph_.AddInput("x");
};

TEST_F(GraphTest, ReplacingAllUsesReachesOutputsAndSubgraphs) {
  Value* old = Neg(x_);
  Graph& body = graph_.NewSubgraph();
  body.AddOutput(Builder(body).Add(Op::kAdd, {old, old}));
  builder_.Add(Op::kIf, {x_}, {Attribute::OfGraph(Attr::kThenBranch, body)});
  graph_.AddOutput(old, "y");
  EXPECT_EQ(old->num_uses(), 3U);

  old->ReplaceAllUsesWith(*x_);

  EXPECT_TRUE(old->is_unused());
  EXPECT_TRUE(x_->is_graph_output());
  EXPECT_EQ(graph_.port(0).name, "y");
  EXPECT_EQ(CapturesOf(body), std::vector<const Value*>{x_});
  EXPECT_EQ(Verify(model_), absl::OkStatus());
}

TEST_F(GraphTest, ACaptureLastsUntilItsLastUseAtAnyDepth) {
  Graph& outer = graph_.NewSubgraph();
  Graph& inner = outer.NewSubgraph();
  Node& deep = *Builder(inner).Add(Op::kNeg, {x_})->producer();
  Node& shallow = *Builder(outer).Add(Op::kNeg, {x_})->producer();
  shallow.Erase();
  EXPECT_EQ(CapturesOf(outer).size(), 1U);
  deep.Erase();
  EXPECT_TRUE(CapturesOf(outer).empty());
}

TEST_F(GraphTest, CapturesAreCountedHoweverManyThereAre) {
  Graph& body = graph_.NewSubgraph();
  std::vector<Value*> outer;
  std::vector<Node*> readers;
  for (int i = 0; i < 8; ++i) {
    outer.push_back(Neg(x_));
    readers.push_back(Builder(body).Add(Op::kNeg, {outer.back()})->producer());
  }
  readers[0]->Erase();
  Builder(body).Add(Op::kAdd, {outer[1], outer[7]});
  for (size_t i = 1; i < readers.size(); ++i) readers[i]->Erase();
  EXPECT_EQ(CapturesOf(body), (std::vector<const Value*>{outer[1], outer[7]}));
}

TEST_F(GraphTest, IterationSurvivesErasingAndSeesLaterInsertions) {
  for (int i = 0; i < 4; ++i) Neg(x_);
  std::string seen;
  for (Node& node : graph_.nodes()) {
    seen += node.op_name().type[0];
    if (seen.size() == 2) {
      node.previous()->Erase();
      node.next()->Erase();
      Builder(*node.next()).Add(Op::kAbs, {x_});
      node.Erase();
    }
  }
  EXPECT_EQ(seen, "NNAN");
}

TEST_F(GraphTest, OrderLabelsSurviveInsertionsAtOnePlace) {
  Neg(x_);
  Node* position = Neg(x_)->producer();
  for (int i = 0; i < 5000; ++i) position = Builder(*position).Add(Op::kAbs, {x_})->producer();
  for (int i = 0; i < 5000; ++i) Builder(*graph_.first_node()).Add(Op::kAbs, {x_});
  EXPECT_EQ(Verify(model_), absl::OkStatus());
}

TEST_F(GraphTest, AHandleGoesStaleWhenItsSlotIsReused) {
  Node& old = *Neg(x_)->producer();
  const Handle<Node> handle(old);
  EXPECT_EQ(handle.get(), &old);
  old.Erase();
  EXPECT_NE(Neg(x_)->producer(), &old);
  Access::Recycle(model_);
  EXPECT_EQ(Neg(x_)->producer(), &old);
  EXPECT_EQ(handle.get(), nullptr);
}

TEST_F(GraphTest, AWeightGoesWithItsLastHolder) {
  TensorSpec spec;
  spec.element = ElementType::kFloat;
  spec.blob = std::make_shared<Buffer>(sizeof(float));
  const std::weak_ptr<const Blob> blob = spec.blob;
  const Tensor& tensor = model_.NewTensor(std::exchange(spec, {}));
  Value& initializer = graph_.AddInitializer(tensor);
  Node& node = builder_.AddNode(Op::kConstant, {}, {Attribute::OfTensor(Attr::kValue, tensor)}, 1);
  EXPECT_EQ(node.output()->constant(), &tensor);

  graph_.RemoveInitializer(initializer);
  EXPECT_FALSE(blob.expired());
  node.Erase();
  EXPECT_TRUE(blob.expired());
}

TEST_F(GraphTest, AnInitializerThatIsAnInputIsConstantOnlyUpToVersion3) {
  Value* weight = builder_.Int64Scalar(7);
  EXPECT_EQ(ConstantInt(weight), 7);
  graph_.AddInput(*weight);
  EXPECT_EQ(weight->constant(), nullptr);
  model_.set_ir_version(3);
  EXPECT_EQ(ConstantInt(weight), 7);
  weight->set_pinned(true);
  EXPECT_EQ(weight->constant(), nullptr);
}

TEST_F(GraphTest, SortingRestoresOrderAndNamesACycle) {
  std::vector<Node*> chain = {Neg(x_)->producer()};
  while (chain.size() < 50000) chain.push_back(Neg(chain.back()->output())->producer());
  for (Node* node : chain) node->MoveBefore(graph_.first_node());
  EXPECT_FALSE(Verify(model_).ok());
  EXPECT_EQ(SortTopologically(graph_), absl::OkStatus());
  EXPECT_EQ(Verify(model_), absl::OkStatus());

  chain[0]->set_name("first");
  chain[0]->SetInput(0, chain[5]->output());
  EXPECT_EQ(SortTopologically(graph_), Invalid("the graph has a cycle through node 'first' (Neg)"));
}

TEST_F(GraphTest, TheVerifierRefusesAValueOfASiblingGraph) {
  Graph& first = graph_.NewSubgraph();
  Graph& second = graph_.NewSubgraph();
  first.AddOutput(Builder(first).Add(Op::kNeg, {x_}));
  second.AddOutput(x_);
  builder_.Add(Op::kIf, {x_},
               {Attribute::OfGraph(Attr::kThenBranch, first),
                Attribute::OfGraph(Attr::kElseBranch, second)});
  EXPECT_EQ(Verify(model_), absl::OkStatus());
  second.SetOutput(0, first.output(0));
  EXPECT_FALSE(Verify(model_).ok());
}

TEST_F(GraphTest, RandomEditsKeepTheInvariants) {
  std::mt19937 random(1);
  for (int step = 0; step < 1500; ++step) {
    std::vector<Node*> nodes;
    ForEachNode(graph_, [&](Node& node) { nodes.push_back(&node); });
    Node& node = nodes.size() < 4 ? *Neg(x_)->producer() : *nodes[random() % nodes.size()];
    Value* visible = x_;
    for (const Node* other : nodes) {
      if (IsVisibleAt(*other->output(), node) && random() % 3 == 0) visible = other->output();
    }
    const unsigned choice = random() % 8;
    if (choice == 0) node.AddInput(visible);
    if (choice == 1) node.SetInput(random() % 4, visible);
    if (choice == 2 && node.num_inputs() > 0) node.RemoveInput(random() % node.num_inputs());
    if (choice == 3) Builder(node).Add(Op::kSum, {visible, nullptr, visible});
    if (choice == 4 && node.graph().depth() < 4) {
      Graph& body = node.graph().NewSubgraph();
      body.AddOutput(Builder(body).Add(Op::kNeg, {visible}));
      node.SetAttribute(Attribute::OfGraph(Attr::kBody, body));
    }
    if (choice == 5) node.RemoveAttribute(Attr::kBody);
    if (choice == 6) Access::Recycle(model_);
    if (choice == 7) {
      node.output()->ReplaceAllUsesWith(*visible);
      node.Erase();
    }
    ASSERT_EQ(Verify(model_), absl::OkStatus()) << "step " << step;
  }
}

}  // namespace
}  // namespace graft
