#include "graft/printer/parser.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "graft/ir/access.h"
#include "graft/ir/limits.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/printer/syntax/literal_parser.h"
#include "graft/printer/syntax/places.h"
#include "graft/printer/syntax/scanner.h"
#include "graft/printer/syntax/scopes.h"
#include "graft/printer/syntax/syntax.h"

namespace graft {
namespace syntax {
namespace {

using Kind = Attribute::Kind;
using Mentions = absl::InlinedVector<Mention, 4>;

// Each kind of list, after the kind of its items.
constexpr std::pair<Kind, Kind> kListKinds[] = {
    {Kind::kFloat, Kind::kFloats},   {Kind::kInt, Kind::kInts},
    {Kind::kString, Kind::kStrings}, {Kind::kTensor, Kind::kTensors},
    {Kind::kGraph, Kind::kGraphs},   {Kind::kSparseTensor, Kind::kSparseTensors},
    {Kind::kType, Kind::kTypes},
};

// The items of an attribute as they are read. Only the list for `kind` is filled.
struct Items {
  Kind kind = Kind::kUndefined;
  bool is_declared = false;
  absl::InlinedVector<int64_t, 8> ints;
  absl::InlinedVector<float, 4> floats;
  absl::InlinedVector<std::string_view, 1> strings;
  absl::InlinedVector<const Tensor*, 1> tensors;
  absl::InlinedVector<Graph*, 1> graphs;
  absl::InlinedVector<const Type*, 1> types;
};

Attribute SingleOf(AttrName name, const Items& items) {
  if (!items.ints.empty()) return Attribute::Int(name, items.ints[0]);
  if (!items.floats.empty()) return Attribute::Float(name, items.floats[0]);
  if (!items.strings.empty()) return Attribute::String(name, items.strings[0]);
  if (!items.tensors.empty()) return Attribute::OfTensor(name, *items.tensors[0]);
  if (!items.graphs.empty()) return Attribute::OfGraph(name, *items.graphs[0]);
  return Attribute::OfType(name, *items.types[0]);
}

Attribute ListOf(AttrName name, const Items& items) {
  switch (items.kind) {
    case Kind::kInt:
      return Attribute::Ints(name, items.ints);
    case Kind::kFloat:
      return Attribute::Floats(name, items.floats);
    case Kind::kString:
      return Attribute::Strings(name, items.strings);
    case Kind::kGraph:
      return Attribute::OfGraphs(name, items.graphs);
    case Kind::kType:
      return Attribute::OfTypes(name, items.types);
    default:
      return Attribute::OfTensors(name, items.tensors, items.kind == Kind::kSparseTensor);
  }
}

Rider SpellingOf(std::string_view domain) {
  return MakeRider(Stable(""), domain == kDefaultDomainName ? kNamesDefaultDomain : 0);
}

class Parser {
 public:
  Parser(std::string_view text, Model& model, const ParseOptions& options, Places* places = nullptr)
      : in_(text, options.file_name, options.first_line),
        model_(model),
        literals_(in_, model, options),
        scopes_(in_),
        places_(places) {}

  // The first error, or one for text that is left over.
  absl::Status Finish() {
    in_.ExpectEnd();
    return in_.status();
  }

  LiteralParser& literals() { return literals_; }

  void ReadModelHeader() {
    if (!in_.Take('<')) return;
    ModelInfo& info = model_.info();
    in_.ListUntil('>', [&] {
      const Mention key = ReadKey();
      if (key.name == "ir_version") {
        model_.set_ir_version(in_.Int());
      } else if (key.name == "opset_import") {
        ReadImports(model_.opsets());
      } else if (key.name == "producer_name") {
        info.producer_name = in_.String();
      } else if (key.name == "producer_version") {
        info.producer_version = in_.String();
      } else if (key.name == "domain") {
        info.domain = in_.String();
      } else if (key.name == "model_version") {
        info.model_version = in_.Int();
      } else if (key.name == "doc_string") {
        info.doc_string = in_.String();
      } else if (key.name == "metadata_props") {
        for (const Property& entry : literals_.ReadProperties()) info.metadata.push_back(entry);
      } else {
        in_.Fail(key.position, "a model's header has no field ", Quoted(key.name));
      }
    });
  }

