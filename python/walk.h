// Reading a model's parts. python/graft/_ir.py says what each of these is to a user.

#ifndef GRAFT_PYTHON_WALK_H_
#define GRAFT_PYTHON_WALK_H_

#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "graft/python/session.h"

namespace graft::python {

using Imports = std::vector<std::pair<Text, int64_t>>;
// Text, element type, and dims if the rank is known. A dim that is unknown has the empty name.
using TypeParts = std::tuple<Text, int, std::optional<std::vector<std::variant<int64_t, Text>>>>;
// Kind, the name that it refers to if any, and its items, of which a graph is a key and a type is
// text.
using AttributeView = std::tuple<int, std::optional<Text>, std::vector<int64_t>,
                                 std::vector<double>, Texts, std::vector<TensorView>>;

Key MainGraph(Session& session);
// A function goes by the key of its body.
Keys Functions(Session& session);
Texts FunctionName(Session& session, Key body);
Text FunctionText(Session& session, Key body);
Imports ImportsOf(Session& session, Key graph);

Text GraphName(Session& session, Key graph);
Text GraphText(Session& session, Key graph);
Key GraphOwner(Session& session, Key graph);
Keys GraphNodes(Session& session, Key graph);
Keys GraphInputs(Session& session, Key graph);
Keys GraphOutputs(Session& session, Key graph);
Texts GraphOutputNames(Session& session, Key graph);
Keys GraphInitializers(Session& session, Key graph);
Key FindValue(Session& session, Key graph, const Text& name);

Text NodeName(Session& session, Key node);
Text NodeText(Session& session, Key node);
// Domain, type and overload.
Texts NodeOperator(Session& session, Key node);
Key NodeGraph(Session& session, Key node);
Keys NodeInputs(Session& session, Key node);
Keys NodeOutputs(Session& session, Key node);
Keys NodeSubgraphs(Session& session, Key node);
Texts AttributeNames(Session& session, Key node);
std::optional<AttributeView> AttributeOf(Session& session, Key node, const Text& name);

Text ValueName(Session& session, Key value);
Key ValueGraph(Session& session, Key value);
Key ValueProducer(Session& session, Key value);
// Three numbers for each use: the user, or kNoKey for an output; its graph; the position.
Keys ValueUses(Session& session, Key value);
TypeParts ValueType(Session& session, Key value);
std::optional<TensorView> ValueInitializer(Session& session, Key value);
std::optional<TensorView> ValueConstant(Session& session, Key value);

// The inferred type if there is one, and otherwise the declared one.
const Type& BestTypeOf(const Value& value);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_WALK_H_
