// Which nodes the driver has to look at again.

#ifndef GRAFT_PASSES_ENGINE_WORKLIST_H_
#define GRAFT_PASSES_ENGINE_WORKLIST_H_

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/container/flat_hash_map.h"
#include "graft/ir/model.h"

namespace graft {

// A sweep visits every node in order, so a node ahead of it only needs a mark. One behind it, or a
// new one, is queued.
class Worklist {
 public:
  // Why a node is visited.
  struct Marks {
    bool is_near_edit = false;  // Rules of earlier phases may apply now.
    bool is_stale = false;      // Its inputs or their facts changed, so it is inferred again.
    bool is_new = false;
  };

  explicit Worklist(const Model& model) : model_(model) {}

  // Takes note of a node that is there before the first sweep.
  void Add(const Node& node) {
    EntryOf(node) = {node.generation() + 1, 0, false, {true, true, false}};
  }
  bool Knows(const Node& node) { return EntryOf(node).generation == node.generation() + 1; }

  void StartSweep() {
    ++sweep_;
    wide_visits_.clear();
  }
  // The sweep is done with `node`.
  void Pass(const Node& node) { EntryOf(node).sweep = sweep_; }
  bool HasPassed(const Node& node) { return EntryOf(node).sweep == sweep_; }

  void Wake(Node& node, bool is_stale) {
    Entry& entry = EntryOf(node);
    if (entry.generation != node.generation() + 1) {
      entry = {node.generation() + 1, sweep_, false, {true, true, true}};
    }
    entry.marks.is_near_edit = true;
    entry.marks.is_stale |= is_stale;
    if (entry.sweep == sweep_ && !entry.is_queued) Enqueue(node, entry);
  }

  bool is_empty() const { return queue_.empty() && wide_.empty(); }
  // The next woken node, or null. A wide one comes only if `with_wide`.
  Node* Next(bool with_wide) {
    while (!queue_.empty() || (with_wide && !wide_.empty())) {
      std::deque<Node*>& source = queue_.empty() ? wide_ : queue_;
      Node* node = source.front();
      source.pop_front();
      EntryOf(*node).is_queued = false;
      if (!node->is_erased()) return node;
    }
    return nullptr;
  }

  Marks TakeMarks(const Node& node) { return std::exchange(EntryOf(node).marks, {}); }

 private:
  // A visit costs a node's width, and each of its inputs may wake it. So wider nodes than this wait
  // for the end of the sweep.
  static constexpr size_t kWide = 64;
  // Each visit to a wide node may enable one edit that wakes it again. After this many it keeps its
  // marks for the next sweep.
  static constexpr int kMaxWideVisits = 8;

  struct Entry {
    uint32_t generation = 0;  // The node's plus one.
    uint32_t sweep = 0;       // The last that passed it.
    bool is_queued = false;
    Marks marks;
  };

  Entry& EntryOf(const Node& node) {
    if (node.id() >= entries_.size()) entries_.resize(model_.node_capacity() * 5 / 4 + 16);
    return entries_[node.id()];
  }

  // Out of line, since most nodes that wake are ahead of the sweep.
  ABSL_ATTRIBUTE_NOINLINE void Enqueue(Node& node, Entry& entry) {
    const bool is_wide = node.num_inputs() + node.num_outputs() > kWide && !entry.marks.is_new;
    if (is_wide && ++wide_visits_[node.id()] > kMaxWideVisits) return;
    entry.is_queued = true;
    (is_wide ? wide_ : queue_).push_back(&node);
  }

  const Model& model_;
  std::vector<Entry> entries_;
  std::deque<Node*> queue_;
  std::deque<Node*> wide_;
  absl::flat_hash_map<uint32_t, int> wide_visits_;
  uint32_t sweep_ = 0;
};

}  // namespace graft

#endif  // GRAFT_PASSES_ENGINE_WORKLIST_H_
