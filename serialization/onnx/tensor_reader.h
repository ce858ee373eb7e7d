#ifndef GRAFT_SERIALIZATION_ONNX_TENSOR_READER_H_
#define GRAFT_SERIALIZATION_ONNX_TENSOR_READER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "graft/ir/tensor.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/wire/blobs.h"
#include "graft/serialization/wire/read_context.h"
#include "graft/serialization/wire/riders.h"

namespace graft::onnx {

// Reads TensorProtos and SparseTensorProtos. It checks that the data fits the shape, and leaves the
// data where it lies.
class TensorReader {
 public:
  TensorReader(ReadContext& context, DataFolder& folder) : context_(context), folder_(folder) {}

  // Null after an error. If `name` is given it receives the name, which the tensor then lacks.
  const Tensor* Read(Parts parts, std::string_view* name = nullptr);
  const Tensor* ReadSparse(Parts parts, std::string_view* name = nullptr);

 private:
  struct Scan;

  void ScanFields(std::string_view message, Scan& scan, TensorSpec& spec);
  void FindData(Parts parts, Scan& scan, TensorSpec& spec);
  void FindTypedData(Parts parts, const Scan& scan, int64_t count, TensorSpec& spec);
  void FindStrings(Parts parts, int64_t count, TensorSpec& spec);
  void FindExternalData(Parts parts, TensorSpec& spec);
  void UseBytes(std::string_view contents, int64_t count, TensorSpec& spec);
  void UseVarints(std::string_view contents, int64_t count, TensorSpec& spec);
  std::string_view GatherList(Parts parts, uint32_t field);
  void GatherRider(Parts parts, uint32_t unmodelled, RiderBuilder& rider);
  // 0 after an error.
  int64_t CountOrFail(const std::vector<int64_t>& dims);

  ReadContext& context_;
  DataFolder& folder_;
  std::vector<int64_t> dims_;
};

// A StringStringEntryProto.
Property ReadProperty(ReadContext& context, std::string_view message);

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_TENSOR_READER_H_
