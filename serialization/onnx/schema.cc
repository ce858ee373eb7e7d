// The fields of ONNX's ModelProto, as of IR version 13. Element types were enums in its first
// versions, so old text spells them by name.

#include "graft/serialization/wire/schema.h"

#include "graft/serialization/onnx/schema.h"

namespace graft::wire {
namespace {

constexpr EnumValue kAttributeType[] = {
    {"UNDEFINED", 0},      {"FLOAT", 1},           {"INT", 2},
    {"STRING", 3},         {"TENSOR", 4},          {"GRAPH", 5},
    {"SPARSE_TENSOR", 11}, {"TYPE_PROTO", 13},     {"FLOATS", 6},
    {"INTS", 7},           {"STRINGS", 8},         {"TENSORS", 9},
    {"GRAPHS", 10},        {"SPARSE_TENSORS", 12}, {"TYPE_PROTOS", 14},
};

constexpr EnumValue kDataLocation[] = {
    {"DEFAULT", 0},
    {"EXTERNAL", 1},
};

constexpr EnumValue kDataType[] = {
    {"UNDEFINED", 0},       {"FLOAT", 1},         {"UINT8", 2},           {"INT8", 3},
    {"UINT16", 4},          {"INT16", 5},         {"INT32", 6},           {"INT64", 7},
    {"STRING", 8},          {"BOOL", 9},          {"FLOAT16", 10},        {"DOUBLE", 11},
    {"UINT32", 12},         {"UINT64", 13},       {"COMPLEX64", 14},      {"COMPLEX128", 15},
    {"BFLOAT16", 16},       {"FLOAT8E4M3FN", 17}, {"FLOAT8E4M3FNUZ", 18}, {"FLOAT8E5M2", 19},
    {"FLOAT8E5M2FNUZ", 20}, {"UINT4", 21},        {"INT4", 22},           {"FLOAT4E2M1", 23},
    {"FLOAT8E8M0", 24},     {"UINT2", 25},        {"INT2", 26},
};

// These contain themselves.
extern const MessageSchema kGraph;
extern const MessageSchema kType;

constexpr FieldSchema kOperatorSetIdFields[] = {
    {"domain", 1, Kind::kString},
    {"version", 2, Kind::kInt64},
};
constexpr MessageSchema kOperatorSetId = {"OperatorSetIdProto", kOperatorSetIdFields};

constexpr FieldSchema kTensorSegmentFields[] = {
    {"begin", 1, Kind::kInt64},
    {"end", 2, Kind::kInt64},
};
constexpr MessageSchema kTensorSegment = {"TensorProto.Segment", kTensorSegmentFields};

constexpr FieldSchema kStringStringEntryFields[] = {
    {"key", 1, Kind::kString},
    {"value", 2, Kind::kString},
};
constexpr MessageSchema kStringStringEntry = {"StringStringEntryProto", kStringStringEntryFields};

constexpr FieldSchema kTensorFields[] = {
    {"dims", 1, Kind::kInt64, Label::kRepeated},
    FieldSchema{"data_type", 2, Kind::kInt32}.WithNames(kDataType),
    {"segment", 3, Kind::kMessage, Label::kOptional, &kTensorSegment},
    FieldSchema{"float_data", 4, Kind::kFloat, Label::kPacked}.WithWeights(),
    FieldSchema{"int32_data", 5, Kind::kInt32, Label::kPacked}.WithWeights(),
    {"string_data", 6, Kind::kString, Label::kRepeated},
    FieldSchema{"int64_data", 7, Kind::kInt64, Label::kPacked}.WithWeights(),
    {"name", 8, Kind::kString},
    FieldSchema{"raw_data", 9, Kind::kString}.WithWeights(),
    FieldSchema{"double_data", 10, Kind::kDouble, Label::kPacked}.WithWeights(),
    FieldSchema{"uint64_data", 11, Kind::kUint64, Label::kPacked}.WithWeights(),
    {"doc_string", 12, Kind::kString},
    {"external_data", 13, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
    FieldSchema{"data_location", 14, Kind::kEnum}.WithNames(kDataLocation),
    {"metadata_props", 16, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kTensor = {"TensorProto", kTensorFields};

constexpr FieldSchema kSparseTensorFields[] = {
    FieldSchema{"values", 1, Kind::kMessage, Label::kOptional, &kTensor}.WithWeights(),
    FieldSchema{"indices", 2, Kind::kMessage, Label::kOptional, &kTensor}.WithWeights(),
    {"dims", 3, Kind::kInt64, Label::kRepeated},
};
constexpr MessageSchema kSparseTensor = {"SparseTensorProto", kSparseTensorFields};

constexpr FieldSchema kTensorShapeDimensionFields[] = {
    {"dim_value", 1, Kind::kInt64, Label::kOneof},
    {"dim_param", 2, Kind::kString, Label::kOneof},
    {"denotation", 3, Kind::kString},
};
constexpr MessageSchema kTensorShapeDimension = {"TensorShapeProto.Dimension",
                                                 kTensorShapeDimensionFields};

constexpr FieldSchema kTensorShapeFields[] = {
    {"dim", 1, Kind::kMessage, Label::kRepeated, &kTensorShapeDimension},
};
constexpr MessageSchema kTensorShape = {"TensorShapeProto", kTensorShapeFields};

constexpr FieldSchema kTypeTensorFields[] = {
    FieldSchema{"elem_type", 1, Kind::kInt32}.WithNames(kDataType),
    {"shape", 2, Kind::kMessage, Label::kOptional, &kTensorShape},
};
constexpr MessageSchema kTypeTensor = {"TypeProto.Tensor", kTypeTensorFields};

constexpr FieldSchema kTypeSequenceFields[] = {
    {"elem_type", 1, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeSequence = {"TypeProto.Sequence", kTypeSequenceFields};

constexpr FieldSchema kTypeMapFields[] = {
    FieldSchema{"key_type", 1, Kind::kInt32}.WithNames(kDataType),
    {"value_type", 2, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeMap = {"TypeProto.Map", kTypeMapFields};

constexpr FieldSchema kTypeOptionalFields[] = {
    {"elem_type", 1, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeOptional = {"TypeProto.Optional", kTypeOptionalFields};

constexpr FieldSchema kTypeSparseTensorFields[] = {
    FieldSchema{"elem_type", 1, Kind::kInt32}.WithNames(kDataType),
    {"shape", 2, Kind::kMessage, Label::kOptional, &kTensorShape},
};
constexpr MessageSchema kTypeSparseTensor = {"TypeProto.SparseTensor", kTypeSparseTensorFields};

constexpr FieldSchema kTypeOpaqueFields[] = {
    {"domain", 1, Kind::kString},
    {"name", 2, Kind::kString},
};
constexpr MessageSchema kTypeOpaque = {"TypeProto.Opaque", kTypeOpaqueFields};

constexpr FieldSchema kTypeFields[] = {
    {"tensor_type", 1, Kind::kMessage, Label::kOneof, &kTypeTensor},
    {"sequence_type", 4, Kind::kMessage, Label::kOneof, &kTypeSequence},
    {"map_type", 5, Kind::kMessage, Label::kOneof, &kTypeMap},
    {"denotation", 6, Kind::kString},
    {"opaque_type", 7, Kind::kMessage, Label::kOneof, &kTypeOpaque},
    {"sparse_tensor_type", 8, Kind::kMessage, Label::kOneof, &kTypeSparseTensor},
    {"optional_type", 9, Kind::kMessage, Label::kOneof, &kTypeOptional},
};
const MessageSchema kType = {"TypeProto", kTypeFields};

constexpr FieldSchema kAttributeFields[] = {
    {"name", 1, Kind::kString},
    {"f", 2, Kind::kFloat},
    {"i", 3, Kind::kInt64},
    {"s", 4, Kind::kString},
    FieldSchema{"t", 5, Kind::kMessage, Label::kOptional, &kTensor}.WithWeights(),
    FieldSchema{"g", 6, Kind::kMessage, Label::kOptional, &kGraph}.WithWeights(),
    {"floats", 7, Kind::kFloat, Label::kRepeated},
    {"ints", 8, Kind::kInt64, Label::kRepeated},
    {"strings", 9, Kind::kString, Label::kRepeated},
    FieldSchema{"tensors", 10, Kind::kMessage, Label::kRepeated, &kTensor}.WithWeights(),
    FieldSchema{"graphs", 11, Kind::kMessage, Label::kRepeated, &kGraph}.WithWeights(),
    {"doc_string", 13, Kind::kString},
    {"tp", 14, Kind::kMessage, Label::kOptional, &kType},
    {"type_protos", 15, Kind::kMessage, Label::kRepeated, &kType},
    FieldSchema{"type", 20, Kind::kEnum}.WithNames(kAttributeType),
    {"ref_attr_name", 21, Kind::kString},
    {"sparse_tensor", 22, Kind::kMessage, Label::kOptional, &kSparseTensor},
    {"sparse_tensors", 23, Kind::kMessage, Label::kRepeated, &kSparseTensor},
};
constexpr MessageSchema kAttribute = {"AttributeProto", kAttributeFields};

constexpr FieldSchema kIntIntListEntryFields[] = {
    {"key", 1, Kind::kInt64},
    {"value", 2, Kind::kInt64, Label::kRepeated},
};
constexpr MessageSchema kIntIntListEntry = {"IntIntListEntryProto", kIntIntListEntryFields};

constexpr FieldSchema kSimpleShardedDimFields[] = {
    {"dim_value", 1, Kind::kInt64, Label::kOneof},
    {"dim_param", 2, Kind::kString, Label::kOneof},
    {"num_shards", 3, Kind::kInt64},
};
constexpr MessageSchema kSimpleShardedDim = {"SimpleShardedDimProto", kSimpleShardedDimFields};

constexpr FieldSchema kShardedDimFields[] = {
    {"axis", 1, Kind::kInt64},
    {"simple_sharding", 2, Kind::kMessage, Label::kRepeated, &kSimpleShardedDim},
};
constexpr MessageSchema kShardedDim = {"ShardedDimProto", kShardedDimFields};

constexpr FieldSchema kShardingSpecFields[] = {
    {"tensor_name", 1, Kind::kString},
    {"device", 2, Kind::kInt64, Label::kRepeated},
    {"index_to_device_group_map", 3, Kind::kMessage, Label::kRepeated, &kIntIntListEntry},
    {"sharded_dim", 4, Kind::kMessage, Label::kRepeated, &kShardedDim},
};
constexpr MessageSchema kShardingSpec = {"ShardingSpecProto", kShardingSpecFields};

constexpr FieldSchema kNodeDeviceConfigurationFields[] = {
    {"configuration_id", 1, Kind::kString},
    {"sharding_spec", 2, Kind::kMessage, Label::kRepeated, &kShardingSpec},
    {"pipeline_stage", 3, Kind::kInt32},
};
constexpr MessageSchema kNodeDeviceConfiguration = {"NodeDeviceConfigurationProto",
                                                    kNodeDeviceConfigurationFields};

constexpr FieldSchema kNodeFields[] = {
    {"input", 1, Kind::kString, Label::kRepeated},
    {"output", 2, Kind::kString, Label::kRepeated},
    {"name", 3, Kind::kString},
    {"op_type", 4, Kind::kString},
    FieldSchema{"attribute", 5, Kind::kMessage, Label::kRepeated, &kAttribute}.WithWeights(),
    {"doc_string", 6, Kind::kString},
    {"domain", 7, Kind::kString},
    {"overload", 8, Kind::kString},
    {"metadata_props", 9, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
    {"device_configurations", 10, Kind::kMessage, Label::kRepeated, &kNodeDeviceConfiguration},
};
constexpr MessageSchema kNode = {"NodeProto", kNodeFields};

constexpr FieldSchema kValueInfoFields[] = {
    {"name", 1, Kind::kString},
    {"type", 2, Kind::kMessage, Label::kOptional, &kType},
    {"doc_string", 3, Kind::kString},
    {"metadata_props", 4, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kValueInfo = {"ValueInfoProto", kValueInfoFields};

constexpr FieldSchema kTensorAnnotationFields[] = {
    {"tensor_name", 1, Kind::kString},
    {"quant_parameter_tensor_names", 2, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kTensorAnnotation = {"TensorAnnotation", kTensorAnnotationFields};

constexpr FieldSchema kGraphFields[] = {
    FieldSchema{"node", 1, Kind::kMessage, Label::kRepeated, &kNode}.WithWeights(),
    {"name", 2, Kind::kString},
    FieldSchema{"initializer", 5, Kind::kMessage, Label::kRepeated, &kTensor}.WithWeights(),
    {"doc_string", 10, Kind::kString},
    {"input", 11, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"output", 12, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"value_info", 13, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"quantization_annotation", 14, Kind::kMessage, Label::kRepeated, &kTensorAnnotation},
    FieldSchema{"sparse_initializer", 15, Kind::kMessage, Label::kRepeated, &kSparseTensor}
        .WithWeights(),
    {"metadata_props", 16, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
const MessageSchema kGraph = {"GraphProto", kGraphFields};

constexpr FieldSchema kTrainingInfoFields[] = {
    {"initialization", 1, Kind::kMessage, Label::kOptional, &kGraph},
    {"algorithm", 2, Kind::kMessage, Label::kOptional, &kGraph},
    {"initialization_binding", 3, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
    {"update_binding", 4, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kTrainingInfo = {"TrainingInfoProto", kTrainingInfoFields};

constexpr FieldSchema kFunctionFields[] = {
    {"name", 1, Kind::kString},
    {"input", 4, Kind::kString, Label::kRepeated},
    {"output", 5, Kind::kString, Label::kRepeated},
    {"attribute", 6, Kind::kString, Label::kRepeated},
    FieldSchema{"node", 7, Kind::kMessage, Label::kRepeated, &kNode}.WithWeights(),
    {"doc_string", 8, Kind::kString},
    {"opset_import", 9, Kind::kMessage, Label::kRepeated, &kOperatorSetId},
    {"domain", 10, Kind::kString},
    {"attribute_proto", 11, Kind::kMessage, Label::kRepeated, &kAttribute},
    {"value_info", 12, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"overload", 13, Kind::kString},
    {"metadata_props", 14, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kFunction = {"FunctionProto", kFunctionFields};

constexpr FieldSchema kDeviceConfigurationFields[] = {
    {"name", 1, Kind::kString},
    {"num_devices", 2, Kind::kInt32},
    {"device", 3, Kind::kString, Label::kRepeated},
};
constexpr MessageSchema kDeviceConfiguration = {"DeviceConfigurationProto",
                                                kDeviceConfigurationFields};

constexpr FieldSchema kModelFields[] = {
    {"ir_version", 1, Kind::kInt64},
    {"producer_name", 2, Kind::kString},
    {"producer_version", 3, Kind::kString},
    {"domain", 4, Kind::kString},
    {"model_version", 5, Kind::kInt64},
    {"doc_string", 6, Kind::kString},
    FieldSchema{"graph", 7, Kind::kMessage, Label::kOptional, &kGraph}.WithWeights(),
    {"opset_import", 8, Kind::kMessage, Label::kRepeated, &kOperatorSetId},
    {"metadata_props", 14, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
    {"training_info", 20, Kind::kMessage, Label::kRepeated, &kTrainingInfo},
    FieldSchema{"functions", 25, Kind::kMessage, Label::kRepeated, &kFunction}.WithWeights(),
    {"configuration", 26, Kind::kMessage, Label::kRepeated, &kDeviceConfiguration},
};
constexpr MessageSchema kModel = {"ModelProto", kModelFields};

}  // namespace

const MessageSchema& OnnxModelSchema() { return kModel; }
const MessageSchema& OnnxFunctionSchema() { return kFunction; }
const MessageSchema& OnnxGraphSchema() { return kGraph; }
const MessageSchema& OnnxNodeSchema() { return kNode; }
const MessageSchema& OnnxAttributeSchema() { return kAttribute; }
const MessageSchema& OnnxTensorSchema() { return kTensor; }
const MessageSchema& OnnxValueInfoSchema() { return kValueInfo; }

}  // namespace graft::wire
