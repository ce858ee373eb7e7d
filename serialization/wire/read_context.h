#ifndef GRAFT_SERIALIZATION_WIRE_READ_CONTEXT_H_
#define GRAFT_SERIALIZATION_WIRE_READ_CONTEXT_H_

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"
#include "graft/ir/status.h"
#include "graft/serialization/wire/image.h"
#include "graft/serialization/wire/wire.h"

namespace graft {

// Each occurrence of one singular message. There is nearly always one; protobuf merges several.
using Parts = absl::Span<const std::string_view>;

// What the parts of a reader share. The first error stops every wire::Reader, so the hot path
// passes no status around: a function checks failed() before it relies on what it has read.
class ReadContext {
 public:
  ReadContext(Model& model, std::shared_ptr<const Image> image)
      : model_(model), image_(std::move(image)), fault_(image_->fault()) {
    model.Retain(image_);
  }

  Model& model() const { return model_; }
  Arena& arena() const { return model_.arena(); }
  const std::shared_ptr<const Image>& image() const { return image_; }

  wire::Reader OpenRoot() { return {image_->bytes(), fault_}; }
  wire::Reader Open(std::string_view message) { return {message, fault_, 1}; }

  bool failed() const { return static_cast<bool>(fault_); }
  // The bytes are not protobuf, as opposed to a model that is at fault.
  bool is_malformed() const { return failed() && error_.ok(); }

  void Update(absl::Status status) {
    if (failed() || status.ok()) return;
    error_ = std::move(status);
    fault_.cause = "";
  }
  template <typename... Pieces>
  void Fail(const Pieces&... pieces) {
    Update(Invalid(pieces...));
  }
  // Says where the error happened, from the inside out.
  void AddPlace(std::string_view place) { error_ = Within(place, error_); }

  // Gives up with kAborted if weights were left out of `bytes`, which are about to be copied.
  void RequireWhole(std::string_view bytes) {
    if (image_->HasGapIn(bytes)) Update(absl::AbortedError("its weights must be read with it"));
  }

  absl::Status status() const {
    if (!is_malformed()) return error_;
    return Invalid("malformed at byte ", image_->FileOffsetOf(fault_.position), ": ", fault_.cause);
  }

 private:
  Model& model_;
  std::shared_ptr<const Image> image_;
  wire::Fault fault_;
  absl::Status error_;
};

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_WIRE_READ_CONTEXT_H_
