// If, Loop, Scan and SequenceMap.

#include <algorithm>
#include <utility>

#include "graft/ops/infer/inference_engine.h"
#include "graft/ops/infer/rules/view_source.h"
#include "graft/ops/infer/type_lattice.h"
#include "graft/ops/views/operators.h"

namespace graft::internal {
namespace {

// A loop's state is guessed to keep its initial shape, and the guess is widened until the body
// bears it out. Both limits keep the work linear. Past either, only element types are assumed.
constexpr int kMaxGuesses = 3;
constexpr int kMaxGuessingDepth = 3;

const Type& TypeOf(TypePool& pool, const Value* value) {
  return value != nullptr ? value->type() : pool.Unknown();
}

const Type& WithoutAxis(TypePool& pool, const Type& type, int64_t axis) {
  const std::optional<int> position = NormalizeAxis(axis, std::max(type.rank(), 0));
  if (!position) return WithoutShape(pool, type);
  DimList dims(type.dims().begin(), type.dims().end());
  dims.erase(dims.begin() + *position);
  return pool.Tensor(type.element(), dims);
}

// Sets a result to `slice` with `extents` inserted at `axis`.
void SetStacked(ShapeContext& context, size_t index, const Type& slice, int64_t axis,
                Dims extents) {
  if (!slice.is_tensor()) return;
  context.SetElement(index, slice.element());
  if (!slice.has_rank()) return;
  const std::optional<int> position = context.Axis(axis, slice.rank() + 1);
  if (!position) return;
  DimList dims(slice.dims().begin(), slice.dims().end());
  dims.insert(dims.begin() + *position, extents.begin(), extents.end());
  context.SetShape(index, dims);
}

int64_t AxisAt(absl::Span<const int64_t> axes, size_t index) {
  return index < axes.size() ? axes[index] : 0;
}

// A node that has no context yet, for a view that resolves references.
struct Pending {
  friend ViewSource ViewSourceOf(Pending& pending) {
    return {&pending.node, pending.version, &pending, [](void* self, Attr key) {
              const auto& at = *static_cast<Pending*>(self);
              return at.engine.Resolve(*at.node.FindAttribute(key));
            }};
  }

