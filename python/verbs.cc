#include "graft/python/verbs.h"

#include <algorithm>

#include "graft/io/io.h"
#include "graft/ir/clone.h"
#include "graft/ir/verify.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/inline.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/optimize.h"
#include "graft/passes/partition/bounds.h"
#include "graft/passes/partition/extract.h"
#include "graft/passes/partition/partition.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"

namespace graft::python {
namespace {

void CheckFile(const absl::Status& status) {
  if (!status.ok()) throw Failure{status, /*is_of_file=*/true};
}

std::unique_ptr<Model> LoadChecked(const std::string& path, const LoadOptions& options) {
  absl::StatusOr<std::unique_ptr<Model>> model = Load(path, options);
  CheckFile(model.status());
  return *std::move(model);
}

LoadOptions OptionsFor(bool is_caffe2, Texts& notices) {
  LoadOptions options;
  options.on_notice = [&notices](std::string_view notice) { notices.emplace_back(notice); };
  if (is_caffe2) options.dialect = Model::Dialect::kCaffe2;
  return options;
}

DataMode DataModeNumbered(int number) {
  Require(number >= 0 && number <= static_cast<int>(DataMode::kKeep), "no such place for data");
  return static_cast<DataMode>(number);
}

std::vector<std::string> Strings(const Texts& texts) { return {texts.begin(), texts.end()}; }
Texts TextsOf(const std::vector<std::string>& strings) { return {strings.begin(), strings.end()}; }

uint64_t NotNegative(int64_t number, const char* name) {
  Require(number >= 0, name, " must not be negative");
  return static_cast<uint64_t>(number);
}

Report ReportOf(const OptimizeReport& report) {
  Counts counts;
  for (const auto& rule : report.rules) counts.emplace_back(rule.name, rule.rewrites);
  return {std::move(counts), TextsOf(report.notices)};
}

std::vector<PortParts> PartsOf(const std::vector<Part::Port>& ports) {
  std::vector<PortParts> parts;
  parts.reserve(ports.size());
  for (const Part::Port& port : ports) {
    parts.emplace_back(port.name, port.type, port.padded_axis, port.rows_per_example);
  }
  return parts;
}

absl::StatusOr<PartitionReport> LowerNet(Model& net, const PartitionOptions& cut,
                                         Number max_seq_size, bool has_caffe2_payload) {
  if (!cut.max_batch_size) return Invalid("a Caffe2 net needs max_batch_size");
  caffe2::OnnxifiOptions options = {cut, max_seq_size};
  if (has_caffe2_payload) options.payload = caffe2::Payload::kCaffe2;
  options.serialize = [](Model& payload) { return SaveToBytes(payload); };
  return caffe2::LowerToOnnxifi(net, options);
}

}  // namespace

std::pair<NewSession, Texts> LoadFile(const Text& path, bool is_caffe2, const Text& init_net,
                                      bool trusts_paths) {
  Texts notices;
  LoadOptions options = OptionsFor(is_caffe2, notices);
  options.init_net = init_net;
  options.trust_external_paths = trusts_paths;
  NewSession session(LoadChecked(path, options));
  return {std::move(session), std::move(notices)};
}

std::pair<NewSession, Texts> LoadBytes(std::string_view bytes, bool is_caffe2) {
  Texts notices;
  NewSession session(Check(LoadFromBytes(std::string(bytes), OptionsFor(is_caffe2, notices))));
  return {std::move(session), std::move(notices)};
}

NewSession ParseText(const Text& text) { return NewSession(Check(ParseModel(text))); }

NewSession Copy(Session& session) { return NewSession(CloneModel(session.CheckedModel())); }

Texts SaveFile(Session& session, const Text& path, int data, const Text& data_file,
               const Text& init_net) {
  Texts notices;
  SaveOptions options;
  options.data = DataModeNumbered(data);
  options.data_file = data_file;
  options.init_net = init_net;
  options.on_notice = [&](std::string_view notice) { notices.emplace_back(notice); };
  CheckFile(Save(session.CheckedModel(), path, options));
  return notices;
}

Bytes SaveBytes(Session& session, int data) {
  SaveOptions options;
  options.data = DataModeNumbered(data);
  return {Check(SaveToBytes(session.CheckedModel(), options))};
}

Text ModelText(Session& session, Number max_elements, bool shows_types) {
  PrintOptions options;
  options.max_elements = max_elements;
  options.types_in_comments = shows_types;
  session.NameNewBlobs();
  Text text;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  };
  Check(Print(session.model(), append, options));
  return text;
}

