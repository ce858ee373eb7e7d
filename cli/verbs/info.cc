#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "graft/cli/census.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/json.h"
#include "graft/cli/table.h"

namespace graft::cli {
namespace {

constexpr size_t kDataFilesShown = 3;

struct Endpoint {
  std::string_view name;
  const Type* type;  // May be null.
  bool has_default = false;

  std::string TypeText() const { return type != nullptr ? ToString(*type) : "?"; }
};

// Up to IR version 3 every weight is listed as an input, but no caller can feed it.
std::vector<Endpoint> InputsOf(const Model& model) {
  std::vector<Endpoint> inputs;
  for (const Value* input : model.graph().inputs()) {
    if (input->constant() != nullptr) continue;
    inputs.push_back({input->name(), input->declared_type(), input->initializer() != nullptr});
  }
  return inputs;
}

std::vector<Endpoint> OutputsOf(const Model& model) {
  std::vector<Endpoint> outputs;
  for (size_t i = 0; i < model.graph().num_outputs(); ++i) {
    outputs.push_back({model.graph().port(i).name, model.graph().port(i).declared_type});
  }
  return outputs;
}

bool IsOnnx(const Model& model) { return model.dialect() == Model::Dialect::kOnnx; }

std::string ProducerOf(const Model& model) {
  const std::string version = model.info().producer_version.value_or("");
  return StrCat(model.info().producer_name.value_or(""), version.empty() ? "" : " ", version);
}

std::string Overview(const Model& model, const Census& census) {
  Table table("ll");
  table.Add({"format", IsOnnx(model) ? StrCat("ONNX, IR version ", model.ir_version()) : "Caffe2"});
  std::string opsets;
  for (const Opsets::Import& import : model.opsets().imports) {
    StrAppend(opsets, opsets.empty() ? "" : ", ", import.domain.empty() ? "ai.onnx" : import.domain,
              " ", import.version);
  }
  if (IsOnnx(model)) table.Add({"opsets", opsets});
  if (!ProducerOf(model).empty()) table.Add({"producer", ProducerOf(model)});
  if (!model.graph().name().empty()) table.Add({"graph", StrCat(model.graph().name())});
  table.Add({"nodes", FormatCount(census.nodes)});
  if (census.subgraphs > 0) table.Add({"subgraphs", FormatCount(census.subgraphs)});
  if (census.functions > 0) table.Add({"functions", FormatCount(census.functions)});
  table.Add({"initializers", FormatCount(census.initializers)});
  table.Add({"weights", FormatBytes(census.weight_bytes)});
  if (!census.data_files.empty()) {
    std::string files = StrCat(FormatBytes(census.external_bytes), " in ");
    const size_t shown = std::min(census.data_files.size(), kDataFilesShown);
    for (size_t i = 0; i < shown; ++i) StrAppend(files, i > 0 ? ", " : "", census.data_files[i]);
    if (shown < census.data_files.size()) {
      StrAppend(files, " and ", FormatCount(census.data_files.size() - shown), " more");
    }
    table.Add({"external data", files});
  }
  return table.ToString();
}

std::string Section(std::string_view title, const Table& table) {
  const std::string rows = table.ToString();
  return rows.empty() ? "" : StrCat("\n", title, "\n", rows);
}

Table TableOf(const std::vector<Endpoint>& endpoints) {
  Table table("lll");
  for (const Endpoint& endpoint : endpoints) {
    table.Add({StrCat("  ", endpoint.name), endpoint.TypeText(),
               endpoint.has_default ? "(has a default)" : ""});
  }
  return table;
}

std::string AsText(const Model& model, const Census& census) {
  Table operators("lr");
  for (const Census::Operator& op : census.operators) {
    operators.Add({"  " + op.Label(), FormatCount(op.count)});
  }
  Table metadata("ll");
  for (const Property& entry : model.info().metadata) {
    metadata.Add({StrCat("  ", entry.key), Quoted(entry.value)});
  }
  return StrCat(Overview(model, census), Section("inputs", TableOf(InputsOf(model))),
                Section("outputs", TableOf(OutputsOf(model))), Section("operators", operators),
                Section("metadata", metadata));
}

// A number, a symbol or null for each dim; null if the rank is unknown.
Json ShapeOf(const Type* type) {
  if (type == nullptr || !type->has_rank()) return nullptr;
  Json shape = Json::array();
  for (const Dim dim : type->dims()) {
    if (dim.is_number()) {
      shape.push_back(dim.number());
    } else {
      shape.push_back(dim.is_unknown() ? Json(nullptr) : Json(ToString(dim)));
    }
  }
  return shape;
}

Json JsonOf(const std::vector<Endpoint>& endpoints) {
  Json list = Json::array();
  for (const Endpoint& endpoint : endpoints) {
    const bool is_tensor = endpoint.type != nullptr && endpoint.type->is_tensor();
    Json& entry = list.emplace_back();
    entry["name"] = endpoint.name;
    entry["type"] = endpoint.TypeText();
    entry["element"] = is_tensor ? Json(NameOf(endpoint.type->element())) : Json(nullptr);
    entry["shape"] = ShapeOf(endpoint.type);
    entry["has_default"] = endpoint.has_default;
  }
  return list;
}

std::string AsJson(const Model& model, const Census& census) {
  Json info;
  info["format"] = IsOnnx(model) ? "onnx" : "caffe2";
  info["ir_version"] = IsOnnx(model) ? Json(model.ir_version()) : Json(nullptr);
  info["opsets"] = Json::array();
  for (const Opsets::Import& import : model.opsets().imports) {
    info["opsets"].push_back({{"domain", import.domain}, {"version", import.version}});
  }
  info["producer"] = ProducerOf(model);
  info["graph"] = model.graph().name();
  info["nodes"] = census.nodes;
  info["subgraphs"] = census.subgraphs;
  info["functions"] = census.functions;
  info["initializers"] = census.initializers;
  info["weight_bytes"] = census.weight_bytes;
  info["external_bytes"] = census.external_bytes;
  info["data_files"] = census.data_files;
  info["inputs"] = JsonOf(InputsOf(model));
  info["outputs"] = JsonOf(OutputsOf(model));
  info["operators"] = Json::array();
  for (const Census::Operator& op : census.operators) {
    info["operators"].push_back({{"domain", op.domain}, {"type", op.type}, {"count", op.count}});
  }
  info["metadata"] = Json::array();
  for (const Property& entry : model.info().metadata) {
    info["metadata"].push_back({{"key", entry.key}, {"value", entry.value}});
  }
  return JsonText(info) + "\n";
}

}  // namespace

absl::Status RunInfo(Command& command) {
  bool json = false;
  command.Switch("--json", json, "Write JSON");
  Input input(command);
  command.Example("model.onnx");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  const Census census(*model);
  return command.console().Write(json ? AsJson(*model, census) : AsText(*model, census));
}

}  // namespace graft::cli
