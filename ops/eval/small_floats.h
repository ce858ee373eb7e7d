// Floats of 4 to 16 bits.

#ifndef GRAFT_OPS_EVAL_SMALL_FLOATS_H_
#define GRAFT_OPS_EVAL_SMALL_FLOATS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "graft/ir/element_type.h"

namespace graft::eval {

// Whole runs, without branches so that they vectorize. Narrowing rounds to nearest even.
void Float16sToFloats(const uint16_t* in, int64_t count, float* out);
void Bfloat16sToFloats(const uint16_t* in, int64_t count, float* out);
void FloatsToFloat16s(const float* in, int64_t count, uint16_t* out);
void FloatsToBfloat16s(const float* in, int64_t count, uint16_t* out);
void DoublesToFloat16s(const double* in, int64_t count, uint16_t* out);
void DoublesToBfloat16s(const double* in, int64_t count, uint16_t* out);

// A float of 8 or 4 bits.
inline bool IsTinyFloat(ElementType type) { return IsFloat(type) && BitsOf(type) <= 8; }

double TinyFloatToDouble(ElementType type, uint8_t bits);

// Cast's attributes.
struct TinyRounding {
  bool saturate = true;
  // Before opset 24, ONNX and onnxruntime saturate an infinity differently in the FNUZ types.
  bool infinity_is_defined = true;
  std::string_view power_mode = "up";  // For E8M0.
};

// Nothing where the result is undefined.
std::optional<uint8_t> ToTinyFloat(ElementType type, double number, const TinyRounding& rounding);

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_SMALL_FLOATS_H_
