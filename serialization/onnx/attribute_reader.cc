#include "graft/serialization/onnx/attribute_reader.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "graft/ir/strings.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/schema.h"

namespace graft::onnx {
namespace {

using F = AttributeField;
using Kind = Attribute::Kind;
using wire::BytesTag;
using wire::Fixed32Tag;
using wire::VarintTag;

constexpr uint32_t Bit(uint32_t field) { return 1U << field; }

// Stands for every field that the reader never models. No field has this number.
constexpr uint32_t kOtherField = 0;

// The field's number, or kOtherField.
constexpr uint32_t Classify(uint32_t tag) {
  switch (tag) {
    case BytesTag(F::kName):
    case Fixed32Tag(F::kFloat):
    case VarintTag(F::kInt):
    case BytesTag(F::kString):
    case BytesTag(F::kTensor):
    case BytesTag(F::kGraph):
    case Fixed32Tag(F::kFloats):
    case BytesTag(F::kFloats):
    case VarintTag(F::kInts):
    case BytesTag(F::kInts):
    case BytesTag(F::kStrings):
    case BytesTag(F::kTensors):
    case BytesTag(F::kGraphs):
    case BytesTag(F::kType):
    case BytesTag(F::kTypes):
    case VarintTag(F::kKind):
    case BytesTag(F::kReference):
    case BytesTag(F::kSparseTensor):
    case BytesTag(F::kSparseTensors):
      return wire::FieldOf(tag);
    default:
      return kOtherField;
  }
}

constexpr bool IsOneMessage(Kind kind) {
  return kind == Kind::kTensor || kind == Kind::kGraph || kind == Kind::kSparseTensor ||
         kind == Kind::kType;
}

// To protobuf, any other value is an unknown field, and leaves the kind as it was.
constexpr bool IsKnownKind(int32_t kind) { return kind >= 0 && kind < kNumAttributeKinds; }

// The first version of ONNX did not state kinds, and hand-written text often does not.
Kind KindHeldIn(uint32_t fields) {
  for (int number = 1; number < kNumAttributeKinds; ++number) {
    const auto kind = static_cast<Kind>(number);
    if ((fields & Bit(FieldOf(kind))) != 0) return kind;
  }
  return Kind::kUndefined;
}

}  // namespace

// What one pass over an attribute's fields finds. Its kind comes last, and tells which of them
// count.
struct AttributeReader::Scan {
  bool Has(uint32_t field) const { return (fields & Bit(field)) != 0; }

  Kind FindKind() const {
    if (!Has(F::kKind)) return KindHeldIn(fields);
    const auto kind = static_cast<Kind>(stated_kind);
    return IsOneMessage(kind) && !Has(FieldOf(kind)) && reference.empty() ? Kind::kUndefined : kind;
  }

  uint32_t fields = 0;      // A bit for each.
  int32_t stated_kind = 0;  // The last that is known.
  std::string_view name;
  std::string_view reference;
  float f = 0;
  int64_t i = 0;
  std::string_view s;
  std::string_view message;  // The last tensor, graph or type,
  size_t num_messages = 0;   // and how many there were.
};

Attribute AttributeReader::Read(std::string_view message, ReadGraph read_graph) {
  Scan scan;
  ScanFields(message, scan);
  const Kind kind = scan.FindKind();
  const bool is_reference = !scan.reference.empty();

  uint32_t modelled = Bit(F::kName);
  if (is_reference) modelled |= Bit(F::kReference);
  if (kind != Kind::kUndefined) modelled |= Bit(F::kKind) | (is_reference ? 0 : Bit(FieldOf(kind)));
  RiderBuilder rider(context_.arena());
  if (const uint32_t rest = scan.fields & ~modelled; rest != 0) GatherRider(message, rest, rider);
  rider.SetFlag(kNoKind, !scan.Has(F::kKind));
  rider.SetFlag(kNoValue, kind <= Kind::kString && !scan.Has(FieldOf(kind)));

  const Attribute attribute = is_reference ? Attribute::Reference(scan.name, kind, scan.reference)
                                           : ReadValue(message, scan, kind, read_graph);
  if (!context_.failed()) return attribute.WithRider(rider.Build());
  context_.AddPlace(StrCat("attribute ", Quoted(scan.name)));
  return Attribute::Undefined(scan.name);
}

void AttributeReader::ScanFields(std::string_view message, Scan& scan) {
  ints_.clear();
  floats_.clear();
  strings_.clear();
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    const uint32_t field = Classify(tag);
    scan.fields |= Bit(field);
    switch (field) {
      case F::kName:
        scan.name = reader.Bytes();
        break;
      case F::kKind:
        if (const int32_t kind = reader.Int32(); IsKnownKind(kind)) {
          scan.stated_kind = kind;
        } else {
          scan.fields |= Bit(kOtherField);
        }
        break;
      case F::kReference:
        scan.reference = reader.Bytes();
        break;
      case F::kFloat:
        scan.f = reader.Float();
        break;
      case F::kInt:
        scan.i = reader.Int64();
        break;
      case F::kString:
        scan.s = reader.Bytes();
        break;
      case F::kFloats:
        reader.AppendFloats(tag, floats_);
        break;
      case F::kInts:
        reader.AppendInt64s(tag, ints_);
        break;
      case F::kStrings:
        strings_.push_back(reader.Bytes());
        break;
      case kOtherField:
        reader.Skip(tag);
        break;
      default:
        scan.message = reader.Bytes();
        ++scan.num_messages;
    }
  }
  // A packed list with no entries is as good as absent.
  if (ints_.empty()) scan.fields &= ~Bit(F::kInts);
  if (floats_.empty()) scan.fields &= ~Bit(F::kFloats);
}

