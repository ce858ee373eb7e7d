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

std::string Weights(size_t count) {
  return StrCat(FormatCount(count), count == 1 ? " weight" : " weights");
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
  std::string text = StrCat("Quantized ", Weights(report.quantized.size()));
  if (report.quantized.empty()) {
    text += ".\n";
  } else {
    StrAppend(text, " from ", FormatBytes(before), " to ", FormatBytes(after), ", which saves ",
              FormatBytes(before - after), ". The largest errors:\n", errors.ToString());
  }
  if (report.unquantized.empty()) return text;
  return StrCat(text, "Left ", Weights(report.unquantized.size()), " in float:\n",
                Reasons(report.unquantized));
}

}  // namespace

PrecisionFlags::PrecisionFlags(Command& command) : command_(command) {
  const auto take_scheme = [this](const std::string& name) {
    GRAFT_ASSIGN_OR_RETURN(options.quantize, verbs::QuantizationNamed(name));
    return absl::OkStatus();
  };
  command.Group("Fewer bits (these change the results)");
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
  if (options.quantize == Quantization::kNone && !options.block_size &&
      !options.quantize_embeddings && options.keep_float.empty()) {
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
  if (options.quantize != Quantization::kNone) {
    command_.console().Summarize(QuantizingSummary(report_));
  }
}

}  // namespace graft::cli
