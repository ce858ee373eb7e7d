#include "graft/passes/precision/weights.h"

#include <optional>
#include <utility>

#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"

namespace graft::precision {
namespace {

// Below this, the new nodes and names take more bytes than the codes save.
constexpr int64_t kLeastElements = 256;

bool IsProduct(const Node& node) { return node.Is(Op::kMatMul) || node.Is(Op::kGemm); }

bool SwapsAxes(const Node& node) {
  if (!node.Is(Op::kTranspose)) return false;
  const MaybeInts perm = PermutationOf(TransposeOp(node), 2);
  return perm && (*perm)[0] == 1;
}

// Goes through the uses of one stored tensor.
class Survey {
 public:
  Survey(bool with_tables, const KeepList& keep) : with_tables_(with_tables), keep_(keep) {}

  // Nothing if it is no weight.
  std::optional<Weight> Of(Value& value, const Tensor& tensor) {
    weight_.value = &value;
    if (value.constant() == nullptr) {
      Refuse(value.is_input() ? "it is an input, which a caller may override (see "
                                "`freeze_initializers`)"
                              : "it is sparse, or the model refers to it by name");
    }
    if (tensor.rank() != 2) Refuse("it is not a matrix");
    if (tensor.count() < kLeastElements) Refuse("it is small");
    if (BitsOf(tensor.element()) != 16 && tensor.element() != ElementType::kFloat) {
      Refuse("its type is not float, float16 or bfloat16");
    }
    for (const Use& use : value.uses()) {
      if (SwapsAxes(use.user())) {
        SeeTranspose(use.user());
      } else {
        See(use, /*is_swapped=*/false);
      }
    }
    if (!weight_.products.empty() && has_unranked_lookup_) {
      Refuse("a product shares it with a Gather whose indices have no known rank");
    }
    return is_weight_ ? std::optional(std::move(weight_)) : std::nullopt;
  }

 private:
  void Refuse(const char* reason) {
    if (weight_.obstacle == nullptr) weight_.obstacle = reason;
  }

  void SeeTranspose(Node& node) {
    if (keep_.Contains(*node.output())) Refuse("`keep_float` names it or a reader");
    weight_.transposes.push_back(&node);
    for (const Use& use : node.output()->uses()) See(use, /*is_swapped=*/true);
  }

  void See(const Use& use, bool is_swapped) {
    Node& node = use.user();
    if (IsProduct(node) && use.index() == GemmOp::kB) {
      Take(node, weight_.products, is_swapped != (node.Is(Op::kGemm) && GemmOp(node).trans_b()));
    } else if (IsProduct(node) && use.index() == GemmOp::kA) {
      is_weight_ = true;
      Refuse("it is the left operand of a product");
    } else if (node.Is(Op::kGather) && use.index() == GatherOp::kData && !is_swapped &&
               NormalizeAxis(GatherOp(node).axis(), 2) == 0) {
      if (!with_tables_) return Refuse("a Gather reads it too (see `quantize_embeddings`)");
      has_unranked_lookup_ |= GatherOp(node).indices()->type().rank() < 0;
      Take(node, weight_.lookups, /*is_transposed=*/true);
    } else if (node.callee() != nullptr) {
      is_weight_ |= weight_.obstacle == nullptr;
      Refuse("it is passed to a function, which would have to be inlined");
    } else {
      Refuse("another reader needs its floats");
    }
  }

  void Take(Node& reader, std::vector<Node*>& readers, bool is_transposed) {
    if (keep_.Contains(reader)) Refuse("`keep_float` names it or a reader");
    if (weight_.products.size() + weight_.lookups.size() > 0 &&
        weight_.is_transposed != is_transposed) {
      Refuse("its readers sum along different axes");
    }
    is_weight_ = true;
    weight_.is_transposed = is_transposed;
    readers.push_back(&reader);
  }

  const bool with_tables_;
  const KeepList& keep_;
  Weight weight_;
  bool is_weight_ = false;
  bool has_unranked_lookup_ = false;
};

}  // namespace

std::vector<Weight> FindWeights(const Model& model, bool with_tables, const KeepList& keep) {
  std::vector<Weight> weights;
  const auto consider = [&](Value& value, const Tensor* tensor) {
    if (tensor == nullptr || !IsFloat(tensor->element())) return;
    if (std::optional<Weight> weight = Survey(with_tables, keep).Of(value, *tensor)) {
      weights.push_back(*std::move(weight));
    }
  };
  ForEachGraph(model, [&](const Graph& graph) {
    for (Value& value : graph.initializers()) consider(value, value.initializer());
    for (const Node& node : graph.nodes()) {
      if (node.output() != nullptr) consider(*node.output(), node.output()->constant());
    }
  });
  return weights;
}

}  // namespace graft::precision
