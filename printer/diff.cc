#include "graft/printer/diff.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "graft/ir/status.h"
#include "graft/printer/compare/pairing.h"
#include "graft/printer/compare/tensor_diff.h"
#include "graft/printer/printer.h"

namespace graft {
namespace diff {
namespace {

constexpr size_t kMaxLineSize = 400;

PrintOptions Abridged() {
  PrintOptions options;
  options.max_elements = 8;
  options.elide_subgraphs = true;
  options.escape_controls = true;
  options.node_names = false;
  return options;
}

template <typename Subject>
std::string Show(const Subject& subject) {
  const std::string text = ToText(subject, Abridged());
  return text.size() <= kMaxLineSize ? text : Printable(text.substr(0, kMaxLineSize)) + "...";
}

bool SameDim(Dim a, Dim b) {
  return a.is_symbolic() && b.is_symbolic() ? ToString(a) == ToString(b) : a.IdenticalTo(b);
}

bool SameType(const Type* a, const Type* b) {
  const bool a_is_unknown = a == nullptr || a->is_unknown();
  const bool b_is_unknown = b == nullptr || b->is_unknown();
  if (a_is_unknown || b_is_unknown) return a_is_unknown == b_is_unknown;
  return a->kind() == b->kind() && a->element() == b->element() && a->rank() == b->rank() &&
         std::equal(a->dims().begin(), a->dims().end(), b->dims().begin(), SameDim) &&
         a->opaque_domain() == b->opaque_domain() && a->opaque_name() == b->opaque_name() &&
         SameType(&a->inner(), &b->inner());
}

std::string ShowTyped(const Type* type, std::string_view name) {
  const bool has_type = type != nullptr && !type->is_unknown();
  return StrCat(has_type ? Show(*type) : "?", " ", Printable(name));
}

std::string ShowWeight(const Value& value) {
  if (value.initializer() == nullptr) return "";
  return StrCat(Printable(value.name()), " = ", Show(*value.initializer()));
}

std::string ShowName(const OpName& name) {
  return Printable(StrCat(name.domain, name.domain.empty() ? "" : ".", name.type,
                          name.overload.empty() ? "" : ":", name.overload));
}

// "main", "function lib.F", "main > If y > then_branch".
std::string PlaceOf(const Graph& graph) {
  if (graph.parent() == nullptr) {
    return graph.function() != nullptr ? "function " + ShowName(graph.function()->name()) : "graph";
  }
  const Node* owner = graph.owner();
  if (owner == nullptr) return PlaceOf(*graph.parent()) + " > a default";
  const std::string_view label = owner->output() ? owner->output()->name() : owner->name();
  std::string place =
      StrCat(PlaceOf(*graph.parent()), " > ", ShowName(owner->op_name()), " ", Quoted(label));
  for (const Attribute& attribute : owner->attributes()) {
    if (attribute.graph() == &graph) StrAppend(place, " > ", Printable(attribute.name()));
  }
  return place;
}

struct PortView {
  std::string_view name;
  const Type* type = nullptr;
  const Value* value = nullptr;
};

PortView PortAt(const Graph& graph, Ports ports, size_t index) {
  if (ports == Ports::kOutputs) {
    return {graph.port(index).name, graph.port(index).declared_type, graph.output(index)};
  }
  const Value* input = graph.inputs()[index];
  return {input->name(), input->declared_type(), input};
}

class Differ {
 public:
  Differ(const Model& first, const Model& second, const DiffOptions& options)
      : first_(first), second_(second), options_(options), pairing_(PairModels(first, second)) {}

  absl::StatusOr<std::vector<Difference>> Run() && {
    place_ = "model";
    if (first_.ir_version() != second_.ir_version()) {
      Add("the IR version differs", StrCat(first_.ir_version()), StrCat(second_.ir_version()));
    }
    CompareImports(first_.opsets(), second_.opsets());
    ZipFunctions(first_, second_,
                 [&](const Function* a, const Function* b) { CompareSignatures(a, b); });
    for (const auto& [a, b] : pairing_.graphs) CompareGraphs(*a, *b);
    if (!status_.ok()) return status_;
    return std::move(differences_);
  }

 private:
  void Add(std::string_view what, std::string first, std::string second) {
    if (place_.empty()) place_ = PlaceOf(*graph_);
    differences_.push_back({StrCat(place_, ": ", what), std::move(first), std::move(second)});
  }

