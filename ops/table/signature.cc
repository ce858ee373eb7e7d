#include "graft/ops/table/signature.h"

#include "graft/ir/node.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using Presence = Parameter::Presence;

bool AdmitsTensor(ElementSet set, const Type& type) {
  if (set.bits == 0 || !(type.is_unknown() || type.is_tensor())) return false;
  return type.element() == ElementType::kUndefined || set.Contains(type.element());
}

// `at(i)` is the node's input or result, of which it lists `count`.
template <typename At>
absl::Status CheckParameters(const char* noun, absl::Span<const Parameter> parameters, size_t least,
                             size_t count, const At& at) {
  if (count > parameters.size() && Signature::At(parameters, count - 1) == nullptr) {
    return Invalid("it has ", count, " ", noun, "s, but takes at most ", parameters.size());
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Presence presence = parameters[i].presence;
    const bool is_missing = presence == Presence::kRequired
                                ? at(i) == nullptr
                                : presence == Presence::kVariadic && count < least;
    if (is_missing) return Invalid("it lacks ", noun, " ", i, " (", parameters[i].name(), ")");
  }
  return absl::OkStatus();
}

absl::Status CheckAttributes(const Signature& signature, const Node& node) {
  const absl::Span<const AttributeSpec> specs = signature.attributes();
  uint64_t seen = 0;
  int num_required = 0;
  for (const Attribute& attribute : node.attributes()) {
    const AttributeSpec* spec = signature.FindAttribute(attribute.key());
    if (spec == nullptr && IsInternal(attribute)) continue;
    if (spec == nullptr) return Invalid("it takes no attribute ", Quoted(attribute.name()));
    if (spec->kind != attribute.kind()) {
      return Invalid("attribute ", Quoted(attribute.name()), " is of kind ",
                     NameOf(attribute.kind()), ", but must be of kind ", NameOf(spec->kind));
    }
    const uint64_t bit = uint64_t{1} << (spec - specs.data());
    if ((seen & bit) != 0) return Invalid("it has attribute ", Quoted(attribute.name()), " twice");
    seen |= bit;
    num_required += spec->is_required ? 1 : 0;
  }
  if (num_required == signature.num_required_attributes) return absl::OkStatus();
  for (const AttributeSpec& spec : specs) {
    if (spec.is_required && node.FindAttribute(spec.key) == nullptr) {
      return Invalid("it lacks attribute ", Quoted(NameOf(spec.key)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool TypeSet::Admits(const Type& type) const {
  const Type& inner = type.inner();
  switch (type.kind()) {
    case Type::Kind::kUnknown:
      return true;
    case Type::Kind::kTensor:
      return AdmitsTensor(tensors, type);
    case Type::Kind::kMap:
      return AdmitsTensor(maps, inner);
    case Type::Kind::kSequence:
      if (inner.kind() == Type::Kind::kMap) return AdmitsTensor(map_sequences, inner.inner());
      return AdmitsTensor(sequences, inner);
    case Type::Kind::kOptional:
      if (inner.kind() == Type::Kind::kSequence) {
        return AdmitsTensor(optional_sequences, inner.inner());
      }
      return AdmitsTensor(optional_tensors, inner);
    default:
      return false;
  }
}

const AttributeSpec* Signature::FindAttribute(Attr key) const {
  for (const AttributeSpec& spec : attributes()) {
    if (spec.key == key) return &spec;
  }
  return nullptr;
}

absl::Status Signature::Check(const Node& node) const {
  const absl::Span<const Parameter> formals = inputs();
  GRAFT_RETURN_IF_ERROR(CheckParameters("input", formals, min_inputs, node.num_inputs(),
                                        [&](size_t i) { return node.input(i); }));
  if (!formals.empty() && formals.back().presence == Presence::kVariadic) {
    for (size_t i = formals.size() - 1; i < node.num_inputs(); ++i) {
      if (node.input(i) == nullptr) {
        return Invalid("it lacks input ", i, " (", formals.back().name(), ")");
      }
    }
  }
  GRAFT_RETURN_IF_ERROR(CheckParameters("result", outputs(), min_outputs, node.num_outputs(),
                                        [&](size_t i) { return node.output(i); }));
  if (node.attributes().empty() && num_required_attributes == 0) return absl::OkStatus();
  return CheckAttributes(*this, node);
}

int64_t LaterStandardOpset(Op op, int64_t opset) {
  const int64_t since = op == Op::kLayerNormalization ? 17 : op == Op::kThresholdedRelu ? 10 : 0;
  return opset > 0 && opset < since ? since : 0;
}

bool FitsLaterStandard(const Node& node, int64_t standard_opset) {
  if (!SignatureOf(node.op(), standard_opset)->Check(node).ok()) return false;
  if (node.input(1) == nullptr) return true;
  const ElementType data = node.input(0)->type().element();
  const ElementType gain = node.input(1)->type().element();
  return data == gain || data == ElementType::kUndefined || gain == ElementType::kUndefined;
}

}  // namespace graft
