// What the ONNX reader and writer share: field numbers, and the flags in riders.
//
// A rider's bytes are the fields that the IR has no place for. Its flags say how the file departed
// from the usual spelling, which is that of ONNX's own helpers.

#ifndef GRAFT_SERIALIZATION_ONNX_FIELDS_H_
#define GRAFT_SERIALIZATION_ONNX_FIELDS_H_

#include <cstddef>
#include <cstdint>

#include "graft/ir/attribute.h"
#include "graft/ir/element_type.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/type.h"

namespace graft::onnx {

struct ModelField {
  enum : uint32_t {
    kIrVersion = 1,
    kProducerName = 2,
    kProducerVersion = 3,
    kDomain = 4,
    kModelVersion = 5,
    kDocString = 6,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadata = 14,
    kTrainingInfo = 20,
    kFunction = 25,
  };
};

struct FunctionField {
  enum : uint32_t {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kAttribute = 6,
    kNode = 7,
    kDocString = 8,
    kOpsetImport = 9,
    kDomain = 10,
    kDefault = 11,
    kValueInfo = 12,
    kOverload = 13,
  };
};

struct GraphField {
  enum : uint32_t {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kInput = 11,
    kOutput = 12,
    kValueInfo = 13,
    kQuantization = 14,
    kSparseInitializer = 15,
  };
};

struct NodeField {
  enum : uint32_t {
    kInput = 1,
    kOutput = 2,
    kName = 3,
    kOpType = 4,
    kAttribute = 5,
    kDomain = 7,
    kOverload = 8,
    kDevices = 10,
  };
};

struct AttributeField {
  enum : uint32_t {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kTensors = 10,
    kGraphs = 11,
    kType = 14,
    kTypes = 15,
    kKind = 20,
    kReference = 21,
    kSparseTensor = 22,
    kSparseTensors = 23,
  };
};

struct TensorField {
  enum : uint32_t {
    kDims = 1,
    kElement = 2,
    kFloats = 4,
    kInt32s = 5,
    kStrings = 6,
    kInt64s = 7,
    kName = 8,
    kRaw = 9,
    kDoubles = 10,
    kUint64s = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };
};

struct SparseField {
  enum : uint32_t { kValues = 1, kIndices = 2, kDims = 3 };
};

struct ValueInfoField {
  enum : uint32_t { kName = 1, kType = 2 };
};

struct TypeField {
  enum : uint32_t {
    kTensor = 1,
    kSequence = 4,
    kMap = 5,
    kOpaque = 7,
    kSparseTensor = 8,
    kOptional = 9,
  };
};

// Of the messages within a TypeProto.
struct TypePartField {
  enum : uint32_t {
    kElement = 1,
    kShape = 2,
    kDim = 1,
    kDimValue = 1,
    kDimParam = 2,
    kInner = 1,
    kMapValue = 2,
    kOpaqueDomain = 1,
    kOpaqueName = 2,
  };
};

// Of an entry of metadata or of external data, and of an opset import.
struct PairField {
  enum : uint32_t { kKey = 1, kValue = 2 };
};

inline constexpr int64_t kExternalLocation = 1;

// A node of a real model in the file, and in the arena with its result, uses and attributes.
inline constexpr size_t kTypicalNodeBytes = 256;
inline constexpr size_t kTypicalNodeArenaBytes = 448;

// The flags of all riders but a value's, which hold its place among the `value_info`, from 1.
enum Spelling : uint32_t {
  kEmptyName = 1 << 0,        // The name is there, though empty.
  kEmptyDomain = 1 << 1,      // Likewise, in a node.
  kEmptyOverload = 1 << 2,    // Likewise.
  kNamedDomain = 1 << 3,      // The default domain is spelled "ai.onnx".
  kNoKey = 1 << 4,            // A key, or the domain of an import or a function, is left out.
  kNoValue = 1 << 5,          // A value that is zero or empty is left out.
  kNoKind = 1 << 6,           // An attribute does not state its kind.
  kTypedData = 1 << 7,        // A tensor's data is not raw.
  kDefaultLocation = 1 << 8,  // An inline tensor says that it is inline.
  kVerbatim = 1 << 9,         // The rider's bytes are the whole type.
  kZeroIrVersion = 1 << 10,   // The IR version is there, though zero.
  kHiddenExternal = 1 << 11,  // The model's training information has external tensors.
};
static_assert(kNamedDomain == kNamesDefaultDomain);

// 0 for kUndefined.
constexpr uint32_t FieldOf(Attribute::Kind kind) {
  using F = AttributeField;
  constexpr uint32_t kFields[] = {
      0,          F::kFloat,        F::kInt,           F::kString,  F::kTensor,
      F::kGraph,  F::kFloats,       F::kInts,          F::kStrings, F::kTensors,
      F::kGraphs, F::kSparseTensor, F::kSparseTensors, F::kType,    F::kTypes};
  return kFields[static_cast<int>(kind)];
}
inline constexpr int kNumAttributeKinds = 15;

// 0 for kUnknown.
constexpr uint32_t FieldOf(Type::Kind kind) {
  using F = TypeField;
  constexpr uint32_t kFields[] = {0,       F::kTensor,   F::kSparseTensor, F::kSequence,
                                  F::kMap, F::kOptional, F::kOpaque};
  return kFields[static_cast<int>(kind)];
}

// The list in which a tensor keeps its elements if they are not raw.
constexpr uint32_t TypedFieldOf(ElementType element) {
  switch (element) {
    case ElementType::kFloat:
    case ElementType::kComplex64:
      return TensorField::kFloats;
    case ElementType::kDouble:
    case ElementType::kComplex128:
      return TensorField::kDoubles;
    case ElementType::kInt64:
      return TensorField::kInt64s;
    case ElementType::kUint32:
    case ElementType::kUint64:
      return TensorField::kUint64s;
    case ElementType::kString:
      return TensorField::kStrings;
    default:
      return TensorField::kInt32s;
  }
}

// A packed list of floats or doubles has the same bytes as raw data.
constexpr bool HoldsVarints(uint32_t field) {
  return field == TensorField::kInt32s || field == TensorField::kInt64s ||
         field == TensorField::kUint64s;
}

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_FIELDS_H_
