#include "graft/printer/dot.h"

#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/strings.h"
#include "graft/printer/syntax/shown_type.h"

namespace graft {
namespace {

constexpr size_t kMaxLineSize = 48;
constexpr size_t kMaxDetailLines = 8;
constexpr int64_t kMaxElementsShown = 6;
constexpr size_t kFlushSize = size_t{1} << 16;

constexpr std::string_view kPartitionDomain = "graft.partition";
constexpr std::string_view kPartColours[] = {"#fdd9a0", "#c6e5b1", "#f6c1cc", "#d9ccf0",
                                             "#b3e2df", "#f3ec9e", "#e5cdb8", "#bcd7f7"};

constexpr std::string_view kPrologue = R"(digraph model {
  graph [fontname="Helvetica", fontsize=11, labeljust=l, ranksep=0.25, nodesep=0.3]
  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", height=0.3,
        fillcolor="#e8eef7", color="#5b6b82"]
  edge [fontname="Helvetica", fontsize=9, color="#5b6b82", fontcolor="#444444", arrowsize=0.6]
)";

// One short line of an HTML-like label, in which nothing is markup.
std::string Escaped(std::string_view text) {
  size_t size = text.size();
  if (size > kMaxLineSize) {
    size = kMaxLineSize;
    while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0) == 0x80) --size;
  }
  std::string out;
  for (const char c : Printable(text.substr(0, size))) {
    if (c == '\\') {
      out += "\\\\";  // Graphviz expands \N and its like in these labels too.
    } else if (std::string_view("&<>\"").find(c) != std::string_view::npos) {
      StrAppend(out, "&#", static_cast<int>(c), ";");
    } else {
      out += c;
    }
  }
  if (size < text.size()) out += "...";
  return out.empty() ? " " : out;
}

template <typename Subject>
std::string Abridged(const Subject& subject) {
  PrintOptions options;
  options.max_elements = kMaxElementsShown;
  return ToText(subject, options);
}

std::string ShowConstant(const Tensor& tensor) {
  if (tensor.count() > kMaxElementsShown || tensor.is_external()) return ToString(tensor.type());
  // Without the name that it may carry.
  const std::string text = Abridged(tensor);
  return StrCat(ToString(tensor.type()), " ", text.substr(text.find('{')));
}

// The tensor to list in each reader, if the value gets no shape of its own.
const Tensor* ListedTensor(const Value& value) {
  if (value.is_input() || value.is_graph_output() || value.num_uses() == 0) return nullptr;
  return value.producer() != nullptr ? value.constant() : value.initializer();
}

std::string TitleOf(const OpName& name) {
  return Escaped(StrCat(name.type, name.overload.empty() ? "" : ":", name.overload));
}

class DotWriter {
 public:
  DotWriter(const Model& model, TextSink sink)
      : model_(model), sink_(sink), colours_(model.graph_capacity()) {}

  absl::Status Run() {
    size_t parts = 0;
    for (const Function* function : model_.functions()) {
      if (function->name().domain != kPartitionDomain) continue;
      colours_[function->body().id()] = kPartColours[parts++ % std::size(kPartColours)];
    }
    text_ = kPrologue;
    WriteShapes(model_.graph());
    // An edge within a cluster would draw both its ends into it, so all come after.
    WriteEdges(model_.graph());
    for (const Function* function : model_.functions()) {
      WriteCluster(function->body(), TitleOf(function->name()));
      WriteEdges(function->body());
    }
    text_ += "}\n";
    Flush();
    return status_;
  }

