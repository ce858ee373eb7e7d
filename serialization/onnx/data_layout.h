// Decides where each tensor's data goes when an ONNX model is written.

#ifndef GRAFT_SERIALIZATION_ONNX_DATA_LAYOUT_H_
#define GRAFT_SERIALIZATION_ONNX_DATA_LAYOUT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "graft/ir/tensor.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/onnx/data_folder.h"

namespace graft {

// Runtimes map external data, so each tensor starts on a page.
inline constexpr uint64_t kDataAlignment = 4096;
// Shape inference cannot look into external tensors, so smaller ones than this never move out.
inline constexpr uint64_t kMinExternalBytes = 1024;

class DataLayout {
 public:
  // Which tensors go to the new data file.
  enum class Moved : uint8_t { kNone, kExternal, kLarge };

  struct Options {
    Moved moved = Moved::kNone;
    // Tensors that lie in a data file go on referring to it, and are not moved.
    bool keep = false;
    // The folder that the model is written to, with its slash; none for a stream.
    std::optional<std::string> folder;
  };

  struct Reference {
    const std::string* kept_location;  // Null for the new data file.
    uint64_t offset;
  };

  explicit DataLayout(Options options) : options_(std::move(options)) {}

  // Nothing if the tensor goes inline. Asking again gives the same answer. An error is left in
  // status(), where `name` stands for the tensor.
  std::optional<Reference> Place(const Tensor& tensor, std::string_view name, bool may_move) {
    const bool is_plain = tensor.resident() != nullptr && !tensor.is_external();
    if (is_plain && options_.moved != Moved::kLarge) return std::nullopt;
    return Decide(tensor, name, may_move);
  }

  const Options& options() const { return options_; }
  const absl::Status& status() const { return status_; }
  bool has_data() const { return !pieces_.empty(); }
  // Whether a reference to `file` was kept.
  bool Keeps(FileId file) const;

  // The new data file.
  void WriteData(Sink& sink) const;

 private:
  struct Piece {
    const Tensor* tensor;
    uint64_t offset;
  };

  std::optional<Reference> Decide(const Tensor& tensor, std::string_view name, bool may_move);
  uint64_t OffsetOf(const Tensor& tensor);
  const std::string& KeptLocation(const DataFile& file);

  Options options_;
  absl::Status status_;
  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
  // By where the bytes are now, so that tensors which share them still do.
  std::map<std::tuple<const void*, uint64_t, uint64_t>, uint64_t> offsets_;
  std::map<const DataFile*, std::string> kept_;
};

// That the data of `tensor` is there, if it is external. `name` stands for it in the error.
absl::Status CheckData(const Tensor& tensor, std::string_view name);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_ONNX_DATA_LAYOUT_H_
