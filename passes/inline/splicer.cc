#include "graft/passes/inline/splicer.h"

#include <algorithm>

#include "graft/ir/builder.h"
#include "graft/ir/strings.h"

namespace graft::internal {
namespace {

// Keeps names from growing with the depth of calls.
constexpr size_t kMaxPrefix = 64;
constexpr size_t kMaxScannedAttributes = 32;

Stable Join(Arena& arena, std::string_view prefix, std::string_view local) {
  const size_t size = prefix.size() + 1 + local.size();
  char* text = arena.AllocateArray<char>(size);
  char* slash = std::copy(prefix.begin(), prefix.end(), text);
  *slash = '/';
  std::copy(local.begin(), local.end(), slash + 1);
  return Stable({text, size});
}

}  // namespace

void NamePrefix::Begin(const Node& replaced) {
  num_names_ = 0;
  std::string_view type = replaced.op_name().type;
  if (type.size() > kMaxPrefix) {
    size_t end = kMaxPrefix;
    while (end > 0 && (type[end] & 0xc0) == 0x80) --end;  // Not within a UTF-8 character.
    type = type.substr(0, end);
  }
  value_prefix_.clear();
  StrAppend(value_prefix_, type, "_", num_prefixes_++);
  const std::string_view name = replaced.name();
  node_prefix_ = !name.empty() && name.size() <= kMaxPrefix ? name : value_prefix_;
}

Stable NamePrefix::ValueName(Arena& arena, std::string_view local) const {
  return Join(arena, value_prefix_, local);
}

Stable NamePrefix::NodeName(Arena& arena, std::string_view local) const {
  return Join(arena, node_prefix_, local);
}

Stable NamePrefix::NameAfter(Arena& arena, const OpName& op) {
  scratch_.clear();
  StrAppend(scratch_, op.type, "_", num_names_++);
  return NodeName(arena, scratch_);
}

Node* TakeOver(Value& old, Value& replacement, bool is_new) {
  Node* identity = nullptr;
  Value* heir = &replacement;
  is_new = is_new && !replacement.is_pinned();
  if (old.is_pinned() && !is_new) {
    identity = &Builder(*old.producer()).AddNode(Op::kIdentity, {heir}, {}, 1);
    heir = identity->output();
  }
  if (is_new || identity != nullptr) {
    if (!old.name().empty()) heir->set_name(Stable(old.name()));
    if (old.declared_type() != nullptr) heir->set_declared_type(old.declared_type());
    heir->set_rider(old.rider());
    heir->set_pinned(old.is_pinned());
  }
  old.set_pinned(false);
  old.ReplaceAllUsesWith(*heir);
  return identity;
}

void Splicer::Forget(Graph& body) {
  ForEachGraph(body, [&](Graph& graph) {
    for (Value* input : graph.inputs()) Map(*input, input);
    for (Value& initializer : graph.initializers()) Map(initializer, &initializer);
    for (const Node& node : graph.nodes()) {
      for (Value* result : node.outputs()) {
        if (result != nullptr) Map(*result, result);
      }
    }
  });
}

void Splicer::Splice(Node& call) {
  const Graph& body = call.callee()->body();
  call_ = &call;
  names_.Begin(call);
  for (size_t i = 0; i < body.inputs().size(); ++i) Map(*body.inputs()[i], call.input(i));
  Node* next = call.next();
  CloneBody(body, next != nullptr ? *next : call.graph().return_node());
  for (size_t i = 0; i < call.num_outputs(); ++i) {
    Value* result = Lookup(body.output(i));
    if (call.output(i) == nullptr || result == nullptr) continue;
    Node* identity = TakeOver(*call.output(i), *result, !body.output(i)->is_input());
    if (identity != nullptr) identity->MoveBefore(next);
  }
  by_name_.erase(call.attributes().data());
  call.Erase();
}

const Attribute* Splicer::Find(absl::Span<const Attribute> attributes, std::string_view name) {
  if (attributes.size() <= kMaxScannedAttributes) {
    const auto is_named = [&](const Attribute& attribute) { return attribute.name() == name; };
    const Attribute* found = std::find_if(attributes.begin(), attributes.end(), is_named);
    return found != attributes.end() ? found : nullptr;
  }
  auto& index = by_name_[attributes.data()];
  if (index.empty()) {
    for (const Attribute& attribute : attributes) index.try_emplace(attribute.name(), &attribute);
  }
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

std::optional<Attribute> Splicer::CloneReference(const Attribute& reference, Graph& graph) {
  if (call_ == nullptr) return reference;
  const AttrName name = reference.name();
  if (const Attribute* given = Find(call_->attributes(), reference.reference())) {
    // It is the caller's text: a reference in it is to the caller's own attribute.
    const Node* call = std::exchange(call_, nullptr);
    const Attribute copy = CloneAttribute(*given, graph);
    call_ = call;
    return copy.WithName(name);
  }
  const Attribute* fallback = Find(call_->callee()->defaults(), reference.reference());
  if (fallback == nullptr || fallback->is_reference()) return std::nullopt;
  return CloneAttribute(*fallback, graph).WithName(name);
}

Stable Splicer::CloneName(std::string_view name) {
  return names_.ValueName(target().arena(), name);
}

Stable Splicer::CloneNodeName(std::string_view name) {
  return names_.NodeName(target().arena(), name);
}

// A function's value_info describes some call, and maybe not this one. Only an unknown operator's
// element type is worth the risk, since nothing else tells it.
const Type* Splicer::CloneDeclaredType(const Value& value) {
  const Type* declared = value.declared_type();
  if (declared == nullptr || call_ == nullptr) return declared;
  const Node* producer = value.producer();
  const bool is_custom =
      producer != nullptr && producer->op() == Op::kOther && producer->callee() == nullptr;
  if (!is_custom || !declared->is_tensor()) return nullptr;
  return &target().types().UnrankedTensor(declared->element());
}

void Splicer::Cloned(const Node& original, Node& clone) {
  if (original.name().empty()) clone.set_name(names_.NameAfter(target().arena(), clone.op_name()));
  // Some kernels go by the number of inputs. Loop alone must list absent ones at the end.
  if (clone.op() != Op::kOther && clone.op() != Op::kLoop) {
    size_t count = clone.num_inputs();
    while (count > 0 && clone.input(count - 1) == nullptr) --count;
    if (count < clone.num_inputs()) clone.ResizeInputs(count);
  }
  if (on_copy_) on_copy_(original, clone);
}

}  // namespace graft::internal