  void ReadGraph(Graph& graph) {
    graph.set_name(in_.Name("the graph's name"));
    scopes_.Open(graph);
    if (in_.Take('(')) in_.ListUntil(')', [&] { ReadGraphInput(graph); });
    ReadBody(graph, /*is_function=*/false);
  }

  std::vector<Function*> ReadFunctions() {
    std::vector<Function*> functions;
    const Scanner::Position start = in_.position();
    while (!in_.AtEnd()) {
      if (Function* function = ReadFunction()) functions.push_back(function);
    }
    if (in_.ok() && !functions.empty()) {
      const absl::Status status = CheckCalls(model_);
      if (!status.ok()) in_.Fail(start, MessageOf(status));
    }
    return functions;
  }

 private:
  template <typename Part>
  Part& Placed(Part& part, Scanner::Position position) {
    if (places_ != nullptr) places_->positions[&part] = position;
    return part;
  }

  Mention ReadName(std::string_view what = "a name") {
    const Scanner::Position position = in_.position();
    return {in_.Name(what), position};
  }

  Mention ReadKey() {
    const Mention key = ReadName("a field of the header");
    in_.Expect(':');
    return key;
  }

  void ReadImports(Opsets& opsets) {
    in_.Expect('[');
    in_.ListUntil(']', [&] {
      const std::string_view domain = in_.Name("a domain in double quotes");
      in_.Expect(':');
      opsets.imports.push_back({std::string(domain), in_.Int()});
    });
  }

  // Graphs.

  void ReadGraphInput(Graph& graph) {
    const Type* type = literals_.ReadTypeBeforeName();
    const Mention name = ReadName("an input");
    scopes_.Define(name, graph.AddInput({}, type));
    if (in_.Take('=')) ReadInitializer(graph, name, type);
  }

  void ReadInitializer(Graph& graph, const Mention& name, const Type* type) {
    if (type == nullptr) return in_.Fail(name.position, "an initializer needs a type");
    const Tensor* tensor = literals_.ReadData(*type);
    if (tensor == nullptr) return;
    Value* input = scopes_.FindLocal(name.name);
    if (input != nullptr && input->initializer() == nullptr) {
      graph.SetInitializer(*input, *tensor);
    } else {
      scopes_.Define(name, graph.AddInitializer(*tensor));
    }
  }

  void ReadDeclaration(Graph& graph, bool is_function) {
    const Type* type = literals_.ReadTypeBeforeName();
    const Mention name = ReadName("an initializer or a declaration");
    if (!in_.Take('=')) {
      scopes_.Declare(name.name, type != nullptr ? *type : model_.types().Unknown());
    } else if (is_function) {
      in_.Fail(name.position, "a function cannot have initializers; use a Constant node");
    } else {
      ReadInitializer(graph, name, type);
    }
  }

  // Everything after the inputs. It closes the graph's scope.
  void ReadBody(Graph& graph, bool is_function) {
    if (!in_.Take("=>")) in_.Expected("'=>' and the outputs");
    Mentions outputs;
    in_.Expect('(');
    in_.ListUntil(')', [&] {
      const Type* type = literals_.ReadTypeBeforeName();
      const Mention name = outputs.emplace_back(ReadName("an output"));
      graph.AddOutput(nullptr, name.name, is_function ? nullptr : type);
      if (is_function && type != nullptr) scopes_.Declare(name.name, *type);
      if (name.name.empty()) in_.Fail(name.position, "an output needs a name");
    });
    if (in_.Take('<')) in_.ListUntil('>', [&] { ReadDeclaration(graph, is_function); });
    in_.Expect('{');
    while (in_.ok() && !in_.Take('}')) ReadNode(graph);
    for (size_t i = 0; i < outputs.size(); ++i) scopes_.Connect(outputs[i], graph.return_node(), i);
    scopes_.Close();
  }

  // Nodes.

  // Nothing before a comma is an absent value, as "" is.
  Mentions ReadOperands() {
    Mentions names;
    while (in_.AtName() || in_.Peek() == ',') {
      names.push_back(in_.AtName() ? ReadName() : Mention());
      if (!in_.Take(',')) break;
    }
    return names;
  }

