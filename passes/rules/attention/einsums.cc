// Spells the two products of an attention as MatMuls, where an exporter wrote Einsums.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ops/views/einsum.h"
#include "graft/ops/views/microsoft.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/recognize.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

bool Has(const IntList& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

// The Transpose from one order of labels to another; nothing unless they are the same ones, once.
std::optional<IntList> Permutation(const IntList& from, const IntList& to) {
  if (from.size() != to.size()) return std::nullopt;
  IntList perm;
  for (const int64_t label : to) {
    const int64_t axis = std::find(from.begin(), from.end(), label) - from.begin();
    if (!Has(from, label) || Has(perm, axis)) return std::nullopt;
    perm.push_back(axis);
  }
  return perm;
}

// How the operands go into a MatMul, and how its result comes out.
struct Layouts {
  IntList left, right, result;
};

std::optional<Layouts> MatMulLayouts(const IntList& left, const IntList& right,
                                     const IntList& result) {
  IntList batch, rows, columns, sums;
  for (const int64_t label : result) {
    (!Has(right, label) ? rows : !Has(left, label) ? columns : batch).push_back(label);
  }
  for (const int64_t label : left) {
    if (!Has(result, label)) sums.push_back(label);
  }
  if (rows.size() != 1 || columns.size() != 1 || sums.size() != 1) return std::nullopt;
  const auto matrices = [&](int64_t row, int64_t column) {
    IntList labels = batch;
    labels.insert(labels.end(), {row, column});
    return labels;
  };
  const std::optional<IntList> into_left = Permutation(left, matrices(rows[0], sums[0]));
  const std::optional<IntList> into_right = Permutation(right, matrices(sums[0], columns[0]));
  const std::optional<IntList> out = Permutation(matrices(rows[0], columns[0]), result);
  if (!into_left || !into_right || !out) return std::nullopt;
  return Layouts{*into_left, *into_right, *out};
}

bool LeadsToSoftmax(const Node& product) {
  const Node* reader = &product;
  for (size_t step = 0; step < kMaxScanned; ++step) {
    reader = SoleReader(*reader->output());
    if (reader == nullptr || reader->num_outputs() != 1 || reader->Is(Op::kMatMul) ||
        reader->Is(Op::kEinsum)) {
      break;
    }
    if (reader->Is(Op::kSoftmax)) return true;
  }
  return false;
}

Outcome EinsumToMatMul(Node& einsum, Rewriter& rewriter) {
  if (einsum.num_inputs() != 2) return NoMatch();
  Value *left = einsum.input(0), *right = einsum.input(1);
  const int ranks[] = {left->type().rank(), right->type().rank()};
  if (std::min(ranks[0], ranks[1]) < 3 ||
      !(IsSoftmaxResult(*left) || IsSoftmaxResult(*right) || LeadsToSoftmax(einsum))) {
    return NoMatch();
  }
  const ElementType element = ElementOf(left);
  if (!CanFuseInto(Op::kAttention, element, rewriter) &&
      !rewriter.CanCreate(kMicrosoftDomain, MultiHeadAttentionOp::kName, element)) {
    return Declined("the target has no fused attention");
  }
  std::optional<std::vector<IntList>> labels = EinsumLabels(EinsumOp(einsum).equation(), ranks);
  if (!labels || labels->back().empty()) return NoMatch();
  if (!Has((*labels)[1], labels->back().back())) {
    std::swap((*labels)[0], (*labels)[1]);
    std::swap(left, right);
  }
  const std::optional<Layouts> layouts = MatMulLayouts((*labels)[0], (*labels)[1], (*labels)[2]);
  if (!layouts) return Declined("it is no product of matrices");
  if (!ProvablyEqual(left->type().dims()[layouts->left.back()],
                     right->type().dims()[layouts->right.end()[-2]])) {
    return Declined("the summed axis may be broadcast, which MatMul does not do");
  }
  const auto permuted = [&](Value* x, const IntList& perm) {
    return std::is_sorted(perm.begin(), perm.end()) ? x : rewriter.Transpose(x, perm);
  };
  Value* product =
      rewriter.Add(Op::kMatMul, {permuted(left, layouts->left), permuted(right, layouts->right)});
  return rewriter.Replace(einsum, permuted(product, layouts->result));
}

constexpr Rule kRules[] = {
    Rule("einsum-to-matmul", EinsumToMatMul,
         "an Einsum before or after a Softmax => MatMul, for fuse-attention")
        .At({Op::kEinsum})
        .Creates({Op::kMatMul, Op::kTranspose})
        .Inexact(),
};

}  // namespace

RuleFamily EinsumRules() { return {"einsums", kRules}; }

}  // namespace graft
