// InputShapes and FixInputShapes, of infer_shapes.h.

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "graft/ir/access.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/constants.h"
#include "graft/ir/limits.h"
#include "graft/ir/outer_values.h"
#include "graft/ir/status.h"
#include "graft/ops/infer/type_lattice.h"
#include "graft/ops/inference.h"
#include "graft/passes/common/names.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/rebatch/rebatch.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

// A comma may end the list, as in a Python tuple.
std::vector<std::string_view> SplitAtCommas(std::string_view text) {
  std::vector<std::string_view> items;
  while (!Trimmed(text).empty()) {
    const size_t comma = text.find(',');
    items.push_back(Trimmed(text.substr(0, comma)));
    text.remove_prefix(comma == kNone ? text.size() : comma + 1);
  }
  return items;
}

std::optional<int64_t> ParseSize(std::string_view text) {
  int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return size >= 0 && size <= kMaxElements ? std::optional<int64_t>(size) : std::nullopt;
}

absl::StatusOr<InputShapes::Extent> ParseExtent(std::string_view text) {
  if (text == "?") return InputShapes::Extent();
  if (text == "-1") return InputShapes::Extent{-1, "", /*is_dynamic=*/true};
  if (const std::optional<int64_t> size = ParseSize(text)) return InputShapes::Extent{*size};
  if (internal::IsIdentifier(text)) return InputShapes::Extent{-1, std::string(text)};
  return Invalid(Quoted(text), " is not a size, a symbol or '?'; commas separate the dims");
}

template <typename... Parts>
absl::Status Mismatch(const Parts&... parts) {
  return absl::NotFoundError(StrCat(parts...));
}

// Works out the inputs' new types before it changes anything.
class InputFixer {
 public:
  InputFixer(Model& model, const InputShapes& shapes)
      : model_(model), pool_(model.types()), inputs_(model.graph().inputs()), shapes_(shapes) {
    for (const Value* input : inputs_) {
      types_.push_back(input->declared_type() ? input->declared_type() : &pool_.Unknown());
      positions_.try_emplace(input->name(), types_.size() - 1);
    }
    for (const InputShapes::Binding& last : shapes.bindings) sizes_[last.symbol] = last.size;
  }

