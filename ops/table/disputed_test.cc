// What inference makes of each entry is in testdata/disputed.txt.

#include "graft/ops/table/disputed.h"

#include <fstream>
#include <iterator>
#include <string>

#include "graft/ops/inference.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

TEST(DisputedTest, TheManualHasTheTable) {
  std::ifstream file("docs/shapes.md");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const std::string table = DisputesAsMarkdown();
  EXPECT_NE(page.find("\n\n" + table + "\n"), std::string::npos) << "It must hold:\n" << table;
}

TEST(DisputedTest, TellsDisputesAboutElementsFromTheirNeighbours) {
  const auto model = ParseModel(R"(<ir_version: 10, opset_import: ["": 23]>
    g (float[1,1,3] x, float[1,2,3] t, float[1,1,1,2] q, float[1,1,4,2] k) => (float[] yes1)
        <int64[4] thin = {1,1,1,2}, int64[4] wide = {1,1,2,2}> {
      yes1 = AveragePool<kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1>(x)
      no1 = AveragePool<kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1>(x)
      yes2 = AffineGrid<align_corners = 1>(t, thin)
      no2 = AffineGrid<align_corners = 1>(t, wide)
      no3 = AffineGrid(t, thin)
      yes3 = Attention<is_causal = 1>(q, k, k)
      no4 = Attention<is_causal = 1>(k, k, k)
      yes4 = Attention<is_causal = 1, softcap = 2.0>(k, k, k)
      no5 = Attention<softcap = 2.0>(k, k, k)
      yes5, "", "", scores = Attention<softcap = 2.0>(k, k, k)
    })");
  ASSERT_TRUE(model.ok()) << model.status();
  const OpRegistry registry;
  Graph& graph = (*model)->graph();
  Inference(**model, registry).InferAll(graph);
  for (const Node& node : graph.nodes()) {
    EXPECT_EQ(Dispute(node).empty(), node.output()->name()[0] == 'n') << Describe(node);
  }
  EXPECT_NE(Dispute(*graph.first_node(), 18), "");
  EXPECT_EQ(Dispute(*graph.first_node(), 19), "");
}

}  // namespace
}  // namespace graft
