// The kernels for one instruction set. The including file has chosen the compiler's target, and
// defined kLanes, the floats in a vector, and the two conversions of float16.
//
// Plain loops are left to the vectorizer. In the others a lane is a column, which sees the same
// operations in the same order whatever kLanes is.

template <typename T, int kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * kCount)));  // GCC needs the typedef.
};
template <typename T, int kCount = kLanes>
using Vector = typename VectorOf<T, kCount>::Type;
using Floats = Vector<float>;
using Ints = Vector<int32_t>;
using Bytes = Vector<uint8_t>;

template <typename T>
T Min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
T Max(T a, T b) {
  return a > b ? a : b;
}

template <typename To>
To Load(const void* from) {
  To value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// The first `lanes` of a vector; the others are 0.
template <typename T>
Vector<T> LoadLanes(const T* from, int64_t lanes) {
  if (lanes == kLanes) return Load<Vector<T>>(from);
  T some[kLanes] = {};
  std::memcpy(some, from, static_cast<size_t>(lanes) * sizeof(T));
  return Load<Vector<T>>(some);
}

template <typename T>
void StoreLanes(Vector<T> value, int64_t lanes, T* to) {
  if (lanes == kLanes) {
    std::memcpy(to, &value, sizeof value);
  } else {
    for (int64_t i = 0; i < lanes; ++i) to[i] = value[i];
  }
}

void Bfloat16sToFloats(const uint16_t* in, int64_t count, float* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::WidenBfloat(in[i]);
}

void FloatsToBfloat16s(const float* in, int64_t count, uint16_t* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::NarrowToBfloat(in[i]);
}

template <typename From, typename To>
void Convert(const From* in, int64_t count, To* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = static_cast<To>(in[i]);
}

void Multiply(double* numbers, int64_t count, const double* factors, bool across) {
  if (across) {
    for (int64_t i = 0; i < count; ++i) numbers[i] *= factors[i];
  } else {
    const double factor = *factors;
    for (int64_t i = 0; i < count; ++i) numbers[i] *= factor;
  }
}

// The bits of magnitudes have their order, and compilers vectorize a maximum only of integers.
bool RaisePeaks(const double* numbers, int64_t count, double* peaks, bool across) {
  using Keys = RangeKeys<int64_t>;
  int64_t top = 0;
  if (across) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t magnitude = Load<int64_t>(numbers + i) & Keys::kMost;
      top = Max(top, magnitude);
      peaks[i] = Max(Load<double>(&magnitude), peaks[i]);
    }
  } else {
    auto peak = Load<int64_t>(peaks);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t magnitude = Load<int64_t>(numbers + i) & Keys::kMost;
      top = Max(top, magnitude);
      peak = Max(peak, magnitude & -static_cast<int64_t>(magnitude <= Keys::kInfinity));
    }
    *peaks = Load<double>(&peak);
  }
  return top > Keys::kInfinity;
}

template <typename Float, typename Int>
void WidenRange(const Float* numbers, int64_t count, RangeKeys<Int>& range) {
  using Keys = RangeKeys<Int>;
  Keys keys = range;
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = Load<Int>(numbers + i);
    const Int magnitude = bits & Keys::kMost;
    const Int key = magnitude ^ -static_cast<Int>(bits < 0);
    const Int finite = -static_cast<Int>(magnitude < Keys::kInfinity);
    keys.least = Min<Int>(keys.least, (key & finite) | (Keys::kMost & ~finite));
    keys.greatest = Max<Int>(keys.greatest, (key & finite) | (~Keys::kMost & ~finite));
    keys.least_magnitude = Min<Int>(keys.least_magnitude,
                                    magnitude | (Keys::kMost & -static_cast<Int>(magnitude == 0)));
    keys.greatest_magnitude = Max(keys.greatest_magnitude, magnitude);
    keys.has_infinity |= static_cast<Int>(magnitude == Keys::kInfinity);
  }
  range = keys;
}

