#include "graft/ops/recipes/convert.h"

#include <algorithm>
#include <cstring>

#include "graft/ops/eval/small_floats.h"
#include "graft/ops/recipes/kernels.h"

namespace graft::recipes {
namespace {

void ToFloats(ElementType from, const void* in, int64_t count, float* out) {
  const Kernels& kernels = FastestKernels();
  if (from == ElementType::kDouble) {
    return kernels.doubles_to_floats(static_cast<const double*>(in), count, out);
  }
  (from == ElementType::kFloat16 ? kernels.float16s_to_floats : kernels.bfloat16s_to_floats)(
      static_cast<const uint16_t*>(in), count, out);
}

void FromFloats(const float* in, int64_t count, ElementType to, void* out) {
  const Kernels& kernels = FastestKernels();
  if (to == ElementType::kDouble) {
    return kernels.floats_to_doubles(in, count, static_cast<double*>(out));
  }
  (to == ElementType::kFloat16 ? kernels.floats_to_float16s : kernels.floats_to_bfloat16s)(
      in, count, static_cast<uint16_t*>(out));
}

}  // namespace

void Convert(ElementType from, const void* in, int64_t count, ElementType to, void* out) {
  if (from == to) {
    std::memcpy(out, in, BytesOf(to, count));
  } else if (from == ElementType::kFloat) {
    FromFloats(static_cast<const float*>(in), count, to, out);
  } else if (to == ElementType::kFloat) {
    ToFloats(from, in, count, static_cast<float*>(out));
  } else if (from == ElementType::kDouble) {
    (to == ElementType::kFloat16 ? eval::DoublesToFloat16s : eval::DoublesToBfloat16s)(
        static_cast<const double*>(in), count, static_cast<uint16_t*>(out));
  } else {
    float floats[kRun];
    for (int64_t done = 0; done < count; done += kRun) {
      const int64_t size = std::min(kRun, count - done);
      ToFloats(from, static_cast<const char*>(in) + BytesOf(from, done), size, floats);
      FromFloats(floats, size, to, static_cast<char*>(out) + BytesOf(to, done));
    }
  }
}

}  // namespace graft::recipes
