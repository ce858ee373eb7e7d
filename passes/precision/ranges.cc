#include "graft/passes/precision/ranges.h"

#include <atomic>
#include <cstdint>
#include <mutex>

#include "graft/ir/recipe/threads.h"

namespace graft::precision {

absl::StatusOr<std::vector<recipes::Range>> RangesOf(const std::vector<const Tensor*>& tensors,
                                                     int threads) {
  uint64_t bytes = 0;
  for (const Tensor* tensor : tensors) bytes += tensor->byte_size();
  std::vector<recipes::Range> ranges(tensors.size());
  std::atomic<int64_t> left = static_cast<int64_t>(tensors.size());
  std::mutex mutex;
  absl::Status status;
  RunOnThreads(threads, bytes, [&](bool /*is_caller*/) {
    for (int64_t i = --left; i >= 0; i = --left) {
      const absl::StatusOr<recipes::Range> range = recipes::RangeOf(*tensors[i]);
      if (!range.ok()) {
        left = 0;
        const std::lock_guard<std::mutex> lock(mutex);
        return status.Update(range.status());
      }
      ranges[i] = *range;
    }
  });
  if (!status.ok()) return status;
  return ranges;
}

}  // namespace graft::precision