// Elements from `kFirst` on, in turn from `a` and `b`.
template <size_t kFirst, typename Row, size_t... kLane>
Row Interleave(Row a, Row b, std::index_sequence<kLane...> /*lanes*/) {
  return Row{(kLane % 2 == 0 ? a : b)[kFirst + kLane / 2]...};
}

// Interleaving the upper rows with the lower ones log2(kSide) times transposes a square.
template <typename T, int kSide>
void TransposeSquare(const char* in, int64_t in_stride, char* out, int64_t out_stride) {
  using Row = Vector<T, kSide>;
  constexpr std::make_index_sequence<kSide> kEach;
  Row rows[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) rows[i] = Load<Row>(in + i * in_stride);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    Row mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = Interleave<0>(rows[i], rows[i + kSide / 2], kEach);
      mixed[2 * i + 1] = Interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kEach);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) std::memcpy(out + i * out_stride, &rows[i], sizeof(Row));
}

template <typename T>
void TransposeAs(const char* in, int64_t in_stride, int64_t rows, int64_t columns, char* out,
                 int64_t out_stride) {
  constexpr int64_t kWidth = sizeof(T);
  constexpr int kSide = kWidth < 4 ? 16 / kWidth : kLanes * 4 / kWidth;
  constexpr int64_t kBand = 64;  // Rows, so that both sides use whole cache lines.
  for (int64_t band = 0; band < rows; band += kBand) {
    const int64_t end = Min(rows, band + kBand);
    for (int64_t column = 0; column < columns; column += kSide) {
      const int64_t side = Min<int64_t>(kSide, columns - column);
      const char* from = in + column * kWidth;
      char* to = out + column * out_stride * kWidth;
      int64_t row = band;
      for (; side == kSide && row + kSide <= end; row += kSide) {
        TransposeSquare<T, kSide>(from + row * in_stride * kWidth, in_stride * kWidth,
                                  to + row * kWidth, out_stride * kWidth);
      }
      for (; row < end; ++row) {
        for (int64_t i = 0; i < side; ++i) {
          std::memcpy(to + (i * out_stride + row) * kWidth, from + (row * in_stride + i) * kWidth,
                      kWidth);
        }
      }
    }
  }
}

void Transpose(int width, const char* in, int64_t in_stride, int64_t rows, int64_t columns,
               char* out, int64_t out_stride) {
  if (width == 1) TransposeAs<uint8_t>(in, in_stride, rows, columns, out, out_stride);
  if (width == 2) TransposeAs<uint16_t>(in, in_stride, rows, columns, out, out_stride);
  if (width == 4) TransposeAs<uint32_t>(in, in_stride, rows, columns, out, out_stride);
  if (width == 8) TransposeAs<uint64_t>(in, in_stride, rows, columns, out, out_stride);
}

Floats All(float number) { return Floats{} + number; }
Floats Clamp(Floats x, Floats least, Floats most) { return Min(Max(x, least), most); }

// Floats next to this one are 1 apart, so adding it rounds to nearest even, and leaves the integer
// in the low bits.
constexpr float kRounder = 0x1.8p23F;
Floats Round(Floats x) { return (x + kRounder) - kRounder; }
Bytes RoundToBytes(Floats x) {
  const Floats shifted = x + kRounder;
  return __builtin_convertvector(Load<Ints>(&shifted), Bytes);
}

Floats InverseOf(Floats scale) {
  return scale < kLeastScale ? Floats{} : 1 / Max(scale, All(kLeastScale));
}

void Choose8BitScales(const Blocks& blocks, float* scales) {
  for (int64_t column = 0; column < blocks.columns; ++column) scales[column] = 0;
  for (int64_t row = 0; row < blocks.rows; ++row) {
    const float* weights = blocks.weights + row * blocks.stride;
    for (int64_t column = 0; column < blocks.columns; ++column) {
      scales[column] = Max(__builtin_fabsf(weights[column]), scales[column]);
    }
  }
  for (int64_t column = 0; column < blocks.columns; ++column) scales[column] /= 127;
}

