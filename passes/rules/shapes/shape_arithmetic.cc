// Removes arithmetic on shapes whose results inference knows symbolically.

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/ops/infer/dim_numbers.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/reshape_target.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

constexpr int64_t kShapeRangeSince = 15;

// The result's contents, if every element has a number or an expression.
const Contents* KnownContents(const Value* value) {
  const Contents* contents = value != nullptr ? value->contents() : nullptr;
  if (contents == nullptr ||
      value->type().count() != static_cast<int64_t>(contents->elements.size()) ||
      value->type().element() == ElementType::kUndefined) {
    return nullptr;
  }
  const Dims elements = contents->elements;
  const bool has_gap =
      std::any_of(elements.begin(), elements.end(), [](Dim dim) { return dim.is_unknown(); });
  return has_gap ? nullptr : contents;
}

// A result whose elements are all known numbers => that constant
Outcome FoldKnownContents(Node& node, Rewriter& rewriter) {
  bool folded = false;
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    Value* result = node.output(i);
    const Contents* contents = KnownContents(result);
    if (contents == nullptr || result->is_unused() || node.op() == Op::kConstant) continue;
    const std::optional<IntList> numbers = NumbersIn(contents->elements);
    if (!numbers || BitsOf(result->type().element()) < 8) continue;
    const Tensor& tensor = TensorOfInts(rewriter.model(), result->type().element(),
                                        *NumbersIn(result->type().dims()), *numbers);
    if (node.num_outputs() == 1 && !node.has_subgraphs() && rewriter.IsPure(node)) {
      node.graph().SetInitializer(*result, tensor);
    } else {
      rewriter.Replace(*result, *rewriter.Constant(tensor));
    }
    folded = true;
  }
  return folded ? Rewritten() : NoMatch();
}

// The latest value with each type and contents that no visible one had.
class ValuesByContents {
 public:
  Handle<Value>& At(const Type& type, const Contents& contents) {
    const uint64_t key = uint64_t{type.id()} << 32 | contents.id;
    Entry& entry =
        entries_.FindOrInsert(Mix(0, key), [&](const Entry& other) { return other.key == key; });
    entry.key = key;
    return entry.value;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    Handle<Value> value;
  };
  HashTable<Entry> entries_;
};

// Two values with the same symbolic elements => the first
Outcome MergeEqualContents(Node& node, Rewriter& rewriter) {
  Value* result = node.output();
  if (KnownContents(result) == nullptr || result->is_unused() || result->constant() != nullptr) {
    return NoMatch();
  }
  Handle<Value>& known = rewriter.State<ValuesByContents>().At(result->type(), *result->contents());
  Value* first = known.get();
  if (first == nullptr || first == result || first->producer() == &node ||
      !IsVisibleAt(*first, node)) {
    known = Handle(*result);
    return NoMatch();
  }
  if (result->is_graph_output()) return Declined("it is an output");
  return rewriter.Replace(node, first);
}

// For each symbolic dim, the earliest value known to have it.
class DimSources {
 public:
  Value* Find(Dim dim, const Node& reader) {
    if (!has_inputs_) {
      has_inputs_ = true;
      const Graph* root = &reader.graph();
      while (root->parent() != nullptr) root = root->parent();
      for (Value* input : root->inputs()) Offer(*input, reader);
    }
    const auto found = sources_.find(dim.expr()->id);
    Value* source = found != sources_.end() ? found->second.get() : nullptr;
    return source != nullptr && IsVisibleAt(*source, reader) ? source : nullptr;
  }

  void Offer(Value& value, const Node& reader) {
    if (!value.type().is_tensor()) return;
    for (const Dim dim : value.type().dims()) {
      if (!dim.is_symbolic()) continue;
      // The earlier one wins, so that the outcome does not depend on the order of the offers.
      const Value* known = Find(dim, reader);
      if (known != nullptr &&
          (known->producer() == nullptr || !IsVisibleAt(value, *known->producer())))
        continue;
      sources_[dim.expr()->id] = Handle(value);
    }
  }

 private:
  absl::flat_hash_map<uint32_t, Handle<Value>> sources_;
  bool has_inputs_ = false;
};

// Where `wanted` stands in `shape`: as one run of axes if possible, else each dim's first place.
std::optional<IntList> AxesOf(Dims wanted, Dims shape) {
  const auto equal = [](Dim a, Dim b) { return ProvablyEqual(a, b); };
  const Dim* run = std::search(shape.begin(), shape.end(), wanted.begin(), wanted.end(), equal);
  IntList axes;
  for (const Dim& dim : wanted) {
    const Dim* at = run != shape.end()
                        ? run + axes.size()
                        : std::search(shape.begin(), shape.end(), &dim, &dim + 1, equal);
    if (at == shape.end()) return std::nullopt;
    axes.push_back(at - shape.begin());
  }
  return axes;
}

