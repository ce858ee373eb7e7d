#include "graft/printer/printer.h"

#include <algorithm>
#include <ostream>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graft/ir/outer_values.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/settle.h"
#include "graft/ir/strings.h"
#include "graft/printer/syntax/shown_type.h"
#include "graft/printer/syntax/syntax.h"
#include "graft/printer/syntax/text_writer.h"

namespace graft {
namespace syntax {
namespace {

using Kind = Attribute::Kind;

// Longer lists of inputs, outputs and declarations get a line for each item.
constexpr size_t kMaxPortsOnALine = 4;
constexpr size_t kMaxDeclarationsOnALine = 2;

// What abridged text still shows of an attribute.
constexpr size_t kMaxListShown = 64;
constexpr size_t kMaxStringShown = 1024;

bool IsVeryLong(const Attribute& attribute) {
  return attribute.s().size() > kMaxStringShown ||
         attribute.ints().size() + attribute.floats().size() + attribute.strings().size() >
             kMaxListShown;
}

bool IsDottedWords(std::string_view domain) {
  for (size_t dot = domain.find('.'); dot != std::string_view::npos; dot = domain.find('.')) {
    if (!IsWord(domain.substr(0, dot))) return false;
    domain.remove_prefix(dot + 1);
  }
  return IsWord(domain);
}

std::string_view SpelledDomain(const OpName& name, const Rider& rider, const Model& model) {
  const bool is_named = name.domain.empty() && model.dialect() == Model::Dialect::kOnnx &&
                        (RiderFlags(rider) & kNamesDefaultDomain) != 0;
  return is_named ? kDefaultDomainName : name.domain;
}

// The parser cannot tell the kind from the value.
bool NeedsKind(const Attribute& attribute) {
  if (attribute.kind() == Kind::kUndefined) return false;
  if (attribute.is_reference()) return true;
  if (attribute.kind() == Kind::kFloat || attribute.kind() == Kind::kInt ||
      attribute.kind() == Kind::kString) {
    return false;
  }
  return attribute.ints().empty() && attribute.floats().empty() && attribute.strings().empty() &&
         attribute.tensors().empty() && attribute.graphs().empty() && attribute.types().empty();
}

class Printer {
 public:
  Printer(TextSink sink, const PrintOptions& options) : out_(sink, options), options_(options) {}

  TextWriter& out() { return out_; }

  void WriteModel(const Model& model) {
    if (options_.header) WriteModelHeader(model);
    WriteGraph(model.graph());
    out_ << '\n';
    for (const Function* function : model.functions()) {
      WriteFunction(*function);
      out_ << '\n';
    }
  }

  void WriteGraph(const Graph& graph) {
    WriteNameWhereATypeMayStand(graph.name());
    if (options_.elide_subgraphs && graph.parent() != nullptr) {
      out_ << " {...}";
      return;
    }
    out_ << ' ';
    WriteBody(graph, /*is_function=*/false);
  }

  void WriteFunction(const Function& function) {
    const OpName& name = function.name();
    out_ << "<domain: ";
    out_.String(SpelledDomain(name, function.rider, function.body().model()));
    if (!name.overload.empty()) {
      out_ << ", overload: ";
      out_.String(name.overload);
    }
    out_ << ", ";
    WriteImports(function.opsets);
    if (function.doc_string) {
      out_ << ", doc_string: ";
      out_.String(*function.doc_string);
    }
    out_ << ">\n";
    out_.Name(name.type);
    WriteFunctionAttributes(function);
    out_ << ' ';
    WriteBody(function.body(), /*is_function=*/true);
  }

  void WriteNode(const Node& node) {
    if (!node.name().empty() && options_.node_names) {
      out_ << '[';
      out_.Name(node.name());
      out_ << "] ";
    }
    WriteEach(node.outputs(), [&](const Value* value) { WriteName(value); });
    out_ << (node.num_outputs() > 0 ? " = " : "= ");
    WriteOpName(node);
    if (!node.attributes().empty() && !node.has_subgraphs()) {
      WriteAttributes(node);
      out_ << ' ';
    }
    out_ << '(';
    WriteEach(node.operands(), [&](const Use& use) { WriteName(use.value()); });
    out_ << ')';
    if (node.has_subgraphs()) WriteAttributes(node);
    if (options_.types_in_comments) WriteTypeComment(node);
  }

