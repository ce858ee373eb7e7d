#include "graft/passes/cost/memory.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "graft/ops/views/traits.h"

namespace graft::cost {
namespace {

class MemoryCounter {
 public:
  explicit MemoryCounter(const Model& model) : buffers_(model.value_capacity()) {
    memory_.at_node.resize(model.node_capacity());
  }

  Memory Take(const Graph& graph) {
    memory_.peak = Count(graph, {});
    return std::move(memory_);
  }

 private:
  struct Buffer {
    const Value* owner = nullptr;  // Of a value that is another shape of it; or the value itself.
    size_t num_readers = 0;        // That are still to run.
    Formula bytes;
  };

  // Returns the most that is alive at once, `outside` included.
  Formula Count(const Graph& graph, Formula outside) {
    for (const Value* input : graph.inputs()) Register(*input, nullptr);
    for (const Node& node : graph.nodes()) {
      ForEachBuffer(node, [](Buffer& buffer) { ++buffer.num_readers; });
      const bool shares = HasTrait(node, kReshaping) || node.Is(Op::kIdentity);
      for (const Value* result : node.outputs()) {
        if (result != nullptr) Register(*result, shares ? node.input(0) : nullptr);
      }
    }
    ForEachBuffer(graph.return_node(), [](Buffer& buffer) { ++buffer.num_readers; });

    Formula alive = std::move(outside);
    const auto release = [&](Buffer& buffer) {
      alive += std::exchange(buffer.bytes, {}).Scaled(-1);
    };
    for (const Value* input : graph.inputs()) {
      if (buffers_[input->id()].num_readers > 0) alive += buffers_[input->id()].bytes;
    }
    Formula peak = alive;
    for (const Node& node : graph.nodes()) {
      for (const Value* result : node.outputs()) {
        if (result != nullptr) alive += buffers_[result->id()].bytes;
      }
      Formula here = alive;
      node.ForEachSubgraph([&](const Graph& body) { Raise(here, Count(body, alive)); });
      Raise(peak, here);
      memory_.at_node[node.id()] = std::move(here);
      ForEachBuffer(node, [&](Buffer& buffer) {
        if (--buffer.num_readers == 0) release(buffer);
      });
      for (const Value* result : node.outputs()) {
        if (result != nullptr && buffers_[result->id()].num_readers == 0) {
          release(buffers_[result->id()]);
        }
      }
    }
    return peak;
  }

  static void Raise(Formula& most, const Formula& other) {
    if (!other.is_known() || other.Estimate() > most.Estimate()) most = other;
  }

  void Register(const Value& value, const Value* source) {
    Buffer& buffer = buffers_[value.id()];
    if (source != nullptr) {
      buffer.owner = buffers_[source->id()].owner;
      return;
    }
    if (value.is_constant_derived() || value.initializer() != nullptr) return;
    const Type& type = value.type();
    const int bits = BitsOf(type.element());
    const Formula bytes = Formula::Product(type.dims()).Scaled(bits / 8.0L);
    if (!type.has_rank() || bits == 0 || !bytes.is_known())
      return memory_.unknown.push_back(&value);
    buffer = {&value, 0, bytes};
  }

  // Those of the node's own graph that it reads.
  template <typename Visit>
  void ForEachBuffer(const Node& node, const Visit& visit) {
    ForEachDependency(node, [&](const Value& value) {
      const Value* owner = buffers_[value.id()].owner;
      if (owner != nullptr && &owner->graph() == &node.graph()) visit(buffers_[owner->id()]);
    });
  }

  std::vector<Buffer> buffers_;  // By value id.
  Memory memory_;
};

}  // namespace

Memory MemoryOf(const Model& model) { return MemoryCounter(model).Take(model.graph()); }

}  // namespace graft::cost
