// Replacing one call by a copy of a function's body.

#ifndef GRAFT_PASSES_INLINE_SPLICER_H_
#define GRAFT_PASSES_INLINE_SPLICER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/clone.h"
#include "graft/ir/model.h"

namespace graft::internal {

// Makes names that tell where a node or a value came from: "PREFIX/LOCAL". For a value, whose name
// each reader repeats, the prefix is the replaced node's operator and a number. For a node it is
// the replaced node's name, unless that is empty or long.
class NamePrefix {
 public:
  void Begin(const Node& replaced);
  Stable ValueName(Arena& arena, std::string_view local) const;
  Stable NodeName(Arena& arena, std::string_view local) const;
  // For a node that had no name: its operator and a number.
  Stable NameAfter(Arena& arena, const OpName& op);

 private:
  std::string value_prefix_;
  std::string_view node_prefix_;
  std::string scratch_;
  uint64_t num_prefixes_ = 0;
  uint64_t num_names_ = 0;
};

// Moves the readers of `old` to `replacement`, which inherits its labels if `is_new`. Where a
// pinned name needs a value of its own, this adds an Identity before the producer of `old`, and
// returns it.
Node* TakeOver(Value& old, Value& replacement, bool is_new);

class Splicer final : public Cloner {
 public:
  using OnCopy = std::function<void(const Node& original, Node& copy)>;

  Splicer(Model& model, OnCopy on_copy) : Cloner(model, model), on_copy_(std::move(on_copy)) {}

  // Call it before splicing into a function's body, whose values may be mapped to earlier copies.
  void Forget(Graph& body);
  // Puts the body after `call`, and erases that. Linear in the body.
  void Splice(Node& call);

 private:
  std::optional<Attribute> CloneReference(const Attribute& reference, Graph& graph) override;
  Stable CloneName(std::string_view name) override;
  Stable CloneNodeName(std::string_view name) override;
  const Type* CloneDeclaredType(const Value& value) override;
  void Cloned(const Node& original, Node& clone) override;
  const Attribute* Find(absl::Span<const Attribute> attributes, std::string_view name);

  // For each long list of attributes, by its address.
  absl::flat_hash_map<const Attribute*, absl::flat_hash_map<std::string_view, const Attribute*>>
      by_name_;
  OnCopy on_copy_;
  NamePrefix names_;
  const Node* call_ = nullptr;  // Null while an attribute of the call itself is copied.
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_INLINE_SPLICER_H_