  void WriteAttribute(const Attribute& attribute) {
    out_.Name(attribute.name());
    if (NeedsKind(attribute)) out_ << ": " << NameOf(attribute.kind());
    out_ << " = ";
    if (attribute.is_reference()) {
      out_ << '@';
      return out_.Name(attribute.reference());
    }
    if (options_.max_elements && IsVeryLong(attribute)) {
      out_ << (attribute.kind() == Kind::kString ? "..." : "[...]");
      return;
    }
    switch (attribute.kind()) {
      case Kind::kUndefined:
        out_.CannotWrite(StrCat("the attribute ", Quoted(attribute.name()), ", which has no kind"));
        out_ << "...";
        return;
      case Kind::kFloat:
        return out_.Float(attribute.f());
      case Kind::kInt:
        return out_.Number(attribute.i());
      case Kind::kString:
        return out_.String(attribute.s());
      case Kind::kTensor:
      case Kind::kSparseTensor:
        return out_.WriteTensor(*attribute.tensor());
      case Kind::kGraph:
        return WriteGraph(*attribute.graph());
      case Kind::kType:
        return out_.WriteType(*attribute.type());
      default:
        return WriteListAttribute(attribute);
    }
  }

 private:
  template <typename Items, typename WriteItem>
  void WriteEach(const Items& items, const WriteItem& write_item) {
    bool is_first = true;
    for (const auto& item : items) {
      if (!is_first) out_ << ", ";
      is_first = false;
      write_item(item);
    }
  }

  void NewLine() {
    out_ << '\n';
    for (int i = 0; i < indent_; ++i) out_ << "  ";
  }

  // Writes `count` items between the two brackets, on one line or on a line each.
  void WriteBracketed(std::string_view brackets, size_t count, size_t max_on_a_line,
                      absl::FunctionRef<void(size_t)> write_item) {
    const bool breaks = count > max_on_a_line;
    out_ << brackets.front();
    ++indent_;
    for (size_t i = 0; i < count && out_.ok(); ++i) {
      if (i > 0) out_ << (breaks ? "," : ", ");
      if (breaks) NewLine();
      write_item(i);
    }
    --indent_;
    if (breaks) NewLine();
    out_ << brackets.back();
  }

  void WriteImports(const Opsets& opsets) {
    out_ << "opset_import: [";
    WriteEach(opsets.imports, [&](const Opsets::Import& import) {
      out_.String(import.domain);
      out_ << " : ";
      out_.Number(import.version);
    });
    out_ << ']';
  }

  void WriteModelHeader(const Model& model) {
    const ModelInfo& info = model.info();
    const bool breaks = info.producer_name || info.producer_version || info.domain ||
                        info.model_version || info.doc_string || !info.metadata.empty();
    const auto write_text = [&](std::string_view key, const std::optional<std::string>& text) {
      if (!text) return;
      out_ << ",\n  " << key << ": ";
      out_.String(*text);
    };
    out_ << (breaks ? "<\n  " : "<") << "ir_version: ";
    out_.Number(model.ir_version());
    out_ << (breaks ? ",\n  " : ", ");
    WriteImports(model.opsets());
    write_text("producer_name", info.producer_name);
    write_text("producer_version", info.producer_version);
    write_text("domain", info.domain);
    if (info.model_version) {
      out_ << ",\n  model_version: ";
      out_.Number(*info.model_version);
    }
    write_text("doc_string", info.doc_string);
    if (!info.metadata.empty()) {
      out_ << ",\n  metadata_props: ";
      out_.Properties(info.metadata);
    }
    out_ << (breaks ? "\n>\n" : ">\n");
  }

