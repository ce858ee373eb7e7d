// The program that runs graft's own rewrite tests, and the verbs that they may name.

#include <vector>

#include "graft/ir/status.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/inline.h"
#include "graft/passes/ir_version.h"
#include "graft/tests/rewrite_runner.h"

namespace graft::testing {
namespace {

absl::Status RunInline(Model& model, Directives& directives, OptimizeReport&) {
  InlineOptions options;
  options.only = directives.List("only");
  options.except = directives.List("except");
  options.schema_functions = directives.Flag("schema-functions");
  options.max_nodes = directives.Int("max-nodes").value_or(kMaxNodes);
  return Inline(model, options).status();
}

absl::Status RunConvert(Model& model, Directives& directives, OptimizeReport&) {
  ConvertOpsetOptions options;
  options.exact = directives.Flag("exact");
  const std::optional<int64_t> ir_version = directives.Int("to-ir-version");
  if (const std::optional<int64_t> opset = directives.Int("opset")) {
    GRAFT_RETURN_IF_ERROR(ConvertOpset(model, *opset, options).status());
  }
  return ir_version ? SetIrVersion(model, *ir_version) : absl::OkStatus();
}

std::vector<Verb> Verbs() {
  return {
      OptimizeVerb(),
      // A second run would not find the functions that "only" names.
      {"inline", RunInline, /*keeps_results=*/true, /*is_idempotent=*/false},
      {"convert", RunConvert},
  };
}

}  // namespace
}  // namespace graft::testing

int main(int argc, char** argv) {
  return graft::testing::RunRewriteCases(argc, argv, graft::testing::Verbs());
}
