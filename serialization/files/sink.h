#ifndef GRAFT_SERIALIZATION_FILES_SINK_H_
#define GRAFT_SERIALIZATION_FILES_SINK_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/gaps.h"

namespace graft {

// Buffered output to a descriptor or a string. After the first error it discards what it is given,
// so that writers check once, with Finish().
class Sink {
 public:
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  using OnProgress = std::function<void(uint64_t written, uint64_t expected)>;
  enum class Kind : uint8_t { kStream, kNewFile };

  // `name` is for error messages. The descriptor stays the caller's.
  Sink(int fd, std::string name, Kind kind = Kind::kStream);
  // Appends to `bytes`.
  explicit Sink(std::string& bytes);

  // How many threads compute weights, or 0 for a few; and who hears of the bytes of Expect().
  void SetPace(int threads, OnProgress on_progress);

  void Write(std::string_view bytes) {
    if (ABSL_PREDICT_FALSE(bytes.size() > room())) return WriteLong(bytes);
    if (!bytes.empty()) std::memcpy(next_, bytes.data(), bytes.size());
    next_ += bytes.size();
  }
  void Fill(size_t count, char byte);

  // For formatting in place: Reserve() returns room for `size` bytes, at most kBufferBytes, and
  // Commit() takes the end of what was put there.
  char* Reserve(size_t size) {
    if (ABSL_PREDICT_FALSE(size > room())) Flush();
    return next_;
  }
  void Commit(char* end) { next_ = end; }

  // Appends a range of `file`. A long one goes from file to file within the kernel.
  void Splice(const InputFile& file, uint64_t offset, uint64_t size);

  // Appends `blob`, which must live until Finish(). Where the output allows, it is computed then.
  void Compute(const RecipeBlob& blob);

  // Announces that exactly `size` more bytes will follow.
  void Expect(uint64_t size);

  uint64_t position() const { return flushed_ + static_cast<uint64_t>(next_ - buffer_.get()); }
  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Keeps the first error.
  void Update(const absl::Status& status) { status_.Update(status); }
  absl::Status Finish();

 private:
  size_t room() const { return static_cast<size_t>(end_ - next_); }
  void WriteLong(std::string_view bytes);
  void AllocateUpTo(uint64_t end);
  void Flush();
  void ReportProgress() const;
  absl::Status WriteAt(uint64_t position, std::string_view bytes) const;
  void Send(std::string_view bytes);
  // Returns how much it copied, which is too little where the kernel refuses.
  uint64_t CopyInKernel(const InputFile& file, uint64_t offset, uint64_t size);

  std::unique_ptr<char[]> buffer_{new char[kBufferBytes]};
  char* next_ = buffer_.get();
  char* end_ = next_ + kBufferBytes;
  uint64_t flushed_ = 0;
  uint64_t allocated_ = 0;
  uint64_t expected_ = 0;
  std::vector<Gap> gaps_;
  uint64_t unfilled_ = 0;  // Bytes of the gaps.
  int threads_ = 0;
  OnProgress on_progress_;
  bool can_skip_ = true;
  int fd_ = -1;
  std::string* string_ = nullptr;
  std::string name_;
  absl::Status status_;
};

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_FILES_SINK_H_
