#include "graft/passes/precision/min_cut.h"

#include <cstddef>

namespace graft::precision {
namespace {

constexpr int32_t kUnbounded = 1 << 30;
// Real models take two or three.
constexpr int kMaxRounds = 32;

}  // namespace

int MinCut::AddVertex() {
  first_edge_.push_back(kNone);
  return static_cast<int>(first_edge_.size()) - 1;
}

// Two vertices, and between them the one edge that a cut can afford.
int MinCut::AddNet() {
  const int entry = AddVertex();
  AddEdge(entry, AddVertex(), 1);
  return entry;
}

void MinCut::Connect(int net, int vertex) {
  if (vertex != kSink) AddEdge(vertex, net, kUnbounded);
  if (vertex != kSource) AddEdge(net + 1, vertex, kUnbounded);
}

void MinCut::AddEdge(int from, int to, int32_t capacity) {
  const int index = static_cast<int>(edges_.size());
  edges_.push_back({to, first_edge_[from], capacity});
  edges_.push_back({from, first_edge_[to], 0});
  first_edge_[from] = index;
  first_edge_[to] = index + 1;
}

// The distances from the source, along edges that can take more.
std::vector<int> MinCut::Levels() const {
  std::vector<int> levels(first_edge_.size(), kNone);
  std::vector<int> queue = {kSource};
  levels[kSource] = 0;
  for (size_t i = 0; i < queue.size(); ++i) {
    const int from = queue[i];
    for (int index = first_edge_[from]; index != kNone; index = edges_[index].next) {
      const Edge& edge = edges_[index];
      if (edge.capacity == 0 || levels[edge.to] != kNone) continue;
      levels[edge.to] = levels[from] + 1;
      if (edge.to != kSink) queue.push_back(edge.to);
    }
  }
  return levels;
}

// Sends one unit along each path that climbs the levels. The sink ends a path at any level.
void MinCut::Saturate(const std::vector<int>& levels) {
  std::vector<int> untried = first_edge_;
  std::vector<int> path;
  while (true) {
    const int at = path.empty() ? kSource : edges_[path.back()].to;
    if (at == kSink) {
      for (const int index : path) {
        --edges_[index].capacity;
        ++edges_[index ^ 1].capacity;
      }
      path.clear();
    } else if (untried[at] != kNone) {
      const Edge& edge = edges_[untried[at]];
      const bool climbs = levels[edge.to] == levels[at] + 1 && untried[edge.to] != kNone;
      if (edge.capacity > 0 && (edge.to == kSink || climbs)) {
        path.push_back(untried[at]);
      } else {
        untried[at] = edge.next;
      }
    } else if (path.empty()) {
      return;
    } else {
      path.pop_back();
    }
  }
}

std::vector<bool> MinCut::Solve() {
  std::vector<bool> sides(first_edge_.size());
  sides[kSource] = true;
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::vector<int> levels = Levels();
    if (levels[kSink] == kNone) {
      for (size_t i = 0; i < sides.size(); ++i) sides[i] = levels[i] != kNone;
      break;
    }
    Saturate(levels);
  }
  return sides;
}

}  // namespace graft::precision