  const OpName& ReadOpName() {
    domain_.clear();
    std::string_view type = in_.Name("an operator");
    while (in_.Take('.')) {
      StrAppend(domain_, domain_.empty() ? "" : ".", type);
      type = in_.Name("an operator");
    }
    const std::string_view overload = in_.Take(':') ? in_.Name("an overload") : std::string_view();
    return model_.OpNameOf(CanonicalDomain(domain_), type, overload);
  }

  void ReadNode(Graph& graph) {
    if (model_.node_capacity() >= static_cast<size_t>(kMaxNodes)) {
      return in_.Fail(in_.position(), "more than ", kMaxNodes, " nodes");
    }
    std::string_view label;
    if (in_.Take('[')) {
      if (in_.AtName()) label = in_.Name();
      in_.Expect(']');
    }
    const Mentions results = ReadOperands();
    if (!in_.Take('=')) return in_.Expected(results.empty() ? "a node or '}'" : "',' or '='");
    const Scanner::Position start = in_.position();
    Node& node = Placed(graph.InsertNode(nullptr, ReadOpName(), 0, results.size()), start);
    node.set_name(label);
    node.set_rider(SpellingOf(domain_));
    ReadAttributes(node);
    in_.Expect('(');
    const Mentions inputs = ReadOperands();
    if (!in_.Take(')')) in_.Expected("an input or ')'");
    node.ResizeInputs(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) scopes_.Connect(inputs[i], node, i);
    if (node.attributes().empty()) ReadAttributes(node);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].name.empty()) scopes_.Define(results[i], node.NewOutput(i));
    }
  }

  // Attributes.

  void ReadAttributes(Node& node) {
    if (!in_.Take('<')) return;
    Mentions names;
    in_.ListUntil('>', [&] {
      const Mention name = names.emplace_back(ReadName("an attribute"));
      const std::optional<Attribute> attribute = ReadAttribute(name.name, node.graph());
      if (attribute) node.AddStableAttribute(*attribute);
    });
    RefuseRepeats(names);
  }

  void RefuseRepeats(Mentions& names) {
    std::sort(names.begin(), names.end(), [](const Mention& a, const Mention& b) {
      return a.name != b.name ? a.name < b.name : a.position < b.position;
    });
    for (size_t i = 1; i < names.size(); ++i) {
      if (names[i].name != names[i - 1].name) continue;
      in_.Fail(names[i].position, "the attribute ", Quoted(names[i].name), " is given twice");
    }
  }

  Kind ReadKind() {
    for (const auto& [item, list] : kListKinds) {
      for (const Kind kind : {item, list}) {
        if (in_.PeekWord() != NameOf(kind)) continue;
        in_.Word();
        return kind;
      }
    }
    in_.Expected("a kind of attribute such as int, floats or tensor");
    return Kind::kUndefined;
  }

  // What follows the name. The result lives in the arena.
  std::optional<Attribute> ReadAttribute(std::string_view name, Graph& graph) {
    const Kind declared = in_.Take(':') ? ReadKind() : Kind::kUndefined;
    in_.Expect('=');
    if (in_.Take('@')) {
      return Attribute::Reference(name, declared, in_.Name()).CopyTo(model_.arena());
    }
    Items items;
    items.kind = declared;
    items.is_declared = declared != Kind::kUndefined;
    for (const auto& [item, list] : kListKinds) {
      if (declared == list) items.kind = item;
    }
    const Scanner::Position start = in_.position();
    const bool is_list = in_.Take('[');
    if (items.is_declared && is_list == (items.kind == declared)) {
      in_.Fail(start, "an attribute of the kind ", NameOf(declared),
               is_list ? " cannot be a list" : " needs a list in brackets");
    }
    if (is_list) {
      in_.ListUntil(']', [&] { ReadItem(items, graph); });
    } else {
      ReadItem(items, graph);
    }
    if (items.kind == Kind::kUndefined) {
      in_.Fail(start, "an empty list needs its kind, as in 'axes: ints = []'");
    }
    if (!in_.ok()) return std::nullopt;
    return (is_list ? ListOf(name, items) : SingleOf(name, items)).CopyTo(model_.arena());
  }

