#include "graft/cli/part_files.h"

#include <filesystem>
#include <system_error>

#include "absl/container/flat_hash_map.h"
#include "graft/cli/json.h"
#include "graft/io/io.h"
#include "graft/io/replace.h"
#include "graft/ir/status.h"

namespace graft::cli {
namespace {

using Sources = absl::flat_hash_map<std::string, std::string>;

absl::StatusOr<std::string> PathIn(const std::string& folder, const std::string& file) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Invalid(folder, ": cannot make the folder: ", error.message());
  return StrCat(folder, "/", file);
}

// `sources` is null for outputs.
std::string PortsAsJson(const std::vector<Part::Port>& ports, const Sources* sources) {
  std::string json;
  for (const Part::Port& port : ports) {
    StrAppend(json, json.empty() ? "" : ",", "\n    {\"name\": ", JsonString(port.name),
              ", \"type\": ", JsonString(port.type));
    if (port.padded_axis) {
      StrAppend(json, ", \"padded_axis\": ", *port.padded_axis,
                ", \"rows_per_example\": ", port.rows_per_example);
    }
    if (sources != nullptr) {
      const auto source = sources->find(port.name);
      StrAppend(json,
                ", \"from\": ", JsonString(source != sources->end() ? source->second : "host"));
    }
    json += '}';
  }
  return StrCat("[", json, "]");
}

}  // namespace

absl::Status SaveIn(const std::string& folder, const std::string& file, Model& model,
                    std::optional<Format> format) {
  GRAFT_ASSIGN_OR_RETURN(const std::string path, PathIn(folder, file));
  return Save(model, path, {format});
}

absl::Status WriteManifest(const std::string& folder, const Model& model,
                           const PartitionReport& report, std::optional<int64_t> max_batch_size,
                           std::optional<int64_t> max_seq_size) {
  Sources sources;
  for (const Value* input : model.graph().inputs()) sources[std::string(input->name())] = "input";
  std::string json =
      StrCat("{\n \"format_version\": 1,\n \"model_id\": ", JsonString(report.model_id),
             ",\n \"max_batch_size\": ", JsonNumber(max_batch_size),
             ",\n \"max_seq_size\": ", JsonNumber(max_seq_size), ",\n \"parts\": [");
  for (const Part& part : report.parts) {
    StrAppend(json, part.id == 0 ? "" : ",", "\n  {\"id\": ", part.id,
              ", \"function\": ", JsonString(part.name),
              ", \"file\": ", JsonString(part.name + ".onnx"), ", \"nodes\": ", part.num_nodes,
              ",\n   \"inputs\": ", PortsAsJson(part.inputs, &sources),
              ",\n   \"outputs\": ", PortsAsJson(part.outputs, nullptr), "}");
    for (const Part::Port& port : part.outputs) sources[port.name] = part.name;
  }
  json += "\n ]\n}\n";
  GRAFT_ASSIGN_OR_RETURN(const std::string path, PathIn(folder, "manifest.json"));
  return ReplaceFile(path, [&](Sink& sink) {
    sink.Write(json);
    return absl::OkStatus();
  });
}

}  // namespace graft::cli
