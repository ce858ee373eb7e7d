#include "graft/passes/partition/groups.h"

#include <algorithm>
#include <random>

#include "graft/ir/builder.h"
#include "graft/ir/verify.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

// Sum is supported and Max is not. Some nodes read through a subgraph.
void FillRandomly(Graph& graph, size_t size, std::mt19937& random) {
  Builder builder(graph);
  std::vector<Value*> values = {&graph.AddInput("x")};
  const auto any = [&] { return values[random() % values.size()]; };
  while (graph.num_nodes() < size) {
    Node& node = builder.AddNode(random() % 2 == 0 ? Op::kSum : Op::kMax, {any(), any()}, {}, 1);
    if (random() % 4 == 0) {
      Graph& body = graph.NewSubgraph();
      body.AddOutput(any());
      node.SetAttribute(Attribute::OfGraph(Attr::kBody, body));
    }
    values.push_back(node.output());
  }
  graph.AddOutput(values.back(), "y");
}

bool IsSupported(const Node& node) { return node.op() == Op::kSum; }

// The most runs of supported nodes on any one path, by trying every path. No two of those runs can
// share a group.
size_t MostRuns(const Node& node, bool reader_is_supported) {
  size_t most = 0;
  ForEachDependency(node, [&](const Value& value) {
    if (value.producer() != nullptr)
      most = std::max(most, MostRuns(*value.producer(), IsSupported(node)));
  });
  return most + (IsSupported(node) && !reader_is_supported ? 1 : 0);
}

TEST(Groups, AreAcyclicAndFewestOnRandomGraphs) {
  std::mt19937 random(7);
  size_t most_groups = 0;
  for (int round = 0; round < 300; ++round) {
    Model model;
    FillRandomly(model.graph(), 1 + random() % 18, random);
    size_t fewest = 0;
    size_t supported = 0;
    for (const Node& node : model.graph().nodes()) {
      fewest = std::max(fewest, MostRuns(node, false));
      supported += IsSupported(node) ? 1 : 0;
    }

    const std::vector<NodeGroup> groups = GatherGroups(model.graph(), IsSupported);

    ASSERT_EQ(groups.size(), fewest) << "round " << round;
    // A run of nodes in a topological order cannot be left and re-entered.
    ASSERT_EQ(Verify(model), absl::OkStatus());
    for (const NodeGroup& group : groups) {
      supported -= group.size();
      for (size_t i = 0; i < group.size(); ++i) {
        ASSERT_TRUE(IsSupported(*group[i]));
        ASSERT_TRUE(i == 0 || group[i - 1]->next() == group[i]);
      }
    }
    ASSERT_EQ(supported, 0U);
    most_groups = std::max(most_groups, groups.size());
  }
  EXPECT_GE(most_groups, 3U);
}

TEST(Groups, BoundaryCountsCapturesAndListsEachValueOnce) {
  Model model;
  Graph& graph = model.graph();
  Builder builder(graph);
  Value* x = &graph.AddInput("x");
  Value* captured = &graph.AddInput("captured");
  Value* inner = builder.Add(Op::kSum, {x, x});
  Graph& body = graph.NewSubgraph();
  body.AddOutput(captured);
  body.AddOutput(inner);
  Value* outer = builder.Add(Op::kSum, {inner}, {Attribute::OfGraph(Attr::kBody, body)});
  graph.AddOutput(outer, "y");

  const Boundary boundary = BoundaryOf(GatherGroups(graph, IsSupported).at(0));

  EXPECT_EQ(boundary.inputs, (std::vector<Value*>{x, captured}));
  EXPECT_EQ(boundary.outputs, std::vector<Value*>{outer});
}

}  // namespace
}  // namespace graft
