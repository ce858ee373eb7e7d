// Sums of products.

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>
#include <vector>

#include "graft/ops/eval/elementwise.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

double MultiplyAdd(double a, double b, double sum) { return sum + a * b; }
int64_t MultiplyAdd(int64_t a, int64_t b, int64_t sum) {
  return WrappingAdd(sum, WrappingMul(a, b));
}

// Adds the product of a [rows, depth] matrix and a [depth, columns] one to `out`.
template <typename Lane>
void MultiplyMatrices(const Lane* a, const Lane* b, int64_t rows, int64_t depth, int64_t columns,
                      Lane* out) {
  for (int64_t row = 0; row < rows; ++row, out += columns) {
    for (int64_t k = 0; k < depth; ++k) {
      const Lane factor = *a++;
      const Lane* line = b + k * columns;
      for (int64_t i = 0; i < columns; ++i) out[i] = MultiplyAdd(factor, line[i], out[i]);
    }
  }
}

template <typename Lane>
bool MatMulIn(EvalContext& context, const Lane* left, const Lane* right) {
  const Array& a = *context.input(0);
  const Array& b = *context.input(1);
  if (left == nullptr || right == nullptr || a.rank() == 0 || b.rank() == 0) return false;
  const int64_t rows = a.rank() > 1 ? a.dims[a.rank() - 2] : 1;
  const int64_t depth = a.dims.back();
  const int64_t columns = b.rank() > 1 ? b.dims.back() : 1;
  const Ints a_batch = a.dims.first(std::max(a.rank() - 2, 0));
  const Ints b_batch = b.dims.first(std::max(b.rank() - 2, 0));
  IntList batch = ListOf(a_batch);
  if (b.dims[b_batch.size()] != depth || !Broadcast(b_batch, batch)) return false;
  IntList dims = batch;
  if (a.rank() > 1) dims.push_back(rows);
  if (b.rank() > 1) dims.push_back(columns);
  const Staged<Lane> out(context, 0, a.element, dims);
  if (!out.ok() || !context.Spend(out.count(), depth)) return false;
  Walker walker(batch, BroadcastStrides(a_batch, batch), BroadcastStrides(b_batch, batch));
  for (int64_t done = 0; done < out.count(); done += rows * columns, walker.Next()) {
    MultiplyMatrices(left + walker.offset(0) * rows * depth,
                     right + walker.offset(1) * depth * columns, rows, depth, columns,
                     out.data() + done);
  }
  return out.Store();
}

bool MatMul(EvalContext& context) {
  const Array* a = context.input(0);
  const Array* b = context.input(1);
  if (a->element != b->element) return false;
  return IsReal(a->element) ? MatMulIn(context, RealsOf(context, a), RealsOf(context, b))
                            : MatMulIn(context, IntegersOf(context, a), IntegersOf(context, b));
}

// A matrix input of Gemm. Null if it declines.
const Array* GemmOperand(EvalContext& context, size_t input, bool is_transposed) {
  const Array* x = context.input(input);
  if (x->rank() != 2) return nullptr;
  if (!is_transposed) return x;
  const MutableArray* transposed = context.NewScratch(x->element, {x->dims[1], x->dims[0]});
  if (transposed != nullptr) CopyTransposed(*x, {1, 0}, *transposed);
  return transposed;
}

bool Gemm(EvalContext& context) {
  const GemmOp gemm(context);
  const Array* a = GemmOperand(context, GemmOp::kA, gemm.trans_a());
  const Array* b = GemmOperand(context, GemmOp::kB, gemm.trans_b());
  const double* left = RealsOf(context, a);
  const double* right = RealsOf(context, b);
  if (left == nullptr || right == nullptr || a->dims[1] != b->dims[0]) return false;
  const int64_t dims[] = {a->dims[0], b->dims[1]};
  const Staged<double> out(context, 0, a->element, dims);
  if (!out.ok() || !context.Spend(out.count(), a->dims[1])) return false;
  if (out.count() > 0) MultiplyMatrices(left, right, dims[0], a->dims[1], dims[1], out.data());
  const double alpha = gemm.alpha();
  const double beta = gemm.beta();
  // Without terms to sum, onnxruntime ignores the factors.
  if (a->dims[1] == 0 && (alpha != 1 || beta != 1)) return context.Decline(kUndefined);
  for (int64_t i = 0; i < out.count(); ++i) out[i] *= alpha;
  if (const Array* c = context.input(GemmOp::kC); c != nullptr && beta != 0) {
    const double* bias = RealsOf(context, c);
    if (bias == nullptr || !BroadcastsTo(c->dims, dims)) return false;
    Walker walker(dims, BroadcastStrides(c->dims, dims));
    for (int64_t i = 0; i < out.count(); ++i, walker.Next()) out[i] += beta * bias[walker.offset()];
  }
  return out.Store();
}

// An Einsum's axes. A label is a letter, or kEllipsis plus the distance from the last of the axes
// that "..." stands for.
class Equation {
 public:
  // False if the text is invalid or does not suit the inputs.
  bool Parse(const EvalContext& context) {
    std::string text(EinsumOp(context).equation());
    text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
    const size_t arrow = text.find("->");
    std::string_view terms = std::string_view(text).substr(0, arrow);
    for (size_t i = 0; i < context.num_inputs(); ++i) {
      const size_t comma = terms.find(',');
      const bool is_last = i + 1 == context.num_inputs();
      if (is_last != (comma == std::string_view::npos) || context.input(i) == nullptr ||
          !AddInput(terms.substr(0, comma), context.input(i)->dims)) {
        return false;
      }
      if (!is_last) terms.remove_prefix(comma + 1);
    }
    return SetResult(arrow == std::string::npos ? ImplicitResult() : text.substr(arrow + 2));
  }

