#include "graft/passes/text_rules/rule_file.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/ops/table/signature.h"
#include "graft/printer/syntax/places.h"

namespace graft::internal {
namespace {

using Kind = Attribute::Kind;

// The matcher recurses over a pattern, and looks its names up one by one.
constexpr size_t kMaxPatternNodes = 256;
constexpr size_t kMaxPatternEdges = 1024;

std::vector<Node*> AllNodesOf(const Function& function) {
  std::vector<Node*> nodes;
  ForEachNode(function.body(), [&](Node& node) { nodes.push_back(&node); });
  return nodes;
}

// `alpha = @a` leaves out a kind that the signature knows.
void FillInKinds(Node& node, const Signature& signature) {
  for (const AttributeSpec& spec : signature.attributes()) {
    const Attribute* given = node.FindAttribute(spec.key);
    if (given != nullptr && given->is_reference() && given->kind() == Kind::kUndefined) {
      node.SetAttribute(Attribute::Reference(spec.key, spec.kind, given->reference()));
    }
  }
}

void ImportAs(const Graph& searched, Function& pattern) {
  for (const Node& node : pattern.body().nodes()) {
    const std::string_view domain = node.op_name().domain;
    if (pattern.opsets.VersionOf(domain) != 0) continue;
    const int64_t newest = domain.empty() ? kNewestOpset : domain == kMlDomain ? kNewestMlOpset : 1;
    pattern.opsets.Set(domain, searched.opset(domain) != 0 ? searched.opset(domain) : newest);
  }
}

// Reads one rule.
class Reader {
 public:
  Reader(const syntax::Places& places, TextRule& rule) : places_(places), rule_(rule) {}

  absl::Status ReadPattern() {
    const Function& match = *rule_.match;
    const Graph& body = match.body();
    size_t num_edges = 0;
    for (Node& node : body.nodes()) {
      if (node.has_subgraphs()) return Fault(&node, "a pattern cannot have a subgraph");
      GRAFT_RETURN_IF_ERROR(CheckOperator(node));
      GRAFT_RETURN_IF_ERROR(NoteReferences(node, /*binds=*/true));
      num_edges += node.num_inputs() + node.num_outputs() + node.attributes().size();
      if (node.op() != Op::kConstant) {
        rule_.nodes.push_back({&node, body.opset(node.op_name().domain)});
      }
    }
    if (body.num_nodes() > kMaxPatternNodes || num_edges > kMaxPatternEdges) {
      return Fault(&match, "a pattern may have ", kMaxPatternNodes, " nodes, with ",
                   kMaxPatternEdges, " inputs, results and attributes in all");
    }
    std::reverse(rule_.nodes.begin(), rule_.nodes.end());
    if (body.num_outputs() == 0) return Fault(&match, "a pattern needs an output");
    absl::flat_hash_set<const Value*> outputs;
    for (size_t i = 0; i < body.num_outputs(); ++i) {
      if (OperationOf(*body.output(i)) != nullptr && outputs.insert(body.output(i)).second)
        continue;
      return Fault(&match, "the output ", Quoted(body.port(i).name),
                   " must be the result of an operator, and stand once");
    }
    for (const Value* input : body.inputs()) {
      if (!IsRead(input)) return Fault(input, "the pattern does not read ", Quoted(input->name()));
    }
    for (const Node& node : body.nodes()) {
      const bool is_read = std::any_of(node.outputs().begin(), node.outputs().end(), IsRead);
      if (is_read || &node == rule_.nodes[0].node) continue;
      return Fault(&node, "every node of a pattern must lead to its last one, and this does not");
    }
    return absl::OkStatus();
  }

  absl::Status ReadReplacement() {
    const Graph& pattern = rule_.match->body();
    const Graph& body = rule_.replace->body();
    if (body.num_outputs() != pattern.num_outputs()) {
      return Fault(rule_.replace, "the replacement has ", body.num_outputs(),
                   " outputs, and the pattern ", pattern.num_outputs());
    }
    absl::flat_hash_map<std::string_view, const Value*> operands;
    for (const Value* input : pattern.inputs()) operands[input->name()] = input;
    for (const Node& node : pattern.nodes()) {
      if (node.op() == Op::kConstant) operands[node.output()->name()] = node.output();
    }
    for (const Value* input : body.inputs()) {
      const auto found = operands.find(input->name());
      if (found == operands.end()) {
        return Fault(input, "the pattern has no input or constant named ", Quoted(input->name()));
      }
      rule_.arguments.push_back(found->second);
    }
    for (Node* node : AllNodesOf(*rule_.replace)) {
      GRAFT_RETURN_IF_ERROR(CheckOperator(*node));
      GRAFT_RETURN_IF_ERROR(NoteReferences(*node, /*binds=*/false));
    }
    return absl::OkStatus();
  }