  // The kind of the next item, taking a tensor for a type, since that is how it starts.
  Kind PeekItemKind() {
    if (in_.AtInteger()) return Kind::kInt;
    if (in_.Peek() == '?') return Kind::kType;
    const bool is_number = !in_.PeekNumber().empty();
    if (!in_.AtName()) return is_number ? Kind::kFloat : Kind::kUndefined;
    const Scanner::Position start = in_.position();
    const std::string_view word = in_.PeekWord();
    in_.Name();
    const bool has_inputs = in_.Peek() == '(';
    in_.Rewind(start);
    if (has_inputs) return IsTypeConstructor(word) ? Kind::kType : Kind::kGraph;
    if (word.empty()) return Kind::kString;
    if (is_number) return Kind::kFloat;
    return IsTypeWord(word) ? Kind::kType : Kind::kUndefined;
  }

  void ReadItem(Items& items, Graph& graph) {
    const Scanner::Position start = in_.position();
    in_.RefuseElision();
    Kind kind = items.kind == Kind::kGraph ? Kind::kGraph : PeekItemKind();
    if (kind == Kind::kInt && items.kind == Kind::kFloat) kind = Kind::kFloat;
    if (kind == Kind::kFloat && items.kind == Kind::kInt && !items.is_declared) {
      for (const int64_t number : items.ints) items.floats.push_back(static_cast<float>(number));
      items.ints.clear();
      items.kind = Kind::kFloat;
    }
    switch (kind) {
      case Kind::kInt:
        items.ints.push_back(in_.Int());
        break;
      case Kind::kFloat:
        items.floats.push_back(in_.Float());
        break;
      case Kind::kString:
        items.strings.push_back(in_.String());
        break;
      case Kind::kGraph:
        items.graphs.push_back(ReadSubgraph(graph));
        break;
      case Kind::kType:
        kind = ReadTypeOrTensor(items);
        break;
      default:
        return in_.Expected("a number, a string in double quotes, a tensor, a type or a graph");
    }
    if (items.kind != Kind::kUndefined && items.kind != kind) {
      in_.Fail(start, "expected a value of the kind ", NameOf(items.kind), ", found one of ",
               NameOf(kind));
    }
    items.kind = kind;
  }

  Kind ReadTypeOrTensor(Items& items) {
    const Type& type = literals_.ReadType();
    const char next = in_.Peek();
    if (!in_.AtName() && next != '{' && next != '=' && next != '[' && next != '.') {
      items.types.push_back(&type);
      return Kind::kType;
    }
    items.tensors.push_back(literals_.ReadRestOfTensor(type));
    return type.is_tensor() ? Kind::kTensor : Kind::kSparseTensor;
  }

  Graph* ReadSubgraph(Graph& parent) {
    if (parent.depth() >= kMaxGraphNesting) {
      in_.Fail(in_.position(), "subgraphs are nested more than ", kMaxGraphNesting, " deep");
      return nullptr;
    }
    Graph& graph = parent.NewSubgraph();
    ReadGraph(graph);
    return &graph;
  }

  // Functions.

  struct FunctionHeader {
    std::string_view domain;
    std::string_view overload;
    Opsets opsets;
    std::optional<std::string> doc_string;
  };

  FunctionHeader ReadFunctionHeader() {
    FunctionHeader header;
    if (!in_.Take('<')) return header;
    in_.ListUntil('>', [&] {
      const Mention key = ReadKey();
      if (key.name == "domain") {
        header.domain = in_.String();
      } else if (key.name == "overload") {
        header.overload = in_.String();
      } else if (key.name == "opset_import") {
        ReadImports(header.opsets);
      } else if (key.name == "doc_string") {
        header.doc_string = in_.String();
      } else {
        in_.Fail(key.position, "a function's header has no field ", Quoted(key.name));
      }
    });
    return header;
  }

