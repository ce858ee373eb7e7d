#include "graft/cli/part_files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>
#include <system_error>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/cli/census.h"
#include "graft/cli/json.h"
#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/serialization/files/replace.h"

namespace graft::cli {
namespace {

constexpr char kManifest[] = "manifest.json";

using Sources = absl::flat_hash_map<std::string, std::string>;

absl::Status MakeFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Invalid(folder, ": cannot make the folder: ", error.message());
  return absl::OkStatus();
}

// The error passes through the partitioner, where kNotFound would be taken for a flag's fault.
absl::Status SaveFile(Model& model, const std::string& path, std::optional<Format> format) {
  const absl::Status status = Save(model, path, {format});
  return absl::IsNotFound(status) ? Invalid(MessageOf(status)) : status;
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

// The parts that the manifest in `folder` lists, and the data files that were written with them.
// A manifest that graft did not write lists nothing.
absl::flat_hash_set<std::string> PublishedFiles(const std::filesystem::path& folder) {
  absl::flat_hash_set<std::string> files;
  const auto is_file = [&](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(folder / name, ignored);
  };
  if (!is_file(kManifest)) return files;
  const Json manifest =
      Json::parse(std::ifstream(folder / kManifest), nullptr, /*allow_exceptions=*/false);
  const auto parts = manifest.find("parts");
  if (!manifest.contains("format_version") || parts == manifest.end()) return files;
  for (const Json& part : *parts) {
    const auto id = part.find("id");
    const auto listed = part.find("file");
    if (id == part.end() || !id->is_number_unsigned() || listed == part.end()) continue;
    const std::string file = StrCat("part_", id->get<uint64_t>(), ".onnx");
    if (*listed != file || !is_file(file)) continue;
    files.insert(file);
    const std::string data = file + ".data";
    if (!is_file(data)) continue;
    const absl::StatusOr<std::unique_ptr<Model>> model = Load(folder / file);
    if (!model.ok()) continue;
    for (const std::string& location : Census(**model).data_files) {
      if (location == data) files.insert(data);
    }
  }
  return files;
}

}  // namespace

absl::Status SaveIn(const std::string& folder, const std::string& file, Model& model,
                    std::optional<Format> format) {
  GRAFT_RETURN_IF_ERROR(MakeFolder(folder));
  return SaveFile(model, StrCat(folder, "/", file), format);
}

PartsFolder::~PartsFolder() {
  std::error_code ignored;
  if (!waiting_.empty()) std::filesystem::remove_all(waiting_, ignored);
  // Only those that are empty go.
  for (const std::filesystem::path& folder : made_) std::filesystem::remove(folder, ignored);
}

absl::StatusOr<std::string> PartsFolder::WaitingPath(const std::string& file) {
  std::error_code ignored;
  if (waiting_.empty()) {
    for (std::filesystem::path folder = path_;
         folder.has_relative_path() && !std::filesystem::exists(folder, ignored);
         folder = folder.parent_path()) {
      made_.push_back(folder);
    }
    GRAFT_RETURN_IF_ERROR(MakeFolder(path_));
    std::string name = StrCat(path_, "/.graft-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) return FileError("write in", path_);
    waiting_ = std::move(name);
  }
  // Publish() comes after the model is saved, which is too late to find this out.
  if (const std::string path = StrCat(path_, "/", file);
      std::filesystem::is_directory(path, ignored)) {
    return Invalid("cannot write ", Printable(path), ": it is a folder");
  }
  return StrCat(waiting_, "/", file);
}

absl::Status PartsFolder::Spare(const std::vector<std::string>& needed) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path folder = fs::canonical(path_, ignored);
  stale_ = PublishedFiles(folder);
  for (const std::string& file : needed) {
    const fs::path named = fs::absolute(file, ignored);
    // A symbolic link is lost with its own name, or with its target's.
    for (const fs::path& path :
         {fs::weakly_canonical(named.parent_path(), ignored) / named.filename(),
          fs::weakly_canonical(named, ignored)}) {
      if (path.parent_path() != folder) continue;
      stale_.erase(path.filename().string());
      if (fs::exists(waiting_ / path.filename(), ignored)) {
        return Invalid("a file of --parts-dir would replace ", Printable(file),
                       ", which the input or the output needs; choose another folder");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status PartsFolder::Publish() {
  if (waiting_.empty()) return absl::OkStatus();
  std::error_code error;
  std::vector<std::string> files;
  for (std::filesystem::directory_iterator entry(waiting_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename() != kManifest) files.push_back(entry->path().filename());
  }
  files.emplace_back(kManifest);
  if (!error) std::filesystem::remove(StrCat(path_, "/", kManifest), error);
  for (const std::string& file : stale_) {
    if (!error) std::filesystem::remove(StrCat(path_, "/", file), error);
  }
  for (size_t i = 0; i < files.size() && !error; ++i) {
    std::filesystem::rename(StrCat(waiting_, "/", files[i]), StrCat(path_, "/", files[i]), error);
  }
  if (error) return Invalid("cannot write in ", Printable(path_), ": ", error.message());
  return absl::OkStatus();
}

absl::Status PartsFolder::AddPart(const Part& part, Model& model) {
  GRAFT_ASSIGN_OR_RETURN(const std::string path, WaitingPath(part.name + ".onnx"));
  return SaveFile(model, path, std::nullopt);
}

absl::Status PartsFolder::AddManifest(const Model& model, const PartitionReport& report,
                                      std::optional<int64_t> max_batch_size,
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
  GRAFT_ASSIGN_OR_RETURN(const std::string path, WaitingPath(kManifest));
  return ReplaceFile(path, [&](Sink& sink) {
    sink.Write(json);
    return absl::OkStatus();
  });
}

}  // namespace graft::cli
