// Splitting vertices in two so that the fewest nets have a vertex on each side.

#ifndef GRAFT_PASSES_PRECISION_MIN_CUT_H_
#define GRAFT_PASSES_PRECISION_MIN_CUT_H_

#include <cstdint>
#include <vector>

namespace graft::precision {

// A net is a set of vertices: here a value's producer and readers, which need a Cast if they
// differ.
class MinCut {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;

  MinCut() : first_edge_(2, kNone) {}

  int AddVertex();
  int AddNet();
  void Connect(int net, int vertex);

  // For each vertex, whether it is on the source's side. Of the best cuts, this one puts the fewest
  // there. It is Dinic's algorithm with a bound on the rounds, so it is linear; past the bound, the
  // source stands alone.
  std::vector<bool> Solve();

 private:
  static constexpr int kNone = -1;
  // Edges come in pairs, so `edge ^ 1` is the reverse.
  struct Edge {
    int to;
    int next;
    int32_t capacity;
  };

  void AddEdge(int from, int to, int32_t capacity);
  std::vector<int> Levels() const;
  void Saturate(const std::vector<int>& levels);

  std::vector<int> first_edge_;
  std::vector<Edge> edges_;
};

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_MIN_CUT_H_
