#include "graft/passes/shapes/declared_types.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "graft/ir/constants.h"
#include "graft/ir/status.h"
#include "graft/ops/infer/type_lattice.h"
#include "graft/ops/table/signature.h"

namespace graft::internal {
namespace {

bool IsStated(Dim dim) {
  if (dim.is_number()) return dim.number() >= 0;
  return dim.is_symbolic() && !dim.expr()->name.empty() && dim.expr()->name != "?";
}

// Runtimes refuse a declared type without an element type.
bool CanBeDeclared(const Type& type) {
  if (!type.inner().is_unknown()) return CanBeDeclared(type.inner());
  return type.is_tensor() && type.element() != ElementType::kUndefined;
}

}  // namespace

bool IsIdentifier(std::string_view name) {
  const auto is_inner = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.';
  };
  return !name.empty() && (absl::ascii_isalpha(name[0]) || name[0] == '_') &&
         std::all_of(name.begin(), name.end(), is_inner) && name != "min" && name != "max" &&
         name != "broadcast";
}

TypeSpeller::TypeSpeller(Model& model, bool invents_symbols)
    : pool_(model.types()), invents_symbols_(invents_symbols) {
  for (const Value* input : model.graph().inputs()) {
    for (const Dim dim : input->type().dims()) {
      if (!dim.is_symbolic()) continue;
      is_input_symbol_.resize(std::max<size_t>(is_input_symbol_.size(), dim.expr()->id + 1));
      is_input_symbol_[dim.expr()->id] = true;
    }
  }
}

Dim TypeSpeller::Invent() {
  if (!invents_symbols_) return {};
  std::string name;
  do {
    name = StrCat("unk__", next_number_++);
  } while (pool_.HasSymbol(name));
  const Dim symbol = pool_.Symbol(name);
  invented_.push_back(symbol.expr()->id);
  return symbol;
}

// The operation on its operands' names. Unknown if one of those would not read as a name in it.
Dim TypeSpeller::SpellOperation(const DimExpr& expr) {
  DimList operands;
  for (Dim operand : expr.operands) {
    if (operand.is_symbolic() && operand.expr()->kind != DimExpr::Kind::kSymbol) {
      operand = SpellOperation(*operand.expr());
    } else if (operand.is_symbolic()) {
      operand = Spell(operand);
      if (operand.is_symbolic() && !IsIdentifier(operand.expr()->name)) return {};
    }
    if (operand.is_unknown()) return {};
    operands.push_back(operand);
  }
  return pool_.Operation(expr.kind, operands, expr.lower_bound);
}

Dim TypeSpeller::Spell(Dim dim) {
  if (!dim.is_symbolic()) return dim;
  const DimExpr& expr = *dim.expr();
  const bool is_symbol = expr.kind == DimExpr::Kind::kSymbol;
  if (is_symbol && !expr.has_unnamed_symbol) return dim;
  if (expr.id < dims_.size() && !dims_[expr.id].is_unknown()) return dims_[expr.id];
  const auto is_inputs = [&](const DimExpr& symbol) {
    return symbol.id < is_input_symbol_.size() && is_input_symbol_[symbol.id];
  };
  if (is_symbol && !is_inputs(expr)) ++num_unnamed_seen_;
  Dim spelled = is_symbol ? Dim() : SpellOperation(expr);
  if (spelled.is_unknown()) {
    spelled = Invent();
  } else {
    // An input's symbol may read like this expression without being equal to it.
    std::string text = ToString(spelled);
    while (is_inputs(*pool_.Symbol(text).expr())) text = StrCat("(", text, ")");
    spelled = pool_.Symbol(text);
  }
  dims_.resize(std::max<size_t>(dims_.size(), expr.id + 1));
  return dims_[expr.id] = spelled;
}

const Type& TypeSpeller::Spell(const Type& type) {
  if (type.is_static()) return type;
  if (type.id() >= types_.size()) types_.resize(type.id() + 1);
  const Type*& spelled = types_[type.id()];
  if (spelled == nullptr) spelled = &MapDims(pool_, type, [&](Dim dim) { return Spell(dim); });
  return *spelled;
}