int64_t IrVersion(Session& session) { return session.model().ir_version(); }

void ChangeIrVersion(Session& session, int64_t version) {
  session.RequireOnnx();
  Check(SetIrVersion(session.CheckedModel(), version));
}

Pairs Metadata(Session& session) {
  Pairs entries;
  for (const Property& entry : session.model().info().metadata) {
    entries.emplace_back(entry.key, entry.value);
  }
  return entries;
}

void SetMetadata(Session& session, const Pairs& entries) {
  session.RequireOnnx();
  Arena& arena = session.model().arena();
  std::vector<Property>& metadata = session.model().info().metadata;
  metadata.clear();
  for (const auto& [key, value] : entries) metadata.push_back({arena.Copy(key), arena.Copy(value)});
}

Report RunOptimize(Session& session, const Texts& passes, const Texts& skip, bool inlines,
                   bool exact, bool freezes, bool trusts_value_info, Number fold_limit,
                   Number opset, const Texts& target_ops, Number max_rewrites) {
  OptimizeOptions options;
  options.passes = Strings(passes);
  options.skip = Strings(skip);
  options.inline_functions = inlines;
  options.exact = exact;
  options.freeze_initializers = freezes;
  options.trust_value_info = trusts_value_info;
  if (fold_limit) options.fold_limit = NotNegative(*fold_limit, "fold_limit");
  options.opset = opset;
  options.target_ops = Strings(target_ops);
  if (max_rewrites) options.max_rewrites = NotNegative(*max_rewrites, "max_rewrites");
  return ReportOf(Check(Optimize(session.CheckedModel(), options)));
}

Report RunInline(Session& session, const Texts& only, const Texts& except, bool schema_functions,
                 const Text& library_path, const std::optional<Pairs>& ids, bool excludes) {
  session.RequireOnnx();
  const std::unique_ptr<Model> library =
      library_path.empty() ? nullptr : LoadChecked(library_path, {});
  InlineOptions options;
  options.only = Strings(only);
  options.except = Strings(except);
  options.schema_functions = schema_functions;
  options.library = library.get();
  std::vector<std::pair<std::string_view, std::string_view>> listed;
  if (ids) {
    for (const auto& [domain, name] : *ids) listed.emplace_back(CanonicalDomain(domain), name);
    std::sort(listed.begin(), listed.end());
    options.filter = [&](const Node& call) {
      const std::pair id(call.op_name().domain, call.op_name().type);
      return std::binary_search(listed.begin(), listed.end(), id) != excludes;
    };
  }
  const InlineReport report = Check(Inline(session.CheckedModel(), options));
  Counts counts;
  counts.emplace_back(std::string_view("calls"), report.calls);
  counts.emplace_back(std::string_view("operators"), report.operators);
  return {std::move(counts), TextsOf(report.notices)};
}

Report RunInferShapes(Session& session, bool trusts_value_info) {
  session.RequireOnnx();
  InferShapesOptions options;
  options.trust_value_info = trusts_value_info;
  const InferShapesReport inferred = InferShapes(session.CheckedModel(), options);
  Report report;
  report.first.emplace_back(std::string_view("values"), inferred.num_values);
  report.first.emplace_back(std::string_view("static"), inferred.num_static);
  report.first.emplace_back(std::string_view("symbolic"), inferred.num_symbolic);
  for (const InferShapesReport::Stop& stop : inferred.stops) {
    report.second.emplace_back(StrCat(Describe(*stop.node), ": ", stop.cause));
  }
  return report;
}

void FixShapes(Session& session, const Texts& shapes, const Texts& bindings) {
  InputShapes given;
  for (const Text& shape : shapes) Check(given.AddShape(shape));
  for (const Text& binding : bindings) Check(given.AddBindings(binding));
  if (!given.empty()) Check(FixInputShapes(session.CheckedModel(), given));
}

