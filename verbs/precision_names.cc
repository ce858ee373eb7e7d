#include "graft/verbs/precision_names.h"

#include <string>

#include "absl/strings/ascii.h"
#include "graft/ir/status.h"

namespace graft::verbs {

absl::StatusOr<ElementType> PrecisionNamed(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  if (lower == "float16") return ElementType::kFloat16;
  if (lower == "bfloat16") return ElementType::kBfloat16;
  if (lower == "float32") return ElementType::kFloat;
  return Invalid(Quoted(name), " is not float16, bfloat16 or float32");
}

absl::StatusOr<Quantization> QuantizationNamed(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  if (lower == "int4") return Quantization::kInt4;
  if (lower == "int8") return Quantization::kInt8;
  if (lower == "dynamic-int8") return Quantization::kDynamicInt8;
  return Invalid(Quoted(name), " is not int4, int8 or dynamic-int8");
}

}  // namespace graft::verbs