const Type& TypeSpeller::Merge(const Type& inferred, const Type& declared) {
  const Type& spelled = Spell(inferred);
  if (&spelled == &declared || Contradicts(inferred, declared)) return spelled;
  if (!inferred.has_rank() || !declared.has_rank()) return Meet(pool_, spelled, declared);
  DimList dims(spelled.dims().begin(), spelled.dims().end());
  for (size_t i = 0; i < dims.size(); ++i) {
    const Dim found = inferred.dims()[i];
    const bool is_vague =
        dims[i].is_unknown() ||
        (found.is_symbolic() &&
         (found.expr()->has_unnamed_symbol ||
          std::binary_search(invented_.begin(), invented_.end(), dims[i].expr()->id)));
    if (is_vague && IsStated(declared.dims()[i])) dims[i] = declared.dims()[i];
  }
  return pool_.Tensor(inferred.element(), dims);
}

const Type* TypeSpeller::Declare(const Type& inferred, const Type* declared) {
  if (!CanBeDeclared(inferred)) return declared;
  if (declared == nullptr) return &Spell(inferred);
  const Type& merged = Merge(inferred, declared->plain());
  return &merged == &declared->plain() ? declared : &merged;
}

const Type& TypeSpeller::PortType(const Value& value) {
  const Type& inferred = value.type();
  const bool is_vague = inferred.is_unknown() || (inferred.is_tensor() && !inferred.has_rank());
  const bool is_fed = value.is_input() && value.graph().parent() == nullptr;
  const Type* declared = value.declared_type();
  return declared != nullptr && (is_vague || is_fed) ? *declared : Spell(inferred);
}

bool Contradicts(const Type& inferred, const Type& declared) {
  if (inferred.is_unknown() || declared.is_unknown()) return false;
  // Runtimes make a sparse initializer dense, and wrap a value where an optional is declared.
  if (inferred.kind() != declared.kind()) {
    if (declared.kind() == Type::Kind::kOptional) return Contradicts(inferred, declared.inner());
    if (declared.kind() != Type::Kind::kSparseTensor || !inferred.is_tensor()) return true;
  }
  if (inferred.element() != declared.element() && inferred.element() != ElementType::kUndefined &&
      declared.element() != ElementType::kUndefined) {
    return true;
  }
  if (!inferred.has_rank() || !declared.has_rank()) {
    return Contradicts(inferred.inner(), declared.inner());
  }
  const auto agree = [](Dim a, Dim b) {
    return !a.is_number() || !b.is_number() || b.number() < 0 || a.Is(b.number());
  };
  return !std::equal(inferred.dims().begin(), inferred.dims().end(), declared.dims().begin(),
                     declared.dims().end(), agree);
}

Obstacle ObstacleAt(Inference& inference, const Node& node) {
  if (!node.is_opaque()) return {};
  if (const absl::Status conflict = inference.ConflictAt(node); !conflict.ok()) {
    return {std::string(MessageOf(conflict)), true};
  }
  if (node.callee() != nullptr) return {};
  if (const OpSchema* schema = inference.SchemaOf(node)) {
    const Signature* signature = SignatureOf(*schema);
    const absl::Status fit = signature != nullptr ? signature->Check(node) : absl::OkStatus();
    return {std::string(MessageOf(fit)), !fit.ok()};
  }
  const std::string_view domain = node.op_name().domain;
  const int64_t opset = node.graph().opset(domain);
  const bool is_standard = domain == kOnnxDomain || domain == kMlDomain;
  if (opset == 0 && node.model().dialect() == Model::Dialect::kOnnx) {
    return {StrCat("its domain ", Quoted(domain), " is not imported"), true};
  }
  if (!is_standard) return {"graft does not know the operator"};
  if (opset > (domain == kOnnxDomain ? kNewestOpset : kNewestMlOpset)) {
    return {StrCat("opset ", opset, " is newer than graft knows")};
  }
  return {StrCat("opset ", opset, " has no such operator"), true};
}

}  // namespace graft::internal
