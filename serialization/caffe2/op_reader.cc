#include "graft/serialization/caffe2/op_reader.h"

#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/constants.h"
#include "graft/serialization/caffe2/fields.h"
#include "graft/serialization/wire/riders.h"

namespace graft::caffe2 {
namespace {

using wire::BytesTag;
using wire::Fixed32Tag;
using wire::VarintTag;

// The field `kN` of an argument that has a name and nothing else.
std::optional<std::string_view> OnlyNetOf(wire::Reader reader) {
  if (reader.Next() != BytesTag(ArgField::kName)) return std::nullopt;
  reader.Bytes();
  if (reader.Next() != BytesTag(ArgField::kN)) return std::nullopt;
  const std::string_view net = reader.Bytes();
  return reader.done() ? std::optional(net) : std::nullopt;
}

// The entries of an argument `values` that has unpacked floats and nothing else.
std::string_view OnlyUnpackedFloatsOf(wire::Reader reader) {
  if (reader.Next() != BytesTag(ArgField::kName) || reader.Bytes() != "values") return {};
  const std::string_view entries = reader.rest();
  if (entries.size() % kUnpackedFloatBytes != 0) return {};
  for (size_t at = 0; at < entries.size(); at += kUnpackedFloatBytes) {
    if (static_cast<uint8_t>(entries[at]) != Fixed32Tag(ArgField::kFloats)) return {};
  }
  return entries;
}

}  // namespace

Attribute ReadArgument(wire::Reader reader, Arena& arena) {
  wire::Reader again = reader;
  std::optional<std::string_view> name;
  float f = 0;
  int64_t i = 0;
  std::string_view s;
  absl::InlinedVector<float, 4> floats;
  IntList ints;
  absl::InlinedVector<std::string_view, 2> strings;
  uint32_t fields = 0;  // A bit for each kind of value, and bit 0 for a field that is none.
  while (const uint32_t tag = reader.Next()) {
    if (tag == BytesTag(ArgField::kName)) {
      name = reader.Bytes();
      continue;
    }
    uint32_t field = wire::FieldOf(tag);
    if (tag == Fixed32Tag(ArgField::kF)) {
      f = reader.Float();
    } else if (tag == VarintTag(ArgField::kI)) {
      i = reader.Int64();
    } else if (tag == BytesTag(ArgField::kS)) {
      s = reader.Bytes();
    } else if (tag == Fixed32Tag(ArgField::kFloats) || tag == BytesTag(ArgField::kFloats)) {
      reader.AppendFloats(tag, floats);
    } else if (tag == VarintTag(ArgField::kInts) || tag == BytesTag(ArgField::kInts)) {
      reader.AppendInt64s(tag, ints);
    } else if (tag == BytesTag(ArgField::kStrings)) {
      strings.push_back(reader.Bytes());
    } else {
      reader.Skip(tag);
      field = 0;
    }
    fields |= 1U << field;
  }

  const AttrName key(name.value_or(""));
  RiderBuilder rider(arena);
  rider.SetFlag(kHasNoName, !name);
  Attribute attribute = Attribute::Undefined(key);
  if (fields == 1U << ArgField::kF) attribute = Attribute::Float(key, f);
  if (fields == 1U << ArgField::kI) attribute = Attribute::Int(key, i);
  if (fields == 1U << ArgField::kS) attribute = Attribute::String(key, s);
  if (fields == 1U << ArgField::kFloats)
    attribute = Attribute::Floats(key, arena.Copy<float>(floats));
  if (fields == 1U << ArgField::kInts) attribute = Attribute::Ints(key, arena.Copy<int64_t>(ints));
  if (fields == 1U << ArgField::kStrings)
    attribute = Attribute::Strings(key, arena.Copy<std::string_view>(strings));
  while (const uint32_t tag = attribute.kind() == Attribute::Kind::kUndefined ? again.Next() : 0) {
    const std::string_view field = again.Skip(tag);
    if (tag != BytesTag(ArgField::kName)) rider.Add(field);
    if (tag == BytesTag(ArgField::kN) || tag == BytesTag(ArgField::kNets)) rider.SetFlag(kHoldsNet);
  }
  return attribute.WithRider(rider.Build());
}

void ReadOp(wire::Reader reader, Arena& arena, bool leave_floats_encoded, OpFields& op) {
  op.name = op.type = op.encoded_floats = {};
  op.inputs.clear();
  op.outputs.clear();
  op.control_inputs.clear();
  op.arguments.clear();
  op.nets.clear();
  RiderBuilder rider(arena);
  rider.SetFlag(kHasNoType);
  while (const uint32_t tag = reader.Next()) {
    switch (tag) {
      case BytesTag(OpField::kInput):
        op.inputs.push_back(reader.Bytes());
        break;
      case BytesTag(OpField::kOutput):
        op.outputs.push_back(reader.Bytes());
        break;
      case BytesTag(OpField::kControlInput):
        op.control_inputs.push_back(reader.Bytes());
        break;
      case BytesTag(OpField::kName):
        op.name = reader.Bytes();
        rider.SetFlag(kHasEmptyName, op.name.empty());
        break;
      case BytesTag(OpField::kType):
        op.type = reader.Bytes();
        rider.SetFlag(kHasNoType, false);
        break;
      case BytesTag(OpField::kArg): {
        const wire::Reader argument = reader.Message();
        if (leave_floats_encoded && op.encoded_floats.empty()) {
          op.encoded_floats = OnlyUnpackedFloatsOf(argument);
          if (!op.encoded_floats.empty()) break;
        }
        if (const std::optional<std::string_view> net = OnlyNetOf(argument)) {
          op.nets.push_back({op.arguments.size(), *net});
        }
        op.arguments.push_back(ReadArgument(argument, arena));
        break;
      }
      default:
        rider.Add(reader.Skip(tag));
    }
  }
  op.rider = rider.Build();
}

}  // namespace graft::caffe2