bool IsOneRun(const IntList& axes) {
  return std::adjacent_find(axes.begin(), axes.end(),
                            [](int64_t a, int64_t b) { return b != a + 1; }) == axes.end();
}

// `node` picks constant positions from the shape of `source`.
bool PicksFrom(const Node& node, const Value& source) {
  if (node.op() != Op::kGather && node.op() != Op::kSlice) return false;
  // The Shape's contents may have other symbols than its input has by now.
  const Node* shape = node.input(0)->ProducerIf(Op::kShape);
  if (shape != nullptr && shape->input(0) == &source && shape->attributes().empty()) return true;
  const Contents* list = node.input(0)->contents();
  return list != nullptr && ProvablyEqual(list->elements, source.type().dims());
}

// A Shape that gave `shape` would merge into a Concat, which other rules take apart again.
bool IsSpelledByConcat(Dims shape, const Node& reader, Rewriter& rewriter) {
  TypePool& types = rewriter.types();
  const Type& type = types.StaticTensor(ElementType::kInt64, {static_cast<int64_t>(shape.size())});
  const Value* list = rewriter.State<ValuesByContents>().At(type, types.ContentsOf(shape)).get();
  return list != nullptr && list->ProducerIf(Op::kConcat) != nullptr && IsVisibleAt(*list, reader);
}

// Dims of one tensor, however they were come by => Shape, or Gather(Shape), of the earliest value
// that has them
Outcome ReadDimsAtSource(Node& node, Rewriter& rewriter) {
  const Value* result = node.output();
  const Contents* contents = KnownContents(result);
  if (contents == nullptr || node.num_outputs() != 1 || result->is_unused() ||
      result->type().rank() > 1 || result->type().element() != ElementType::kInt64) {
    return NoMatch();
  }
  // An Identity that is left gives an output a value of its own.
  if (node.op() == Op::kIdentity) return NoMatch();
  const Dims wanted = contents->elements;
  const Dim* symbolic =
      std::find_if(wanted.begin(), wanted.end(), [](Dim dim) { return dim.is_symbolic(); });
  if (symbolic == wanted.end()) return NoMatch();

  auto& sources = rewriter.State<DimSources>();
  if (node.op() == Op::kShape) sources.Offer(*node.input(0), node);
  // A Shape with a range that the target would misread is rebuilt like any other node.
  const auto takes_ranges = [&] { return !HasHabit(rewriter.target(), Habit::kShapeRange); };
  const bool is_shape = node.op() == Op::kShape && (node.attributes().empty() || takes_ranges());
  Value* source = sources.Find(*symbolic, node);
  if (source == nullptr || (is_shape && node.input(0) == source)) return NoMatch();
  const Dims shape = source->type().dims();
  const std::optional<IntList> axes = AxesOf(wanted, shape);
  if (!axes) return NoMatch();
  if (!rewriter.CanCreate(Op::kShape)) return Declined("Shape is not available");

  const bool is_list = result->type().rank() == 1;
  if (is_list && IsOneRun(*axes)) {
    if (axes->size() == shape.size())
      return rewriter.Replace(node, rewriter.Add(Op::kShape, {source}));
    if (rewriter.opset() >= kShapeRangeSince && takes_ranges()) {
      return rewriter.Replace(
          node, rewriter.Add(Op::kShape, {source},
                             {attr::End(axes->back() + 1), attr::Start(axes->front())}));
    }
  }
  if (is_shape || PicksFrom(node, *source) || IsSpelledByConcat(shape, node, rewriter))
    return NoMatch();
  if (!rewriter.CanCreate(Op::kGather)) return Declined("Gather is not available");
  Value* positions = is_list ? rewriter.Int64List(*axes) : rewriter.Int64Scalar(axes->front());
  return rewriter.Replace(
      node, rewriter.Add(Op::kGather, {rewriter.Add(Op::kShape, {source}), positions}));
}

// The target entry by entry, where its own -1 stays and so needs no proof.
std::optional<IntList> TargetWithItsRemainder(const Node& reshape, Dims entries) {
  const Type& from = reshape.input(0)->type();
  const bool zero_copies = !ReshapeOp(reshape).allowzero();
  IntList target;
  for (const Dim entry : entries) {
    const auto axis = static_cast<int64_t>(target.size());
    if (entry.is_number() && (entry.number() != 0 || zero_copies)) {
      target.push_back(entry.number());
    } else if (ProvablyEqual(entry, from.dim(axis))) {
      target.push_back(0);
    } else {
      return std::nullopt;
    }
  }
  return target;
}

