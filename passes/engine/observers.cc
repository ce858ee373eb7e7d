#include "graft/passes/engine/observers.h"

#include <algorithm>
#include <chrono>

#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"

namespace graft {
namespace {

template <typename Row>
Row& RowNamed(std::vector<Row>& rows, std::string Row::*field, std::string_view name) {
  for (Row& row : rows) {
    if (row.*field == name) return row;
  }
  rows.emplace_back().*field = name;
  return rows.back();
}

}  // namespace

absl::Status Observe(std::string_view name, Model& model, const OptimizeOptions& options) {
  if (options.verify_each) {
    if (const absl::Status status = Verify(model); !status.ok()) {
      return absl::InternalError(
          StrCat("the graph is broken after ", name, ": ", MessageOf(status)));
    }
  }
  const std::vector<std::string>& names = options.observed;
  if (options.observer && std::find(names.begin(), names.end(), name) != names.end()) {
    // Printing settles a model, which would disturb the run.
    options.observer(name, *CloneModel(model));
  }
  return absl::OkStatus();
}

absl::Status RunPass(std::string_view name, Model& model, const OptimizeOptions& options,
                     OptimizeReport& report, absl::FunctionRef<absl::Status()> pass) {
  using Clock = std::chrono::steady_clock;
  if (options.progress) options.progress(name);
  const Clock::time_point start = Clock::now();
  GRAFT_RETURN_IF_ERROR(pass());
  RowNamed(report.timings, &OptimizeReport::Timing::name, name).seconds +=
      std::chrono::duration<double>(Clock::now() - start).count();
  return Observe(name, model, options);
}

void RuleTally::AddTo(OptimizeReport& report) const {
  using Decline = OptimizeReport::Decline;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    if (row.rewrites == 0 && row.declines.empty()) continue;
    auto& counts = RowNamed(report.rules, &OptimizeReport::RuleCounts::name, rules_[i]->name);
    counts.rewrites += row.rewrites;
    for (const auto& [reason, count] : row.declines) {
      RowNamed(counts.declines, &Decline::reason, reason).count += count;
    }
    std::stable_sort(counts.declines.begin(), counts.declines.end(),
                     [](const Decline& a, const Decline& b) { return a.count > b.count; });
  }
}

}  // namespace graft
