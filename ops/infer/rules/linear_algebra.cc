// Matrix products and their kin.

#include <algorithm>
#include <array>
#include <string>

#include "graft/ops/infer/rules/rules.h"

namespace graft::internal {

void MatMulShape(ShapeContext& context, const Type& a, const Type& b) {
  if (a.rank() == 0 || b.rank() == 0) return context.Conflict("a factor is a scalar");
  if (!a.has_rank() || !b.has_rank()) return;
  const Dim inner = b.dim(b.rank() == 1 ? 0 : -2);
  if (a.dim(-1).is_number() && inner.is_number() && !inner.Is(a.dim(-1).number())) {
    return context.Conflict("the inner extents of ", ToString(a), " and ", ToString(b), " differ");
  }
  const auto batch = [](const Type& type) {
    return type.dims().first(static_cast<size_t>(std::max(type.rank() - 2, 0)));
  };
  DimList dims = context.Broadcast(batch(a), batch(b));
  if (a.rank() > 1) dims.push_back(a.dim(-2));
  if (b.rank() > 1) dims.push_back(b.dim(-1));
  context.SetShape(0, dims);
}

namespace {

void MatMul(ShapeContext& context) { MatMulShape(context, context.input(0), context.input(1)); }

void QLinearMatMul(ShapeContext& context) {
  MatMulShape(context, context.input(0), context.input(QLinearMatMulOp::kB));
}

void Gemm(ShapeContext& context) {
  const Type& a = context.input(0);
  const Type& b = context.input(GemmOp::kB);
  // onnxruntime also takes a vector for A, and early exports rely on A being flattened.
  if ((a.has_rank() && a.rank() != 2 && context.version() < 7) || a.rank() == 1) return;
  context.RequireRank(0, 2);
  context.RequireRank(GemmOp::kB, 2);
  const int a_row = GemmOp(context).trans_a() ? 1 : 0;
  const int b_row = GemmOp(context).trans_b() ? 1 : 0;
  context.Unify(a.dim(1 - a_row), b.dim(b_row));
  const Dim dims[] = {a.dim(a_row), b.dim(1 - b_row)};
  if (context.input(GemmOp::kC).is_static())
    context.Broadcast(dims, context.input(GemmOp::kC).dims());
  context.SetShape(0, dims);
}

void Det(ShapeContext& context) {
  const Type& input = context.input(0);
  if (!input.has_rank()) return;
  if (input.rank() < 2) return context.Conflict("the input must have rank 2 or more");
  context.Unify(input.dim(-1), input.dim(-2));
  context.SetShape(0, input.dims().first(input.dims().size() - 2));
}

// The extents that an Einsum's operands give its labels.
class EinsumLabels {
 public:
  explicit EinsumLabels(ShapeContext& context) : context_(context) {}

  // False if `term` does not describe `type`.
  bool Read(std::string_view term, const Type& type) {
    const size_t dots = term.find("...");
    const size_t num_labels = term.size() - (dots != std::string_view::npos ? 3 : 0);
    const Dims dims = type.dims();
    if (dots == std::string_view::npos ? dims.size() != num_labels : dims.size() < num_labels) {
      return false;
    }
    for (size_t i = 0, axis = 0; i < term.size(); ++i) {
      if (i == dots) {
        ellipsis_ = context_.Broadcast(ellipsis_, dims.subspan(axis, dims.size() - num_labels));
        axis += dims.size() - num_labels;
        i += 2;
        continue;
      }
      if (!IsLabel(term[i])) return false;
      Label& label = At(term[i]);
      label.extent = context_.Broadcast(label.extent, dims[axis++]);
      ++label.count;
    }
    return true;
  }

  // The output of an equation without an arrow.
  std::string Implicit() {
    std::string term = "...";
    for (char c = 'A'; c <= 'z'; ++c) {
      if (At(c).count == 1) term += c;
    }
    return term;
  }

  std::optional<DimList> DimsOfTerm(std::string_view term) {
    const size_t dots = term.find("...");
    DimList dims;
    for (size_t i = 0; i < term.size(); ++i) {
      if (i == dots) {
        dims.insert(dims.end(), ellipsis_.begin(), ellipsis_.end());
        i += 2;
      } else if (IsLabel(term[i]) && At(term[i]).count > 0) {
        dims.push_back(At(term[i]).extent);
      } else {
        return std::nullopt;
      }
    }
    return dims;
  }

 private:
  struct Label {
    Dim extent = 1;
    int count = 0;
  };

  static bool IsLabel(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
  Label& At(char c) { return labels_[static_cast<size_t>(c - 'A')]; }

  ShapeContext& context_;
  std::array<Label, 'z' - 'A' + 1> labels_;
  DimList ellipsis_;
};

void Einsum(ShapeContext& context) {
  std::string equation(EinsumOp(context).equation());
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  const size_t arrow = equation.find("->");
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  if (static_cast<size_t>(std::count(terms.begin(), terms.end(), ',')) + 1 !=
      context.num_inputs()) {
    return context.Conflict("the equation does not have one term for each input");
  }
  EinsumLabels labels(context);
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    if (!context.input(i).has_rank()) return;
    if (!labels.Read(term, context.input(i))) {
      return context.Conflict("the term ", Quoted(term), " does not suit ",
                              ToString(context.input(i)));
    }
  }
  const std::string output =
      arrow != std::string::npos ? equation.substr(arrow + 2) : labels.Implicit();
  // Runtimes differ on where capitals sort.
  const auto has_in = [&](char low, char high) {
    return std::any_of(output.begin(), output.end(), [&](char c) { return c >= low && c <= high; });
  };
  const std::optional<DimList> dims = labels.DimsOfTerm(output);
  if (!dims) return context.Conflict("the equation's output has a label that no input has");
  if (arrow == std::string::npos && has_in('A', 'Z') && has_in('a', 'z')) {
    return context.SetRank(0, static_cast<int64_t>(dims->size()));
  }
  context.SetShape(0, *dims);
}

}  // namespace

ShapeRule LinearAlgebraRule(Op op) {
  switch (op) {
    case Op::kMatMul:
    case Op::kMatMulInteger:
      return MatMul;
    case Op::kQLinearMatMul:
      return QLinearMatMul;
    case Op::kGemm:
      return Gemm;
    case Op::kDet:
      return Det;
    case Op::kEinsum:
      return Einsum;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
