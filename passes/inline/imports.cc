#include "graft/passes/inline/imports.h"

#include <algorithm>
#include <vector>

#include "graft/ir/status.h"

namespace graft::internal {
namespace {

bool AllKeepMeaning(const absl::flat_hash_set<const OpName*>& operators, std::string_view domain,
                    int64_t from, int64_t to) {
  return std::all_of(operators.begin(), operators.end(), [&](const OpName* name) {
    return name->domain != domain || KeepsMeaning(*name, from, to);
  });
}

}  // namespace

bool KeepsMeaning(const OpName& name, int64_t from, int64_t to) {
  if (from == to) return true;
  if (to < from || name.op == Op::kOther) return false;
  if (name.op == Op::kLabelEncoder) return from >= 2;
  const bool is_deprecated_at_5 =
      name.op == Op::kTreeEnsembleClassifier || name.op == Op::kTreeEnsembleRegressor;
  return !is_deprecated_at_5 || to < 5;
}

int64_t Imports::Index::VersionOf(std::string_view domain) {
  for (; num_indexed_ < opsets_.imports.size(); ++num_indexed_) {
    positions_[std::string(CanonicalDomain(opsets_.imports[num_indexed_].domain))] = num_indexed_;
  }
  const auto found = positions_.find(std::string(domain));
  return found != positions_.end() ? opsets_.imports[found->second].version : 0;
}

void Imports::Index::AddMissing(const Opsets& others) {
  for (const Opsets::Import& import : others.imports) {
    const std::string domain(CanonicalDomain(import.domain));
    if (VersionOf(domain) != 0) continue;
    if (positions_.contains(domain)) {
      opsets_.Set(domain, import.version);
    } else {
      opsets_.imports.push_back({domain, import.version});
    }
  }
}

Imports::Imports(Model& model, bool any_default_opset)
    : model_(model), any_default_opset_(any_default_opset) {
  for (const Opsets::Import& import : model.opsets().imports) to_keep_.insert(import.domain);
  for (const Function* function : model.functions()) {
    to_keep_.erase(std::string(function->name().domain));
  }
}

absl::Status Imports::Merge(const Function& callee, const Graph& root) {
  const auto [entry, is_new] = merged_.try_emplace({&callee, &root});
  if (is_new) entry->second = MergeAnew(callee, root);
  return entry->second;
}

absl::Status Imports::MergeAnew(const Function& callee, const Graph& root) {
  Opsets& opsets = root.function() != nullptr ? root.function()->opsets : model_.opsets();
  Index& index = IndexOf(opsets);
  std::vector<const Opsets::Import*> raised;
  const Operators& incoming = OperatorsIn(callee.body());
  Operators& present = OperatorsIn(root);
  for (const Opsets::Import& import : callee.opsets.imports) {
    const std::string_view domain = CanonicalDomain(import.domain);
    const int64_t ours = index.VersionOf(domain);
    const int64_t theirs = import.version;
    if (ours == 0 || ours == theirs) continue;
    if (domain == kOnnxDomain ? any_default_opset_
                              : AllKeepMeaning(incoming, domain, theirs, ours)) {
      continue;
    }
    if (domain == kOnnxDomain || !AllKeepMeaning(present, domain, ours, theirs)) {
      return Invalid("it imports version ", theirs, " of ",
                     domain.empty() ? "the default domain" : Quoted(domain),
                     ", and its caller version ", ours);
    }
    raised.push_back(&import);
  }
  for (const Opsets::Import* import : raised) opsets.Set(import->domain, import->version);
  index.AddMissing(callee.opsets);
  present.insert(incoming.begin(), incoming.end());
  return absl::OkStatus();
}

Imports::Operators& Imports::OperatorsIn(const Graph& root) {
  const auto [entry, is_new] = operators_.try_emplace(&root);
  Operators& operators = entry->second;
  if (!is_new) return operators;
  ForEachNode(root, [&](const Node& node) {
    const OpName& name = node.op_name();
    if (!name.domain.empty() && name.function == nullptr) operators.insert(&name);
  });
  return operators;
}

void Imports::RemoveUnneeded() {
  const auto prune = [&](std::vector<Opsets::Import>& imports) {
    const auto is_unneeded = [&](const Opsets::Import& import) {
      return !needed_.contains(CanonicalDomain(import.domain)) && !to_keep_.contains(import.domain);
    };
    imports.erase(std::remove_if(imports.begin(), imports.end(), is_unneeded), imports.end());
  };
  for (Function* function : model_.functions()) {
    prune(function->opsets.imports);
    // Runtimes look a function's operators up among the model's imports.
    IndexOf(model_.opsets()).AddMissing(function->opsets);
  }
  prune(model_.opsets().imports);
  indexes_.clear();
}

}  // namespace graft::internal
