#ifdef __x86_64__

#include <immintrin.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "graft/ir/float16.h"
#include "graft/ops/eval/small_floats.h"
#include "graft/ops/recipes/kernels.h"

namespace graft::recipes {
namespace {

// After the headers, whose inline functions other files share.
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,f16c")
#endif

constexpr int kLanes = 8;
#include "graft/ops/recipes/float16_x86.inc"
#include "graft/ops/recipes/kernel_bodies.inc"

#ifdef __clang__
#pragma clang attribute pop
#endif

}  // namespace

constexpr Kernels kAvx2Kernels = KernelsNamed("avx2");

}  // namespace graft::recipes

#endif  // __x86_64__
