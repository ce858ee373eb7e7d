#include "graft/passes/partition/bounds.h"

#include "absl/strings/ascii.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/json.h"
#include "graft/verbs/dialects.h"

namespace graft::cli {
namespace {

std::string DimsAsJson(const BoundShape& bound) {
  if (!bound.dims) return "null";
  std::string list;
  for (const int64_t dim : *bound.dims)
    StrAppend(list, list.empty() ? "" : ", ", dim < 0 ? "null" : StrCat(dim));
  return StrCat("[", list, "]");
}

absl::Status WriteBounds(const BoundOptions& options, const std::vector<BoundShape>& bounds,
                         Console& console) {
  GRAFT_RETURN_IF_ERROR(console.Write(
      StrCat("{\n \"max_batch_size\": ", options.max_batch_size,
             ",\n \"max_seq_size\": ", JsonNumber(options.max_seq_size), ",\n \"blobs\": {")));
  const char* separator = "\n  ";
  for (const BoundShape& bound : bounds) {
    GRAFT_RETURN_IF_ERROR(console.Write(StrCat(
        std::exchange(separator, ",\n  "), JsonString(bound.value->name()), ": {\"data_type\": \"",
        absl::AsciiStrToUpper(std::string(NameOf(bound.element))),
        "\", \"dims\": ", DimsAsJson(bound), ", \"dim_type\": \"", NameOf(bound.dim_type), "\"}")));
  }
  return console.Write("\n }\n}\n");
}

}  // namespace

absl::Status RunBounds(Command& command) {
  BoundOptions options;
  std::optional<int64_t> max_batch_size;
  command.Integer("--max-batch-size", max_batch_size, 1, "The largest batch (required)");
  command.Integer("--max-seq-size", options.max_seq_size, 1,
                  "The bound on every other dynamic dim");
  Input input(command);
  command.Example("model.onnx --max-batch-size 8 --max-seq-size 128");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  if (!max_batch_size) return UsageError("--max-batch-size is required");
  options.max_batch_size = *max_batch_size;
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  const absl::StatusOr<std::vector<BoundShape>> bounds = verbs::Bounds(*model, options);
  GRAFT_RETURN_IF_ERROR(input.Blame(bounds.status()));
  return WriteBounds(options, *bounds, command.console());
}

}  // namespace graft::cli
