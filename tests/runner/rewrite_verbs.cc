// The program that runs graft's own rewrite tests, and the verbs that they may name.

#include <vector>

#include "graft/ir/status.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/inline.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/partition/partition.h"
#include "graft/passes/precision.h"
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

absl::Status RunPartition(Model& model, Directives& directives, OptimizeReport& /*report*/) {
  PartitionOptions options;
  options.ops = directives.List("ops");
  options.block_ops = directives.List("block-ops");
  options.block_nodes = directives.List("block-nodes");
  options.min_ops = static_cast<size_t>(directives.Int("min-ops").value_or(1));
  options.max_batch_size = directives.Int("max-batch-size");
  options.adjust_batch = !directives.Flag("no-adjust-batch");
  return Partition(model, options).status();
}

absl::Status RunInfer(Model& model, Directives& /*directives*/, OptimizeReport& /*report*/) {
  InferShapes(model);
  return absl::OkStatus();
}

absl::Status RunPrecision(Model& model, Directives& directives, OptimizeReport& /*report*/) {
  PrecisionOptions options;
  options.precision = ElementTypeNamed(directives.Text("to").value_or("float16"));
  options.convert_ports = directives.Flag("convert-ports");
  options.keep_float = directives.List("keep-float");
  return ChangePrecision(model, options).status();
}

std::vector<Verb> Verbs() {
  return {
      OptimizeVerb(),
      // A second run would not find the functions that "only" names.
      {"inline", RunInline, /*keeps_results=*/true, /*is_idempotent=*/false},
      {"convert", RunConvert},
      {"partition", RunPartition, /*keeps_results=*/true, /*is_idempotent=*/false},
      {"precision", RunPrecision, /*keeps_results=*/false},
      {"infer", RunInfer, /*keeps_results=*/true, /*is_idempotent=*/true, /*declares_types=*/true},
  };
}

}  // namespace
}  // namespace graft::testing

int main(int argc, char** argv) {
  return graft::testing::RunRewriteCases(argc, argv, graft::testing::Verbs());
}