// Reshape(x, computed) => Reshape(x, constant)
Outcome MakeReshapeTargetConstant(Node& reshape, Rewriter& rewriter) {
  Value* computed = ReshapeOp(reshape).shape_input();
  if (computed == nullptr || computed->constant() != nullptr) return NoMatch();
  const Type& result = reshape.output()->type();
  if (!result.has_rank()) return Declined("the result's rank is unknown");
  std::optional<IntList> target = ConstantReshapeTarget(reshape.input(0)->type(), result.dims());
  if (!target && computed->contents() != nullptr) {
    target = TargetWithItsRemainder(reshape, computed->contents()->elements);
  }
  if (!target) return Declined("the target needs more than sizes, zeros and one -1");
  reshape.SetInput(ReshapeOp::kShape, rewriter.Int64List(*target));
  reshape.RemoveAttribute(Attr::kAllowzero);
  return Rewritten();
}

// Expand(x, computed) => Expand(x, constant), with a 1 for each dim that x has already
Outcome MakeExpandTargetConstant(Node& expand, Rewriter& rewriter) {
  const Value* computed = ExpandOp(expand).shape();
  if (computed->constant() != nullptr || computed->contents() == nullptr) return NoMatch();
  const Dims entries = computed->contents()->elements;
  const Type& from = expand.input(0)->type();
  const Type& result = expand.output()->type();
  IntList target;
  for (const Dim entry : entries) {
    const int64_t axis = static_cast<int64_t>(target.size()) - static_cast<int64_t>(entries.size());
    if (entry.is_number()) {
      target.push_back(entry.number());
    } else if (ProvablyEqual(result.dim(axis), from.dim(axis))) {
      target.push_back(1);
    } else {
      return Declined("it expands to a dynamic size");
    }
  }
  expand.SetInput(ExpandOp::kShape, rewriter.Int64List(target));
  return Rewritten();
}

// Slice(x, starts, computed ends) => the same with constant ends, where they reach the axis's end
Outcome MakeSliceEndsConstant(Node& slice, Rewriter& rewriter) {
  const SliceOp op(slice);
  const Value* computed = op.ends_input();
  if (computed == nullptr || computed->constant() != nullptr || computed->contents() == nullptr) {
    return NoMatch();
  }
  const Dims ends = computed->contents()->elements;
  const std::optional<IntList> axes = op.axes();
  const std::optional<IntList> steps =
      op.steps() != nullptr ? ConstantInts(op.steps()) : IntList(ends.size(), 1);
  if (!axes || !steps || steps->size() != ends.size() ||
      (!axes->empty() && axes->size() != ends.size()) ||
      computed->type().element() != ElementType::kInt64) {
    return Declined("its axes or steps are not int64 constants");
  }
  IntList constant;
  for (size_t i = 0; i < ends.size(); ++i) {
    const Dim size =
        slice.input(0)->type().dim(axes->empty() ? static_cast<int64_t>(i) : (*axes)[i]);
    if (!ends[i].is_number() &&
        ((*steps)[i] <= 0 || !rewriter.math().ProvablyLessOrEqual(size, ends[i]))) {
      return Declined("it may end before the axis does");
    }
    constant.push_back(ends[i].is_number() ? ends[i].number() : INT64_MAX);
  }
  slice.SetInput(SliceOp::kEnds, rewriter.Int64List(constant));
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("fold-known-contents", FoldKnownContents, "integers that inference knows => a constant")
        .At(OpSet::All())
        .Given(Clue::kContents),
    Rule("merge-equal-contents", MergeEqualContents,
         "values with the same symbolic elements become one")
        .At(OpSet::All())
        .Given(Clue::kContents),
    Rule("read-dims-at-source", ReadDimsAtSource,
         "dims are read from the earliest value that has them")
        .At(OpSet::All())
        .Given(Clue::kContents),
    Rule("constant-reshape-target", MakeReshapeTargetConstant,
         "a computed target => sizes, zeros and one -1")
        .At({Op::kReshape}),
    Rule("constant-expand-target", MakeExpandTargetConstant, "a computed target => sizes and ones")
        .At({Op::kExpand}),
    Rule("constant-slice-ends", MakeSliceEndsConstant,
         "a computed end that reaches the axis's end => a constant")
        .At({Op::kSlice}),
};

}  // namespace

RuleFamily ShapeArithmeticRules() { return {"shape-arithmetic", kRules}; }

}  // namespace graft
