#include "graft/python/verbs.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/io/io.h"
#include "graft/io/npy.h"
#include "graft/ir/clone.h"
#include "graft/ir/verify.h"
#include "graft/passes/compose.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/cost.h"
#include "graft/passes/edit.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/inline.h"
#include "graft/passes/optimize.h"
#include "graft/passes/partition/extract.h"
#include "graft/passes/precision.h"
#include "graft/printer/diff.h"
#include "graft/python/targets.h"
#include "graft/python/text_rules.h"
#include "graft/verbs/dialects.h"
#include "graft/verbs/precision_names.h"

namespace graft::python {
namespace {

std::optional<uint64_t> Count(const Datum& keywords, std::string_view name) {
  const std::optional<int64_t> number = keywords[name].OptionalInt();
  Require(number.value_or(0) >= 0, name, " must not be negative");
  return number;
}

std::optional<int64_t> Bound(const Datum& keyword) {
  Require(keyword.OptionalInt().value_or(1) > 0, "a bound must be positive");
  return keyword.OptionalInt();
}

Datum RunOptimize(Session& session, const Datum& keywords) {
  OptimizeOptions options;
  options.passes = keywords["passes"].Strings();
  options.skip = keywords["skip"].Strings();
  options.inline_functions = keywords["inline"].Bool();
  options.exact = keywords["exact"].Bool();
  options.freeze_initializers = keywords["freeze_initializers"].Bool();
  options.trust_value_info = keywords["trust_value_info"].Bool();
  options.fold_limit = Count(keywords, "fold_limit").value_or(options.fold_limit);
  options.opset = keywords["opset"].OptionalInt();
  options.target_ops = keywords["target_ops"].Strings();
  options.target = TargetOf(keywords["target"]);
  options.keep_nodes = keywords["keep_nodes"].Strings();
  options.max_rewrites = Count(keywords, "max_rewrites");
  const TextRules text_rules = TextRulesOf(session, keywords["rules"]);
  options.text_rules = &text_rules;
  const OptimizeReport report = Check(Optimize(session.CheckedModel(), options));
  Datum counts = Datum::Dict(), misses = Datum::Dict();
  for (const auto& rule : report.rules) {
    counts.Add(rule.name, rule.rewrites);
    if (!rule.nearest_miss.empty()) misses.Add(rule.name, rule.nearest_miss);
  }
  return Datum::Dict({{"counts", counts}, {"misses", misses}, {"notices", report.notices}});
}

Datum InlineWith(Session& session, InlineOptions& options, const Datum& keywords) {
  session.RequireOnnx();
  options.schema_functions = keywords["schema_functions"].Bool();
  const InlineReport report = Check(Inline(session.CheckedModel(), options));
  const Datum counts = Datum::Dict({{"calls", report.calls}, {"operators", report.operators}});
  return Datum::Dict({{"counts", counts}, {"notices", report.notices}});
}

Datum RunInline(Session& session, const Datum& keywords) {
  InlineOptions options;
  options.only = keywords["only"].Strings();
  options.except = keywords["exclude"].Strings();
  absl::StatusOr<std::unique_ptr<Model>> library = std::unique_ptr<Model>();
  if (const std::string& path = keywords["functions_from"].String(); !path.empty())
    library = Load(path);
  CheckFile(library.status());
  options.library = library->get();
  return InlineWith(session, options, keywords);
}

// A call is chosen if its domain and name are among `ids`, or with `exclude` if they are not.
Datum RunInlineSelected(Session& session, const Datum& keywords) {
  std::vector<std::pair<std::string_view, std::string_view>> listed;
  for (const Datum& id : keywords["ids"].List()) {
    if (id.List().size() != 2) throw Refusal();
    listed.emplace_back(CanonicalDomain(id.items[0].String()), id.items[1].String());
  }
  std::sort(listed.begin(), listed.end());
  InlineOptions options;
  options.filter = [&, excludes = keywords["exclude"].Bool()](const Node& call) {
    const std::pair id(call.op_name().domain, call.op_name().type);
    return std::binary_search(listed.begin(), listed.end(), id) != excludes;
  };
  return InlineWith(session, options, keywords);
}

Datum RunInferShapes(Session& session, const Datum& keywords) {
  session.RequireOnnx();
  InferShapesOptions options;
  options.trust_value_info = keywords["trust_value_info"].Bool();
  const InferShapesReport report = InferShapes(session.CheckedModel(), options);
  std::vector<std::string> stops;
  stops.reserve(report.stops.size());
  for (const InferShapesReport::Stop& stop : report.stops) {
    stops.push_back(StrCat(Describe(*stop.node), ": ", stop.cause));
  }
  const Datum counts = Datum::Dict({{"values", report.num_values},
                                    {"static", report.num_static},
                                    {"symbolic", report.num_symbolic}});
  return Datum::Dict({{"counts", counts}, {"stops", stops}});
}

Datum RunFixInputs(Session& session, const Datum& keywords) {
  InputShapes given;
  for (const Datum& shape : keywords["shapes"].List()) Check(given.AddShape(shape.String()));
  for (const Datum& binding : keywords["dims"].List()) Check(given.AddBindings(binding.String()));
  std::vector<std::string> notices;
  given.on_notice = [&](std::string_view notice) { notices.emplace_back(notice); };
  if (!given.empty()) Check(FixInputShapes(session.CheckedModel(), given));
  return Datum::Dict({{"notices", notices}});
}

Datum FiguresOf(const CostReport::Row& row) {
  const auto amount = [](const CostReport::Amount& x) {
    return x.number ? Datum(*x.number) : Datum(x.formula);
  };
  return Datum::Dict({{"name", row.name},
                      {"op", row.op},
                      {"count", row.num_nodes},
                      {"macs", amount(row.macs)},
                      {"parameters", row.parameters},
                      {"weight_bytes", row.weight_bytes},
                      {"peak_activation_bytes", amount(row.peak_activation_bytes)}});
}

Datum RunCost(Session& session, const Datum& keywords) {
  CostOptions options;
  options.nodes = keywords["nodes"].Bool();
  const CostReport report = Check(CountCost(session.CheckedModel(), options));
  const auto listed = [](const std::vector<CostReport::Row>& rows) {
    std::vector<Datum> list(rows.size());
    std::transform(rows.begin(), rows.end(), list.begin(), FiguresOf);
    return list;
  };
  return Datum::Dict({{"total", FiguresOf(report.total)},
                      {"operators", listed(report.operators)},
                      {"nodes", listed(report.nodes)},
                      {"uncounted", report.uncounted}});
}

Datum RunConvertOpset(Session& session, const Datum& keywords) {
  ConvertOpsetOptions options;
  options.exact = keywords["exact"].Bool();
  const int64_t opset = keywords["opset"].Int();
  return Datum::Dict(
      {{"notices", Check(ConvertOpset(session.CheckedModel(), opset, options)).notices}});
}

Datum RunChangePrecision(Session& session, const Datum& keywords) {
  PrecisionOptions options;
  if (const Datum& type = keywords["precision"]; !type.is_none()) {
    options.precision = Check(verbs::PrecisionNamed(type.String()));
  }
  options.convert_ports = keywords["convert_ports"].Bool();
  if (const Datum& scheme = keywords["quantize"]; !scheme.is_none()) {
    options.quantize = Check(verbs::QuantizationNamed(scheme.String()));
  }
  options.block_size = keywords["block_size"].OptionalInt();
  options.quantize_embeddings = keywords["quantize_embeddings"].Bool();
  options.keep_float = keywords["keep_float"].Strings();
  options.target_ops = keywords["target_ops"].Strings();
  options.target = TargetOf(keywords["target"]);
  const PrecisionReport report = Check(ChangePrecision(session.CheckedModel(), options));
  Datum errors = Datum::Dict();
  uint64_t saved = 0;
  for (const PrecisionReport::Weight& weight : report.quantized) {
    errors.Add(weight.name, weight.error);
    saved += weight.bytes_before - weight.bytes_after;
  }
  Datum kept = Datum::Dict();
  for (const PrecisionReport::Kept& each : report.unconverted) kept.Add(each.name, each.reason);
  for (const PrecisionReport::Kept& each : report.unquantized) kept.Add(each.name, each.reason);
  Datum counts = Datum::Dict({{"quantized", report.quantized.size()}, {"bytes_saved", saved}});
  if (options.precision) {
    counts.Add("converted", report.converted_nodes);
    counts.Add("casts", report.casts);
  }
  return Datum::Dict(
      {{"counts", counts}, {"errors", errors}, {"kept_float", kept}, {"notices", report.notices}});
}

Datum RunCheck(Session& session, const Datum& keywords) {
  FitOptions fit;
  fit.ops = keywords["ops"].Strings();
  fit.opset = keywords["opset"].OptionalInt();
  fit.static_shapes = keywords["static"].Bool();
  Require(fit.opset.value_or(1) > 0, "opset must be positive");
  Check(Verify(session.model()));
  if (keywords["data"].Bool()) CheckFile(CheckExternalData(session.model()));
  const verbs::Findings found = verbs::Check(session.CheckedModel(), fit);
  return Datum::Dict(
      {{"faults", found.faults}, {"misfits", found.misfits}, {"notices", found.notices}});
}

Datum RunDiff(Session& session, const Datum& keywords) {
  DiffOptions options;
  options.declared_types = keywords["types"].Bool();
  std::vector<Datum> differences;
  for (const Difference& each :
       Check(Diff(session.CheckedModel(), keywords["other"].OtherModel(), options))) {
    differences.push_back(
        Datum::Dict({{"what", each.what}, {"first", each.first}, {"second", each.second}}));
  }
  return Datum::Dict({{"differences", differences}});
}

Datum RunExtract(Session& session, const Datum& keywords) {
  const ExtractOptions options = {keywords["inputs"].Strings(), keywords["outputs"].Strings()};
  return Datum::Dict({{"model", Check(Extract(session.CheckedModel(), options))}});
}

std::vector<std::pair<std::string, std::string>> PairsOf(const Datum& list) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const Datum& pair : list.List()) {
    if (pair.List().size() != 2) throw Refusal();
    pairs.emplace_back(pair.items[0].String(), pair.items[1].String());
  }
  return pairs;
}

