#include "graft/serialization/files/gaps.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>

#include "graft/ir/recipe/threads.h"

namespace graft {
namespace {

class Filler {
 public:
  using Write = absl::FunctionRef<absl::Status(uint64_t, std::string_view)>;

  Filler(const std::vector<Gap>& gaps, Write write) : write_(write) {
    std::map<const Recipe*, size_t> indices;
    for (const Gap& gap : gaps) {
      const Recipe& recipe = gap.blob->recipe();
      const auto [entry, is_new] = indices.try_emplace(&recipe, tasks_.size());
      if (is_new) tasks_.push_back({&recipe, recipe.num_jobs(), {}});
      tasks_[entry->second].gaps.push_back(gap);
    }
  }

  void Work(absl::FunctionRef<void(uint64_t)> on_filled) {
    Scratch scratch;
    absl::Status status;
    const Task* task = nullptr;
    int64_t job = 0;
    while (Next(status, task, job)) {
      const auto emit = [&](int result, uint64_t offset, std::string_view bytes) {
        for (const Gap& gap : task->gaps) {
          if (gap.blob->result() != result || !status.ok()) continue;
          status = write_(gap.position + offset, bytes);
          filled_ += bytes.size();
        }
      };
      const absl::Status computed = task->recipe->Run(job, scratch, emit);
      status.Update(computed);
      on_filled(filled_);
    }
  }

  const absl::Status& status() const { return status_; }
  uint64_t filled() const { return filled_; }

 private:
  struct Task {
    const Recipe* recipe;
    int64_t num_jobs;
    std::vector<Gap> gaps;
  };

  // Takes the outcome of a thread's last job, and gives it another if there is one.
  bool Next(const absl::Status& last, const Task*& task, int64_t& job) {
    const std::lock_guard<std::mutex> lock(mutex_);
    status_.Update(last);
    for (; next_task_ < tasks_.size() && next_job_ == tasks_[next_task_].num_jobs; ++next_task_) {
      next_job_ = 0;
    }
    if (!status_.ok() || next_task_ == tasks_.size()) return false;
    task = &tasks_[next_task_];
    job = next_job_++;
    return true;
  }

  const Write write_;
  std::vector<Task> tasks_;
  std::atomic<uint64_t> filled_ = 0;
  std::mutex mutex_;  // For the rest.
  size_t next_task_ = 0;
  int64_t next_job_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status FillGaps(const std::vector<Gap>& gaps, int threads,
                      absl::FunctionRef<absl::Status(uint64_t, std::string_view)> write,
                      absl::FunctionRef<void(uint64_t)> on_filled) {
  uint64_t bytes = 0;
  for (const Gap& gap : gaps) bytes += gap.blob->size();
  Filler filler(gaps, write);
  RunOnThreads(threads, bytes, [&](bool is_caller) {
    filler.Work([&](uint64_t filled) {
      if (is_caller) on_filled(filled);
    });
  });
  on_filled(filler.filled());
  return filler.status();
}

}  // namespace graft
