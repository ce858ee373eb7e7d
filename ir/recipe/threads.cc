#include "graft/ir/recipe/threads.h"

#include <pthread.h>

#include <algorithm>
#include <thread>
#include <vector>

namespace graft {
namespace {

// More would wait for the disk, or for each other.
constexpr unsigned kMostDefaultThreads = 4;
// Less work than this is not worth a thread.
constexpr uint64_t kBytesPerThread = uint64_t{256} << 10;

}  // namespace

void RunOnThreads(int threads, uint64_t bytes, absl::FunctionRef<void(bool is_caller)> work) {
  const uint64_t wanted = threads > 0
                              ? static_cast<unsigned>(threads)
                              : std::min(std::thread::hardware_concurrency(), kMostDefaultThreads);
  const auto help = [](void* shared) -> void* {
    (*static_cast<absl::FunctionRef<void(bool)>*>(shared))(false);
    return nullptr;
  };
  // std::thread would throw where a limit refuses a thread, and the others can do its share.
  std::vector<pthread_t> helpers;
  pthread_t helper = {};
  while (helpers.size() + 1 < std::min(wanted, bytes / kBytesPerThread) &&
         pthread_create(&helper, nullptr, help, &work) == 0) {
    helpers.push_back(helper);
  }
  work(true);
  for (const pthread_t each : helpers) pthread_join(each, nullptr);
}

}  // namespace graft
