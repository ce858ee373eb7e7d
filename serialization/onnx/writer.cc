#include "graft/serialization/onnx/writer.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/outer_values.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/wire/blobs.h"
#include "graft/serialization/wire/riders.h"

namespace graft::onnx {
namespace {

// The list of varints that is exactly this tensor's data, if there is one.
const VarintList* VarintsOf(const Tensor& tensor) {
  const auto* list = dynamic_cast<const VarintList*>(tensor.blob());
  const bool whole = list != nullptr && list->element() == tensor.element() &&
                     list->decoded_size() == tensor.byte_size();
  return whole ? list : nullptr;
}

// The field that holds an inline tensor's data: the one that it came in, where that still fits.
uint32_t DataFieldOf(const Tensor& tensor) {
  const uint32_t typed = TypedFieldOf(tensor.element());
  if (typed == TensorField::kStrings) return typed;
  if ((RiderFlags(tensor.rider()) & kTypedData) == 0) {
    return BitsOf(tensor.element()) == 0 ? 0 : uint32_t{TensorField::kRaw};
  }
  if (tensor.byte_size() == 0) return 0;
  return !HoldsVarints(typed) || VarintsOf(tensor) != nullptr ? typed : TensorField::kRaw;
}

// A tensor's rider without the fields that hold data or say where it is. Readers passed over them,
// but might not once the data is elsewhere.
std::string WithoutData(std::string_view fields) {
  using F = TensorField;
  std::string kept;
  wire::Fault fault;
  for (wire::Reader reader(fields, fault); const uint32_t tag = reader.Next();) {
    const std::string_view field = reader.Skip(tag);
    switch (wire::FieldOf(tag)) {
      case F::kFloats:
      case F::kInt32s:
      case F::kStrings:
      case F::kInt64s:
      case F::kRaw:
      case F::kDoubles:
      case F::kUint64s:
      case F::kExternalData:
        break;
      default:
        kept += field;
    }
  }
  return kept;
}

bool IsZeroOrEmpty(const Attribute& attribute) {
  return attribute.kind() <= Attribute::Kind::kString && attribute.i() == 0 && attribute.f() == 0 &&
         attribute.s().empty();
}

bool IsSpelled(const Type* type) {
  return type != nullptr && (!type->is_unknown() || (RiderFlags(type->rider()) & kVerbatim) != 0);
}

// Describes a model to a wire::Sizer or a wire::Emitter, with fields in the order of their numbers.
template <typename Out>
class Encoder {
 public:
  Encoder(Out& out, const Model& model, DataLayout& layout, std::string_view location)
      : out_(out), model_(model), layout_(layout), location_(location) {}

  void WriteModel() {
    using F = ModelField;
    const ModelInfo& info = model_.info();
    RiderCursor rider(info.rider);
    if (model_.ir_version() != 0 || rider.Has(kZeroIrVersion)) {
      out_.Int(F::kIrVersion, model_.ir_version());
    }
    WriteOptional(F::kProducerName, info.producer_name);
    WriteOptional(F::kProducerVersion, info.producer_version);
    WriteOptional(F::kDomain, info.domain);
    if (info.model_version) out_.Int(F::kModelVersion, *info.model_version);
    WriteOptional(F::kDocString, info.doc_string);
    out_.Message(F::kGraph, [&] { WriteGraph(model_.graph()); });
    WriteOpsets(F::kOpsetImport, model_.opsets());
    for (const Property& property : info.metadata) WriteProperty(F::kMetadata, property);
    out_.Raw(rider.Take(wire::BytesTag(F::kTrainingInfo)));
    for (const Function* function : model_.functions()) {
      out_.Message(F::kFunction, [&] { WriteFunction(*function); });
    }
    out_.Raw(rider.rest());
  }