EditOptions::Binding BindingOf(const Datum& given, Session& arrays) {
  EditOptions::Binding binding = {given["pattern"].String()};
  const Datum& value = given["value"];
  if (given["kind"].String() == "literal") {
    binding.literal = value.String();
  } else if (given["kind"].String() == "file") {
    const absl::StatusOr<const Tensor*> tensor = LoadNpy(value.String(), arrays.model());
    CheckFile(tensor.status());
    binding.tensor = *tensor;
  } else {
    const std::vector<Datum>& parts = value.List();
    std::vector<int64_t> dims;
    for (const Datum& dim : parts.at(1).List()) dims.push_back(dim.Int());
    const std::vector<std::string> strings = parts.at(2).Strings();
    binding.tensor =
        &arrays.NewTensor({static_cast<int>(parts.at(0).Int()), dims,
                           Texts(strings.begin(), strings.end()), parts.at(3).String()});
  }
  return binding;
}

Datum RunEdit(Session& session, const Datum& keywords) {
  session.RequireOnnx();
  Session arrays(std::make_unique<Model>());
  EditOptions options;
  options.renames = PairsOf(keywords["rename"]);
  options.add_outputs = keywords["add_outputs"].Strings();
  options.remove_outputs = keywords["remove_outputs"].Strings();
  options.order_inputs = keywords["order_inputs"].Strings();
  for (const Datum& given : keywords["bind"].List()) {
    options.bindings.push_back(BindingOf(given, arrays));
  }
  options.port_types = PairsOf(keywords["port_type"]);
  options.metadata = PairsOf(keywords["metadata"]);
  options.name_nodes = keywords["name_nodes"].Bool();
  options.strip = keywords["strip"].Bool();
  return Datum::Dict({{"notices", Check(Edit(session.CheckedModel(), options)).notices}});
}

