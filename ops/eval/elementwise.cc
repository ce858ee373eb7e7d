#include "graft/ops/eval/elementwise.h"

#include <algorithm>

#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"

namespace graft::eval {
namespace {

// `size` lanes from `start` on, where `step` is 1, or 0 to repeat one element.
template <typename Lane>
const Lane* ReadBlock(const Array& array, int64_t start, int64_t step, int64_t size, Lane* block) {
  if ((step != 0 || size == 1) && array.element == kElementOf<Lane>)
    return array.as<Lane>() + start;
  Widen(array, start, step != 0 ? size : 1, block);
  if (step == 0) std::fill_n(block + 1, size - 1, block[0]);
  return block;
}

struct Run {
  int64_t size;
  int64_t a_start;
  int64_t a_step;
  int64_t b_start;
  int64_t b_step;
  int64_t out_start;
};

template <typename Lane>
bool MapRun(const Array& a, const Array& b, const MutableArray& out, BinaryBlock<Lane> function,
            const Run& run) {
  Lane blocks[3][kBlock];
  const bool is_direct = out.element == kElementOf<Lane>;
  for (int64_t done = 0; done < run.size; done += kBlock) {
    const int64_t size = std::min(kBlock, run.size - done);
    const Lane* left = ReadBlock(a, run.a_start + done * run.a_step, run.a_step, size, blocks[0]);
    const Lane* right = ReadBlock(b, run.b_start + done * run.b_step, run.b_step, size, blocks[1]);
    Lane* target = is_direct ? out.writable<Lane>() + run.out_start + done : blocks[2];
    if (!function(left, right, target, size)) return false;
    if (!is_direct && !Narrow(target, size, out, run.out_start + done)) return false;
  }
  return true;
}

}  // namespace

template <typename Lane>
bool MapPairs(const Array& a, const Array& b, const MutableArray& out, BinaryBlock<Lane> function) {
  if (out.count == 0) return true;
  if ((a.count == out.count || a.count == 1) && (b.count == out.count || b.count == 1)) {
    return MapRun(a, b, out, function,
                  {out.count, 0, a.count > 1 ? 1 : 0, 0, b.count > 1 ? 1 : 0, 0});
  }
  Walker walker(out.dims, BroadcastStrides(a.dims, out.dims), BroadcastStrides(b.dims, out.dims));
  const Walker::Axis row = walker.TakeInnermost();
  for (int64_t done = 0; done < out.count; done += row.size, walker.Next()) {
    const Run run = {row.size,         walker.offset(0), row.strides[0],
                     walker.offset(1), row.strides[1],   done};
    if (!MapRun(a, b, out, function, run)) return false;
  }
  return true;
}

template bool MapPairs(const Array&, const Array&, const MutableArray&, BinaryBlock<float>);
template bool MapPairs(const Array&, const Array&, const MutableArray&, BinaryBlock<double>);
template bool MapPairs(const Array&, const Array&, const MutableArray&, BinaryBlock<int64_t>);

}  // namespace graft::eval