 private:
  void WriteFunction(const Function& function) {
    using F = FunctionField;
    const Graph& body = function.body();
    RiderCursor rider(function.rider);
    const size_t first_declared = declared_.size();
    out_.Bytes(F::kName, function.name().type);
    for (const Value* input : body.inputs()) {
      out_.Bytes(F::kInput, input->name());
      if (IsDeclaredLocally(*input)) declared_.push_back(input);
    }
    for (size_t index = 0; index < body.num_outputs(); ++index) {
      out_.Bytes(F::kOutput, body.port(index).name);
    }
    for (const std::string& name : function.attribute_names) out_.Bytes(F::kAttribute, name);
    WriteNodes(F::kNode, body);
    WriteOptional(F::kDocString, function.doc_string);
    WriteOpsets(F::kOpsetImport, function.opsets);
    WriteDomain(F::kDomain, function.name().domain, rider, !rider.Has(kNoKey));
    for (const Attribute& attribute : function.defaults()) {
      out_.Message(F::kDefault, [&] { WriteAttribute(attribute); });
    }
    WriteValueInfos(F::kValueInfo, first_declared, rider.Take(wire::BytesTag(F::kValueInfo)));
    WriteString(F::kOverload, function.name().overload, rider.Has(kEmptyOverload));
    out_.Raw(rider.rest());
  }

  void WriteGraph(const Graph& graph) {
    using F = GraphField;
    RiderCursor rider(graph.rider());
    const std::string_view strays = rider.Take(wire::BytesTag(F::kValueInfo));
    const size_t first_declared = declared_.size();
    for (const Value& value : graph.initializers()) {
      if (!value.is_input() && IsDeclaredLocally(value)) declared_.push_back(&value);
    }
    WriteNodes(F::kNode, graph);
    WriteString(F::kName, graph.name(), rider.Has(kEmptyName));
    const bool has_sparse = WriteInitializers(F::kInitializer, graph);
    out_.Raw(rider.TakeBelow(F::kInput));
    for (const Value* input : graph.inputs()) {
      WriteValueInfo(F::kInput, input->name(), input->declared_type(), input->rider());
    }
    for (size_t index = 0; index < graph.num_outputs(); ++index) {
      const Port& port = graph.port(index);
      WriteValueInfo(F::kOutput, port.name, port.declared_type, port.rider);
    }
    WriteValueInfos(F::kValueInfo, first_declared, strays);
    if (Access::WasEdited(model_) || strays.empty()) {  // Otherwise they were among the strays.
      for (const auto& [value, type] : OuterDeclarationsOf(graph)) {
        WriteValueInfo(F::kValueInfo, value->name(), type, {});
      }
    }
    out_.Raw(rider.TakeBelow(F::kSparseInitializer));
    if (has_sparse) WriteInitializers(F::kSparseInitializer, graph);
    out_.Raw(rider.rest());
  }

  // Writes those that belong in `field`, and returns whether there are others.
  bool WriteInitializers(uint32_t field, const Graph& graph) {
    bool has_others = false;
    for (const Value& value : graph.initializers()) {
      const Tensor& tensor = *value.initializer();
      if (tensor.is_sparse() == (field == GraphField::kSparseInitializer)) {
        WriteAnyTensor(field, tensor, value.name());
      } else {
        has_others = true;
      }
    }
    return has_others;
  }

  void WriteNodes(uint32_t field, const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      // Later nodes, and their names, tend to lie at later addresses.
      wire::Prefetch(&node, kTypicalNodeArenaBytes);
      if constexpr (std::is_same_v<Out, wire::Emitter>)
        wire::Prefetch(node.name().data(), kTypicalNodeBytes);
      out_.Message(field, [&] { WriteNode(node); });
    }
  }

