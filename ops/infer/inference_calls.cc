// A call is inferred by running over the callee's body with the arguments' facts, which are taken
// off the body again afterwards. Calls that agree in those facts and in attributes share one run.

#include <algorithm>
#include <functional>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/hash.h"
#include "graft/ir/limits.h"
#include "graft/ops/infer/inference_engine.h"

namespace graft::internal {
namespace {

uint64_t HashOf(const Attribute& attribute) {
  uint64_t hash = Mix(static_cast<uint64_t>(attribute.i()), std::hash<float>()(attribute.f()));
  hash = Mix(hash, std::hash<std::string_view>()(attribute.s()));
  for (const int64_t number : attribute.ints()) hash = Mix(hash, static_cast<uint64_t>(number));
  return attribute.tensor() != nullptr ? Mix(hash, attribute.tensor()->type().id()) : hash;
}

// Large tensors are compared by address: reading them would cost more than the run that it saves.
bool IsSameAttribute(const Attribute& a, const Attribute& b) {
  if (a.name() != b.name() || a.kind() != b.kind()) return false;
  if (a.tensors().empty()) return SameValue(a, b);
  const bool is_small = a.tensor() != nullptr && a.tensor()->count() <= kMaxContents;
  return is_small ? SameValue(a, b) : a.tensors() == b.tensors();
}

}  // namespace

const Attribute* InferenceEngine::Resolve(const Attribute& reference) const {
  const auto found = bound_.find(reference.reference());
  return found != bound_.end() ? found->second : nullptr;
}

// Null for an input that the current call leaves out.
Value* InferenceEngine::Argument(Value* value) const {
  if (call_ == nullptr || value == nullptr || !value->is_input() || value->graph().depth() != 0) {
    return value;
  }
  const size_t index = value->index();
  return index < call_->arguments.size() && call_->arguments[index].type ? value : nullptr;
}

void InferenceEngine::InferCall(Call& call, int level) {
  Graph& body = call.callee->body();
  call.caller = call_;
  call.depth = call_ != nullptr ? call_->depth + 1 : 1;
  Call* const caller = std::exchange(call_, &call);
  const int base_level = std::exchange(base_level_, level);
  const bool overwrites = std::exchange(overwrites_, true);
  std::vector<Value*> inputs = std::exchange(inputs_, {});
  std::vector<Result> results = std::exchange(results_, {});
  auto bound = std::exchange(bound_, {});
  const size_t first_overwritten = overwritten_.size();

  for (const absl::Span<const Attribute> list :
       {absl::MakeConstSpan(call.attributes), call.callee->defaults()}) {
    for (const Attribute& attribute : list) bound_.try_emplace(attribute.name(), &attribute);
  }
  call_budget_ -= static_cast<int64_t>(bound_.size());
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    const Facts facts = i < call.arguments.size() ? call.arguments[i] : Facts();
    SetFacts(*body.inputs()[i], facts.type ? *facts.type : pool_.Unknown(), facts.contents);
  }
  for (Node& node : body.nodes()) Infer(node, /*enter_subgraphs=*/true);
  for (size_t i = 0; i < body.num_outputs(); ++i) call.results.push_back(Exported(body, i));

  for (; overwritten_.size() > first_overwritten; overwritten_.pop_back()) {
    const auto& [value, facts] = overwritten_.back();
    Access::SetType(*value, *facts.type);
    Access::SetContents(*value, facts.contents);
  }
  bound_ = std::move(bound);
  results_ = std::move(results);
  inputs_ = std::move(inputs);
  overwrites_ = overwrites;
  base_level_ = base_level;
  call_ = caller;
}

void InferenceEngine::CallResults(ShapeContext& context) {
  const Node& node = context.node();
  // Runtimes differ on whether a function may take the place of a standard operator.
  if (node.op() != Op::kOther) return;
  auto call = std::make_unique<Call>();
  call->callee = node.callee();
  const Graph& body = call->callee->body();
  if (node.num_inputs() > body.inputs().size() || node.num_outputs() > body.num_outputs()) {
    return context.Conflict("it has more inputs or results than the function");
  }
  uint64_t hash = Mix(0, body.id());
  call->arguments.resize(node.num_inputs());
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (!context.has_input(i)) continue;
    const Facts facts = call->arguments[i] = {&context.input(i), context.contents(i)};
    hash = Mix(Mix(hash, facts.type->id()), facts.contents ? facts.contents->id + 1 : 0);
  }
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.is_reference() && call_ == nullptr) return;
    const Attribute* given = attribute.is_reference() ? Resolve(attribute) : &attribute;
    if (given == nullptr) continue;
    call->attributes.push_back(given->WithName(attribute.name()));
    hash = Mix(hash, HashOf(*given));
  }

  const auto same_facts = [](Facts a, Facts b) {
    return a.type == b.type && a.contents == b.contents;
  };
  const auto found = calls_.find(hash);
  const Call* known = found != calls_.end() ? found->second.get() : nullptr;
  if (known == nullptr || known->callee != call->callee ||
      !std::equal(known->arguments.begin(), known->arguments.end(), call->arguments.begin(),
                  call->arguments.end(), same_facts) ||
      !std::equal(known->attributes.begin(), known->attributes.end(), call->attributes.begin(),
                  call->attributes.end(), IsSameAttribute)) {
    if (call_budget_ <= 0 || (call_ != nullptr && call_->depth >= kMaxCallDepth)) return;
    for (const Call* active = call_; active != nullptr; active = active->caller) {
      if (active->callee == call->callee) return;
    }
    InferCall(*call, LevelOf(node.graph()) + 1);
    known = (calls_[hash] = std::move(call)).get();
  }
  if (!known->conflict.empty()) context.Conflict(known->conflict);
  for (size_t i = 0; i < std::min(node.num_outputs(), known->results.size()); ++i) {
    context.SetType(i, *known->results[i].type);
    context.SetContents(i, known->results[i].contents);
  }
}

}  // namespace graft::internal
