#include "graft/ops/registry.h"

#include <map>
#include <string_view>
#include <tuple>

#include "graft/ir/status.h"

namespace graft {

struct OpRegistry::Custom {
  // By domain, name and version. Entries do not move, so Find's results stay valid.
  std::map<std::tuple<std::string_view, std::string_view, int64_t>, OpSchema> schemas;
};

OpRegistry::OpRegistry() : custom_(std::make_unique<Custom>()) {}
OpRegistry::OpRegistry(OpRegistry&& other) noexcept = default;
OpRegistry& OpRegistry::operator=(OpRegistry&& other) noexcept = default;
OpRegistry::~OpRegistry() = default;

absl::Status OpRegistry::Register(const OpSchema& schema) {
  const auto refuse = [&](const char* cause) {
    return Invalid("cannot register version ", schema.since_version, " of ",
                   Quoted(StrCat(schema.domain, ":", schema.name)), ": ", cause);
  };
  const std::string_view domain = CanonicalDomain(schema.domain);
  if (schema.name.empty()) return refuse("it has no name");
  if (schema.since_version < 1) return refuse("versions start at 1");
  if (schema.op != Op::kOther || OpNamed(domain, schema.name) != Op::kOther) {
    return refuse("it is a standard operator");
  }
  if (!custom_->schemas.try_emplace({domain, schema.name, schema.since_version}, schema).second) {
    return refuse("it is registered already");
  }
  return absl::OkStatus();
}

const OpSchema* OpRegistry::Find(const OpName& name, int64_t opset) const {
  if (!name.overload.empty()) return nullptr;
  if (name.op != Op::kOther) return StandardSchema(name.op, opset);
  auto found = custom_->schemas.upper_bound({name.domain, name.type, opset});
  if (found == custom_->schemas.begin()) return nullptr;
  const auto& [key, schema] = *--found;
  return std::get<0>(key) == name.domain && std::get<1>(key) == name.type ? &schema : nullptr;
}

}  // namespace graft