  // The result's axes, and then those that are summed.
  IntList Sizes() const {
    IntList sizes;
    for (const int64_t label : order_) sizes.push_back(sizes_[label]);
    return sizes;
  }
  size_t result_rank() const { return result_rank_; }

  IntList StridesOfInput(size_t input, Ints dims) const {
    const IntList own = BroadcastStrides(dims, dims);
    IntList strides(order_.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      strides[std::find(order_.begin(), order_.end(), inputs_[input][axis]) - order_.begin()] +=
          own[axis];
    }
    return strides;
  }

 private:
  static constexpr int kEllipsis = 128;
  static constexpr int kNumLabels = kEllipsis + 64;

  static bool ReadLabels(std::string_view term, int64_t ellipsis_rank, IntList& labels) {
    const size_t dots = term.find("...");
    for (size_t i = 0; i < term.size(); ++i) {
      if (i == dots) {
        for (int64_t axis = ellipsis_rank; axis-- > 0;) labels.push_back(kEllipsis + axis);
        i += 2;
      } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
        labels.push_back(term[i]);
      } else {
        return false;
      }
    }
    return true;
  }

  bool AddInput(std::string_view term, Ints dims) {
    const bool has_dots = term.find("...") != std::string_view::npos;
    const auto rest = has_dots ? static_cast<int64_t>(dims.size() + 3 - term.size()) : 0;
    IntList& labels = inputs_.emplace_back();
    if (!ReadLabels(term, rest, labels) || labels.size() != dims.size()) return false;
    ellipsis_rank_ = std::max(ellipsis_rank_, rest);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      int64_t& size = sizes_[labels[axis]];
      if (uses_[labels[axis]]++ == 0 || size == 1) size = dims[axis];
      if (dims[axis] != size && dims[axis] != 1) return false;
    }
    return true;
  }

  std::string ImplicitResult() const {
    std::string term = "...";
    for (int label = 0; label < kEllipsis; ++label) {
      if (uses_[label] == 1) term += static_cast<char>(label);
    }
    return term;
  }

  bool SetResult(std::string_view term) {
    if (!ReadLabels(term, ellipsis_rank_, order_)) return false;
    result_rank_ = order_.size();
    for (const int64_t label : order_) {
      if (std::exchange(uses_[label], 0) == 0) return false;
    }
    for (int label = 0; label < kNumLabels; ++label) {
      if (uses_[label] > 0) order_.push_back(label);
    }
    return true;
  }

  std::vector<IntList> inputs_;
  IntList order_;
  size_t result_rank_ = 0;
  int64_t ellipsis_rank_ = 0;
  std::array<int64_t, kNumLabels> sizes_ = {};
  std::array<int64_t, kNumLabels> uses_ = {};
};

template <typename Lane>
bool EinsumIn(EvalContext& context, const Lane* (*lanes_of)(EvalContext&, const Array*)) {
  Equation equation;
  const size_t count = context.num_inputs();
  if (count > Walker::kMaxArrays) return context.Decline(kUnsupported);
  if (!equation.Parse(context)) return false;
  const IntList sizes = equation.Sizes();
  const Staged<Lane> out(context, 0, context.input(0)->element,
                         Ints(sizes).first(equation.result_rank()));
  int64_t terms = 1;
  for (const int64_t size : Ints(sizes).subspan(equation.result_rank())) {
    if (size == 0 || __builtin_mul_overflow(terms, size, &terms)) return false;
  }
  if (!out.ok() || !context.Spend(terms) || !context.Spend(out.count(), 4 * terms)) return false;
  if (out.count() == 0) return true;
  const Lane* factors[Walker::kMaxArrays] = {};
  IntList strides[Walker::kMaxArrays];
  for (size_t i = 0; i < count; ++i) {
    factors[i] = lanes_of(context, context.input(i));
    if (factors[i] == nullptr) return false;
    if constexpr (std::is_same_v<Lane, double>) {
      // A runtime may sum before it multiplies, and inf * (2 - 1) is not inf * 2 - inf.
      if (!AreFinite(factors[i], context.input(i)->count)) return context.Decline(kUndefined);
    }
    strides[i] = equation.StridesOfInput(i, context.input(i)->dims);
  }
  Walker walker(sizes, strides[0], strides[1], strides[2]);
  for (int64_t at = 0; at < out.count(); ++at) {
    for (int64_t term = 0; term < terms; ++term, walker.Next()) {
      Lane product = 1;
      for (size_t i = 1; i < count; ++i) {
        product = MultiplyAdd(product, factors[i][walker.offset(i)], Lane{0});
      }
      out[at] = MultiplyAdd(product, factors[0][walker.offset(0)], out[at]);
    }
  }
  return out.Store();
}

bool Einsum(EvalContext& context) {
  return IsReal(context.input(0)->element) ? EinsumIn(context, RealsOf)
                                           : EinsumIn(context, IntegersOf);
}

constexpr Kernel kKernels[] = {
    {Op::kEinsum, Einsum, 1, Kernel::kRounds},
    {Op::kGemm, Gemm, 2, Kernel::kRounds},
    {Op::kMatMul, MatMul, 2, Kernel::kRounds},
};

}  // namespace

absl::Span<const Kernel> LinearKernels() { return kKernels; }

}  // namespace graft::eval
