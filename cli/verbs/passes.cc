#include "graft/cli/command.h"
#include "graft/cli/table.h"
#include "graft/passes/engine/pass_names.h"
#include "graft/passes/optimize.h"

namespace graft::cli {

absl::Status RunPasses(Command& command) {
  GRAFT_RETURN_IF_ERROR(command.Parse());

  Table table("lll");
  table.Add({"name", "phase", "what it does"});
  table.Add(
      {StrCat(kInlinePass), "first", "Replaces calls of the model's functions with their bodies"});
  table.Add({StrCat(kDeadCodePass), "always", "Removes what no output needs"});
  table.Add({StrCat(kDeclareShapesPass), "last", "Declares the shapes that runtimes cannot infer"});
  for (const std::vector<RuleFamily>& families : {StandardRules(), command.extensions().rules}) {
    for (const RuleFamily& family : families) {
      table.Add({StrCat(family.name)});
      for (const Rule& rule : family.rules) {
        table.Add({StrCat("  ", rule.name, rule.is_exact ? "" : " *"), StrCat(NameOf(rule.phase)),
                   StrCat(rule.summary)});
      }
    }
  }
  return command.console().Write(
      StrCat(table.ToString(), "\n* May change rounding or signed zeros; --exact leaves it out.\n",
             "--passes, --skip and --print-after take any of these names.\n"));
}

}  // namespace graft::cli