Attribute AttributeReader::ReadValue(std::string_view message, const Scan& scan, Kind kind,
                                     ReadGraph read_graph) {
  const AttrName name(scan.name);
  Arena& arena = context_.arena();
  switch (kind) {
    case Kind::kUndefined:
      return Attribute::Undefined(name);
    case Kind::kFloat:
      return Attribute::Float(name, scan.f);
    case Kind::kInt:
      return Attribute::Int(name, scan.i);
    case Kind::kString:
      return Attribute::String(name, scan.s);
    case Kind::kFloats:
      return Attribute::Floats(name, arena.Copy<float>(floats_));
    case Kind::kInts:
      return Attribute::Ints(name, arena.Copy<int64_t>(ints_));
    case Kind::kStrings:
      return Attribute::Strings(name, arena.Copy<std::string_view>(strings_));
    default:
      break;
  }
  if (IsOneMessage(kind) && scan.num_messages == 1) {
    return ReadMessage(name, kind, {&scan.message, 1}, read_graph);
  }
  std::vector<std::string_view> messages;
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    if (tag == BytesTag(FieldOf(kind))) {
      messages.push_back(reader.Bytes());
    } else {
      reader.Skip(tag);
    }
  }
  return IsOneMessage(kind) ? ReadMessage(name, kind, messages, read_graph)
                            : ReadMessages(name, kind, messages, read_graph);
}

Attribute AttributeReader::ReadMessage(AttrName name, Kind kind, Parts parts,
                                       ReadGraph read_graph) {
  if (kind == Kind::kType) return Attribute::OfType(name, types_.Read(parts));
  if (kind == Kind::kGraph) {
    Graph* graph = read_graph(parts);
    return graph != nullptr ? Attribute::OfGraph(name, *graph) : Attribute::Undefined(name);
  }
  const Tensor* tensor = kind == Kind::kTensor ? tensors_.Read(parts) : tensors_.ReadSparse(parts);
  return tensor != nullptr ? Attribute::OfTensor(name, *tensor) : Attribute::Undefined(name);
}

Attribute AttributeReader::ReadMessages(AttrName name, Kind kind, Parts items,
                                        ReadGraph read_graph) {
  internal::ArenaVector<const Type*> types;
  internal::ArenaVector<Graph*> graphs;
  internal::ArenaVector<const Tensor*> tensors;
  Arena& arena = context_.arena();
  for (size_t index = 0; index < items.size() && !context_.failed(); ++index) {
    const Parts item = items.subspan(index, 1);
    if (kind == Kind::kTypes) {
      types.Append(arena, &types_.Read(item));
    } else if (kind == Kind::kGraphs) {
      graphs.Append(arena, read_graph(item));
    } else {
      tensors.Append(arena,
                     kind == Kind::kTensors ? tensors_.Read(item) : tensors_.ReadSparse(item));
    }
  }
  if (kind == Kind::kTypes) return Attribute::OfTypes(name, types.span());
  if (kind == Kind::kGraphs) return Attribute::OfGraphs(name, graphs.span());
  return Attribute::OfTensors(name, tensors.span(), kind == Kind::kSparseTensors);
}

void AttributeReader::GatherRider(std::string_view message, uint32_t unmodelled,
                                  RiderBuilder& rider) {
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    if ((unmodelled & Bit(Classify(tag))) == 0) {
      if (Classify(tag) != F::kKind) {
        reader.Skip(tag);
      } else if (!IsKnownKind(reader.Int32())) {
        rider.Add(reader.field());
      }
      continue;
    }
    const std::string_view field = wire::SkipChecked(reader, tag, wire::OnnxAttributeSchema());
    context_.RequireWhole(field);
    rider.Add(field);
  }
}

}  // namespace graft::onnx