  void WriteNode(const Node& node) {
    using F = NodeField;
    for (const Use& use : node.operands()) {
      out_.Bytes(F::kInput, use.value() != nullptr ? use.value()->name() : std::string_view());
    }
    for (const Value* value : node.outputs()) {
      out_.Bytes(F::kOutput, value != nullptr ? value->name() : std::string_view());
      if (value != nullptr && IsDeclaredLocally(*value)) declared_.push_back(value);
    }
    RiderCursor rider(node.rider());
    const OpName& op = node.op_name();
    WriteString(F::kName, node.name(), rider.Has(kEmptyName));
    out_.Bytes(F::kOpType, op.type);
    for (const Attribute& attribute : node.attributes()) {
      out_.Message(F::kAttribute, [&] { WriteAttribute(attribute); });
    }
    out_.Raw(rider.TakeBelow(F::kDomain));
    WriteDomain(F::kDomain, op.domain, rider, rider.Has(kEmptyDomain));
    WriteString(F::kOverload, op.overload, rider.Has(kEmptyOverload));
    out_.Raw(rider.rest());
  }

  void WriteAttribute(const Attribute& attribute) {
    using F = AttributeField;
    RiderCursor rider(attribute.rider());
    const uint32_t field = FieldOf(attribute.kind());
    const bool has_value = field != 0 && !attribute.is_reference() &&
                           !(rider.Has(kNoValue) && IsZeroOrEmpty(attribute));
    out_.Bytes(F::kName, attribute.name());
    if (has_value && field < F::kKind) {
      out_.Raw(rider.TakeBelow(field));
      WriteAttributeValue(field, attribute);
    }
    out_.Raw(rider.TakeBelow(F::kKind));
    if (field != 0 && !rider.Has(kNoKind)) out_.Int(F::kKind, static_cast<int>(attribute.kind()));
    if (attribute.is_reference()) out_.Bytes(F::kReference, attribute.reference());
    if (has_value && field > F::kKind) WriteAttributeValue(field, attribute);
    out_.Raw(rider.rest());
  }

  void WriteAttributeValue(uint32_t field, const Attribute& attribute) {
    using F = AttributeField;
    switch (field) {
      case F::kFloat:
        return out_.Float(field, attribute.f());
      case F::kInt:
        return out_.Int(field, attribute.i());
      case F::kString:
        return out_.Bytes(field, attribute.s());
      case F::kFloats:
        for (const float number : attribute.floats()) out_.Float(field, number);
        return;
      case F::kInts:
        for (const int64_t number : attribute.ints()) out_.Int(field, number);
        return;
      case F::kStrings:
        for (const std::string_view text : attribute.strings()) out_.Bytes(field, text);
        return;
      case F::kGraph:
      case F::kGraphs:
        for (const Graph* graph : attribute.graphs())
          out_.Message(field, [&] { WriteGraph(*graph); });
        return;
      case F::kType:
      case F::kTypes:
        for (const Type* type : attribute.types()) WriteType(field, *type);
        return;
      default:
        for (const Tensor* tensor : attribute.tensors()) {
          WriteAnyTensor(field, *tensor,
                         tensor->is_sparse() ? tensor->sparse_values()->name() : tensor->name());
        }
    }
  }

  void WriteAnyTensor(uint32_t field, const Tensor& tensor, std::string_view name) {
    if (!tensor.is_sparse()) return WriteTensor(field, tensor, name, true);
    out_.Message(field, [&] {
      // ONNX's own loader does not look for external data in sparse tensors.
      WriteTensor(SparseField::kValues, *tensor.sparse_values(), name, false);
      if (const Tensor* indices = tensor.sparse_indices()) {
        WriteTensor(SparseField::kIndices, *indices, indices->name(), false);
      }
      for (const int64_t dim : tensor.dims()) out_.Int(SparseField::kDims, dim);
      out_.Raw(RiderBytes(tensor.rider()));
    });
  }

