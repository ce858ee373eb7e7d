#include "graft/cli/console.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>

#include "graft/cli/table.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/file.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxPendingBytes = size_t{64} << 10;

}  // namespace

// Keeps a line on the terminal current from a thread of its own, so that the work never polls.
class Console::Ticker {
 public:
  Ticker() : thread_([this] { Run(); }) {}

  ~Ticker() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      done_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  // An empty stage takes the line away.
  void Show(std::string_view stage) {
    const std::lock_guard<std::mutex> lock(mutex_);
    stage_ = stage;
    total_ = 0;
    if (stage.empty()) Erase();
  }

  void Advance(uint64_t done, uint64_t total) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (total != total_) bar_start_ = Clock::now();
    done_bytes_ = done;
    total_ = total;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Run() {
    std::unique_lock<std::mutex> lock(mutex_);
    std::chrono::milliseconds pause(500);
    while (!wake_.wait_for(lock, pause, [this] { return done_; })) {
      pause = std::chrono::milliseconds(100);
      if (stage_.empty()) continue;
      const std::chrono::duration<double> elapsed = Clock::now() - start_;
      std::fprintf(stderr, "\r%s... %.1f s%s\x1b[K", stage_.c_str(), elapsed.count(),
                   Bar().c_str());
      drawn_ = true;
    }
    Erase();
  }

  std::string Bar() const {
    constexpr size_t kWidth = 20;
    if (total_ == 0 || done_bytes_ == 0) return "";
    const double share = static_cast<double>(done_bytes_) / static_cast<double>(total_);
    const std::chrono::duration<double> elapsed = Clock::now() - bar_start_;
    std::string bar(static_cast<size_t>(share * kWidth), '#');
    bar.resize(kWidth, '-');
    return StrCat(" [", bar, "] ", FormatBytes(done_bytes_), " of ", FormatBytes(total_), ", ",
                  std::lround(std::ceil(elapsed.count() * (1 - share) / share)), " s left");
  }

  void Erase() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
    drawn_ = false;
  }

  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable wake_;
  std::string stage_;
  Clock::time_point bar_start_;
  uint64_t done_bytes_ = 0;
  uint64_t total_ = 0;
  bool drawn_ = false;
  bool done_ = false;
  std::thread thread_;  // Last, since it reads the others at once.
};

Console::Console() = default;
Console::~Console() = default;

absl::Status Console::Write(std::string_view text) {
  ticker_.reset();
  pending_ += text;
  return pending_.size() >= kMaxPendingBytes || is_interactive_ ? Flush() : absl::OkStatus();
}

absl::Status Console::Flush() {
  ticker_.reset();
  const int error = WriteAll(kStandardOutput, pending_) ? 0 : errno;
  pending_.clear();
  if (error == 0) return absl::OkStatus();
  return absl::DataLossError(StrCat("standard output: cannot write: ", std::strerror(error)));
}

bool Console::OutputIsTerminal() { return IsTerminal(kStandardOutput); }

void Console::Summarize(std::string_view lines) {
  if (!quiet) Report(lines);
}

void Console::Report(std::string_view lines) {
  if (ticker_ != nullptr) ticker_->Show({});
  std::string escaped;
  while (!lines.empty()) {
    const size_t end = std::min(lines.find('\n'), lines.size());
    StrAppend(escaped, Printable(lines.substr(0, end)), "\n");
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
  WriteAll(kStandardError, escaped);
}

void Console::Warn(std::string_view message) { Report(StrCat("graft: ", message)); }

void Console::Stage(std::string_view name) {
  if (ticker_ == nullptr) {
    if (quiet || !IsTerminal(kStandardError)) return;
    ticker_ = std::make_unique<Ticker>();
  }
  ticker_->Show(name);
}

void Console::Progress(uint64_t done, uint64_t total) {
  if (ticker_ != nullptr) ticker_->Advance(done, total);
}

}  // namespace graft::cli
