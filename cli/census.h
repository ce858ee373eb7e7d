// Counts of what a model holds, and the table that compares two of them.

#ifndef GRAFT_CLI_CENSUS_H_
#define GRAFT_CLI_CENSUS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/model.h"

namespace graft::cli {

// Over the main graph, the functions and all subgraphs. It reads no weights.
struct Census {
  struct Operator {
    std::string domain;
    std::string type;
    uint64_t count = 0;

    // "Add", "com.microsoft:Attention".
    std::string Label() const;
  };

  explicit Census(const Model& model);

  std::vector<Operator> operators;  // Commonest first. Overloads count as one.
  uint64_t nodes = 0;
  uint64_t subgraphs = 0;
  uint64_t functions = 0;
  uint64_t initializers = 0;
  // Of the initializers and the tensors in attributes.
  uint64_t weight_bytes = 0;
  uint64_t external_bytes = 0;
  std::vector<std::string> data_files;  // Sorted.
};

// The summary that a rewriting verb ends with. Make it first, since it starts the clock.
class BeforeAndAfter {
 public:
  void Before(const Model& model, const std::string& path);
  // Adds a row, if both are known.
  void SetMacs(std::optional<int64_t> before, std::optional<int64_t> after) {
    if (before && after) macs_ = {*before, *after};
  }
  std::string After(const Model& model, const std::string& path) const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<Census> before_;
  uint64_t inlined_nodes_ = 0;
  std::optional<uint64_t> file_size_;
  std::optional<std::pair<int64_t, int64_t>> macs_;
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_CENSUS_H_
