// The inside of a rider, for the IR and for readers and writers. Passes cannot see this header.

#ifndef GRAFT_IR_RIDER_CONTENTS_H_
#define GRAFT_IR_RIDER_CONTENTS_H_

#include <cstdint>
#include <string_view>

#include "graft/ir/rider.h"

namespace graft {

struct internal::RiderContents {
  static Rider Make(Stable bytes, uint32_t flags) { return {bytes, flags}; }
  static std::string_view Bytes(const Rider& rider) { return {rider.data_, rider.size_}; }
  static uint32_t Flags(const Rider& rider) { return rider.flags_; }
};

inline Rider MakeRider(Stable bytes, uint32_t flags) {
  return internal::RiderContents::Make(bytes, flags);
}
inline std::string_view RiderBytes(const Rider& rider) {
  return internal::RiderContents::Bytes(rider);
}
inline uint32_t RiderFlags(const Rider& rider) { return internal::RiderContents::Flags(rider); }

// The flags that ONNX's binary form shares with the IR or with its text form.

// Of a model.
inline constexpr uint32_t kHasTraining = 1U << 31;
// Of a value: see outer_values.h.
inline constexpr uint32_t kDeclaredInSubgraph = 1U << 31;
inline constexpr uint32_t kDeclaredOnlyInSubgraph = 1U << 30;  // Its own graph does not declare it.
// Of a graph.
inline constexpr uint32_t kDeclaresOuterValues = 1U << 31;
// Of a node or a function that calls the default domain by its name.
inline constexpr uint32_t kNamesDefaultDomain = 1 << 3;
inline constexpr std::string_view kDefaultDomainName = "ai.onnx";

}  // namespace graft

#endif  // GRAFT_IR_RIDER_CONTENTS_H_
