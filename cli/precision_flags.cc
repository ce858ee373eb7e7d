#include "graft/cli/precision_flags.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string_view>
#include <vector>

#include "graft/cli/files.h"
#include "graft/cli/flag_names.h"
#include "graft/cli/table.h"
#include "graft/verbs/precision_names.h"

namespace graft::cli {
namespace {

constexpr size_t kNamesShown = 3;

std::string Counted(uint64_t count, std::string_view noun) {
  return StrCat(FormatCount(count), " ", noun, count == 1 ? "" : "s");
}

std::string Percent(double share) {
  char text[32];
  std::snprintf(text, sizeof text, "%.2f%%", share * 100);
  return text;
}

// A line for each reason, with the first few names.
std::string Reasons(const std::vector<PrecisionReport::Kept>& kept) {
  std::map<std::string_view, std::vector<std::string_view>> by_reason;
  for (const PrecisionReport::Kept& each : kept) by_reason[each.reason].push_back(each.name);
  std::string text;
  for (const auto& [reason, names] : by_reason) {
    for (size_t i = 0; i < std::min(names.size(), kNamesShown); ++i) {
      StrAppend(text, i == 0 ? "  " : ", ", Printable(names[i]));
    }
    if (names.size() > kNamesShown) StrAppend(text, " and ", names.size() - kNamesShown, " more");
    StrAppend(text, ": ", WithFlags(reason), "\n");
  }
  return text;
}

std::string ConvertingSummary(const PrecisionReport& report, ElementType type) {
  const bool widens = type == ElementType::kFloat;
  const std::string text = StrCat("Converted ", Counted(report.converted_nodes, "node"), " to ",
                                  widens ? "float32" : NameOf(type), ". The model has ",
                                  Counted(report.casts, "Cast"), ".\n");
  if (report.unconverted.empty()) return text;
  return StrCat(text, "Left ", FormatCount(report.unconverted.size()),
                widens ? " in 16 bits:\n" : " in float:\n", Reasons(report.unconverted));
}

std::string QuantizingSummary(const PrecisionReport& report) {
  uint64_t before = 0;
  uint64_t after = 0;
  Table errors("lrl");
  for (size_t i = 0; i < report.quantized.size(); ++i) {
    const PrecisionReport::Weight& weight = report.quantized[i];
    before += weight.bytes_before;
    after += weight.bytes_after;
    if (i < kNamesShown) errors.Add({"", Percent(weight.error), weight.name});
  }
  std::string text = StrCat("Quantized ", Counted(report.quantized.size(), "weight"));
  if (report.quantized.empty()) {
    text += ".\n";
  } else {
    StrAppend(text, " from ", FormatBytes(before), " to ", FormatBytes(after), ", which saves ",
              FormatBytes(before - after), ". The largest errors:\n", errors.ToString());
  }
  if (report.unquantized.empty()) return text;
  return StrCat(text, "Left ", Counted(report.unquantized.size(), "weight"), " in float:\n",
                Reasons(report.unquantized));
}

}  // namespace

PrecisionFlags::PrecisionFlags(Command& command) : command_(command) {
  const auto take_scheme = [this](const std::string& name) {
    GRAFT_ASSIGN_OR_RETURN(options.quantize, verbs::QuantizationNamed(name));
    return absl::OkStatus();
  };
  const auto take_type = [this](const std::string& name) {
    GRAFT_ASSIGN_OR_RETURN(options.precision, verbs::PrecisionNamed(name));
    return absl::OkStatus();
  };
  command.Group("Fewer bits (these change the results)");
  command.Option("--precision", "float16|bfloat16|float32", take_type, "Compute in this type");
  command.Switch("--convert-ports", options.convert_ports, "Give inputs and outputs that type too");
  command.Option("--quantize", "int4|int8|dynamic-int8", take_scheme,
                 "Quantize the weights of MatMul and Gemm");
  command.Integer("--block-size", options.block_size, 1, "Weights to a scale (default: 32)");
  command.Switch("--quantize-embeddings", options.quantize_embeddings,
                 "Quantize the tables of Gather too");
  command.Names("--keep-float", "NAME|OP,...", options.keep_float,
                "Leave these nodes, weights or operators alone");
  command.Group(nullptr);
}

absl::Status PrecisionFlags::Apply(Model& model) {
  if (!options.precision && !options.convert_ports && options.quantize == Quantization::kNone &&
      !options.block_size && !options.quantize_embeddings && options.keep_float.empty()) {
    return absl::OkStatus();
  }
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command_.Registry());
  PrecisionOptions all = options;
  all.registry = &registry;
  command_.console().Stage("scanning the weights");
  absl::StatusOr<PrecisionReport> report = ChangePrecision(model, all);
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(report.status()));
  report_ = *std::move(report);
  return absl::OkStatus();
}

void PrecisionFlags::Show() const {
  command_.Warn(report_.notices);
  if (options.precision)
    command_.console().Summarize(ConvertingSummary(report_, *options.precision));
  if (options.quantize != Quantization::kNone) {
    command_.console().Summarize(QuantizingSummary(report_));
  }
}

}  // namespace graft::cli