  absl::Status Plan() {
    for (const InputShapes::Shape& shape : shapes_.shapes) GRAFT_RETURN_IF_ERROR(Apply(shape));
    std::vector<std::string_view> symbols;
    for (const Type*& type : types_) {
      internal::MapDims(pool_, *type, [&](Dim dim) {
        if (dim.is_symbolic() && dim.expr()->name != "?") symbols.push_back(dim.expr()->name);
        return dim;
      });
      type = &Bound(*type);
    }
    const absl::flat_hash_set<std::string_view> known(symbols.begin(), symbols.end());
    for (const InputShapes::Binding& binding : shapes_.bindings) {
      if (known.contains(binding.symbol)) continue;
      return Mismatch("no input has a dim named ", Quoted(binding.symbol),
                      "; the names are: ", internal::QuotedList(symbols));
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor* data = inputs_[i]->initializer();
      if (data == nullptr || is_caffe2() || types_[i] == inputs_[i]->declared_type()) continue;
      if (!internal::Contradicts(data->type(), *types_[i])) continue;
      return Mismatch("input ", Quoted(inputs_[i]->name()), " has a default of type ",
                      ToString(data->type()), ", so it cannot be ", ToString(*types_[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Commit(const OpRegistry& registry) {
    if (!is_caffe2() && !keeps_declared_dims_) {
      GRAFT_ASSIGN_OR_RETURN(const std::vector<std::string> notices,
                             rebatch::RepairBuiltInSizes(model_, types_, registry));
      for (const std::string& notice : notices) {
        if (shapes_.on_notice) shapes_.on_notice(notice);
      }
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!types_[i]->is_unknown()) inputs_[i]->set_declared_type(types_[i]);
    }
    for (Value* placeholder : placeholders_) {
      if (placeholder->initializer() != nullptr) model_.graph().RemoveInitializer(*placeholder);
      caffe2::SetFlag(*placeholder, caffe2::kIsWeight, false);
      placeholder->set_pinned(false);
    }
    if (is_caffe2()) return absl::OkStatus();
    Access::SetSettled(model_, false);
    ForEachGraph(model_, [&](Graph& graph) { LoosenInterface(graph); });
    Inference inference(model_, registry);
    inference.InferAll(model_.graph());
    internal::TypeSpeller speller(model_, /*invents_symbols=*/false);
    ForEachGraph(model_, [&](Graph& graph) { Redeclare(graph, speller); });
    for (const Node& node : model_.graph().nodes()) {
      if (const absl::Status conflict = inference.ConflictAt(node); !conflict.ok()) {
        return Within(StrCat("with these input shapes, ", Describe(node)), conflict);
      }
    }
    return absl::OkStatus();
  }

 private:
  bool is_caffe2() const { return model_.dialect() == Model::Dialect::kCaffe2; }
  bool IsFilled(const Value& input) const { return is_caffe2() && caffe2::IsWeight(input); }

  absl::Status Apply(const InputShapes::Shape& shape) {
    const auto named = positions_.find(shape.pattern);
    if (named != positions_.end()) return Apply(shape, named->second);
    std::vector<std::string_view> names;
    std::vector<size_t> matched;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i]->initializer() != nullptr || IsFilled(*inputs_[i])) continue;
      names.push_back(inputs_[i]->name());
      if (internal::MatchesPattern(shape.pattern, inputs_[i]->name())) matched.push_back(i);
    }
    if (matched.empty()) {
      return Mismatch("no input matches ", Quoted(shape.pattern),
                      "; the inputs are: ", internal::QuotedList(names));
    }
    for (const size_t i : matched) GRAFT_RETURN_IF_ERROR(Apply(shape, i));
    return absl::OkStatus();
  }

  absl::Status Apply(const InputShapes::Shape& shape, size_t index) {
    // An init net often fills a placeholder for the real input, with any shape.
    if (IsFilled(*inputs_[index])) placeholders_.push_back(inputs_[index]);
    const Type& old = IsFilled(*inputs_[index]) ? pool_.Unknown() : *types_[index];
    const auto refuse = [&](const auto&... cause) {
      return Mismatch("input ", Quoted(inputs_[index]->name()), " is ", ToString(old), cause...);
    };
    if (!old.is_tensor() && !old.is_unknown()) return refuse(", not a tensor");
    if (shape.dims.size() > kMaxRank ||
        (old.has_rank() && old.dims().size() != shape.dims.size())) {
      return refuse(", not of rank ", shape.dims.size());
    }
    ElementType element = old.element() != ElementType::kUndefined ? old.element() : shape.element;
    if (shape.element != ElementType::kUndefined && shape.element != element) {
      return refuse(", not of ", NameOf(shape.element));
    }
    // In a Caffe2 net the operator that reads it may imply another.
    if (element == ElementType::kUndefined && !is_caffe2()) element = ElementType::kFloat;
    DimList dims;
    for (const InputShapes::Extent& extent : shape.dims) {
      const Dim declared = old.dim(static_cast<int64_t>(dims.size()));
      const bool frees = extent.is_dynamic && declared.is_number() && declared.number() >= 0;
      dims.push_back(extent.size >= 0         ? Dim(extent.size)
                     : !extent.symbol.empty() ? pool_.Symbol(extent.symbol)
                     : frees                  ? SymbolFor(dims.size(), declared.number())
                                              : declared);
      const bool was_open =
          declared.is_unknown() || (declared.is_number() && declared.number() < 0);
      keeps_declared_dims_ =
          keeps_declared_dims_ && (was_open || declared.IdenticalTo(dims.back()));
    }
    types_[index] = &pool_.Tensor(element, dims);
    return absl::OkStatus();
  }

  // Freed dims of one axis and one size are taken to stay equal.
  Dim SymbolFor(size_t axis, int64_t size) {
    Dim& symbol = freed_[{axis, size}];
    if (!symbol.is_unknown()) return symbol;
    const std::string stem = axis == 0 ? "batch" : StrCat("dim", axis);
    std::string name = stem;
    for (size_t i = freed_.size(); pool_.HasSymbol(name); ++i) name = StrCat(stem, "_", i);
    return symbol = pool_.Symbol(name);
  }

  const Type& Bound(const Type& type) const {
    const Type& bound = internal::MapDims(pool_, type, [&](Dim dim) {
      const auto size = dim.is_symbolic() ? sizes_.find(dim.expr()->name) : sizes_.end();
      return size != sizes_.end() ? Dim(size->second) : dim;
    });
    return &bound == &type.plain() ? type : bound;
  }

  // What still holds of a declared type, for where inference finds nothing.
  const Type* Loosened(const Type* type) const {
    if (type == nullptr) return nullptr;
    if (keeps_declared_dims_) return &Bound(*type);
    return &internal::MapDims(pool_, *type, [](Dim) { return Dim(); });
  }

  // A Loop's counter and condition have one element whatever the inputs are.
  static size_t NumCounters(const Graph& graph) {
    return graph.owner() != nullptr && graph.owner()->op() == Op::kLoop ? 2 : 0;
  }

  // It may take its settings from the dims that its subgraphs declare.
  static bool IsOfUnknownOperator(const Graph& graph) {
    return HasUnknownOwner(graph) && graph.owner()->callee() == nullptr;
  }

  void LoosenInterface(Graph& graph) const {
    if (IsOfUnknownOperator(graph)) return;
    for (size_t i = NumCounters(graph); &graph != &model_.graph() && i < graph.inputs().size();
         ++i) {
      graph.inputs()[i]->set_declared_type(Loosened(graph.inputs()[i]->declared_type()));
    }
    for (size_t i = NumCounters(graph) / 2; i < graph.num_outputs(); ++i) {
      graph.port(i).declared_type = Loosened(graph.port(i).declared_type);
    }
  }

  void Redeclare(Graph& graph, internal::TypeSpeller& speller) const {
    for (const Node& node : graph.nodes()) {
      for (Value* value : node.outputs()) {
        if (value == nullptr || value->declared_type() == nullptr) continue;
        // Nothing else tells the element types of a custom operator's results, or tells its
        // subgraphs those of outer values.
        const bool is_needed = node.op() == Op::kOther || IsDeclaredInSubgraph(*value);
        const Type& kept = internal::WithoutShape(pool_, *value->declared_type());
        value->set_declared_type(is_needed ? &kept : nullptr);
      }
    }
    if (graph.function() != nullptr || IsOfUnknownOperator(graph)) return;
    for (size_t i = NumCounters(graph); graph.depth() > 0 && i < graph.inputs().size(); ++i) {
      Value& input = *graph.inputs()[i];
      input.set_declared_type(speller.Declare(input.type(), input.declared_type()));
    }
    for (size_t i = NumCounters(graph) / 2; i < graph.num_outputs(); ++i) {
      if (graph.output(i) == nullptr) continue;
      Port& port = graph.port(i);
      port.declared_type = speller.Declare(graph.output(i)->type(), port.declared_type);
    }
  }

  Model& model_;
  TypePool& pool_;
  absl::Span<Value* const> inputs_;
  const InputShapes& shapes_;
  std::vector<const Type*> types_;
  absl::flat_hash_map<std::string_view, size_t> positions_;  // Of the inputs.
  absl::flat_hash_map<std::string_view, int64_t> sizes_;     // Of the bound symbols.
  absl::flat_hash_map<std::pair<size_t, int64_t>, Dim> freed_;
  std::vector<Value*> placeholders_;
  bool keeps_declared_dims_ = true;  // No number or symbol of an input was replaced by a shape.
};

}  // namespace

