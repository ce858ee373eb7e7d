#include "graft/serialization/onnx/tensor_reader.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/limits.h"
#include "graft/ir/strings.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/schema.h"

namespace graft::onnx {
namespace {

using F = TensorField;
using wire::BytesTag;
using wire::VarintTag;

constexpr uint32_t Bit(uint32_t field) { return 1U << field; }

// Stands for every field that the reader never models. No field has this number.
constexpr uint32_t kOtherField = 0;

// The field's number, or kOtherField.
constexpr uint32_t Classify(uint32_t tag) {
  switch (tag) {
    case VarintTag(F::kDims):
    case BytesTag(F::kDims):
    case VarintTag(F::kElement):
    case wire::Fixed32Tag(F::kFloats):
    case BytesTag(F::kFloats):
    case VarintTag(F::kInt32s):
    case BytesTag(F::kInt32s):
    case BytesTag(F::kStrings):
    case VarintTag(F::kInt64s):
    case BytesTag(F::kInt64s):
    case BytesTag(F::kName):
    case BytesTag(F::kRaw):
    case wire::Fixed64Tag(F::kDoubles):
    case BytesTag(F::kDoubles):
    case VarintTag(F::kUint64s):
    case BytesTag(F::kUint64s):
    case BytesTag(F::kExternalData):
    case VarintTag(F::kDataLocation):
      return wire::FieldOf(tag);
    default:
      return kOtherField;
  }
}

// To protobuf, any other value is an unknown field, and leaves the location as it was.
bool IsKnownLocation(int32_t location) { return location == 0 || location == kExternalLocation; }

std::string Shape(const TensorSpec& spec) {
  std::string text = StrCat(NameOf(spec.element), "[");
  for (const int64_t& dim : spec.dims) StrAppend(text, &dim == spec.dims.data() ? "" : ",", dim);
  return text + "]";
}

}  // namespace

// What one pass over a tensor's fields finds.
struct TensorReader::Scan {
  uint32_t unmodelled = 0;  // A bit for each field that was seen and has not found a place yet.
  std::string_view raw;
  std::string_view list;  // The last packed list,
  size_t num_lists = 0;   // and how many pieces of lists there were.
  int64_t location = -1;
  bool has_name = false;
  bool is_typed = false;
};

const Tensor* TensorReader::Read(Parts parts, std::string_view* name) {
  Scan scan;
  TensorSpec spec;
  dims_.clear();
  for (const std::string_view part : parts) ScanFields(part, scan, spec);
  if (context_.failed()) return nullptr;
  spec.dims = dims_;
  FindData(parts, scan, spec);

  RiderBuilder rider(context_.arena());
  if (scan.unmodelled != 0) GatherRider(parts, scan.unmodelled, rider);
  rider.SetFlag(kEmptyName, scan.has_name && spec.name.empty());
  rider.SetFlag(kTypedData, scan.is_typed);
  rider.SetFlag(kDefaultLocation, scan.location == 0);
  spec.rider = rider.Build();
  if (context_.failed()) {
    context_.AddPlace(spec.name.empty() ? "a tensor" : StrCat("tensor ", Quoted(spec.name)));
    return nullptr;
  }
  if (name != nullptr) *name = std::exchange(spec.name, {});
  return &context_.model().NewTensor(spec);
}

void TensorReader::ScanFields(std::string_view message, Scan& scan, TensorSpec& spec) {
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    const uint32_t field = Classify(tag);
    switch (field) {
      case F::kDims:
        reader.AppendInt64s(tag, dims_);
        continue;
      case F::kElement:
        spec.element = static_cast<ElementType>(reader.Int32());
        continue;
      case F::kName:
        spec.name = reader.Bytes();
        scan.has_name = true;
        continue;
      case F::kDataLocation:
        if (const int32_t location = reader.Int32(); IsKnownLocation(location)) {
          scan.location = location;
          continue;
        }
        break;
      case F::kRaw:
        scan.raw = reader.Bytes();
        break;
      case kOtherField:
      case F::kStrings:
      case F::kExternalData:
        reader.Skip(tag);
        break;
      default:
        ++scan.num_lists;
        if (wire::TypeOf(tag) == wire::kBytes) {
          scan.list = reader.Bytes();
        } else {
          reader.Skip(tag);
        }
    }
    scan.unmodelled |= Bit(field);
  }
}