void Search4BitScales(const Blocks& blocks, float* scales, uint8_t* zero_points) {
  Floats strip[kMaxBlockRows];
  for (int64_t column = 0; column < blocks.columns; column += kLanes) {
    const int64_t lanes = Min<int64_t>(kLanes, blocks.columns - column);
    Floats low = {};
    Floats high = {};
    for (int64_t row = 0; row < blocks.rows; ++row) {
      strip[row] = LoadLanes(blocks.weights + row * blocks.stride + column, lanes);
      low = Min(strip[row], low);
      high = Max(strip[row], high);
    }
    const Floats span = high - low;
    const Floats inverse_span = InverseOf(span);
    Floats best_gain = {};
    Floats best_scale = {};
    Floats best_zero = {};
    for (const float steps : kSearchedSteps) {
      const Floats inverse = inverse_span * steps;
      const Floats zero = Clamp(Round(-low * inverse - (steps - 15) / 2), Floats{}, All(15));
      const Floats least = -zero;
      const Floats most = 15 - zero;
      Floats products = {};
      Floats squares = {};
      for (int64_t row = 0; row < blocks.rows; ++row) {
        const Floats exact = strip[row] * inverse;
        const Floats code = Round(Clamp(exact, least, most));
        products += code * exact;
        squares += code * code;
      }
      // The best scale for these codes, over the span, and what it takes off the squared error.
      const Floats fit = products / (Max(squares, All(1)) * steps);
      const Floats gain = fit * fit * squares;
      best_scale = gain > best_gain ? fit * span : best_scale;
      best_zero = gain > best_gain ? zero : best_zero;
      best_gain = Max(gain, best_gain);
    }
    StoreLanes<float>(best_scale, lanes, scales + column);
    StoreLanes<uint8_t>(RoundToBytes(best_zero), lanes, zero_points + column);
  }
}

void Encode(const Blocks& blocks, const float* scales, const uint8_t* zero_points, int least,
            int most, uint8_t* codes, int64_t codes_stride) {
  constexpr int64_t kRun = 512;  // Columns, whose parameters stay in the first cache.
  float inverses[kRun];
  float lows[kRun];
  float highs[kRun];
  float rounders[kRun];
  for (int64_t first = 0; first < blocks.columns; first += kRun) {
    const int64_t count = Min(kRun, blocks.columns - first);
    for (int64_t i = 0; i < count; i += kLanes) {
      const int64_t lanes = Min<int64_t>(kLanes, count - i);
      StoreLanes<float>(InverseOf(LoadLanes(scales + first + i, lanes)), kLanes, inverses + i);
    }
    for (int64_t i = 0; i < count; ++i) {
      lows[i] = static_cast<float>(least - zero_points[first + i]);
      highs[i] = static_cast<float>(most - zero_points[first + i]);
      rounders[i] = kRounder + static_cast<float>(zero_points[first + i]);
    }
    for (int64_t row = 0; row < blocks.rows; ++row) {
      const float* weights = blocks.weights + row * blocks.stride + first;
      uint8_t* out = codes + row * codes_stride + first;
      for (int64_t i = 0; i < count; ++i) {
        const float shifted = Min(Max(weights[i] * inverses[i], lows[i]), highs[i]) + rounders[i];
        out[i] = static_cast<uint8_t>(Load<uint32_t>(&shifted));
      }
    }
  }
}

void PackNibbles(const uint8_t* codes, int64_t count, uint8_t* out) {
  for (int64_t i = 0; i < count / 2; ++i) {
    const auto pair = Load<uint16_t>(codes + 2 * i);
    out[i] = static_cast<uint8_t>(pair | pair >> 4);
  }
}

constexpr Kernels KernelsNamed(const char* name) {
  return {name,
          Float16sToFloats,
          FloatsToFloat16s,
          Bfloat16sToFloats,
          FloatsToBfloat16s,
          Convert<float, double>,
          Convert<double, float>,
          Multiply,
          RaisePeaks,
          WidenRange<float, int32_t>,
          WidenRange<double, int64_t>,
          Transpose,
          Choose8BitScales,
          Search4BitScales,
          Encode,
          PackNibbles};
}