  void WriteTensor(uint32_t field, const Tensor& tensor, std::string_view name, bool may_move) {
    using F = TensorField;
    const std::optional<DataLayout::Reference> reference = layout_.Place(tensor, name, may_move);
    const uint32_t data_field = reference ? 0 : DataFieldOf(tensor);
    out_.Message(field, [&] {
      std::string_view extras = RiderBytes(tensor.rider());
      std::string filtered;
      if (reference || tensor.is_external()) extras = filtered = WithoutData(extras);
      RiderCursor rider(MakeRider(Stable(extras), RiderFlags(tensor.rider())));
      for (const int64_t dim : tensor.dims()) out_.Int(F::kDims, dim);
      out_.Int(F::kElement, static_cast<int32_t>(tensor.element()));
      out_.Raw(rider.TakeBelow(F::kName));
      if (data_field != 0 && data_field < F::kName) WriteData(data_field, tensor);
      WriteString(F::kName, name, rider.Has(kEmptyName));
      if (data_field > F::kName) WriteData(data_field, tensor);
      out_.Raw(rider.TakeBelow(F::kDataLocation));
      if (reference) {
        WriteReference(tensor, *reference);
      } else if (rider.Has(kDefaultLocation)) {
        out_.Int(F::kDataLocation, 0);
      }
      out_.Raw(rider.rest());
    });
  }

  void WriteData(uint32_t field, const Tensor& tensor) {
    if (field == TensorField::kStrings) {
      for (const std::string_view text : tensor.strings()) out_.Bytes(field, text);
    } else if (HoldsVarints(field)) {
      const BlobRange& list = VarintsOf(tensor)->encoded();
      out_.Bulk(field, list.size,
                [&](Sink& sink) { WriteBlob(*list.blob, list.offset, list.size, sink); });
    } else {
      out_.Bulk(field, tensor.byte_size(), [&](Sink& sink) { WriteElements(tensor, sink); });
    }
  }

  void WriteReference(const Tensor& tensor, const DataLayout::Reference& reference) {
    constexpr uint32_t kField = TensorField::kExternalData;
    const bool is_kept = reference.kept_location != nullptr;
    WriteProperty(kField, {"location", is_kept ? *reference.kept_location : location_});
    WriteProperty(kField, {"offset", StrCat(reference.offset)});
    WriteProperty(kField, {"length", StrCat(tensor.byte_size())});
    // Any other key may describe the old file, as `checksum` and onnxruntime's `prepacked_N` do.
    for (const Property& property : tensor.external_data()) {
      const std::string_view key = property.key;
      if (is_kept && key != "location" && key != "offset" && key != "length") {
        WriteProperty(kField, property);
      }
    }
    out_.Int(TensorField::kDataLocation, kExternalLocation);
  }

  // Writes and forgets the values noted since `first`. A model that was never edited gets its
  // entries back in their order, with the strays; after an edit those might describe other values.
  void WriteValueInfos(uint32_t field, size_t first, std::string_view stray_bytes) {
    const auto place_of = [](const Value* value) {
      return RiderFlags(value->rider()) & ~kDeclaredInSubgraph;
    };
    const auto is_earlier = [&](const Value* a, const Value* b) {
      return place_of(a) < place_of(b);
    };
    const bool is_as_read = !Access::WasEdited(model_);
    if (is_as_read && !std::is_sorted(declared_.begin() + first, declared_.end(), is_earlier)) {
      std::stable_sort(declared_.begin() + first, declared_.end(), is_earlier);
    }
    RiderCursor strays(MakeRider(Stable(is_as_read ? stray_bytes : std::string_view()), 0));
    uint32_t place = 0;
    for (size_t index = first; index < declared_.size(); ++index) {
      const Value* value = declared_[index];
      if (place_of(value) > place) {
        out_.Raw(strays.Take(wire::BytesTag(field), place_of(value) - place - 1));
        place = place_of(value);
      }
      WriteValueInfo(field, value->name(), value->declared_type(), value->rider());
    }
    out_.Raw(strays.rest());
    declared_.resize(first);
  }

  void WriteValueInfo(uint32_t field, std::string_view name, const Type* type, const Rider& rider) {
    out_.Message(field, [&] {
      out_.Bytes(ValueInfoField::kName, name);
      if (IsSpelled(type)) WriteType(ValueInfoField::kType, *type);
      out_.Raw(RiderBytes(rider));
    });
  }

