#include "graft/cli/pass_flags.h"

#include <algorithm>
#include <string_view>

#include "graft/cli/flag_names.h"
#include "graft/cli/table.h"
#include "graft/ir/model.h"
#include "graft/printer/printer.h"

namespace graft::cli {
namespace {

constexpr int64_t kElementsShown = 16;
constexpr size_t kReasonsShown = 3;

// The parts are printed as they stand: printing the whole would settle it under the driver's feet.
std::string Dump(std::string_view after, const Model& model) {
  PrintOptions options;
  options.max_elements = kElementsShown;
  options.types_in_comments = true;
  std::string text = StrCat("# After ", after, "\n", ToText(model.graph(), options));
  for (const Function* function : model.functions()) text += ToText(*function, options);
  return text;
}

std::string Statistics(const OptimizeReport& report) {
  Table rules("lrrl");
  rules.Add({"rule", "rewrites", "declined", "because"});
  for (const OptimizeReport::RuleCounts& rule : report.rules) {
    if (rule.declines.empty()) rules.Add({Printable(rule.name), FormatCount(rule.rewrites)});
    for (size_t i = 0; i < std::min(rule.declines.size(), kReasonsShown); ++i) {
      rules.Add({i == 0 ? rule.name : "", i == 0 ? FormatCount(rule.rewrites) : "",
                 FormatCount(rule.declines[i].count), WithFlags(rule.declines[i].reason)});
    }
  }
  rules.Add({"all rules", FormatCount(report.rewrites)});
  rules.Add({"dead nodes", FormatCount(report.dead_nodes)});

  std::string misses;
  for (const OptimizeReport::RuleCounts& rule : report.rules) {
    if (rule.nearest_miss.empty()) continue;
    StrAppend(misses, "nearest miss of ", Printable(rule.name), ": ", rule.nearest_miss, "\n");
  }

  Table times("lr");
  times.Add({"pass", "time"});
  for (const OptimizeReport::Timing& timing : report.timings) {
    times.Add({timing.name, FormatSeconds(timing.seconds)});
  }
  return StrCat(rules.ToString(), "\n", misses, misses.empty() ? "" : "\n", times.ToString(), "\n");
}

}  // namespace

PassFlags::PassFlags(Command& command) : command_(command) {
  command.Group("Watching the passes");
  command.Switch("--stats", stats_, "Show what fired, why rules declined, and the times");
  command.Words("--print-after", print_after_, "Print the model after these passes or rules");
  command.Switch("--verify-each", verify_each_, "Verify the graph after every rewrite (slow)");
  command.Integer("--max-rewrites", max_rewrites_, 0, "Stop after N rewrites, to bisect a fault");
  command.Group(nullptr);
}

absl::Status PassFlags::Apply(OptimizeOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(registry_, command_.Registry());
  Console& console = command_.console();
  options.registry = &*registry_;
  options.extra_rules = command_.extensions().rules;
  options.verify_each = verify_each_;
  options.max_rewrites = max_rewrites_;
  options.count_declines = stats_;
  options.observed = print_after_;
  options.observer = [&console](std::string_view name, Model& model) {
    console.Report(Dump(name, model));
  };
  options.progress = [&console](std::string_view name) { console.Stage(name); };
  return absl::OkStatus();
}

void PassFlags::Show(const OptimizeReport& report) const {
  if (stats_) command_.console().Report(Statistics(report));
  command_.Warn(report.notices);
}

}  // namespace graft::cli
