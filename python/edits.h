// Editing a model. Each call checks all that the IR takes on trust, and if it throws, it has
// changed nothing. python/graft/_ir.py says what each is to a user.

#ifndef GRAFT_PYTHON_EDITS_H_
#define GRAFT_PYTHON_EDITS_H_

#include <optional>
#include <tuple>
#include <vector>

#include "graft/python/session.h"

namespace graft::python {

// Name, kind, and the items.
using AttributeParts = std::tuple<Text, int, std::vector<int64_t>, std::vector<float>, Texts,
                                  std::vector<TensorParts>>;

void SetImport(Session& session, Key graph, const Text& domain, int64_t version);
void SetGraphName(Session& session, Key graph, const Text& name);
Key AddInput(Session& session, Key graph, const Text& name, const Text& type);
Key AddInitializer(Session& session, Key graph, const Text& name, const TensorParts& tensor);
// With an empty `type`, the output declares what is known of the value.
// False if the output needs a type, and none is given or can be inferred.
bool AddOutput(Session& session, Key graph, Key value, const Text& name, const Text& type);
void SetOutput(Session& session, Key graph, int64_t index, Key value);
void RemoveOutputs(Session& session, Key graph, const std::vector<int64_t>& indices);

// `labels` are the operator's domain, type and overload, and the node's name. A result with no name
// is absent, and one with the empty name is named on saving.
Key AddNode(Session& session, Key graph, Key before, const Texts& labels, const Keys& inputs,
            const std::vector<std::optional<Text>>& outputs,
            const std::vector<AttributeParts>& attributes);
void EraseNode(Session& session, Key node);
void SetNodeName(Session& session, Key node, const Text& name);
void SetOperator(Session& session, Key node, const Text& domain, const Text& type);
void SetInput(Session& session, Key node, int64_t index, Key value);
void SetInputs(Session& session, Key node, const Keys& inputs);
void SetAttribute(Session& session, Key node, const AttributeParts& attribute);
void RemoveAttribute(Session& session, Key node, const Text& name);
Key AddSubgraph(Session& session, Key node, const Text& name);

// Of an input or an initializer.
void EraseValue(Session& session, Key value);
void SetValueName(Session& session, Key value, const Text& name);
void DeclareType(Session& session, Key value, const Text& type);
void SetInitializer(Session& session, Key value, const TensorParts& tensor);
// Leaves the uses by the producer of `other` alone.
void ReplaceAllUses(Session& session, Key value, Key other);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_EDITS_H_
