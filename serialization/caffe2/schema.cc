// The fields of Caffe2's NetDef, as of PyTorch 1.10.
// Those that the reader and the writer name have their numbers in fields.h.

#include "graft/serialization/wire/schema.h"

#include "graft/serialization/caffe2/fields.h"
#include "graft/serialization/caffe2/schema.h"

namespace graft::wire {
namespace {

using caffe2::ArgField;
using caffe2::NetField;
using caffe2::OpField;
using caffe2::TensorField;

constexpr EnumValue kDataType[] = {
    {"UNDEFINED", 0},
    {"FLOAT", 1},
    {"INT32", 2},
    {"BYTE", 3},
    {"STRING", 4},
    {"BOOL", 5},
    {"UINT8", 6},
    {"INT8", 7},
    {"UINT16", 8},
    {"INT16", 9},
    {"INT64", 10},
    {"FLOAT16", 12},
    {"DOUBLE", 13},
    {"ZERO_COLLISION_HASH", 14},
    {"REBATCHING_BUFFER", 15},
};

// These contain themselves.
extern const MessageSchema kNetDef;

constexpr FieldSchema kDeviceOptionFields[] = {
    {"device_type", 1, Kind::kInt32},  {"device_id", 2, Kind::kInt32},
    {"random_seed", 3, Kind::kUint32}, {"node_name", 4, Kind::kString},
    {"numa_node_id", 5, Kind::kInt32}, {"extra_info", 6, Kind::kString, Label::kRepeated},
};
constexpr MessageSchema kDeviceOption = {"DeviceOption", kDeviceOptionFields};

constexpr FieldSchema kTensorSegmentFields[] = {
    {"begin", 1, Kind::kInt64},
    {"end", 2, Kind::kInt64},
};
constexpr MessageSchema kTensorSegment = {"TensorProto.Segment", kTensorSegmentFields};

constexpr FieldSchema kTensorFields[] = {
    {"dims", TensorField::kDims, Kind::kInt64, Label::kRepeated},
    FieldSchema{"data_type", TensorField::kDataType, Kind::kEnum}.WithNames(kDataType),
    {"float_data", 3, Kind::kFloat, Label::kPacked},
    {"int32_data", 4, Kind::kInt32, Label::kPacked},
    {"byte_data", 5, Kind::kString},
    {"string_data", 6, Kind::kString, Label::kRepeated},
    {"name", TensorField::kName, Kind::kString},
    {"device_detail", 8, Kind::kMessage, Label::kOptional, &kDeviceOption},
    {"double_data", 9, Kind::kDouble, Label::kPacked},
    {"int64_data", 10, Kind::kInt64, Label::kPacked},
    {"segment", 11, Kind::kMessage, Label::kOptional, &kTensorSegment},
    {"raw_data", 13, Kind::kString},
    {"data_format", 15, Kind::kUint32},
};
constexpr MessageSchema kTensor = {"TensorProto", kTensorFields};

constexpr FieldSchema kQTensorFields[] = {
    {"dims", 1, Kind::kInt64, Label::kRepeated},
    {"precision", 2, Kind::kInt32},
    {"scale", 3, Kind::kDouble},
    {"bias", 4, Kind::kDouble},
    {"is_signed", 5, Kind::kBool},
    {"data", 6, Kind::kInt32, Label::kPacked},
    {"name", 7, Kind::kString},
    FieldSchema{"data_type", 8, Kind::kEnum}.WithNames(kDataType),
    {"scales", 9, Kind::kDouble, Label::kRepeated},
    {"biases", 10, Kind::kDouble, Label::kRepeated},
    {"axis", 11, Kind::kInt32},
    {"is_multiparam", 12, Kind::kBool},
};
constexpr MessageSchema kQTensor = {"QTensorProto", kQTensorFields};

constexpr FieldSchema kArgumentFields[] = {
    {"name", ArgField::kName, Kind::kString},
    {"f", ArgField::kF, Kind::kFloat},
    {"i", ArgField::kI, Kind::kInt64},
    {"s", ArgField::kS, Kind::kString},
    {"floats", ArgField::kFloats, Kind::kFloat, Label::kRepeated},
    {"ints", ArgField::kInts, Kind::kInt64, Label::kRepeated},
    {"strings", ArgField::kStrings, Kind::kString, Label::kRepeated},
    {"n", ArgField::kN, Kind::kMessage, Label::kOptional, &kNetDef},
    {"nets", ArgField::kNets, Kind::kMessage, Label::kRepeated, &kNetDef},
    {"t", ArgField::kT, Kind::kMessage, Label::kOptional, &kTensor},
    {"tensors", ArgField::kTensors, Kind::kMessage, Label::kRepeated, &kTensor},
    {"qtensors", 12, Kind::kMessage, Label::kRepeated, &kQTensor},
};
constexpr MessageSchema kArgument = {"Argument", kArgumentFields};

constexpr FieldSchema kOperatorDefFields[] = {
    {"input", OpField::kInput, Kind::kString, Label::kRepeated},
    {"output", OpField::kOutput, Kind::kString, Label::kRepeated},
    {"name", OpField::kName, Kind::kString},
    {"type", OpField::kType, Kind::kString},
    {"arg", OpField::kArg, Kind::kMessage, Label::kRepeated, &kArgument},
    {"device_option", 6, Kind::kMessage, Label::kOptional, &kDeviceOption},
    {"engine", 7, Kind::kString},
    {"control_input", OpField::kControlInput, Kind::kString, Label::kRepeated},
    {"is_gradient_op", 9, Kind::kBool},
    {"debug_info", 10, Kind::kString},
    {"domain", 11, Kind::kString},
    {"op_version", 12, Kind::kInt64},
};
constexpr MessageSchema kOperatorDef = {"OperatorDef", kOperatorDefFields};

constexpr FieldSchema kMapFieldEntryFields[] = {
    {"key", 1, Kind::kString},
    {"val", 2, Kind::kString},
};
constexpr MessageSchema kMapFieldEntry = {"MapFieldEntry", kMapFieldEntryFields};

constexpr FieldSchema kBackendOptionsFields[] = {
    {"backend_name", 1, Kind::kString},
    {"option", 2, Kind::kMessage, Label::kRepeated, &kMapFieldEntry},
};
constexpr MessageSchema kBackendOptions = {"BackendOptions", kBackendOptionsFields};

constexpr FieldSchema kPartitionInfoFields[] = {
    {"name", 1, Kind::kString},
    {"device_id", 2, Kind::kInt32, Label::kRepeated},
    {"extra_info", 3, Kind::kString},
    {"backend_options", 4, Kind::kMessage, Label::kRepeated, &kBackendOptions},
};
constexpr MessageSchema kPartitionInfo = {"PartitionInfo", kPartitionInfoFields};

constexpr FieldSchema kNetDefFields[] = {
    {"name", NetField::kName, Kind::kString},
    {"op", NetField::kOp, Kind::kMessage, Label::kRepeated, &kOperatorDef},
    {"type", 3, Kind::kString},
    {"num_workers", 4, Kind::kInt32},
    {"device_option", 5, Kind::kMessage, Label::kOptional, &kDeviceOption},
    {"arg", NetField::kArg, Kind::kMessage, Label::kRepeated, &kArgument},
    {"external_input", NetField::kExternalInput, Kind::kString, Label::kRepeated},
    {"external_output", NetField::kExternalOutput, Kind::kString, Label::kRepeated},
    {"partition_info", 9, Kind::kMessage, Label::kRepeated, &kPartitionInfo},
};
const MessageSchema kNetDef = {"NetDef", kNetDefFields};

}  // namespace

const MessageSchema& Caffe2NetSchema() { return kNetDef; }

}  // namespace graft::wire
