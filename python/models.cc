#include "graft/python/models.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <memory>
#include <string>

#include "graft/io/io.h"
#include "graft/ir/clone.h"
#include "graft/passes/ir_version.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"
#include "graft/verbs/dialects.h"

namespace graft::python {
namespace {

LoadOptions OptionsFor(const Datum& keywords, std::vector<std::string>& notices) {
  LoadOptions options;
  options.on_notice = [&notices](std::string_view notice) { notices.emplace_back(notice); };
  if (keywords["caffe2"].Bool()) options.dialect = Model::Dialect::kCaffe2;
  return options;
}

// `data` is numbered as DataMode is.
SaveOptions OptionsFor(const Datum& keywords) {
  const int64_t number = keywords["data"].Int();
  Require(number >= 0 && number <= static_cast<int>(DataMode::kKeep), "no such place for data");
  SaveOptions options;
  options.data = static_cast<DataMode>(number);
  return options;
}

}  // namespace

Datum LoadFile(const Datum& keywords) {
  std::vector<std::string> notices;
  LoadOptions options = OptionsFor(keywords, notices);
  options.init_net = keywords["init"].String();
  options.trust_external_paths = keywords["trust_external_paths"].Bool();
  absl::StatusOr<std::unique_ptr<Model>> model = Load(keywords["path"].String(), options);
  CheckFile(model.status());
  return Datum::Dict({{"model", *std::move(model)}, {"notices", notices}});
}

Datum LoadBytes(std::string_view bytes, const Datum& keywords) {
  std::vector<std::string> notices;
  const Datum model = Check(LoadFromBytes(std::string(bytes), OptionsFor(keywords, notices)));
  return Datum::Dict({{"model", model}, {"notices", notices}});
}

Datum ParseText(const Text& text) { return Check(ParseModel(text)); }

Datum Copy(Session& session) { return CloneModel(session.CheckedModel()); }

Datum SaveFile(Session& session, const Datum& keywords) {
  const std::string& path = keywords["path"].String();
  SaveOptions options = OptionsFor(keywords);
  options.data_file = keywords["data_file"].String();
  const std::optional<int64_t> threads = keywords["threads"].OptionalInt();
  Require(threads.value_or(1) > 0, "threads must be positive");
  options.threads = static_cast<int>(std::min<int64_t>(threads.value_or(0), INT_MAX));
  options.init_net = keywords["init_out"].String();
  Model& model = session.CheckedModel();
  caffe2::Export exported = Check(verbs::ExportFor(model, path));
  options.on_notice = [&](std::string_view notice) { exported.notices.emplace_back(notice); };
  CheckFile(Save(exported.model != nullptr ? *exported.model : model, path, options));
  return exported.notices;
}

Bytes SaveBytes(Session& session, const Datum& keywords) {
  return {Check(SaveToBytes(session.CheckedModel(), OptionsFor(keywords)))};
}

Text ModelText(Session& session, const Datum& keywords) {
  PrintOptions options;
  options.max_elements = keywords["max_elements"].OptionalInt();
  options.types_in_comments = keywords["types"].Bool();
  session.NameNewBlobs();
  Text text;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  };
  Check(Print(session.model(), append, options));
  return text;
}

bool IsCaffe2(Session& session) { return session.is_caffe2(); }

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

}  // namespace graft::python