 private:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    StrAppend(text_, "  ", parts..., "\n");
    if (text_.size() >= kFlushSize) Flush();
  }

  void Flush() {
    if (status_.ok()) status_ = sink_(text_);
    text_.clear();
  }

  static std::string IdOf(const Node& node) { return StrCat("n", node.id()); }
  static std::string SourceOf(const Value& value) {
    return value.producer() != nullptr ? IdOf(*value.producer()) : StrCat("v", value.id());
  }
  static std::string OutputIdOf(const Graph& graph, size_t index) {
    return StrCat("o", graph.id(), "_", index);
  }

  void WritePort(const std::string& id, std::string_view name) {
    Line(id, " [label=<", Escaped(name), ">, shape=ellipse, fillcolor=white]");
  }

  void WriteCluster(const Graph& graph, const std::string& title) {
    const std::string_view colour = colours_[graph.id()];
    Line("subgraph cluster_", graph.id(), " {");
    Line("label=<", title, ">; style=\"rounded,filled\"; color=\"#9aa5b5\"; fillcolor=\"",
         colour.empty() ? "#fafbfc" : colour, "\"");
    WriteShapes(graph);
    Line("}");
  }

  void WriteShapes(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      if (input->initializer() == nullptr || input->num_uses() > 0) {
        WritePort(SourceOf(*input), input->name());
      }
    }
    for (const Value& weight : graph.initializers()) {
      if (weight.is_input() || !weight.is_graph_output()) continue;
      Line(SourceOf(weight), " [label=<", Escaped(ShowConstant(*weight.initializer())), ">]");
    }
    for (const Node& node : graph.nodes()) {
      if (!status_.ok()) return;
      if (node.output() == nullptr || ListedTensor(*node.output()) == nullptr) WriteNode(node);
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      WritePort(OutputIdOf(graph, i), graph.port(i).name);
    }
  }

  static std::string DetailsOf(const Node& node) {
    std::string details;
    size_t lines = 0;
    const auto add = [&](const auto& make_line) {
      if (++lines <= kMaxDetailLines) StrAppend(details, "<br/>", Escaped(make_line()));
    };
    for (const Use& use : node.operands()) {
      const Tensor* tensor = use.value() != nullptr ? ListedTensor(*use.value()) : nullptr;
      if (tensor != nullptr) add([&] { return StrCat(use.index(), ": ", ShowConstant(*tensor)); });
    }
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.graphs().empty()) add([&] { return Abridged(attribute); });
    }
    if (lines > kMaxDetailLines) StrAppend(details, "<br/>and ", lines - kMaxDetailLines, " more");
    return lines == 0 ? "" : StrCat("<font point-size=\"9\">", details, "</font>");
  }

  void WriteNode(const Node& node) {
    const std::string_view colour = node.callee() ? colours_[node.callee()->body().id()] : "";
    Line(IdOf(node), " [label=<<b>", TitleOf(node.op_name()), "</b>", DetailsOf(node), ">",
         node.name().empty() ? "" : StrCat(", tooltip=<", Escaped(node.name()), ">"),
         colour.empty() ? "" : StrCat(", fillcolor=\"", colour, "\""), "]");
    for (const Attribute& attribute : node.attributes()) {
      for (const Graph* body : attribute.graphs()) WriteCluster(*body, Escaped(attribute.name()));
    }
  }

  void WriteEdge(const Value* value, const std::string& target, const Type* fallback = nullptr) {
    if (value == nullptr || ListedTensor(*value) != nullptr) return;
    const Type* type = syntax::ShownType(*value);
    if (type == nullptr || (!type->has_rank() && fallback != nullptr)) type = fallback;
    Line(SourceOf(*value), " -> ", target,
         type != nullptr ? StrCat(" [label=< ", Escaped(ToString(*type)), ">]") : "");
  }

  void WriteEdges(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (!status_.ok()) return;
      for (const Use& use : node.operands()) WriteEdge(use.value(), IdOf(node));
      node.ForEachSubgraph([&](const Graph& body) { WriteEdges(body); });
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      WriteEdge(graph.output(i), OutputIdOf(graph, i), graph.port(i).declared_type);
      if (graph.owner() == nullptr) continue;
      Line(OutputIdOf(graph, i), " -> ", IdOf(*graph.owner()), " [style=dashed]");
    }
  }

  const Model& model_;
  TextSink sink_;
  std::vector<std::string_view> colours_;  // By the id of a function's body.
  std::string text_;
  absl::Status status_;
};

}  // namespace

absl::Status PrintDot(const Model& model, TextSink sink) { return DotWriter(model, sink).Run(); }

}  // namespace graft
