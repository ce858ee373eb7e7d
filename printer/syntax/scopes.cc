#include "graft/printer/syntax/scopes.h"

#include "graft/ir/outer_values.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"

namespace graft::syntax {

void Scopes::Open(Graph& graph) { scopes_.emplace_back().graph = &graph; }

void Scopes::Close() {
  const Scope& scope = scopes_.back();
  const bool is_function = scope.graph->function() != nullptr && scope.graph->parent() == nullptr;
  for (const Declaration& declaration : scope.declarations) {
    Value* value = FindLocal(declaration.name);
    if (value != nullptr && (is_function || !value->is_input())) {
      value->set_declared_type(declaration.type);
      value->set_rider(MakeRider(Stable(""), RiderFlags(value->rider()) & kDeclaredInSubgraph));
    } else if (Value* outer = value == nullptr ? Find(declaration.name) : nullptr) {
      DeclareOuterValue(*scope.graph, *outer, *declaration.type);
    }
  }
  if (in_.ok()) ConnectEarlyUses();
  scopes_.pop_back();
}

void Scopes::ConnectEarlyUses() {
  const Scope& scope = scopes_.back();
  Scanner::Position first_connected = nullptr;
  for (const EarlyUse& use : scope.early_uses) {
    if (Value* value = FindLocal(use.mention.name)) {
      use.user->SetInput(use.index, value);
      if (first_connected == nullptr) first_connected = use.mention.position;
    } else if (scopes_.size() > 1) {
      scopes_[scopes_.size() - 2].early_uses.push_back(use);
    } else {
      return in_.Fail(use.mention.position, "nothing defines ", Quoted(use.mention.name));
    }
  }
  if (first_connected == nullptr) return;
  const absl::Status status = SortTopologically(*scope.graph);
  if (!status.ok()) in_.Fail(first_connected, MessageOf(status));
}

void Scopes::Define(const Mention& mention, Value& value) {
  value.set_name(mention.name);
  if (!mention.name.empty() && !scopes_.back().values.emplace(mention.name, &value).second) {
    in_.Fail(mention.position, Quoted(mention.name), " is defined twice");
  }
}

Value* Scopes::FindLocal(std::string_view name) const {
  const auto found = scopes_.back().values.find(name);
  return found != scopes_.back().values.end() ? found->second : nullptr;
}

Value* Scopes::Find(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->values.find(name);
    if (found != scope->values.end()) return found->second;
  }
  return nullptr;
}

void Scopes::Connect(const Mention& mention, Node& user, size_t index) {
  if (mention.name.empty()) return;
  if (Value* value = Find(mention.name)) return user.SetInput(index, value);
  scopes_.back().early_uses.push_back({mention, &user, index});
}

void Scopes::Declare(std::string_view name, const Type& type) {
  scopes_.back().declarations.push_back({name, &type});
}

}  // namespace graft::syntax
