// What watches a run: counts, timing, the verifier, and the caller's callbacks.

#ifndef GRAFT_PASSES_ENGINE_OBSERVERS_H_
#define GRAFT_PASSES_ENGINE_OBSERVERS_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"
#include "graft/passes/options.h"

namespace graft {

// Runs one pass or phase: announces it, adds its time to the report, and afterwards verifies and
// shows the model if the options ask for that.
absl::Status RunPass(std::string_view name, Model& model, const OptimizeOptions& options,
                     OptimizeReport& report, absl::FunctionRef<absl::Status()> pass);

// Does the last part of RunPass, for a pass, a phase or one firing of a rule.
absl::Status Observe(std::string_view name, Model& model, const OptimizeOptions& options);

// Counts what each rule did.
class RuleTally {
 public:
  explicit RuleTally(absl::Span<const Rule* const> rules) : rules_(rules), rows_(rules.size()) {}

  void Fired(size_t rule) { ++rows_[rule].rewrites; }
  void Declined(size_t rule, const char* reason) { ++rows_[rule].declines[reason]; }
  void AddTo(OptimizeReport& report) const;

 private:
  struct Row {
    uint64_t rewrites = 0;
    std::map<std::string_view, uint64_t> declines;
  };

  absl::Span<const Rule* const> rules_;
  std::vector<Row> rows_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_ENGINE_OBSERVERS_H_