Datum RunCompose(Session& session, const Datum& keywords) {
  const ComposeOptions options = {PairsOf(keywords["connect"])};
  Composition joined =
      Check(Compose(session.CheckedModel(), keywords["second"].OtherModel(), options));
  const Datum counts =
      Datum::Dict({{"connections", joined.num_connections}, {"shared_bytes", joined.shared_bytes}});
  return Datum::Dict(
      {{"model", std::move(joined.model)}, {"counts", counts}, {"notices", joined.notices}});
}

// Sets the fields that are given, and returns all.
Datum RunInfo(Session& session, const Datum& keywords) {
  ModelInfo& info = session.model().info();
  for (const std::string& field : keywords.keys) {
    session.RequireOnnx();
    const Datum& value = keywords[field];
    if (field == "doc_string") info.doc_string = value.String();
    if (field == "model_version") info.model_version = value.Int();
    if (field != "without_metadata") continue;
    const auto is_removed = [&](const Property& entry) { return entry.key == value.String(); };
    info.metadata.erase(std::remove_if(info.metadata.begin(), info.metadata.end(), is_removed),
                        info.metadata.end());
  }
  return Datum::Dict({{"doc_string", info.doc_string.value_or("")},
                      {"model_version", info.model_version.value_or(0)}});
}

