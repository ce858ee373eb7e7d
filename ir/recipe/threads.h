// Sharing the work on weights among threads that live no longer than the call.

#ifndef GRAFT_IR_RECIPE_THREADS_H_
#define GRAFT_IR_RECIPE_THREADS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace graft {

// Calls `work` at once on the caller's thread, with true, and on up to `threads` - 1 others, as far
// as `bytes` of work are worth them. 0 threads are one for each processor, up to four.
void RunOnThreads(int threads, uint64_t bytes, absl::FunctionRef<void(bool is_caller)> work);

}  // namespace graft

#endif  // GRAFT_IR_RECIPE_THREADS_H_