  const InferenceEngine& engine;
  const Node& node;
  int version;
};

// Where a Scan's inputs are. Version 8 has the sequences' lengths first, and a batch axis.
struct ScanLayout {
  size_t first;
  size_t num_states;
  size_t num_scanned;
};

std::optional<ScanLayout> LayoutOf(const ScanOp& scan, const Graph& body) {
  const Node& node = scan.node();
  const size_t first = scan.first_carried_index();
  const size_t count = node.num_inputs() - first;
  const auto num_scanned = static_cast<size_t>(scan.num_scan_inputs());
  if (num_scanned == 0 || num_scanned > count || body.inputs().size() != count ||
      body.num_outputs() != node.num_outputs() || body.num_outputs() < count - num_scanned) {
    return std::nullopt;
  }
  return ScanLayout{first, count - num_scanned, num_scanned};
}

bool FitsLoop(const Node& node, const Graph& body) {
  const size_t num_inputs = std::max<size_t>(node.num_inputs(), 2);
  return body.inputs().size() == num_inputs && body.num_outputs() == node.num_outputs() + 1 &&
         node.num_outputs() + 2 >= num_inputs;
}

// The iteration number and the condition are scalars, but onnxruntime goes by a declared rank.
const Type& CounterType(TypePool& pool, const Value& input, ElementType element) {
  const bool has_axes = input.declared_type() != nullptr && input.declared_type()->rank() > 0;
  return has_axes ? pool.UnrankedTensor(element) : pool.Tensor(element, {});
}

// What each iteration adds to a carried sequence that starts empty, or null.
Value* CollectedItem(const ShapeContext& context, const Graph& body, size_t carried) {
  const Value* initial = context.value(LoopOp::kFirstCarried + carried);
  const Value* next = body.output(carried + 1);
  if (!initial || !next || initial->ProducerIf(Op::kSequenceEmpty) == nullptr) return nullptr;
  const Node* insert = next->ProducerIf(Op::kSequenceInsert);
  if (insert == nullptr || insert->input(0) != body.inputs()[carried + 2]) return nullptr;
  Value* item = SequenceInsertOp(*insert).tensor();
  return item != nullptr && item->type().has_rank() ? item : nullptr;
}

bool IsTrue(const Contents* contents) {
  return contents != nullptr && contents->elements.size() == 1 && contents->elements[0].Is(1);
}

}  // namespace

bool InferenceEngine::HasSymbolFrom(int level, Dim dim) const {
  if (!dim.is_symbolic() || !dim.expr()->has_unnamed_symbol) return false;
  const DimExpr& expr = *dim.expr();
  if (expr.kind == DimExpr::Kind::kSymbol) {
    return expr.id >= symbol_levels_.size() || symbol_levels_[expr.id] >= level;
  }
  return std::any_of(expr.operands.begin(), expr.operands.end(),
                     [&](Dim operand) { return HasSymbolFrom(level, operand); });
}

InferenceEngine::Facts InferenceEngine::Exported(const Graph& body, Value* value) {
  if (value == nullptr) return {&pool_.Unknown(), nullptr};
  const auto outer = [&](Dim dim) { return HasSymbolFrom(LevelOf(body), dim) ? Dim() : dim; };
  Facts facts{&MapDims(pool_, value->type(), outer), ContentsOf(*value)};
  if (facts.contents != nullptr) {
    DimList elements;
    for (const Dim dim : facts.contents->elements) elements.push_back(outer(dim));
    facts.contents = &pool_.ContentsOf(elements);
  }
  return facts;
}

void InferenceEngine::InferBody(Graph& body, absl::Span<const Type* const> inputs,
                                const Contents* counter) {
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    const Type& type = i < inputs.size() ? *inputs[i] : pool_.Unknown();
    SetFacts(*body.inputs()[i], WithSymbols(type, body),
             i == 0 && type.rank() == 0 ? counter : nullptr);
  }
  const bool overwrites = std::exchange(overwrites_, overwrites_ || !body.inputs().empty());
  for (Node& node : body.nodes()) Infer(node, /*enter_subgraphs=*/true);
  overwrites_ = overwrites;
}

// The first `num_carried` outputs become the inputs from `first_carried` on.
void InferenceEngine::InferRepeatedly(Graph& body, std::vector<const Type*> inputs,
                                      size_t first_carried, size_t num_carried) {
  const absl::Span<const Type*> carried =
      absl::MakeSpan(inputs).subspan(first_carried, num_carried);
  const int num_guesses = ++loop_depth_ <= kMaxGuessingDepth ? kMaxGuesses : 0;
  bool holds = false;
  for (int guess = 0; guess < num_guesses && !holds; ++guess) {
    InferBody(body, inputs);
    holds = true;
    for (size_t i = 0; i < carried.size(); ++i) {
      const Type& wider = Join(pool_, *carried[i], TypeOf(pool_, body.output(i)));
      holds = holds && &wider == carried[i];
      carried[i] = &wider;
    }
  }
  if (!holds) {
    for (const Type*& type : carried) {
      type = type->is_tensor() ? &WithoutShape(pool_, *type) : &pool_.Unknown();
    }
    InferBody(body, inputs);
  }
  --loop_depth_;
}

void InferenceEngine::InferLoopBody(const Node& node, Graph& body) {
  if (!FitsLoop(node, body)) return InferBody(body, {});
  std::vector<const Type*> inputs = {&CounterType(pool_, *body.inputs()[0], ElementType::kInt64),
                                     &CounterType(pool_, *body.inputs()[1], ElementType::kBool)};
  if (TypeOf(pool_, LoopOp(node).cond()).rank() > 0) {
    inputs[1] = &pool_.UnrankedTensor(ElementType::kBool);
  }
  for (size_t i = 2; i < node.num_inputs(); ++i) inputs.push_back(&TypeOf(pool_, node.input(i)));
  const size_t num_carried = inputs.size() - 1;
  // A scan output has one shape in all iterations, and most is known of the first.
  std::vector<const Type*> first_slices;
  if (++loop_depth_ <= kMaxGuessingDepth && body.num_outputs() > num_carried) {
    InferBody(body, inputs, &pool_.ContentsOf({0}));
    for (size_t i = num_carried; i < body.num_outputs(); ++i)
      first_slices.push_back(Exported(body, i).type);
  }
  --loop_depth_;
  InferRepeatedly(body, std::move(inputs), 1, num_carried);
  first_slices_ = std::move(first_slices);
}

