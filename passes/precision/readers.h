// The nodes that read a quantized weight, in place of a product or a Gather.

#ifndef GRAFT_PASSES_PRECISION_READERS_H_
#define GRAFT_PASSES_PRECISION_READERS_H_

#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/ops/recipes/quantized.h"

namespace graft::precision {

inline constexpr char kMicrosoftDomain[] = "com.microsoft";
inline constexpr char kMatMulNBits[] = "MatMulNBits";
inline constexpr char kGatherBlockQuantized[] = "GatherBlockQuantized";

// A quantized matrix [rows, columns] in a graph.
struct StoredMatrix {
  bool is_packed() const { return format.order == recipes::BlockFormat::Order::kPackedColumns; }

  recipes::BlockFormat format;
  bool has_blocks = true;  // Otherwise each column has one scale.
  ElementType element = ElementType::kFloat;
  int64_t rows = 0;
  int64_t columns = 0;
  Value* codes = nullptr;
  Value* scales = nullptr;
  Value* zero_points = nullptr;
};

// Give it each graph's nodes in their order.
class ReaderWriter {
 public:
  // Erases `reader`, a MatMul, Gemm or Gather.
  void Replace(Node& reader, const StoredMatrix& matrix);

  // Some product got its floats from an enclosing graph, which computes them in every run.
  bool dequantizes_outside() const { return dequantizes_outside_; }

 private:
  Value* Gemm(const Node& node, const StoredMatrix& matrix, Builder& builder);
  Value* Product(const Node& reader, Value* x, const StoredMatrix& matrix, Builder& builder);
  Value* IntegerProduct(Value* x, const StoredMatrix& matrix, Builder& builder);

  // The DynamicQuantizeLinear of a value, for each graph that has one.
  absl::flat_hash_map<std::pair<const Value*, const Graph*>, const Node*> quantizers_;
  bool dequantizes_outside_ = false;
};

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_READERS_H_
