// Families of synthetic models that make a careless reader or rewriter quadratic, or overflow its
// stack. Each makes a valid, settled model of about `size` nodes.

#ifndef GRAFT_BENCHMARKS_GRAPHS_H_
#define GRAFT_BENCHMARKS_GRAPHS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/types/span.h"
#include "benchmark/benchmark.h"
#include "graft/ir/model.h"

namespace graft {

struct GraphFamily {
  std::string_view name;
  std::unique_ptr<Model> (*make)(int64_t size);
};

absl::Span<const GraphFamily> GraphFamilies();

// Registers "job/family/size" for each family over growing sizes, with a fit of its complexity.
// `run` is given a model of that family and size, and does the timed loop.
void RegisterOverFamilies(std::string_view job,
                          const std::function<void(benchmark::State&, Model&)>& run);

}  // namespace graft

#endif  // GRAFT_BENCHMARKS_GRAPHS_H_
