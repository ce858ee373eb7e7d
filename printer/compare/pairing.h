// Which parts of one model correspond to which of another.

#ifndef GRAFT_PRINTER_COMPARE_PAIRING_H_
#define GRAFT_PRINTER_COMPARE_PAIRING_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "graft/ir/model.h"

namespace graft::diff {

// A one-to-one relation between the nodes, or the values, of two models.
template <typename T>
class Partners {
 public:
  Partners(size_t first_capacity, size_t second_capacity)
      : of_first_(first_capacity), of_second_(second_capacity) {}

  // Null if it has none.
  const T* OfFirst(const T& item) const { return of_first_[item.id()]; }
  const T* OfSecond(const T& item) const { return of_second_[item.id()]; }
  bool AreFree(const T& a, const T& b) const { return !OfFirst(a) && !OfSecond(b); }
  void Join(const T& a, const T& b) {
    of_first_[a.id()] = &b;
    of_second_[b.id()] = &a;
  }
  // Two absent items correspond too.
  bool Correspond(const T* a, const T* b) const { return a && b ? OfFirst(*a) == b : a == b; }

 private:
  std::vector<const T*> of_first_;
  std::vector<const T*> of_second_;
};

// Paired nodes have the same operator, and lie in paired graphs.
struct Pairing {
  Partners<Node> nodes;
  Partners<Value> values;
  std::vector<std::pair<const Graph*, const Graph*>> graphs;
};

// If the models have the same structure, everything is paired, and so are all the inputs of paired
// nodes. Otherwise the pairing is a best effort. It reads only the first bytes of weights. Linear.
Pairing PairModels(const Model& first, const Model& second);

// Calls `visit` once for each name among the attributes, with null for a side that lacks it.
void ZipAttributes(absl::Span<const Attribute> first, absl::Span<const Attribute> second,
                   absl::FunctionRef<void(const Attribute*, const Attribute*)> visit);

// Likewise for the functions of two models.
void ZipFunctions(const Model& first, const Model& second,
                  absl::FunctionRef<void(const Function*, const Function*)> visit);

// Likewise for the positions of the inputs, or the outputs, of two graphs, with -1 for a side that
// lacks one. Those of main graphs go by name, and others by position.
enum class Ports : uint8_t { kInputs, kOutputs };
void ZipPorts(const Graph& first, const Graph& second, Ports ports,
              absl::FunctionRef<void(int64_t, int64_t)> visit);

}  // namespace graft::diff

#endif  // GRAFT_PRINTER_COMPARE_PAIRING_H_
