#include "graft/passes/inline/bindings.h"

#include "graft/passes/inline/size.h"

namespace graft::internal {

Bindings::Bindings(const Model& model) {
  ForEachGraph(model, [&](Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (node.callee() == nullptr) continue;
      ++num_calls_[node.callee()];
      for (size_t i = 0; i < node.callee()->body().inputs().size(); ++i) {
        if (node.input(i) == nullptr) are_inputs_always_given_ = false;
      }
      for (const Attribute& attribute : node.attributes()) {
        if (attribute.is_reference() && graph.function() == nullptr) continue;
        Givers& givers = givers_[{node.callee(), attribute.name()}];
        ++givers.num_calls;
        if (attribute.is_reference()) {
          givers.forwarded.emplace_back(graph.function(), attribute.reference());
        }
      }
    }
  });
}

bool Bindings::IsAlwaysBound(const Function& function, std::string_view name) {
  const Key key = {&function, name};
  if (const auto [known, is_new] = answers_.try_emplace(key, false); !is_new) return known->second;
  bool bound = DefaultOf(function, name) != nullptr;
  const auto found = givers_.find(key);
  if (!bound && found != givers_.end() && found->second.num_calls == num_calls_[&function]) {
    bound = true;
    for (const auto& [caller, passed] : found->second.forwarded) {
      bound = bound && IsAlwaysBound(*caller, passed);
    }
  }
  return answers_[key] = bound;
}

}  // namespace graft::internal