Datum ListOf(const std::vector<Part::Port>& ports) {
  std::vector<Datum> list;
  list.reserve(ports.size());
  for (const Part::Port& port : ports) {
    list.push_back(Datum::Dict({{"name", port.name},
                                {"type", port.type},
                                {"padded_axis", port.padded_axis},
                                {"rows_per_example", port.rows_per_example}}));
  }
  return list;
}

Datum RunPartition(Session& session, const Datum& keywords) {
  if (keywords["min_ops"].Int() < 0) throw Refusal();
  verbs::CutOptions options;
  options.cut.ops = keywords["ops"].Strings();
  options.cut.block_ops = keywords["block_ops"].Strings();
  options.cut.block_nodes = keywords["block_nodes"].Strings();
  options.cut.min_ops = keywords["min_ops"].Int();
  options.cut.max_batch_size = Bound(keywords["max_batch_size"]);
  options.cut.adjust_batch = keywords["adjust_batch"].Bool();
  options.max_seq_size = Bound(keywords["max_seq_size"]);
  if (keywords["payload"].String() == "caffe2") options.payload = caffe2::Payload::kCaffe2;
  std::unordered_map<int64_t, Datum> models;
  if (keywords["part_models"].Bool()) {
    session.RequireOnnx();
    options.cut.on_part = [&](const Part& part, Model& standalone) {
      models[part.id] = CloneModel(standalone);
      return absl::OkStatus();
    };
  }
  const PartitionReport report = Check(verbs::Partition(session.CheckedModel(), options));
  std::vector<Datum> parts;
  parts.reserve(report.parts.size());
  for (const Part& part : report.parts) {
    parts.push_back(Datum::Dict({{"name", part.name},
                                 {"inputs", ListOf(part.inputs)},
                                 {"outputs", ListOf(part.outputs)},
                                 {"model", models[part.id]}}));
  }
  const Datum counts =
      Datum::Dict({{"lowered", report.lowered_nodes}, {"host", report.host_nodes}});
  return Datum::Dict(
      {{"counts", counts}, {"notices", report.preparation.notices}, {"parts", parts}});
}

Datum RunBounds(Session& session, const Datum& keywords) {
  const std::optional<int64_t> max_batch_size = Bound(keywords["max_batch_size"]);
  if (!max_batch_size) throw Refusal();
  const BoundOptions options = {*max_batch_size, Bound(keywords["max_seq_size"])};
  // Inferring them rewrites the model.
  const std::unique_ptr<Model> copy = CloneModel(session.CheckedModel());
  Datum bounds = Datum::Dict();
  for (const BoundShape& bound : Check(verbs::Bounds(*copy, options))) {
    bounds.Add(bound.value->name(),
               std::vector<Datum>{NameOf(bound.element), bound.dims, NameOf(bound.dim_type)});
  }
  return bounds;
}

Datum RunSsa(Session& session, const Datum& /*keywords*/) {
  // Not CheckedModel: this is what parts the values of a blob that an edit has made overlap.
  session.NameNewBlobs();
  Check(verbs::Ssa(session.model()));
  return Datum::Dict();
}

Datum RunToOnnx(Session& session, const Datum& /*keywords*/) {
  caffe2::Export exported = Check(caffe2::ExportToOnnx(session.CheckedModel()));
  return Datum::Dict({{"model", std::move(exported.model)}, {"notices", exported.notices}});
}

constexpr std::pair<std::string_view, Datum (*)(Session&, const Datum&)> kVerbs[] = {
    {"bounds", RunBounds},
    {"change_precision", RunChangePrecision},
    {"check", RunCheck},
    {"check_rules", RunCheckRules},
    {"compose", RunCompose},
    {"convert_opset", RunConvertOpset},
    {"cost", RunCost},
    {"diff", RunDiff},
    {"edit", RunEdit},
    {"extract", RunExtract},
    {"find", RunFind},
    {"fix_inputs", RunFixInputs},
    {"infer_shapes", RunInferShapes},
    {"info", RunInfo},
    {"inline", RunInline},
    {"inline_selected", RunInlineSelected},
    {"optimize", RunOptimize},
    {"partition", RunPartition},
    {"rule_samples", RunRuleSamples},
    {"ssa", RunSsa},
    {"to_onnx", RunToOnnx},
};

}  // namespace

Datum Run(Session& session, const Text& verb, const Datum& keywords) {
  for (const auto& [name, run] : kVerbs) {
    if (name == verb) return run(session, keywords);
  }
  throw Failure{Invalid(Quoted(verb), " is not a verb")};
}

}  // namespace graft::python