  void WriteType(uint32_t field, const Type& type) {
    if ((RiderFlags(type.rider()) & kVerbatim) != 0)
      return out_.Bytes(field, RiderBytes(type.rider()));
    out_.Message(field, [&] {
      if (!type.is_unknown()) out_.Message(FieldOf(type.kind()), [&] { WriteTypeBody(type); });
    });
  }

  void WriteTypeBody(const Type& type) {
    using F = TypePartField;
    if (type.element() != ElementType::kUndefined) {
      out_.Int(F::kElement, static_cast<int32_t>(type.element()));
    }
    if (type.has_rank()) {
      out_.Message(F::kShape, [&] {
        for (const Dim dim : type.dims()) out_.Message(F::kDim, [&] { WriteDim(dim); });
      });
    }
    if (IsSpelled(&type.inner())) {
      WriteType(type.kind() == Type::Kind::kMap ? F::kMapValue : F::kInner, type.inner());
    }
    WriteString(F::kOpaqueDomain, type.opaque_domain(), false);
    WriteString(F::kOpaqueName, type.opaque_name(), false);
  }

  void WriteDim(Dim dim) {
    if (dim.is_number()) return out_.Int(TypePartField::kDimValue, dim.number());
    const DimExpr* expr = dim.expr();
    if (expr == nullptr || expr->has_unnamed_symbol) return;
    if (expr->kind == DimExpr::Kind::kSymbol)
      return out_.Bytes(TypePartField::kDimParam, expr->name);
    out_.Bytes(TypePartField::kDimParam, ToString(dim));
  }

  void WriteOpsets(uint32_t field, const Opsets& opsets) {
    for (const Opsets::Import& import : opsets.imports) {
      out_.Message(field, [&] {
        const RiderCursor rider(import.rider);
        WriteString(PairField::kKey, import.domain, !rider.Has(kNoKey));
        if (import.version != 0 || !rider.Has(kNoValue))
          out_.Int(PairField::kValue, import.version);
        out_.Raw(rider.rest());
      });
    }
  }

  void WriteProperty(uint32_t field, const Property& property) {
    out_.Message(field, [&] {
      const RiderCursor rider(property.rider);
      WriteString(PairField::kKey, property.key, !rider.Has(kNoKey));
      WriteString(PairField::kValue, property.value, !rider.Has(kNoValue));
      out_.Raw(rider.rest());
    });
  }

  void WriteDomain(uint32_t field, std::string_view domain, const RiderCursor& rider,
                   bool even_if_empty) {
    const bool is_named = domain.empty() && rider.Has(kNamedDomain);
    WriteString(field, is_named ? kDefaultDomainName : domain, even_if_empty);
  }

  void WriteString(uint32_t field, std::string_view text, bool even_if_empty) {
    if (!text.empty() || even_if_empty) out_.Bytes(field, text);
  }

  void WriteOptional(uint32_t field, const std::optional<std::string>& text) {
    if (text) out_.Bytes(field, *text);
  }

  Out& out_;
  const Model& model_;
  DataLayout& layout_;
  std::string_view location_;
  std::vector<const Value*> declared_;  // With a `value_info` to come, in all the open graphs.
};

}  // namespace

ModelWriter::ModelWriter(const Model& model, DataLayout& layout, std::string_view location)
    : model_(model), layout_(layout), location_(location), sizer_(2 * model.node_capacity()) {
  Encoder(sizer_, model_, layout_, location_).WriteModel();
}

absl::Status ModelWriter::status() const {
  const DataLayout::Options& options = layout_.options();
  if ((RiderFlags(model_.info().rider) & kHiddenExternal) != 0 &&
      !(options.keep && (!options.folder || Access::Origin(model_)->IsAt(*options.folder)))) {
    return Invalid(
        "the model's training information has external tensors, which cannot be moved; "
        "use `data=keep` and the same folder");
  }
  return layout_.status();
}

void ModelWriter::Write(Sink& sink) const {
  wire::Emitter emitter(sizer_, sink);
  Encoder(emitter, model_, layout_, location_).WriteModel();
}

}  // namespace graft::onnx