void TensorReader::FindData(Parts parts, Scan& scan, TensorSpec& spec) {
  const int64_t count = CountOrFail(dims_);
  if (spec.element == ElementType::kUndefined) context_.Fail("it has no element type");
  if (context_.failed()) return;
  uint32_t field = TypedFieldOf(spec.element);
  if (scan.location == kExternalLocation) {
    field = F::kExternalData;
    FindExternalData(parts, spec);
  } else if (spec.element == ElementType::kString) {
    FindStrings(parts, count, spec);
  } else if (BitsOf(spec.element) == 0) {
    return;  // A type from a later version of ONNX: its data rides along.
  } else if ((scan.unmodelled & Bit(F::kRaw)) != 0) {
    field = F::kRaw;
    UseBytes(scan.raw, count, spec);
  } else {
    scan.is_typed = true;
    FindTypedData(parts, scan, count, spec);
  }
  scan.unmodelled &= ~Bit(field);
}

void TensorReader::FindTypedData(Parts parts, const Scan& scan, int64_t count, TensorSpec& spec) {
  const uint32_t field = TypedFieldOf(spec.element);
  const bool is_one_packed_list =
      scan.num_lists == 1 && scan.list.data() != nullptr && (scan.unmodelled & Bit(field)) != 0;
  std::string_view list = scan.list;
  if (!is_one_packed_list) {
    list = GatherList(parts, field);
    if (context_.failed()) return;
  }
  if (!HoldsVarints(field)) return UseBytes(list, count, spec);
  UseVarints(list, count, spec);
}

void TensorReader::UseBytes(std::string_view contents, int64_t count, TensorSpec& spec) {
  const Image::Gap* gap = context_.image()->GapAt(contents);
  const uint64_t size = gap != nullptr ? gap->size : contents.size();
  const uint64_t needed = BytesOf(spec.element, count);
  if (size != needed) {
    context_.Fail("it has ", size, " bytes of data, but ", Shape(spec), " needs ", needed);
  } else if (gap != nullptr) {
    spec.blob = context_.image()->file();
    spec.blob_offset = gap->file_offset;
  } else {
    spec.bytes = contents.empty() ? "" : contents.data();
  }
}

void TensorReader::UseVarints(std::string_view contents, int64_t count, TensorSpec& spec) {
  const std::shared_ptr<const Image>& image = context_.image();
  BlobRange encoded;
  if (const Image::Gap* gap = image->GapAt(contents)) {
    encoded = {image->file(), gap->file_offset, gap->size};
  } else if (image->Contains(contents)) {
    encoded = {image, static_cast<uint64_t>(contents.data() - image->bytes().data()),
               contents.size()};
  } else {
    encoded = {Image::Of(std::string(contents)), 0, contents.size()};
  }
  absl::StatusOr<std::shared_ptr<const VarintList>> list =
      VarintList::Index(std::move(encoded), spec.element);
  if (!list.ok()) return context_.Update(list.status());
  const uint64_t needed = BytesOf(spec.element, count) / BytesOf(spec.element, 1);
  if ((*list)->num_entries() != needed) {
    return context_.Fail("it has ", (*list)->num_entries(), " values, but ", Shape(spec), " needs ",
                         needed);
  }
  spec.blob = *std::move(list);
}

// Makes one packed list of a list that came in pieces, or not packed.
std::string_view TensorReader::GatherList(Parts parts, uint32_t field) {
  RiderBuilder list(context_.arena());
  for (const std::string_view part : parts) {
    context_.RequireWhole(part);
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      const size_t tag_size = reader.field().size();
      if (Classify(tag) != field) {
        reader.Skip(tag);
      } else {
        list.Add(wire::TypeOf(tag) == wire::kBytes ? reader.Bytes()
                                                   : reader.Skip(tag).substr(tag_size));
      }
    }
  }
  return list.bytes();
}