  void WriteFunctionAttributes(const Function& function) {
    if (function.attribute_names.empty() && function.defaults().empty()) return;
    out_ << " <";
    WriteEach(function.attribute_names, [&](const std::string& name) { out_.Name(name); });
    if (!function.attribute_names.empty() && !function.defaults().empty()) out_ << ", ";
    WriteEach(function.defaults(), [&](const Attribute& attribute) { WriteAttribute(attribute); });
    out_ << '>';
  }

  void WriteName(const Value* value) {
    if (value == nullptr) {
      out_ << "\"\"";
    } else if (!value->name().empty()) {
      out_.Name(value->name());
    } else if (value->is_input() && value->is_unused()) {
      out_ << "\"\"";
    } else {
      out_ << "\"%";
      out_.Number(value->id());
      out_ << '"';
    }
  }

  void WriteNameWhereATypeMayStand(std::string_view name) {
    IsTypeWord(name) ? out_.String(name) : out_.Name(name);
  }

  // `name` goes before the value's own, which may be null.
  void WriteTyped(const Type* type, std::string_view name, const Value* value) {
    const bool has_type = type != nullptr && !type->is_unknown();
    if (has_type) {
      out_.WriteType(*type);
      out_ << ' ';
    }
    if (name.empty()) return WriteName(value);
    has_type ? out_.Name(name) : WriteNameWhereATypeMayStand(name);
  }

  void WriteDeclarations(const Graph& graph) {
    std::vector<const Value*> values;
    for (const Value& value : graph.initializers()) values.push_back(&value);
    const size_t num_initializers = values.size();
    std::vector<OuterDeclaration> outer;
    if (!options_.types_in_comments) {
      outer = OuterDeclarationsOf(graph);
      for (const Value& value : graph.initializers()) {
        if (IsDeclaredLocally(value) && !value.is_input()) values.push_back(&value);
      }
      for (const Node& node : graph.nodes()) {
        for (const Value* value : node.outputs()) {
          if (value != nullptr && IsDeclaredLocally(*value)) values.push_back(value);
        }
      }
    }
    if (values.empty() && outer.empty()) return;
    out_ << ' ';
    WriteBracketed("<>", values.size() + outer.size(), kMaxDeclarationsOnALine, [&](size_t i) {
      if (i >= values.size()) {
        const auto& [value, type] = outer[i - values.size()];
        return WriteTyped(type, value->name(), value);
      }
      const Value& value = *values[i];
      if (i >= num_initializers) return WriteTyped(value.declared_type(), value.name(), &value);
      out_.WriteTypeOf(*value.initializer());
      out_ << ' ';
      WriteName(&value);
      out_ << " = ";
      out_.WriteData(*value.initializer());
    });
  }

  // Everything from the inputs on.
  void WriteBody(const Graph& graph, bool is_function) {
    const size_t max_ports = is_function ? 2 * kMaxPortsOnALine : kMaxPortsOnALine;
    WriteBracketed("()", graph.inputs().size(), max_ports, [&](size_t i) {
      const Value* input = graph.inputs()[i];
      WriteTyped(IsDeclaredLocally(*input) ? input->declared_type() : nullptr, input->name(),
                 input);
    });
    out_ << " => ";
    WriteBracketed("()", graph.num_outputs(), max_ports, [&](size_t i) {
      // The value's name, not the port's: they differ until the model is settled.
      const Value* output = graph.output(i);
      WriteTyped(graph.port(i).declared_type, output != nullptr ? output->name() : "", output);
    });
    WriteDeclarations(graph);
    out_ << " {";
    ++indent_;
    for (const Node& node : graph.nodes()) {
      if (!out_.ok()) break;
      NewLine();
      WriteNode(node);
    }
    --indent_;
    NewLine();
    out_ << '}';
  }

  void WriteOpName(const Node& node) {
    const OpName& name = node.op_name();
    const std::string_view domain = SpelledDomain(name, node.rider(), node.model());
    if (!domain.empty()) {
      if (IsDottedWords(domain)) {
        out_ << domain;
      } else {
        out_.String(domain);
      }
      out_ << '.';
    }
    out_.Name(name.type);
    if (name.overload.empty()) return;
    out_ << ':';
    out_.Name(name.overload);
  }

