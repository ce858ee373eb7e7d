#include "graft/passes/precision/min_cut.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace graft::precision {
namespace {

constexpr int kVertices = 9;  // The source and the sink among them.

// Nets and sides are sets of vertices, as bits.
int NetsCut(const std::vector<uint32_t>& nets, uint32_t side) {
  return static_cast<int>(std::count_if(nets.begin(), nets.end(), [&](uint32_t net) {
    return (net & side) != 0 && (net & ~side) != 0;
  }));
}

TEST(MinCut, FindsTheSmallestOfTheBestSides) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    MinCut cut;
    for (int vertex = 2; vertex < kVertices; ++vertex) cut.AddVertex();
    std::vector<uint32_t> nets(random() % 14);
    for (uint32_t& members : nets) {
      const int net = cut.AddNet();
      for (size_t pins = 2 + random() % 2; pins > 0; --pins) {
        const int vertex = static_cast<int>(random() % kVertices);
        cut.Connect(net, vertex);
        members |= 1U << vertex;
      }
    }
    uint32_t best = 1;
    for (uint32_t side = 1; side < 1U << kVertices; side += 4) {
      if (NetsCut(nets, side) < NetsCut(nets, best)) best = side;
    }
    const std::vector<bool> sides = cut.Solve();
    uint32_t found = 0;
    for (int vertex = 0; vertex < kVertices; ++vertex) found |= sides[vertex] ? 1U << vertex : 0;
    EXPECT_EQ(found, best) << "trial " << trial;
  }
}

}  // namespace
}  // namespace graft::precision
