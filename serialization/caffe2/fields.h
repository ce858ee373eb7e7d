// The numbers of the fields of caffe2.proto that graft models.

#ifndef GRAFT_SERIALIZATION_CAFFE2_FIELDS_H_
#define GRAFT_SERIALIZATION_CAFFE2_FIELDS_H_

#include <cstdint>

namespace graft::caffe2 {

struct NetField {
  enum : uint32_t { kName = 1, kOp = 2, kArg = 6, kExternalInput = 7, kExternalOutput = 8 };
};
struct OpField {
  enum : uint32_t { kInput = 1, kOutput = 2, kName = 3, kType = 4, kArg = 5, kControlInput = 8 };
};
struct ArgField {
  enum : uint32_t { kName = 1, kF, kI, kS, kFloats, kInts, kStrings, kN, kNets, kT, kTensors };
};
struct TensorField {
  enum : uint32_t { kDims = 1, kDataType = 2, kName = 7 };
};

}  // namespace graft::caffe2

#endif  // GRAFT_SERIALIZATION_CAFFE2_FIELDS_H_
