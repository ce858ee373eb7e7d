// graft's own hash table and path helpers, against what the standard library and Abseil offer.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "benchmark/benchmark.h"
#include "graft/ir/arena.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/serialization/files/path.h"

namespace graft {
namespace {

// Interning: each name comes twice, and is new the first time.
template <typename Intern>
void InternNames(benchmark::State& state, const Intern& intern) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < 2 * state.range(0); ++i) {
    names.push_back("/model/layers." + std::to_string(i % state.range(0)) + "/Add_output_0");
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(intern(names));
}

void OwnTable(benchmark::State& state) {
  InternNames(state, [](const std::vector<std::string>& names) {
    Arena arena;
    HashTable<const std::string*> table(arena);
    size_t count = 0;
    for (const std::string& name : names) {
      const std::string*& entry = table.FindOrInsert(
          MixBytes(0, name), [&](const std::string* other) { return *other == name; });
      if (entry != nullptr) continue;
      entry = &name;
      ++count;
    }
    return count;
  });
}

// The sets get the same hash and the same items.
struct HashOfName {
  size_t operator()(const std::string* name) const { return MixBytes(0, *name); }
};
struct SameName {
  bool operator()(const std::string* a, const std::string* b) const { return *a == *b; }
};

template <typename Set>
void InternInSet(benchmark::State& state) {
  InternNames(state, [](const std::vector<std::string>& names) {
    Set set;
    for (const std::string& name : names) set.insert(&name);
    return set.size();
  });
}

void AbseilSet(benchmark::State& state) {
  InternInSet<absl::flat_hash_set<const std::string*, HashOfName, SameName>>(state);
}
void StandardSet(benchmark::State& state) {
  InternInSet<std::unordered_set<const std::string*, HashOfName, SameName>>(state);
}

// The reader asks this of every external tensor.
constexpr std::string_view kLocation = "weights/model.onnx.data";

void OwnPath(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(StaysBelowFolder(kLocation));
}

void StandardPath(benchmark::State& state) {
  while (state.KeepRunning()) {
    const std::filesystem::path path = std::filesystem::path(kLocation).lexically_normal();
    benchmark::DoNotOptimize(path.is_relative() && path != "." && *path.begin() != "..");
  }
}

BENCHMARK(OwnTable)->RangeMultiplier(32)->Range(1 << 10, 1 << 20);
BENCHMARK(AbseilSet)->RangeMultiplier(32)->Range(1 << 10, 1 << 20);
BENCHMARK(StandardSet)->RangeMultiplier(32)->Range(1 << 10, 1 << 20);
BENCHMARK(OwnPath);
BENCHMARK(StandardPath);

}  // namespace
}  // namespace graft