void InferenceEngine::InferScanBody(const Node& node, int version, Graph& body) {
  Pending pending = {*this, node, version};
  const ScanOp scan(pending);
  const std::optional<ScanLayout> layout = LayoutOf(scan, body);
  if (!layout) return InferBody(body, {});
  std::vector<const Type*> inputs;
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    const Type* type = &TypeOf(pool_, node.input(layout->first + i));
    if (version < 9) type = &WithoutAxis(pool_, *type, 0);
    if (i >= layout->num_states) {
      type = &WithoutAxis(pool_, *type, AxisAt(scan.scan_input_axes(), i - layout->num_states));
    }
    inputs.push_back(type);
  }
  InferRepeatedly(body, std::move(inputs), 0, layout->num_states);
}

void InferenceEngine::InferSubgraphs(Node& node, const Operator& op, Fit fit) {
  node.ForEachSubgraph([&](Graph& body) {
    const Op kind = fit != Fit::kNone ? node.op() : Op::kOther;
    if (kind == Op::kLoop) return InferLoopBody(node, body);
    if (kind == Op::kScan) return InferScanBody(node, op.schema->since_version, body);
    std::vector<const Type*> inputs;
    for (size_t i = 0; kind == Op::kSequenceMap && i < node.num_inputs(); ++i) {
      const Type& type = TypeOf(pool_, node.input(i));
      inputs.push_back(type.kind() == Type::Kind::kSequence ? &type.inner() : &type);
    }
    InferBody(body, inputs);
  });
}

void InferenceEngine::IfResults(ShapeContext& context) {
  const Graph& then_branch = *IfOp(context.node()).then_branch();
  const Graph& else_branch = *IfOp(context.node()).else_branch();
  for (const Graph* branch : {&then_branch, &else_branch}) {
    if (branch->num_outputs() != context.num_outputs()) {
      return context.Conflict("a branch has ", branch->num_outputs(), " outputs for ",
                              context.num_outputs(), " results");
    }
  }
  if (context.input(0).count().value_or(1) != 1) {
    return context.Conflict("the condition must have one element");
  }
  const Dim condition = context.Element(0);
  for (size_t i = 0; i < context.num_outputs(); ++i) {
    const Facts a = Exported(condition.Is(0) ? else_branch : then_branch, i);
    const Facts b = condition.is_number() ? a : Exported(else_branch, i);
    const ElementType x = a.type->element();
    const ElementType y = b.type->element();
    if (x != y && x != ElementType::kUndefined && y != ElementType::kUndefined) {
      return context.Conflict("the branches give ", NameOf(x), " and ", NameOf(y), " for result ",
                              i);
    }
    context.SetType(i, Join(pool_, *a.type, *b.type));
    if (a.contents == b.contents) context.SetContents(i, a.contents);
  }
}

// onnxruntime heeds the body's condition even where the Loop has none, so that must stay true.
Dim InferenceEngine::TripCount(ShapeContext& context, const Graph& body) {
  if (context.has_input(LoopOp::kCond) && !IsTrue(context.contents(LoopOp::kCond))) return {};
  Value* condition = body.output(0);
  while (condition != nullptr && condition->ProducerIf(Op::kIdentity) != nullptr &&
         &condition->graph() == &body) {
    condition = condition->producer()->input(0);
  }
  if (condition == nullptr) return {};
  if (condition != body.inputs()[1] && !IsTrue(ContentsOf(*condition))) return {};
  const Dim limit = context.Element(LoopOp::kTripCount);
  return IsNonNegative(limit) ? limit : context.math().Max(limit, 0);
}