  void CompareImports(const Opsets& a, const Opsets& b) {
    std::map<std::string_view, std::pair<std::string, std::string>> versions;
    for (const Opsets* side : {&a, &b}) {
      for (const Opsets::Import& import : side->imports) {
        const std::string_view domain = CanonicalDomain(import.domain);
        std::string text = StrCat("\"", Printable(domain), "\" : ", import.version);
        if (side == &a) versions[domain].first = text;
        if (side == &b) versions[domain].second = text;
      }
    }
    for (auto& [domain, texts] : versions) {
      if (texts.first != texts.second) Add("the imports differ", texts.first, texts.second);
    }
  }

  static std::string ShowAttributeNames(const Function& function) {
    std::vector<std::string> names = function.attribute_names;
    std::sort(names.begin(), names.end());
    std::string text;
    for (const std::string& name : names) StrAppend(text, text.empty() ? "" : ", ", name);
    return Printable(text);
  }

  void CompareSignatures(const Function* a, const Function* b) {
    if (a == nullptr || b == nullptr) {
      place_ = "model";
      return Add("the functions differ", a ? ShowName(a->name()) : "",
                 b ? ShowName(b->name()) : "");
    }
    place_ = PlaceOf(a->body());
    CompareImports(a->opsets, b->opsets);
    if (ShowAttributeNames(*a) != ShowAttributeNames(*b)) {
      Add("the attributes differ", ShowAttributeNames(*a), ShowAttributeNames(*b));
    }
    ZipAttributes(a->defaults(), b->defaults(), [&](const Attribute* x, const Attribute* y) {
      const std::string how = CompareAttributes(x, y);
      if (!how.empty()) Add("the default of " + how, x ? Show(*x) : "", y ? Show(*y) : "");
    });
  }

  std::string CompareData(const Tensor& a, const Tensor& b) {
    if (!status_.ok()) return "";
    absl::StatusOr<std::string> how = CompareTensors(a, b);
    status_.Update(how.status());
    return std::move(how).value_or("");
  }

  // Empty if they are the same. The insides of graphs are compared on their own.
  std::string CompareAttributes(const Attribute* a, const Attribute* b) {
    const auto differs = [&](std::string_view how = "") {
      return StrCat("attribute ", Quoted((a ? a : b)->name()), " differs", how.empty() ? "" : " ",
                    how);
    };
    if (a == nullptr || b == nullptr || a->kind() != b->kind() ||
        a->is_reference() != b->is_reference() || a->graphs().size() != b->graphs().size() ||
        a->tensors().size() != b->tensors().size() ||
        !std::equal(a->types().begin(), a->types().end(), b->types().begin(), b->types().end(),
                    SameType)) {
      return differs();
    }
    for (size_t i = 0; i < a->tensors().size(); ++i) {
      const std::string how = CompareData(*a->tensors()[i], *b->tensors()[i]);
      if (!how.empty()) return differs(how);
    }
    if (!a->tensors().empty() || !a->graphs().empty() || !a->types().empty()) return "";
    return SameValue(*a, *b) ? "" : differs();
  }

  void ComparePorts(const Graph& a, const Graph& b, Ports ports) {
    const std::string_view noun = ports == Ports::kInputs ? "input " : "output ";
    int64_t latest = -1;
    ZipPorts(a, b, ports, [&](int64_t i, int64_t j) {
      const PortView x = i >= 0 ? PortAt(a, ports, i) : PortView();
      const PortView y = j >= 0 ? PortAt(b, ports, j) : PortView();
      std::string_view how;
      if (i < 0 || j < 0) {
        how = i < 0 ? " is only in the second" : " is only in the first";
      } else if (&a == &first_.graph() && x.name != y.name) {
        how = " has another name";
      } else if (!SameType(x.type, y.type) && (ComparesPortTypes(a) || options_.declared_types)) {
        how = " has another type";
      } else if (j < latest) {
        how = " has another position";
      } else if (!pairing_.values.Correspond(x.value, y.value) && !IsNew(x.value, y.value)) {
        how = " is another value";
      }
      latest = std::max(latest, i >= 0 ? j : -1);
      if (how.empty()) return;
      Add(StrCat(noun, std::max(i, i < 0 ? j : 0), how), i >= 0 ? ShowTyped(x.type, x.name) : "",
          j >= 0 ? ShowTyped(y.type, y.name) : "");
    });
  }

  // A function's signature has no types: those beside it are declarations like any other.
  static bool ComparesPortTypes(const Graph& graph) {
    return graph.function() == nullptr || graph.parent() != nullptr;
  }

  // Neither has a partner, so both are reported where they are defined.
  bool IsNew(const Value* a, const Value* b) const {
    return a != nullptr && b != nullptr && pairing_.values.AreFree(*a, *b);
  }