Texts RunConvertOpset(Session& session, int64_t opset, bool exact) {
  ConvertOpsetOptions options;
  options.exact = exact;
  return TextsOf(Check(ConvertOpset(session.CheckedModel(), opset, options)).notices);
}

Texts Faults(Session& session, bool checks_data) {
  Check(Verify(session.model()));
  if (checks_data) CheckFile(CheckExternalData(session.model()));
  if (!session.is_caffe2()) return TextsOf(CheckTypes(session.model()));
  Check(caffe2::CheckShapes(session.CheckedModel()));
  return {};
}

NewSession RunExtract(Session& session, const Texts& inputs, const Texts& outputs) {
  return NewSession(Check(Extract(session.CheckedModel(), {Strings(inputs), Strings(outputs)})));
}

std::pair<Report, std::vector<PartParts>> RunPartition(Session& session, const Texts& ops,
                                                       const Texts& block_ops,
                                                       const Texts& block_nodes, size_t min_ops,
                                                       Number max_batch_size, Number max_seq_size,
                                                       bool adjusts_batch, bool has_caffe2_payload,
                                                       bool keeps_models) {
  Require(max_batch_size.value_or(1) > 0 && max_seq_size.value_or(1) > 0,
          "a bound must be positive");
  if (keeps_models) session.RequireOnnx();
  Require(session.is_caffe2() || !has_caffe2_payload, "a Caffe2 payload is for a Caffe2 net");
  PartitionOptions options;
  options.ops = Strings(ops);
  options.block_ops = Strings(block_ops);
  options.block_nodes = Strings(block_nodes);
  options.min_ops = min_ops;
  options.max_batch_size = max_batch_size;
  options.adjust_batch = adjusts_batch;
  std::unordered_map<int64_t, NewSession> models;
  if (keeps_models) {
    options.on_part = [&](const Part& part, Model& standalone) {
      models[part.id] = NewSession(CloneModel(standalone));
      return absl::OkStatus();
    };
  }
  const PartitionReport done =
      Check(session.is_caffe2()
                ? LowerNet(session.CheckedModel(), options, max_seq_size, has_caffe2_payload)
                : Partition(session.CheckedModel(), options));
  Report report = {{}, TextsOf(done.preparation.notices)};
  report.first.emplace_back(std::string_view("lowered"), done.lowered_nodes);
  report.first.emplace_back(std::string_view("host"), done.host_nodes);
  std::vector<PartParts> parts;
  parts.reserve(done.parts.size());
  for (const Part& part : done.parts) {
    parts.emplace_back(part.name, PartsOf(part.inputs), PartsOf(part.outputs), models[part.id]);
  }
  return {std::move(report), std::move(parts)};
}

std::vector<BoundParts> Bounds(Session& session, int64_t max_batch_size, Number max_seq_size) {
  Require(max_batch_size > 0 && max_seq_size.value_or(1) > 0, "a bound must be positive");
  std::vector<BoundParts> parts;
  const auto infer = session.is_caffe2() ? caffe2::InferBounds : InferBounds;
  // Inferring them rewrites the model.
  const std::unique_ptr<Model> copy = CloneModel(session.CheckedModel());
  for (const BoundShape& bound : Check(infer(*copy, {max_batch_size, max_seq_size}))) {
    parts.emplace_back(bound.value->name(), NameOf(bound.element), bound.dims,
                       NameOf(bound.dim_type));
  }
  return parts;
}

bool IsCaffe2(Session& session) { return session.is_caffe2(); }

void RunSsa(Session& session) {
  if (!session.is_caffe2()) return;
  // Not CheckedModel: this is what parts the values of a blob that an edit has made overlap.
  session.NameNewBlobs();
  Check(caffe2::RewriteToSsa(session.model()));
}

std::pair<NewSession, Texts> ToOnnx(Session& session) {
  caffe2::Export exported = Check(caffe2::ExportToOnnx(session.CheckedModel()));
  return {NewSession(std::move(exported.model)), TextsOf(exported.notices)};
}

}  // namespace graft::python