  void ReadFunctionAttributes(Function& function) {
    if (!in_.Take('<')) return;
    Mentions names;
    in_.ListUntil('>', [&] {
      const Mention name = names.emplace_back(ReadName("an attribute"));
      if (in_.Peek() != ':' && in_.Peek() != '=') {
        function.attribute_names.emplace_back(name.name);
      } else if (const auto attribute = ReadAttribute(name.name, function.body())) {
        function.AddDefault(*attribute);
      }
    });
    RefuseRepeats(names);
  }

  // Null if none was added to the model.
  Function* ReadFunction() {
    FunctionHeader header = ReadFunctionHeader();
    const Mention name = ReadName("a function or the end of the text");
    if (!in_.ok()) return nullptr;
    Function* function = model_.AddFunction(
        model_.OpNameOf(CanonicalDomain(header.domain), name.name, header.overload));
    if (function == nullptr) {
      in_.Fail(name.position, "the function ", Quoted(name.name), " is defined twice");
      return nullptr;
    }
    Placed(*function, name.position).rider = SpellingOf(header.domain);
    function->opsets = std::move(header.opsets);
    function->doc_string = std::move(header.doc_string);
    Graph& body = function->body();
    scopes_.Open(body);
    ReadFunctionAttributes(*function);
    in_.Expect('(');
    in_.ListUntil(')', [&] {
      const Type* type = literals_.ReadTypeBeforeName();
      const Mention input = ReadName("an input");
      scopes_.Define(input, Placed(body.AddInput({}, type), input.position));
    });
    ReadBody(body, /*is_function=*/true);
    return function;
  }

  Scanner in_;
  Model& model_;
  LiteralParser literals_;
  Scopes scopes_;
  Places* places_;
  std::string domain_;  // As the latest operator spelled it.
};

}  // namespace

absl::Status Places::FaultAt(const void* part, std::string_view cause) const {
  Scanner scanner(text, file_name, /*first_line=*/1);
  const auto found = positions.find(part);
  scanner.Fail(found != positions.end() ? found->second : scanner.position(), cause);
  return scanner.status();
}

absl::StatusOr<std::vector<Function*>> ParseFunctions(Places& places, Model& model) {
  ParseOptions options;
  options.file_name = places.file_name;
  Parser parser(places.text, model, options, &places);
  std::vector<Function*> functions = parser.ReadFunctions();
  GRAFT_RETURN_IF_ERROR(parser.Finish());
  return functions;
}

}  // namespace syntax

absl::StatusOr<std::unique_ptr<Model>> ParseModel(std::string_view text,
                                                  const ParseOptions& options) {
  auto model = std::make_unique<Model>();
  syntax::Parser parser(text, *model, options);
  parser.ReadModelHeader();
  parser.ReadGraph(model->graph());
  parser.ReadFunctions();
  GRAFT_RETURN_IF_ERROR(parser.Finish());
  Access::SetSettled(*model, true);
  return model;
}

absl::StatusOr<std::vector<Function*>> ParseFunctions(std::string_view text, Model& model,
                                                      const ParseOptions& options) {
  syntax::Parser parser(text, model, options);
  std::vector<Function*> functions = parser.ReadFunctions();
  const absl::Status status = parser.Finish();
  if (status.ok()) return functions;
  const absl::flat_hash_set<const Function*> added(functions.begin(), functions.end());
  model.RemoveFunctionsIf([&](const Function& function) { return added.contains(&function); });
  return status;
}

absl::Status ParseGraph(std::string_view text, Graph& graph, const ParseOptions& options) {
  syntax::Parser parser(text, graph.model(), options);
  parser.ReadGraph(graph);
  return parser.Finish();
}

absl::StatusOr<const Type*> ParseType(std::string_view text, Model& model) {
  const ParseOptions options;
  syntax::Parser parser(text, model, options);
  const Type* type = &parser.literals().ReadType();
  GRAFT_RETURN_IF_ERROR(parser.Finish());
  return type;
}

absl::StatusOr<const Tensor*> ParseTensor(std::string_view text, Model& model) {
  const ParseOptions options;
  syntax::Parser parser(text, model, options);
  const Tensor* tensor = parser.literals().ReadTensor();
  GRAFT_RETURN_IF_ERROR(parser.Finish());
  return tensor;
}

}  // namespace graft