void TensorReader::FindStrings(Parts parts, int64_t count, TensorSpec& spec) {
  internal::ArenaVector<std::string_view> strings;
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == BytesTag(F::kStrings)) {
        strings.Append(context_.arena(), reader.Bytes());
      } else {
        reader.Skip(tag);
      }
    }
  }
  if (strings.size() != static_cast<uint64_t>(count)) {
    context_.Fail("it has ", strings.size(), " strings, but ", Shape(spec), " needs ", count);
  }
  spec.strings = strings.span();
}

void TensorReader::FindExternalData(Parts parts, TensorSpec& spec) {
  internal::ArenaVector<Property> properties;
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == BytesTag(F::kExternalData)) {
        properties.Append(context_.arena(), ReadProperty(context_, reader.Bytes()));
      } else {
        reader.Skip(tag);
      }
    }
  }
  spec.is_external = true;
  spec.external_data = properties.span();
  if (!context_.failed()) context_.Update(folder_.Resolve(spec));
}

void TensorReader::GatherRider(Parts parts, uint32_t unmodelled, RiderBuilder& rider) {
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if ((unmodelled & Bit(Classify(tag))) == 0) {
        reader.Skip(tag);
        continue;
      }
      if (Classify(tag) == F::kDataLocation) {
        if (!IsKnownLocation(reader.Int32())) rider.Add(reader.field());
        continue;
      }
      const std::string_view field = wire::SkipChecked(reader, tag, wire::OnnxTensorSchema());
      context_.RequireWhole(field);
      rider.Add(field);
    }
  }
}

int64_t TensorReader::CountOrFail(const std::vector<int64_t>& dims) {
  if (const std::optional<int64_t> count = CountElements(dims)) return *count;
  if (dims.size() > kMaxRank) {
    context_.Fail("it has ", dims.size(), " dims, more than ", kMaxRank);
  } else if (const int64_t least = *std::min_element(dims.begin(), dims.end()); least < 0) {
    context_.Fail("it has the negative dim ", least);
  } else {
    context_.Fail("its shape has more than ", kMaxElements, " elements");
  }
  return 0;
}

const Tensor* TensorReader::ReadSparse(Parts parts, std::string_view* name) {
  std::vector<std::string_view> values;
  std::vector<std::string_view> indices;
  std::vector<int64_t> dims;
  RiderBuilder rider(context_.arena());
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == BytesTag(SparseField::kValues)) {
        values.push_back(reader.Bytes());
      } else if (tag == BytesTag(SparseField::kIndices)) {
        indices.push_back(reader.Bytes());
      } else if (tag == VarintTag(SparseField::kDims) || tag == BytesTag(SparseField::kDims)) {
        reader.AppendInt64s(tag, dims);
      } else {
        rider.Add(reader.Skip(tag));
      }
    }
  }
  if (values.empty()) context_.Fail("it has no values");
  CountOrFail(dims);
  TensorSpec spec;
  spec.sparse_values = Read(values, name);
  if (!indices.empty()) spec.sparse_indices = Read(indices);
  if (context_.failed()) {
    context_.AddPlace("a sparse tensor");
    return nullptr;
  }
  spec.element = spec.sparse_values->element();
  spec.dims = dims;
  spec.rider = rider.Build();
  return &context_.model().NewTensor(spec);
}

Property ReadProperty(ReadContext& context, std::string_view message) {
  Property property;
  RiderBuilder rider(context.arena());
  rider.SetFlag(kNoKey | kNoValue);
  for (wire::Reader reader = context.Open(message); const uint32_t tag = reader.Next();) {
    if (tag == BytesTag(PairField::kKey)) {
      property.key = reader.Bytes();
      rider.SetFlag(kNoKey, false);
    } else if (tag == BytesTag(PairField::kValue)) {
      property.value = reader.Bytes();
      rider.SetFlag(kNoValue, false);
    } else {
      rider.Add(reader.Skip(tag));
    }
  }
  property.rider = rider.Build();
  return property;
}

}  // namespace graft::onnx