void InferenceEngine::LoopResults(ShapeContext& context, const Graph& body) {
  const std::vector<const Type*> first_slices = std::exchange(first_slices_, {});
  if (!FitsLoop(context.node(), body)) {
    return context.Conflict("its body has ", body.inputs().size(), " inputs and ",
                            body.num_outputs(), " outputs, which do not match its own");
  }
  const size_t num_carried = body.inputs().size() - 2;
  const bool runs = (!context.has_input(0) || LowerBound(context.Element(0)) > 0) &&
                    (!context.has_input(LoopOp::kCond) || IsTrue(context.contents(LoopOp::kCond)));
  for (size_t i = 0; i < num_carried; ++i) {
    if (Value* item = CollectedItem(context, body, i)) {
      context.SetType(i, pool_.Sequence(*Exported(body, item).type));
      continue;
    }
    const Type& last = *Exported(body, i + 1).type;
    context.SetType(i, runs ? last : Join(pool_, context.input(LoopOp::kFirstCarried + i), last));
  }
  if (num_carried == context.num_outputs()) return;
  Dim trips = TripCount(context, body);
  if (trips.is_unknown()) trips = context.NewSymbol();
  for (size_t i = num_carried; i < context.num_outputs(); ++i) {
    const Type* slice = Exported(body, i + 1).type;
    if (!first_slices.empty()) slice = &Meet(pool_, *slice, *first_slices[i - num_carried]);
    // Without an iteration, nothing binds a symbol to the extent.
    if (!runs) slice = &Believed(*slice, /*with_symbols=*/false);
    SetStacked(context, i, *slice, 0, {trips});
  }
}

void InferenceEngine::ScanResults(ShapeContext& context, const Graph& body) {
  const ScanOp scan(context);
  const std::optional<ScanLayout> layout = LayoutOf(scan, body);
  if (!layout) return context.Conflict("num_scan_inputs and the body do not match its inputs");
  const bool has_batch = context.version() < 9;
  Dim batch;
  Dim length;
  for (size_t i = 0; i < layout->num_scanned; ++i) {
    const Type& scanned = context.input(layout->first + layout->num_states + i);
    const int64_t axis = has_batch ? 1 : AxisAt(scan.scan_input_axes(), i);
    if (context.Axis(axis, scanned.rank())) length = context.Unify(length, scanned.dim(axis));
    if (has_batch) batch = context.Unify(batch, scanned.dim(0));
  }
  for (size_t i = 0; i < context.num_outputs(); ++i) {
    const Type& last = *Exported(body, i).type;
    if (i < layout->num_states) {
      const Type& initial = context.input(layout->first + i);
      if (has_batch) {
        SetStacked(context, i, Join(pool_, WithoutAxis(pool_, initial, 0), last), 0, {batch});
      } else {
        context.SetType(i, Join(pool_, initial, last));
      }
    } else if (has_batch) {
      SetStacked(context, i, last, 0, {batch, length});
    } else {
      const int64_t axis = AxisAt(scan.scan_output_axes(), i - layout->num_states);
      SetStacked(context, i, last, axis, {length});
    }
  }
}

void InferenceEngine::ControlFlowResults(ShapeContext& context) {
  if (context.op() == Op::kIf) return IfResults(context);
  const Graph& body = *LoopOp(context.node()).body();
  if (context.op() == Op::kLoop) return LoopResults(context, body);
  if (context.op() == Op::kScan) return ScanResults(context, body);
  if (body.inputs().size() != context.num_inputs() || body.num_outputs() != context.num_outputs()) {
    return context.Conflict("its body's inputs and outputs do not match its own");
  }
  for (size_t i = 0; i < context.num_outputs(); ++i) {
    const Type& item = *Exported(body, i).type;
    context.SetType(i, pool_.Sequence(item.is_tensor() ? item : pool_.Unknown()));
  }
}

}  // namespace graft::internal
