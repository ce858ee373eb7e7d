// Resolves the names in a text to values.

#ifndef GRAFT_PRINTER_SYNTAX_SCOPES_H_
#define GRAFT_PRINTER_SYNTAX_SCOPES_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/graph.h"
#include "graft/printer/syntax/scanner.h"

namespace graft::syntax {

// A name and where it stands.
struct Mention {
  std::string_view name;
  Scanner::Position position = nullptr;
};

// The graphs that are being read, innermost last. A name may be used before it is defined.
class Scopes {
 public:
  explicit Scopes(Scanner& in) : in_(in) {}

  void Open(Graph& graph);
  // Connects the early uses, applies the declarations and sorts the nodes. Uses that are still open
  // pass to the enclosing scope, and are errors in the outermost.
  void Close();

  // Names `value` in the innermost scope.
  void Define(const Mention& mention, Value& value);
  // Null unless the innermost scope defines it.
  Value* FindLocal(std::string_view name) const;
  // Makes the value of that name an input of `user`, now or once it is defined.
  void Connect(const Mention& mention, Node& user, size_t index);
  // Gives a declared type to the value of that name, if the innermost scope ever defines it. The
  // subgraph of an unknown operator may also declare an outer value.
  void Declare(std::string_view name, const Type& type);

 private:
  struct EarlyUse {
    Mention mention;
    Node* user;
    size_t index;
  };
  struct Declaration {
    std::string_view name;
    const Type* type;
  };
  struct Scope {
    Graph* graph = nullptr;
    absl::flat_hash_map<std::string_view, Value*> values;
    std::vector<EarlyUse> early_uses;
    std::vector<Declaration> declarations;
  };

  // In any open scope.
  Value* Find(std::string_view name) const;
  void ConnectEarlyUses();

  Scanner& in_;
  std::vector<Scope> scopes_;
};

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_SCOPES_H_
