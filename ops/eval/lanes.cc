#include "graft/ops/eval/lanes.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "graft/ops/eval/small_floats.h"

namespace graft::eval {
namespace {

template <typename From, typename To>
void Convert(const From* in, int64_t count, To* out) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 elements are numbers.
  for (int64_t i = 0; i < count; ++i) out[i] = static_cast<To>(in[i]);
}

template <typename From, typename To>
void ConvertToBool(const From* in, int64_t count, To* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = in[i] != 0 ? 1 : 0;
}

template <typename Lane>
void WidenIntegral(const Array& array, int64_t start, int64_t count, Lane* out) {
  switch (array.element) {
    case ElementType::kInt64:
      return Convert(array.as<int64_t>() + start, count, out);
    case ElementType::kUint64:
      return Convert(array.as<uint64_t>() + start, count, out);
    case ElementType::kInt32:
      return Convert(array.as<int32_t>() + start, count, out);
    case ElementType::kUint32:
      return Convert(array.as<uint32_t>() + start, count, out);
    case ElementType::kInt16:
      return Convert(array.as<int16_t>() + start, count, out);
    case ElementType::kUint16:
      return Convert(array.as<uint16_t>() + start, count, out);
    case ElementType::kInt8:
    case ElementType::kInt4:
    case ElementType::kInt2:
      return Convert(array.as<int8_t>() + start, count, out);
    case ElementType::kBool:
      return ConvertToBool(array.as<uint8_t>() + start, count, out);
    default:
      assert(IsUnsignedInteger(array.element));
      return Convert(array.as<uint8_t>() + start, count, out);
  }
}

bool TruncateToIntegers(const double* in, int64_t count, const MutableArray& array, int64_t start) {
  const IntRange range(array.element);
  const bool is_packed = BitsOf(array.element) < 8;
  int64_t block[kBlock];
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t size = std::min(kBlock, count - done);
    for (int64_t i = 0; i < size; ++i) {
      const double number = in[done + i];
      if (!(number >= -0x1p63 && number < 0x1p63)) return false;
      block[i] = static_cast<int64_t>(number);
      if (!range.Contains(block[i])) return false;
      // To 4 and 2 bits onnxruntime rounds, where ONNX's reference truncates.
      if (is_packed && std::abs(number - static_cast<double>(block[i])) >= 0.5) return false;
    }
    Narrow(block, size, array, start + done);
  }
  return true;
}

template <typename Lane>
const Lane* LanesOf(EvalContext& context, const Array& array) {
  if (array.element == kElementOf<Lane>) {
    return context.Spend(array.count) ? array.as<Lane>() : nullptr;
  }
  const MutableArray* scratch = context.NewScratch(kElementOf<Lane>, array.dims);
  if (scratch == nullptr) return nullptr;
  Widen(array, 0, array.count, scratch->writable<Lane>());
  return scratch->as<Lane>();
}

}  // namespace

bool FitsInt64(const Array& array) {
  if (array.element != ElementType::kUint64) return true;
  return std::all_of(array.as<int64_t>(), array.as<int64_t>() + array.count,
                     [](int64_t bits) { return bits >= 0; });
}

bool AreFinite(const double* numbers, int64_t count) {
  return std::all_of(numbers, numbers + count, [](double number) { return std::isfinite(number); });
}

IntRange::IntRange(ElementType type) {
  const bool is_signed = IsSignedInteger(type);
  const int value_bits = type == ElementType::kBool ? 1 : BitsOf(type) - (is_signed ? 1 : 0);
  most = value_bits >= 63 ? INT64_MAX : (int64_t{1} << value_bits) - 1;
  least = is_signed ? -most - 1 : 0;
}

void Widen(const Array& array, int64_t start, int64_t count, float* out) {
  assert(FitsFloat(array.element));
  if (array.element == ElementType::kFloat16) {
    Float16sToFloats(array.as<uint16_t>() + start, count, out);
  } else if (array.element == ElementType::kBfloat16) {
    Bfloat16sToFloats(array.as<uint16_t>() + start, count, out);
  } else {
    std::copy_n(array.as<float>() + start, count, out);
  }
}

void Widen(const Array& array, int64_t start, int64_t count, double* out) {
  if (array.element == ElementType::kDouble) {
    std::copy_n(array.as<double>() + start, count, out);
  } else if (array.element == ElementType::kFloat) {
    Convert(array.as<float>() + start, count, out);
  } else if (FitsFloat(array.element)) {
    float block[kBlock];
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t size = std::min(kBlock, count - done);
      Widen(array, start + done, size, block);
      Convert(block, size, out + done);
    }
  } else if (IsFloat(array.element)) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = TinyFloatToDouble(array.element, array.as<uint8_t>()[start + i]);
    }
  } else {
    WidenIntegral(array, start, count, out);
  }
}

void Widen(const Array& array, int64_t start, int64_t count, int64_t* out) {
  WidenIntegral(array, start, count, out);
}

bool Narrow(const float* in, int64_t count, const MutableArray& array, int64_t start) {
  if (array.element == ElementType::kFloat16) {
    FloatsToFloat16s(in, count, array.writable<uint16_t>() + start);
  } else if (array.element == ElementType::kBfloat16) {
    FloatsToBfloat16s(in, count, array.writable<uint16_t>() + start);
  } else if (array.element == ElementType::kFloat) {
    std::copy_n(in, count, array.writable<float>() + start);
  } else {
    return false;
  }
  return true;
}

bool Narrow(const double* in, int64_t count, const MutableArray& array, int64_t start) {
  switch (array.element) {
    case ElementType::kDouble:
      std::copy_n(in, count, array.writable<double>() + start);
      return true;
    case ElementType::kFloat:
      Convert(in, count, array.writable<float>() + start);
      return true;
    case ElementType::kFloat16:
      DoublesToFloat16s(in, count, array.writable<uint16_t>() + start);
      return true;
    case ElementType::kBfloat16:
      DoublesToBfloat16s(in, count, array.writable<uint16_t>() + start);
      return true;
    case ElementType::kBool:
      ConvertToBool(in, count, array.writable<uint8_t>() + start);
      return true;
    default:
      return IsInteger(array.element) && TruncateToIntegers(in, count, array, start);
  }
}

bool Narrow(const int64_t* in, int64_t count, const MutableArray& array, int64_t start) {
  if (array.element == ElementType::kBool) {
    ConvertToBool(in, count, array.writable<uint8_t>() + start);
  } else if (array.element == ElementType::kFloat) {
    Convert(in, count, array.writable<float>() + start);
  } else if (!IsInteger(array.element)) {
    return false;
  } else if (array.width == 8) {
    std::copy_n(in, count, array.writable<int64_t>() + start);
  } else if (array.width == 4) {
    Convert(in, count, array.writable<uint32_t>() + start);
  } else if (array.width == 2) {
    Convert(in, count, array.writable<uint16_t>() + start);
  } else {
    Convert(in, count, array.writable<uint8_t>() + start);  // Packing drops the higher bits.
  }
  return true;
}

const double* RealsOf(EvalContext& context, const Array* array) {
  return array != nullptr && IsReal(array->element) ? LanesOf<double>(context, *array) : nullptr;
}

const int64_t* IntegersOf(EvalContext& context, const Array* array) {
  if (array == nullptr || !IsIntegral(array->element) || !FitsInt64(*array)) return nullptr;
  return LanesOf<int64_t>(context, *array);
}

}  // namespace graft::eval