  void CompareDeclarations(const Value& a, const Value& b) {
    if (!options_.declared_types || a.is_input()) return;
    if (SameType(a.declared_type(), b.declared_type())) return;
    Add("the declared types differ", ShowTyped(a.declared_type(), a.name()),
        ShowTyped(b.declared_type(), b.name()));
  }

  void CompareWeights(const Graph& a, const Graph& b) {
    for (const Value& weight : a.initializers()) {
      const Value* partner = pairing_.values.OfFirst(weight);
      if (partner == nullptr || partner->initializer() == nullptr) {
        Add("initializers only in the first", ShowWeight(weight), "");
        continue;
      }
      const std::string how = CompareData(*weight.initializer(), *partner->initializer());
      if (!how.empty()) {
        Add(StrCat("initializer ", Quoted(weight.name()), " differs ", how), ShowWeight(weight),
            ShowWeight(*partner));
      }
      CompareDeclarations(weight, *partner);
    }
    for (const Value& weight : b.initializers()) {
      const Value* partner = pairing_.values.OfSecond(weight);
      if (partner != nullptr && partner->initializer() != nullptr) continue;
      Add("initializers only in the second", "", ShowWeight(weight));
    }
  }

  void CompareNodes(const Node& a, const Node& b) {
    std::string what;
    const auto note = [&](const std::string& how) {
      if (!how.empty() && what.size() < kMaxLineSize)
        StrAppend(what, what.empty() ? "" : "; ", how);
    };
    if (a.num_inputs() != b.num_inputs()) note("the number of inputs differs");
    for (size_t i = 0; i < std::min(a.num_inputs(), b.num_inputs()); ++i) {
      if (pairing_.values.Correspond(a.input(i), b.input(i))) continue;
      if (!IsNew(a.input(i), b.input(i))) note(StrCat("input ", i, " differs"));
    }
    if (!std::equal(a.outputs().begin(), a.outputs().end(), b.outputs().begin(), b.outputs().end(),
                    [](const Value* x, const Value* y) { return !x == !y; })) {
      note("the results differ");
    }
    ZipAttributes(a.attributes(), b.attributes(),
                  [&](const Attribute* x, const Attribute* y) { note(CompareAttributes(x, y)); });
    if (!what.empty()) Add(what, Show(a), Show(b));
    for (size_t i = 0; i < a.num_outputs(); ++i) {
      if (a.output(i) && b.output(i)) CompareDeclarations(*a.output(i), *b.output(i));
    }
  }

  void CompareGraphs(const Graph& a, const Graph& b) {
    graph_ = &a;
    place_.clear();
    ComparePorts(a, b, Ports::kInputs);
    ComparePorts(a, b, Ports::kOutputs);
    CompareWeights(a, b);
    // A node that only the second has is listed once the first gets to its place.
    const Node* next_of_second = b.first_node();
    const auto list_second_until = [&](const Node* limit) {
      for (; next_of_second != nullptr && (limit == nullptr || next_of_second->IsBefore(*limit));
           next_of_second = next_of_second->next()) {
        if (pairing_.nodes.OfSecond(*next_of_second) != nullptr) continue;
        Add("the nodes differ", "", Show(*next_of_second));
      }
    };
    for (const Node& node : a.nodes()) {
      if (const Node* partner = pairing_.nodes.OfFirst(node)) {
        list_second_until(partner);
        CompareNodes(node, *partner);
      } else {
        Add("the nodes differ", Show(node), "");
      }
    }
    list_second_until(nullptr);
  }

  const Model& first_;
  const Model& second_;
  const DiffOptions& options_;
  const Pairing pairing_;
  const Graph* graph_ = nullptr;
  std::string place_;  // Of `graph_` if it is empty; worked out only for a difference.
  std::vector<Difference> differences_;
  absl::Status status_;
};

}  // namespace
}  // namespace diff

absl::StatusOr<std::vector<Difference>> Diff(const Model& first, const Model& second,
                                             const DiffOptions& options) {
  return diff::Differ(first, second, options).Run();
}

std::string ToString(absl::Span<const Difference> differences) {
  std::string text;
  std::string_view heading;
  for (const Difference& difference : differences) {
    if (difference.what != heading) StrAppend(text, "@ ", difference.what, "\n");
    heading = difference.what;
    if (!difference.first.empty()) StrAppend(text, "- ", difference.first, "\n");
    if (!difference.second.empty()) StrAppend(text, "+ ", difference.second, "\n");
  }
  return text;
}

}  // namespace graft
