#include "graft/passes/rules/common/growth.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "graft/ops/eval/evaluate.h"

namespace graft {
namespace {

// A rewrite within these two costs about what the node itself did, and draws on no budget.
constexpr int64_t kFreeBytes = 256;
constexpr int64_t kFreeSteps = 4096;
// About a tenth of a second.
constexpr int64_t kStepsPerNode = int64_t{1} << 27;
// Enough for any one pass over a weight.
constexpr int64_t kStepsPerWeightByte = 32;
constexpr int64_t kMaxWeightBytes = int64_t{1} << 48;
// Inputs are scanned up to this many, which keeps a visit O(1) for each.
constexpr size_t kMaxScan = 16;

}  // namespace

Budget& Budget::Of(Rewriter& rewriter) {
  auto& budget = rewriter.State<Budget>();
  if (!budget.is_open_) budget.Open(rewriter.graph(), rewriter.options().fold_limit);
  return budget;
}

void Budget::Open(Graph& graph, uint64_t fold_limit) {
  Graph* root = &graph;
  while (root->parent() != nullptr) root = root->parent();
  int64_t nodes = 0;
  int64_t weights = 0;
  const auto weigh = [&](const Value* value) {
    const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
    if (tensor != nullptr) weights = std::min(weights + SizeOf(*tensor), kMaxWeightBytes);
  };
  ForEachGraph(*root, [&](Graph& each) {
    nodes += static_cast<int64_t>(each.num_nodes());
    for (const Value& value : each.initializers()) weigh(&value);
    for (const Node& node : each.nodes()) weigh(node.output());
  });
  // A model may have thousands of functions.
  const int64_t share = root->function() == nullptr ? 16 : 1;
  limit_ = static_cast<int64_t>(std::min(fold_limit, uint64_t{1} << 56));
  bytes_ = share * limit_ + nodes * 1024 + weights / 8;
  steps_ = share * kStepsPerNode / 2 + nodes * kFreeSteps + weights * 4 * kStepsPerWeightByte;
  is_open_ = true;
}

int64_t Budget::room() const { return std::min(limit_, std::max(bytes_, kFreeBytes)); }

void Budget::Grow(int64_t bytes) {
  if (std::abs(bytes) > kFreeBytes) bytes_ -= bytes;
}

bool Budget::TryToGrow(int64_t bytes) {
  if (bytes > room()) return false;
  Grow(bytes);
  return true;
}

int64_t Budget::StepsFor(int64_t weight_bytes) const {
  return std::min(kStepsPerNode + std::min(weight_bytes, kMaxWeightBytes) * kStepsPerWeightByte,
                  std::max(steps_, kFreeSteps));
}

void Budget::Work(int64_t steps) {
  if (steps > kFreeSteps) steps_ -= steps;
}

int64_t SizeOf(const Tensor& tensor) { return static_cast<int64_t>(StoredSize(tensor)); }

int64_t DyingBytes(const Node& node) {
  int64_t bytes = 0;
  for (const Use& use : node.operands()) {
    const Value* value = use.value();
    if (value == nullptr || value->constant() == nullptr) continue;
    if (value->has_one_use()) {
      bytes += SizeOf(*value->constant());
    } else if (value->num_uses() <= node.num_inputs() && node.num_inputs() <= kMaxScan &&
               value->IsUsedOnlyBy(node)) {
      bytes += SizeOf(*value->constant()) / static_cast<int64_t>(value->num_uses());
    }
  }
  return bytes;
}

}  // namespace graft
