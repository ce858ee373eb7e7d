#include "graft/ir/caffe2/conventions.h"

#include <cstdint>

#include "graft/ir/rider_contents.h"

namespace graft::caffe2 {

uint32_t FlagsOf(const Rider& rider) { return RiderFlags(rider); }

Rider WithFlag(const Rider& rider, uint32_t flag, bool value) {
  const uint32_t others = RiderFlags(rider) & ~flag;
  return MakeRider(Stable(RiderBytes(rider)), value ? others | flag : others);
}

}  // namespace graft::caffe2
