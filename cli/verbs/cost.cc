#include "graft/passes/cost.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/json.h"
#include "graft/cli/table.h"

namespace graft::cli {
namespace {

using Amount = CostReport::Amount;
using Row = CostReport::Row;

constexpr size_t kMaxUncountedShown = 20;

std::string CountText(const Amount& x) { return x.number ? FormatCount(*x.number) : x.formula; }
std::string BytesText(const Amount& x) { return x.number ? FormatBytes(*x.number) : x.formula; }

std::string AsText(const CostReport& report) {
  const Row& total = report.total;
  Table totals("ll");
  totals.Add({"multiply-adds", CountText(total.macs)});
  totals.Add({"parameters", FormatCount(total.parameters)});
  totals.Add({"weights", FormatBytes(total.weight_bytes)});
  totals.Add({"peak activations", BytesText(total.peak_activation_bytes) +
                                      (total.peak_activation_bytes.number ? "" : " bytes")});
  Table operators("lrrrr");
  operators.Add({"operator", "nodes", "multiply-adds", "parameters", "weights"});
  for (const Row& row : report.operators) {
    if (row.macs.number == 0 && row.parameters == 0) continue;
    operators.Add({row.op, FormatCount(row.num_nodes), CountText(row.macs),
                   FormatCount(row.parameters), FormatBytes(row.weight_bytes)});
  }
  std::string text = StrCat(totals.ToString(), "\n", operators.ToString());
  if (!report.nodes.empty()) {
    Table nodes("llrrrr");
    nodes.Add({"node", "operator", "multiply-adds", "parameters", "weights", "activations"});
    for (const Row& row : report.nodes) {
      nodes.Add({row.name, row.op, CountText(row.macs), FormatCount(row.parameters),
                 FormatBytes(row.weight_bytes), BytesText(row.peak_activation_bytes)});
    }
    StrAppend(text, "\n", nodes.ToString());
  }
  const size_t count = report.uncounted.size();
  const size_t shown = report.nodes.empty() ? std::min(count, kMaxUncountedShown) : count;
  if (count > 0) text += "\nnot counted\n";
  for (size_t i = 0; i < shown; ++i) StrAppend(text, "  ", report.uncounted[i], "\n");
  if (shown < count) StrAppend(text, "  and ", count - shown, " more; --nodes lists them\n");
  return text;
}

std::string JsonOf(const Amount& x) { return x.number ? StrCat(*x.number) : JsonString(x.formula); }

std::string FiguresOf(const Row& row) {
  return StrCat("\"macs\": ", JsonOf(row.macs), ", \"parameters\": ", row.parameters,
                ", \"weight_bytes\": ", row.weight_bytes,
                ", \"peak_activation_bytes\": ", JsonOf(row.peak_activation_bytes));
}

template <typename Item, typename Spell>
std::string JsonList(const char* key, const std::vector<Item>& items, const Spell& spell) {
  std::string text = StrCat(",\n  \"", key, "\": [");
  const char* separator = "\n    ";
  for (const Item& item : items) StrAppend(text, std::exchange(separator, ",\n    "), spell(item));
  return text + (items.empty() ? "]" : "\n  ]");
}

std::string AsJson(const CostReport& report, bool lists_nodes) {
  const auto of_operator = [](const Row& row) {
    return StrCat("{\"op\": ", JsonString(row.op), ", \"count\": ", row.num_nodes, ", ",
                  FiguresOf(row), "}");
  };
  const auto of_node = [](const Row& row) {
    return StrCat("{\"name\": ", JsonString(row.name), ", \"op\": ", JsonString(row.op), ", ",
                  FiguresOf(row), "}");
  };
  return StrCat("{\n  ", FiguresOf(report.total),
                JsonList("operators", report.operators, of_operator),
                lists_nodes ? JsonList("nodes", report.nodes, of_node) : "",
                JsonList("uncounted", report.uncounted, JsonString), "\n}\n");
}

}  // namespace

absl::Status RunCost(Command& command) {
  bool json = false;
  CostOptions options;
  command.Switch("--json", json, "Write JSON");
  command.Switch("--nodes", options.nodes, "List each node too");
  Input input(command);
  command.Example("model.onnx");
  command.Example("model.onnx --dim batch=1 --nodes");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  const absl::StatusOr<CostReport> report = CountCost(*model, options);
  GRAFT_RETURN_IF_ERROR(input.Blame(report.status()));
  return command.console().Write(json ? AsJson(*report, options.nodes) : AsText(*report));
}

}  // namespace graft::cli