absl::Status InputShapes::AddShape(std::string_view spec) {
  const size_t colon = spec.rfind(':');
  if (colon == kNone || Trimmed(spec.substr(0, colon)).empty()) {
    return Invalid(Quoted(spec),
                   " is not NAME:DIMS, as in 'x:1,3,224,224' or 'ids:int64[batch,128]'");
  }
  Shape shape{std::string(Trimmed(spec.substr(0, colon)))};
  std::string_view dims = Trimmed(spec.substr(colon + 1));
  if (dims.empty()) return Invalid(Quoted(spec), " has no dims; a scalar's are []");
  if (const size_t open = dims.find_first_of("[("); open != kNone) {
    if (dims.back() != (dims[open] == '[' ? ']' : ')')) {
      return Invalid(Quoted(spec), " does not end with the bracket that closes its dims");
    }
    const std::string_view name = Trimmed(dims.substr(0, open));
    const std::optional<ElementType> element = internal::ElementTypeAsTyped(name);
    if (!element && !name.empty()) return Invalid(Quoted(name), " is not an element type");
    shape.element = element.value_or(ElementType::kUndefined);
    dims = dims.substr(open + 1, dims.size() - open - 2);
  }
  for (const std::string_view item : SplitAtCommas(dims)) {
    GRAFT_ASSIGN_OR_RETURN(shape.dims.emplace_back(), ParseExtent(item));
  }
  if (shape.dims.size() > kMaxRank) return Invalid("a shape has at most ", kMaxRank, " dims");
  shapes.push_back(std::move(shape));
  return absl::OkStatus();
}

absl::Status InputShapes::AddBindings(std::string_view spec) {
  // A symbol's own name may hold a comma, as in "min(a,b)".
  const bool is_list = std::count(spec.begin(), spec.end(), '=') > 1;
  for (const std::string_view item : is_list ? SplitAtCommas(spec) : std::vector{spec}) {
    const size_t equals = item.rfind('=');
    const std::string_view symbol = Trimmed(item.substr(0, equals));
    const auto size = equals != kNone ? ParseSize(Trimmed(item.substr(equals + 1))) : std::nullopt;
    if (!size || symbol.empty())
      return Invalid(Quoted(item), " is not SYMBOL=SIZE, as in 'batch=1'");
    bindings.push_back({std::string(symbol), *size});
  }
  return absl::OkStatus();
}

absl::Status FixInputShapes(Model& model, const InputShapes& shapes, const OpRegistry* registry) {
  if (shapes.empty()) return absl::OkStatus();
  InputFixer fixer(model, shapes);
  GRAFT_RETURN_IF_ERROR(fixer.Plan());
  return registry != nullptr ? fixer.Commit(*registry) : fixer.Commit(DefaultRegistry());
}

}  // namespace graft
