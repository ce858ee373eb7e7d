// MatMul with its bias, and MatMuls of one operand.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/fusion/weights.h"

namespace graft {
namespace {

Outcome FuseGemm(Node& add, Rewriter& rewriter) {
  Outcome outcome = NoMatch();
  for (const auto& [product, bias] : EitherSide(add)) {
    if (bias == product->output()) continue;
    const bool is_gemm = product->op() == Op::kGemm && GemmOp(*product).c() == nullptr;
    if (!is_gemm && product->op() != Op::kMatMul) continue;
    Value *a = product->input(0), *b = product->input(1);
    const char* quantized = Objection(rewriter.target(), Habit::kQuantizedLayer, *product);
    if (quantized == nullptr) quantized = Objection(rewriter.target(), Habit::kQuantizedLayer, add);
    if (!is_gemm && (a->type().rank() != 2 || b->type().rank() != 2)) {
      outcome = Declined("an operand is not a matrix");
    } else if (!BroadcastsInto(bias->type(), product->output()->type())) {
      outcome = Declined("the bias may enlarge the result");
    } else if (!IsFloat(ElementOf(a)) || !rewriter.CanCreate(Op::kGemm, ElementOf(a))) {
      outcome = Declined("the target has no Gemm of this type");
    } else if (quantized != nullptr) {
      outcome = Declined(quantized);
    } else if (is_gemm) {
      Node& gemm = rewriter.AddLike(*product, {a, b, bias});
      gemm.RemoveAttribute(Attr::kBeta);
      return rewriter.Replace(add, gemm.output());
    } else {
      return rewriter.Replace(add, rewriter.Add(Op::kGemm, {a, b, bias}));
    }
  }
  return outcome;
}

// A narrower product leaves vector lanes idle. For wider ones the Split costs more than it saves.
constexpr int64_t kNarrowWidth = 16;
// Each of the products looks at all the uses.
constexpr size_t kMaxUses = 8;

// x @ weights + bias, with constants of its own.
struct Projection {
  Node* product;
  Node* add;
  const Tensor* weights;
  const Tensor* bias;
};

std::optional<Projection> ProjectionOf(Node& product, const Value& x) {
  if (!product.Is(Op::kMatMul) || product.input(0) != &x || !product.input(1)->has_one_use()) {
    return std::nullopt;
  }
  const Tensor* weights = product.input(1)->constant();
  Node* add = weights != nullptr ? SoleReader(*product.output()) : nullptr;
  if (add == nullptr || add->op() != Op::kAdd) return std::nullopt;
  const Tensor* bias = OperandBeside(*add, product.output())->constant();
  if (bias == nullptr || bias->rank() != 1 || weights->rank() != 2 || weights->count() == 0 ||
      bias->count() != weights->dims()[1] || bias->element() != weights->element()) {
    return std::nullopt;
  }
  return Projection{&product, add, weights, bias};
}

Outcome MergeProjections(Node& node, Rewriter& rewriter) {
  Value& x = *node.input(0);
  if (x.num_uses() < 2 || x.num_uses() > kMaxUses || x.type().rank() < 1) return NoMatch();
  const std::optional<Projection> own = ProjectionOf(node, x);
  if (!own || (own->weights->element() != ElementType::kFloat &&
               own->weights->element() != ElementType::kFloat16))
    return NoMatch();
  if (own->bias->count() >= kNarrowWidth) return Declined("the product is too wide to gain");
  absl::InlinedVector<Projection, kMaxUses> all;
  for (const Use& use : x.uses()) {
    const std::optional<Projection> one = ProjectionOf(use.user(), x);
    if (one && use.index() == 0 && &use.user().graph() == &node.graph() &&
        one->bias->count() < kNarrowWidth && one->weights->dims()[0] == own->weights->dims()[0] &&
        one->weights->element() == own->weights->element()) {
      all.push_back(*one);
    }
  }
  if (all.size() < 2) return NoMatch();
  if (const char* reason = Objection(rewriter.target(), Habit::kQuantizedLayer, node))
    return Declined(reason);
  std::sort(all.begin(), all.end(), [](const Projection& a, const Projection& b) {
    return a.product->IsBefore(*b.product);
  });

  absl::InlinedVector<const Tensor*, kMaxUses> all_weights, all_biases;
  IntList widths;
  for (const Projection& one : all) {
    all_weights.push_back(one.weights);
    all_biases.push_back(one.bias);
    widths.push_back(one.bias->count());
  }
  const Tensor* weights = JoinColumns(all_weights);
  const Tensor* bias = JoinColumns(all_biases);
  if (weights == nullptr || bias == nullptr) return Declined("a constant cannot be read");
  rewriter.InsertBefore(*all[0].product);
  Value* product = rewriter.Add(Op::kMatMul, {&x, rewriter.Constant(*weights)});
  Value* sum = rewriter.Add(Op::kAdd, {product, rewriter.Constant(*bias)});
  const Node& split = rewriter.Split(sum, x.type().rank() - 1, widths);
  for (size_t i = 0; i < all.size(); ++i) rewriter.Replace(*all[i].add->output(), *split.output(i));
  return Rewritten();
}

constexpr Rule kRules[] = {
    InexactFusion("fuse-gemm", FuseGemm, "MatMul(a, b) + c => Gemm(a, b, c), for matrices")
        .At({Op::kAdd}),
    // Last, when the scales have gone into the weights.
    Arithmetic("merge-projections", MergeProjections,
               "x @ A + a, x @ B + b => Split(x @ [A B] + [a b]), for narrow matrices")
        .At({Op::kMatMul})
        .Creates({Op::kSplit})
        .In(Phase::kCleanUp)
        .Inexact(),
};

}  // namespace

RuleFamily MatMulRules() { return {"matmuls", kRules}; }

}  // namespace graft
