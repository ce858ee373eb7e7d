// The fields of ONNX's ModelProto, as of IR version 13. Element types were enums in its first
// versions, so old text spells them by name.
// Those that the reader and the writer name have their numbers in fields.h.

#include "graft/serialization/wire/schema.h"

#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/onnx/schema.h"

namespace graft::wire {
namespace {

using onnx::AttributeField;
using onnx::FunctionField;
using onnx::GraphField;
using onnx::ModelField;
using onnx::NodeField;
using onnx::PairField;
using onnx::SparseField;
using onnx::TensorField;
using onnx::TypeField;
using onnx::TypePartField;
using onnx::ValueInfoField;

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
    {"domain", PairField::kKey, Kind::kString},
    {"version", PairField::kValue, Kind::kInt64},
};
constexpr MessageSchema kOperatorSetId = {"OperatorSetIdProto", kOperatorSetIdFields};

constexpr FieldSchema kTensorSegmentFields[] = {
    {"begin", 1, Kind::kInt64},
    {"end", 2, Kind::kInt64},
};
constexpr MessageSchema kTensorSegment = {"TensorProto.Segment", kTensorSegmentFields};

constexpr FieldSchema kStringStringEntryFields[] = {
    {"key", PairField::kKey, Kind::kString},
    {"value", PairField::kValue, Kind::kString},
};
constexpr MessageSchema kStringStringEntry = {"StringStringEntryProto", kStringStringEntryFields};

constexpr FieldSchema kTensorFields[] = {
    {"dims", TensorField::kDims, Kind::kInt64, Label::kRepeated},
    FieldSchema{"data_type", TensorField::kElement, Kind::kInt32}.WithNames(kDataType),
    {"segment", 3, Kind::kMessage, Label::kOptional, &kTensorSegment},
    FieldSchema{"float_data", TensorField::kFloats, Kind::kFloat, Label::kPacked}.WithWeights(),
    FieldSchema{"int32_data", TensorField::kInt32s, Kind::kInt32, Label::kPacked}.WithWeights(),
    {"string_data", TensorField::kStrings, Kind::kString, Label::kRepeated},
    FieldSchema{"int64_data", TensorField::kInt64s, Kind::kInt64, Label::kPacked}.WithWeights(),
    {"name", TensorField::kName, Kind::kString},
    FieldSchema{"raw_data", TensorField::kRaw, Kind::kString}.WithWeights(),
    FieldSchema{"double_data", TensorField::kDoubles, Kind::kDouble, Label::kPacked}.WithWeights(),
    FieldSchema{"uint64_data", TensorField::kUint64s, Kind::kUint64, Label::kPacked}.WithWeights(),
    {"doc_string", 12, Kind::kString},
    {"external_data", TensorField::kExternalData, Kind::kMessage, Label::kRepeated,
     &kStringStringEntry},
    FieldSchema{"data_location", TensorField::kDataLocation, Kind::kEnum}.WithNames(kDataLocation),
    {"metadata_props", 16, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
};
constexpr MessageSchema kTensor = {"TensorProto", kTensorFields};

constexpr FieldSchema kSparseTensorFields[] = {
    FieldSchema{"values", SparseField::kValues, Kind::kMessage, Label::kOptional, &kTensor}
        .WithWeights(),
    FieldSchema{"indices", SparseField::kIndices, Kind::kMessage, Label::kOptional, &kTensor}
        .WithWeights(),
    {"dims", SparseField::kDims, Kind::kInt64, Label::kRepeated},
};
constexpr MessageSchema kSparseTensor = {"SparseTensorProto", kSparseTensorFields};

constexpr FieldSchema kTensorShapeDimensionFields[] = {
    {"dim_value", TypePartField::kDimValue, Kind::kInt64, Label::kOneof},
    {"dim_param", TypePartField::kDimParam, Kind::kString, Label::kOneof},
    {"denotation", 3, Kind::kString},
};
constexpr MessageSchema kTensorShapeDimension = {"TensorShapeProto.Dimension",
                                                 kTensorShapeDimensionFields};

constexpr FieldSchema kTensorShapeFields[] = {
    {"dim", TypePartField::kDim, Kind::kMessage, Label::kRepeated, &kTensorShapeDimension},
};
constexpr MessageSchema kTensorShape = {"TensorShapeProto", kTensorShapeFields};

constexpr FieldSchema kTypeTensorFields[] = {
    FieldSchema{"elem_type", TypePartField::kElement, Kind::kInt32}.WithNames(kDataType),
    {"shape", TypePartField::kShape, Kind::kMessage, Label::kOptional, &kTensorShape},
};
constexpr MessageSchema kTypeTensor = {"TypeProto.Tensor", kTypeTensorFields};

constexpr FieldSchema kTypeSequenceFields[] = {
    {"elem_type", TypePartField::kInner, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeSequence = {"TypeProto.Sequence", kTypeSequenceFields};

constexpr FieldSchema kTypeMapFields[] = {
    FieldSchema{"key_type", TypePartField::kElement, Kind::kInt32}.WithNames(kDataType),
    {"value_type", TypePartField::kMapValue, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeMap = {"TypeProto.Map", kTypeMapFields};

constexpr FieldSchema kTypeOptionalFields[] = {
    {"elem_type", TypePartField::kInner, Kind::kMessage, Label::kOptional, &kType},
};
constexpr MessageSchema kTypeOptional = {"TypeProto.Optional", kTypeOptionalFields};

constexpr FieldSchema kTypeSparseTensorFields[] = {
    FieldSchema{"elem_type", TypePartField::kElement, Kind::kInt32}.WithNames(kDataType),
    {"shape", TypePartField::kShape, Kind::kMessage, Label::kOptional, &kTensorShape},
};
constexpr MessageSchema kTypeSparseTensor = {"TypeProto.SparseTensor", kTypeSparseTensorFields};

constexpr FieldSchema kTypeOpaqueFields[] = {
    {"domain", TypePartField::kOpaqueDomain, Kind::kString},
    {"name", TypePartField::kOpaqueName, Kind::kString},
};
constexpr MessageSchema kTypeOpaque = {"TypeProto.Opaque", kTypeOpaqueFields};

constexpr FieldSchema kTypeFields[] = {
    {"tensor_type", TypeField::kTensor, Kind::kMessage, Label::kOneof, &kTypeTensor},
    {"sequence_type", TypeField::kSequence, Kind::kMessage, Label::kOneof, &kTypeSequence},
    {"map_type", TypeField::kMap, Kind::kMessage, Label::kOneof, &kTypeMap},
    {"denotation", 6, Kind::kString},
    {"opaque_type", TypeField::kOpaque, Kind::kMessage, Label::kOneof, &kTypeOpaque},
    {"sparse_tensor_type", TypeField::kSparseTensor, Kind::kMessage, Label::kOneof,
     &kTypeSparseTensor},
    {"optional_type", TypeField::kOptional, Kind::kMessage, Label::kOneof, &kTypeOptional},
};
const MessageSchema kType = {"TypeProto", kTypeFields};

constexpr FieldSchema kAttributeFields[] = {
    {"name", AttributeField::kName, Kind::kString},
    {"f", AttributeField::kFloat, Kind::kFloat},
    {"i", AttributeField::kInt, Kind::kInt64},
    {"s", AttributeField::kString, Kind::kString},
    FieldSchema{"t", AttributeField::kTensor, Kind::kMessage, Label::kOptional, &kTensor}
        .WithWeights(),
    FieldSchema{"g", AttributeField::kGraph, Kind::kMessage, Label::kOptional, &kGraph}
        .WithWeights(),
    {"floats", AttributeField::kFloats, Kind::kFloat, Label::kRepeated},
    {"ints", AttributeField::kInts, Kind::kInt64, Label::kRepeated},
    {"strings", AttributeField::kStrings, Kind::kString, Label::kRepeated},
    FieldSchema{"tensors", AttributeField::kTensors, Kind::kMessage, Label::kRepeated, &kTensor}
        .WithWeights(),
    FieldSchema{"graphs", AttributeField::kGraphs, Kind::kMessage, Label::kRepeated, &kGraph}
        .WithWeights(),
    {"doc_string", 13, Kind::kString},
    {"tp", AttributeField::kType, Kind::kMessage, Label::kOptional, &kType},
    {"type_protos", AttributeField::kTypes, Kind::kMessage, Label::kRepeated, &kType},
    FieldSchema{"type", AttributeField::kKind, Kind::kEnum}.WithNames(kAttributeType),
    {"ref_attr_name", AttributeField::kReference, Kind::kString},
    {"sparse_tensor", AttributeField::kSparseTensor, Kind::kMessage, Label::kOptional,
     &kSparseTensor},
    {"sparse_tensors", AttributeField::kSparseTensors, Kind::kMessage, Label::kRepeated,
     &kSparseTensor},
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
    {"input", NodeField::kInput, Kind::kString, Label::kRepeated},
    {"output", NodeField::kOutput, Kind::kString, Label::kRepeated},
    {"name", NodeField::kName, Kind::kString},
    {"op_type", NodeField::kOpType, Kind::kString},
    FieldSchema{"attribute", NodeField::kAttribute, Kind::kMessage, Label::kRepeated, &kAttribute}
        .WithWeights(),
    {"doc_string", 6, Kind::kString},
    {"domain", NodeField::kDomain, Kind::kString},
    {"overload", NodeField::kOverload, Kind::kString},
    {"metadata_props", 9, Kind::kMessage, Label::kRepeated, &kStringStringEntry},
    {"device_configurations", NodeField::kDevices, Kind::kMessage, Label::kRepeated,
     &kNodeDeviceConfiguration},
};
constexpr MessageSchema kNode = {"NodeProto", kNodeFields};

constexpr FieldSchema kValueInfoFields[] = {
    {"name", ValueInfoField::kName, Kind::kString},
    {"type", ValueInfoField::kType, Kind::kMessage, Label::kOptional, &kType},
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
    FieldSchema{"node", GraphField::kNode, Kind::kMessage, Label::kRepeated, &kNode}.WithWeights(),
    {"name", GraphField::kName, Kind::kString},
    FieldSchema{"initializer", GraphField::kInitializer, Kind::kMessage, Label::kRepeated, &kTensor}
        .WithWeights(),
    {"doc_string", 10, Kind::kString},
    {"input", GraphField::kInput, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"output", GraphField::kOutput, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"value_info", GraphField::kValueInfo, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"quantization_annotation", GraphField::kQuantization, Kind::kMessage, Label::kRepeated,
     &kTensorAnnotation},
    FieldSchema{"sparse_initializer", GraphField::kSparseInitializer, Kind::kMessage,
                Label::kRepeated, &kSparseTensor}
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
    {"name", FunctionField::kName, Kind::kString},
    {"input", FunctionField::kInput, Kind::kString, Label::kRepeated},
    {"output", FunctionField::kOutput, Kind::kString, Label::kRepeated},
    {"attribute", FunctionField::kAttribute, Kind::kString, Label::kRepeated},
    FieldSchema{"node", FunctionField::kNode, Kind::kMessage, Label::kRepeated, &kNode}
        .WithWeights(),
    {"doc_string", FunctionField::kDocString, Kind::kString},
    {"opset_import", FunctionField::kOpsetImport, Kind::kMessage, Label::kRepeated,
     &kOperatorSetId},
    {"domain", FunctionField::kDomain, Kind::kString},
    {"attribute_proto", FunctionField::kDefault, Kind::kMessage, Label::kRepeated, &kAttribute},
    {"value_info", FunctionField::kValueInfo, Kind::kMessage, Label::kRepeated, &kValueInfo},
    {"overload", FunctionField::kOverload, Kind::kString},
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
    {"ir_version", ModelField::kIrVersion, Kind::kInt64},
    {"producer_name", ModelField::kProducerName, Kind::kString},
    {"producer_version", ModelField::kProducerVersion, Kind::kString},
    {"domain", ModelField::kDomain, Kind::kString},
    {"model_version", ModelField::kModelVersion, Kind::kInt64},
    {"doc_string", ModelField::kDocString, Kind::kString},
    FieldSchema{"graph", ModelField::kGraph, Kind::kMessage, Label::kOptional, &kGraph}
        .WithWeights(),
    {"opset_import", ModelField::kOpsetImport, Kind::kMessage, Label::kRepeated, &kOperatorSetId},
    {"metadata_props", ModelField::kMetadata, Kind::kMessage, Label::kRepeated,
     &kStringStringEntry},
    {"training_info", ModelField::kTrainingInfo, Kind::kMessage, Label::kRepeated, &kTrainingInfo},
    FieldSchema{"functions", ModelField::kFunction, Kind::kMessage, Label::kRepeated, &kFunction}
        .WithWeights(),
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