  void RefuseRepeatedAttribute(const Node& node) {
    absl::InlinedVector<std::string_view, 8> names;
    for (const Attribute& attribute : node.attributes()) names.push_back(attribute.name());
    std::sort(names.begin(), names.end());
    if (const auto* name = std::adjacent_find(names.begin(), names.end()); name != names.end()) {
      out_.CannotWrite(StrCat("the attribute ", Quoted(*name), " twice, as in ", Describe(node)));
    }
  }

  void WriteAttributes(const Node& node) {
    if (node.attributes().size() > 1) RefuseRepeatedAttribute(node);
    out_ << " <";
    WriteEach(node.attributes(), [&](const Attribute& attribute) { WriteAttribute(attribute); });
    out_ << '>';
  }

  // All the lists but the one of the attribute's kind are empty.
  void WriteListAttribute(const Attribute& attribute) {
    out_ << '[';
    WriteEach(attribute.ints(), [&](int64_t number) { out_.Number(number); });
    WriteEach(attribute.floats(), [&](float number) { out_.Float(number); });
    WriteEach(attribute.strings(), [&](std::string_view text) { out_.String(text); });
    WriteEach(attribute.tensors(), [&](const Tensor* tensor) { out_.WriteTensor(*tensor); });
    WriteEach(attribute.graphs(), [&](const Graph* graph) { WriteGraph(*graph); });
    WriteEach(attribute.types(), [&](const Type* type) { out_.WriteType(*type); });
    out_ << ']';
  }

  void WriteTypeComment(const Node& node) {
    const auto type_of = [](const Value* value) {
      return value != nullptr ? ShownType(*value) : nullptr;
    };
    if (node.op() == Op::kConstant && node.FindAttribute(Attr::kValue) != nullptr) return;
    if (std::none_of(node.outputs().begin(), node.outputs().end(), type_of)) return;
    out_ << "  # ";
    WriteEach(node.outputs(), [&](const Value* value) {
      const Type* type = type_of(value);
      out_ << (type != nullptr ? TextOf(type->plain()) : "?");
    });
  }

  std::string_view TextOf(const Type& type) {
    if (type.id() >= type_texts_.size()) type_texts_.resize(type.id() + 1);
    std::string& text = type_texts_[type.id()];
    if (text.empty()) text = ToString(type);
    return text;
  }

  TextWriter out_;
  const PrintOptions& options_;
  int indent_ = 0;
  std::vector<std::string> type_texts_;
};

absl::Status Run(TextSink sink, const PrintOptions& options,
                 absl::FunctionRef<void(Printer&)> write) {
  Printer printer(sink, options);
  write(printer);
  return printer.out().Finish();
}

}  // namespace
}  // namespace syntax

using syntax::Printer;
using syntax::Run;

absl::Status Print(Model& model, TextSink sink, const PrintOptions& options) {
  Settle(model);
  return Run(sink, options, [&](Printer& printer) { printer.WriteModel(model); });
}

absl::Status Print(const Graph& graph, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.WriteGraph(graph); });
}

absl::Status Print(const Function& function, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.WriteFunction(function); });
}

absl::Status Print(const Node& node, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.WriteNode(node); });
}

absl::Status Print(const Attribute& attribute, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.WriteAttribute(attribute); });
}

absl::Status Print(const Tensor& tensor, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.out().WriteTensor(tensor); });
}

absl::Status Print(const Type& type, TextSink sink, const PrintOptions& options) {
  return Run(sink, options, [&](Printer& printer) { printer.out().WriteType(type); });
}

absl::Status StreamSink::operator()(std::string_view text) const {
  stream_->write(text.data(), static_cast<std::streamsize>(text.size()));
  return stream_->good() ? absl::OkStatus() : absl::DataLossError("cannot write to the stream");
}

}  // namespace graft
