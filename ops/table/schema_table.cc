// The generated table, and all that indexes into it.

#include <array>
#include <iterator>

#include "graft/ops/registry.h"
#include "graft/ops/table/signature.h"
#include "graft/ops/views/traits.h"

namespace graft {
namespace {

using Kind = Attribute::Kind;
using Presence = Parameter::Presence;

#include "graft/ops/table/schema_table.inc"

// The versions of operator i are the schemas from entry i up to entry i + 1.
constexpr std::array<uint16_t, kNumOps + 1> FindFirstVersions() {
  std::array<uint16_t, kNumOps + 1> first = {};
  for (const OpSchema& schema : kSchemas) ++first[static_cast<size_t>(schema.op) + 1];
  for (size_t i = 1; i < first.size(); ++i) first[i] += first[i - 1];
  return first;
}
constexpr std::array<uint16_t, kNumOps + 1> kFirstVersions = FindFirstVersions();

}  // namespace

absl::Span<const OpSchema> StandardVersions(Op op) {
  const auto index = static_cast<size_t>(op);
  return absl::MakeConstSpan(kSchemas + kFirstVersions[index],
                             kSchemas + kFirstVersions[index + 1]);
}

const OpSchema* StandardSchema(Op op, int64_t opset) {
  const absl::Span<const OpSchema> versions = StandardVersions(op);
  if (versions.empty()) return nullptr;
  if (opset > (versions[0].domain.empty() ? kNewestOpset : kNewestMlOpset)) return nullptr;
  if (versions.back().is_deprecated && opset >= versions.back().since_version) return nullptr;
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    if (version->since_version <= opset) return &*version;
  }
  return nullptr;
}

const Signature* SignatureOf(const OpSchema& schema) {
  return schema.op == Op::kOther ? nullptr : &kSignatures[schema.signature_index.row];
}

const Signature* SignatureOf(Op op, int64_t opset) {
  const OpSchema* schema = StandardSchema(op, opset);
  return schema != nullptr ? SignatureOf(*schema) : nullptr;
}

std::string_view Parameter::name() const { return kParameterNames + name_offset; }
const TypeSet& Parameter::types() const { return kTypeSets[types_index]; }

std::optional<Attribute> AttributeSpec::Default() const {
  if (default_size == 0) return std::nullopt;
  switch (kind) {
    case Kind::kInt:
      return Attribute::Int(key, kDefaultInts[default_index]);
    case Kind::kInts:
      return Attribute::Ints(key, absl::MakeConstSpan(kDefaultInts + default_index, default_size));
    case Kind::kFloat:
      return Attribute::Float(key, kDefaultFloats[default_index]);
    case Kind::kString:
      return Attribute::String(key, kDefaultStrings[default_index]);
    default:
      return Attribute::Strings(key,
                                absl::MakeConstSpan(kDefaultStrings + default_index, default_size));
  }
}

absl::Span<const Parameter> Signature::inputs() const {
  return {kParameters + parameters_index, num_inputs};
}

absl::Span<const Parameter> Signature::outputs() const {
  return {kParameters + parameters_index + num_inputs, num_outputs};
}

absl::Span<const AttributeSpec> Signature::attributes() const {
  return {kAttributes + attributes_index, num_attributes};
}

}  // namespace graft