 private:
  template <typename... Parts>
  absl::Status Fault(const void* part, const Parts&... parts) const {
    return places_.FaultAt(part, StrCat(parts...));
  }

  static bool IsRead(const Value* value) {
    if (value == nullptr) return false;
    for (const Use& use : value->uses()) {
      if (!use.is_graph_output()) return true;
    }
    return false;
  }

  absl::Status CheckOperator(Node& node) const {
    const OpName& op = node.op_name();
    const int64_t opset = node.graph().opset(op.domain);
    if (op.domain == kMatchDomain || op.domain == kReplaceDomain) {
      return Fault(&node, "a rule cannot call another");
    }
    if (opset <= 0) {
      return Fault(&node, "the function's opset_import lacks the domain ", Quoted(op.domain));
    }
    if (node.op() == Op::kConstant) {
      if (node.attributes().size() != 1 || node.output() == nullptr) {
        return Fault(&node, "a Constant has one attribute and one result");
      }
      FillInKinds(node, *SignatureOf(Op::kConstant, kNewestOpset));
      // Asking caches the tensor, so that threads which share the rule only read.
      if (!node.attributes()[0].is_reference() && node.output()->constant() == nullptr) {
        return Fault(&node, "a Constant needs a dense value");
      }
    }
    if (op.op == Op::kOther && !op.domain.empty()) return absl::OkStatus();
    if (op.op == Op::kOther) return Fault(&node, "ONNX has no operator ", Quoted(op.type));
    const Signature* signature = SignatureOf(op.op, opset);
    if (signature == nullptr) {
      return Fault(&node, "graft knows no ", op.type, " in opset ", opset);
    }
    FillInKinds(node, *signature);
    const absl::Status status = signature->Check(node);
    return status.ok() ? status
                       : Fault(&node, op.type, " in opset ", opset, ": ", MessageOf(status));
  }

  absl::Status NoteReferences(const Node& node, bool binds) {
    for (const Attribute& attribute : node.attributes()) {
      if (!attribute.is_reference()) continue;
      const std::string_view name = attribute.reference();
      if (!binds && !kinds_.contains(name)) {
        return Fault(&node, "the pattern does not bind the attribute ", Quoted(name));
      }
      Kind& kind = kinds_[name];
      if (kind == Kind::kUndefined) kind = attribute.kind();
      if (attribute.kind() != Kind::kUndefined && attribute.kind() != kind) {
        return Fault(&node, "the attribute ", Quoted(name), " is of kind ", NameOf(kind), ", not ",
                     NameOf(attribute.kind()));
      }
    }
    return absl::OkStatus();
  }

  const syntax::Places& places_;
  TextRule& rule_;
  absl::flat_hash_map<std::string_view, Kind> kinds_;
};

}  // namespace

absl::StatusOr<std::vector<TextRule>> ReadRules(std::string_view text, std::string_view file_name,
                                                const TextRuleList& earlier,
                                                const Graph* searched) {
  const auto file = std::make_shared<Model>();
  syntax::Places places = {text, file_name, {}};
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Function*> functions, ParseFunctions(places, *file));
  absl::flat_hash_set<std::string_view> names;
  for (const auto& rule : earlier) names.insert(rule->name());

  std::vector<TextRule> rules;
  for (Function* function : functions) {
    const OpName& name = function->name();
    const bool is_pattern =
        name.domain == kMatchDomain || (name.domain.empty() && searched != nullptr);
    if (!is_pattern && name.domain != kReplaceDomain) continue;
    const std::string_view other_domain = is_pattern ? kReplaceDomain : kMatchDomain;
    const Function* other = file->OpNameOf(other_domain, name.type, name.overload).function;
    if (other == nullptr && searched == nullptr) {
      return places.FaultAt(function, StrCat("the domain ", Quoted(other_domain),
                                             " has no function ", Quoted(name.type)));
    }
    if (!is_pattern) continue;
    if (name.type.empty()) return places.FaultAt(function, "a rule needs a name");
    if (!names.insert(name.type).second) {
      return places.FaultAt(function, StrCat("there is a rule ", Quoted(name.type), " already"));
    }
    TextRule& rule = rules.emplace_back();
    rule.file = file;
    rule.match = function;
    if (searched != nullptr) ImportAs(*searched, *function);
    Reader reader(places, rule);
    GRAFT_RETURN_IF_ERROR(reader.ReadPattern());
    if (searched != nullptr) continue;
    rule.replace = other;
    GRAFT_RETURN_IF_ERROR(reader.ReadReplacement());
  }
  if (!rules.empty()) return rules;
  return places.FaultAt(functions.empty() ? nullptr : functions[0],
                        "there is no function in the domain 'match'");
}

}  // namespace graft::internal
