// What the fuzzers demand of any model that loads.

#ifndef GRAFT_TESTS_FUZZ_CHECKS_H_
#define GRAFT_TESTS_FUZZ_CHECKS_H_

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "graft/io/io.h"
#include "graft/ir/verify.h"

namespace graft {

inline std::string BytesOf(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Require(bool holds, const std::string& otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise.c_str());
  std::abort();
}

inline void Require(const absl::Status& status) { Require(status.ok(), status.ToString()); }

// A model that loads is sound, but for one fault that is left to `graft check`, so that such a
// model can still be looked at.
inline bool IsLoadedAndSound(const absl::StatusOr<std::unique_ptr<Model>>& model) {
  if (!model.ok()) return false;
  const absl::Status status = Verify(**model);
  if (absl::EndsWith(status.message(), "is a reference outside a function")) return false;
  Require(status);
  return true;
}

// References to external data stay as they are, so that no file is needed.
inline absl::StatusOr<std::string> Saved(Model& model, Format format) {
  return SaveToBytes(model, {format, DataMode::kKeep});
}

// The model is sound, and what is written of it loads and is written the same way again.
inline void RequireRoundTrip(Model& model, Format format) {
  Require(Verify(model));
  const absl::StatusOr<std::string> once = Saved(model, format);
  if (!once.ok()) return;
  const absl::StatusOr<std::unique_ptr<Model>> again = LoadFromBytes(*once, {format});
  Require(again.status());
  Require(Saved(**again, format) == once, "a second round trip changes the model");
}

}  // namespace graft

#endif  // GRAFT_TESTS_FUZZ_CHECKS_H_
