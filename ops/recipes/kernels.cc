#include "graft/ops/recipes/kernels.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "graft/ir/float16.h"
#include "graft/ops/eval/small_floats.h"

namespace graft::recipes {
namespace {

constexpr int kLanes = 4;
using eval::Float16sToFloats;
using eval::FloatsToFloat16s;
#include "graft/ops/recipes/kernel_bodies.inc"

}  // namespace

constexpr Kernels kBaselineKernels = KernelsNamed("baseline");

std::vector<const Kernels*> SupportedKernels() {
  std::vector<const Kernels*> all = {&kBaselineKernels};
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with AVX2 has F16C, for which clang 14 cannot ask.
  if (__builtin_cpu_supports("avx2")) all.push_back(&kAvx2Kernels);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    all.push_back(&kAvx512Kernels);
  }
#endif
  return all;
}

const Kernels& FastestKernels() {
  static const Kernels* const kFastest = SupportedKernels().back();
  return *kFastest;
}

}  // namespace graft::recipes
