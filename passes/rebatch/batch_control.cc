// Follows the batch into the branches of an If and the body of a Loop or Scan.

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rebatch/batch_sweep.h"

namespace graft::rebatch {

// Where a Loop or a Scan has its states. Scanned values follow them in each list.
struct BatchSweep::Iteration {
  static std::optional<Iteration> Of(const Node& node) {
    if (node.Is(Op::kLoop)) {
      const size_t first = LoopOp::kFirstCarried;
      const size_t count = std::max(node.num_inputs(), first) - first;
      return Iteration{LoopOp(node).body(), first, 1, count, {}, {}};
    }
    if (!node.Is(Op::kScan) || ScanOp(node).version() < 9) return std::nullopt;
    const ScanOp scan(node);
    const auto scanned = static_cast<size_t>(scan.num_scan_inputs());
    const size_t count = std::max(node.num_inputs(), scanned) - scanned;
    return Iteration{scan.body(), 0, 0, count, scan.scan_input_axes(), scan.scan_output_axes()};
  }

  Graph* body;
  size_t first_input;   // Of the node and of the body.
  size_t first_output;  // Of the body.
  size_t num_states;
  IntSpan input_axes;
  IntSpan output_axes;
};

namespace {

std::optional<int> ScannedAxis(IntSpan axes, size_t index, int rank) {
  return NormalizeAxis(index < axes.size() ? axes[index] : 0, rank);
}

}  // namespace

void BatchSweep::Control(Node& node) {
  const std::optional<Iteration> iteration = Iteration::Of(node);
  if (iteration ? Iterate(node, *iteration) : node.Is(Op::kIf) && Branch(node)) return;
  bool is_explained = false;
  node.ForEachSubgraph([&](const Graph& body) {
    for (const Use& use : body.return_node().operands()) {
      is_explained = is_explained || KindOf(use.value()) == Kind::kLost;
    }
  });
  if (is_explained) return Lose(node);
  Mix(node, "has subgraphs that may mix the samples of a batch");
}

bool BatchSweep::IsSameForAll(const Node& node, const Value* control) {
  if (KindOf(control) == Kind::kRows) {
    sweep_.Refuse(node,
                  "it takes one path for a whole batch, but each sample would choose its own");
  }
  return KindOf(control) == Kind::kSame;
}

void BatchSweep::VisitBody(Graph& body) {
  sweep_.RunBody(body, [this](Node& node) { Visit(node); });
}

bool BatchSweep::Fits(const Value* value, const Rows& model) const {
  if (value == nullptr || KindOf(value) == Kind::kSize || KindOf(value) == Kind::kLost)
    return false;
  const Type& old = sweep_.Old(*value);
  return old.rank() == static_cast<int>(model.old.size()) &&
         ProvablyEqual(old.dim(model.place.axis), model.old[model.place.axis]);
}

bool BatchSweep::Return(Graph& body, size_t index, const Rows& model) {
  if (!Fits(body.output(index), model)) return false;
  const Rows rows = RowsOf(body.output(index));
  if (rows.place.axis == model.place.axis && ProvablyEqual(rows.place.outer, model.place.outer)) {
    return true;
  }
  if (rows.has_batch() && old_size_ != 1) return false;
  sweep_.AtEndOf(body, [&] {
    body.SetOutput(index, rows.has_batch() ? mover_.Moved(rows, rows.old, model.place)
                                           : Spread(*body.owner(), rows, model.place, false));
  });
  return true;
}

void BatchSweep::Declare(Value& value, Place place, bool is_chosen) {
  const Type& old = sweep_.Old(value);
  Access::SetType(value,
                  sweep_.types().Tensor(old.element(), mover_.NewDims(old.dims(), place.axis)));
  Access::SetContents(value, nullptr);
  SetRows(value, place, is_chosen);
}

bool BatchSweep::Branch(Node& node) {
  const IfOp branch(node);
  std::vector<Graph*> bodies = {branch.then_branch(), branch.else_branch()};
  const bool is_same = IsSameForAll(node, branch.cond());
  const Contents* known = is_same ? sweep_.NewContents(*branch.cond()) : nullptr;
  if (known != nullptr && known->elements.size() == 1 && known->elements[0].is_number()) {
    bodies = {bodies[known->elements[0].Is(0) ? 1 : 0]};
  }
  for (Graph* body : bodies) VisitBody(*body);
  if (!is_same) return false;
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    const auto varies = std::find_if(bodies.begin(), bodies.end(), [&](const Graph* body) {
      return KindOf(body->output(i)) != Kind::kSame;
    });
    if (node.output(i) == nullptr || varies == bodies.end()) continue;
    const Rows rows = RowsOf((*varies)->output(i));
    if (!rows.has_batch() || !Fits(node.output(i), rows)) return false;
    for (Graph* body : bodies) {
      if (!Return(*body, i, rows)) return false;
    }
    Declare(*node.output(i), rows.place, rows.is_chosen);
  }
  return true;
}

// What the body computes from the samples in some trip, with the states that pass it on.
absl::flat_hash_set<const Value*> BatchSweep::Reached(const Node& node,
                                                      const Iteration& iteration) const {
  const Graph& body = *iteration.body;
  absl::flat_hash_set<const Value*> reached;
  absl::flat_hash_set<const Node*> seen;
  std::vector<const Value*> pending;
  const auto reach = [&](const Value* value) {
    if (value != nullptr && reached.insert(value).second) pending.push_back(value);
  };
  const auto reach_results = [&](const Node& reader) {
    if (reader.op() == Op::kShape || reader.op() == Op::kSize || !seen.insert(&reader).second)
      return;
    for (const Value* result : reader.outputs()) reach(result);
  };
  const auto reach_state = [&](size_t output) {
    if (output < iteration.first_output) return;
    const size_t state = output - iteration.first_output;
    if (state < iteration.num_states) reach(body.inputs()[iteration.first_input + state]);
  };
  for (size_t i = iteration.first_input; i < node.num_inputs(); ++i) {
    if (KindOf(node.input(i)) == Kind::kRows) reach(body.inputs()[i]);
  }
  for (const Node& inner : body.nodes()) {
    ForEachDependency(inner, [&](const Value& value) {
      if (KindOf(&value) == Kind::kRows) reach_results(inner);
    });
  }
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      const Node* reader = &use.user();
      while (&reader->graph() != &body) reader = reader->graph().owner();
      if (reader->op() == Op::kReturn) {
        reach_state(use.index());
      } else {
        reach_results(*reader);
      }
    }
  }
  return reached;
}

// Gives the body's input the batch, if it is to have it. False if that has no place there.
bool BatchSweep::Enter(Node& node, const Iteration& iteration, size_t index, bool is_reached) {
  if (KindOf(node.input(index)) == Kind::kSize) return false;
  if (!is_reached) return true;
  Value& input = *iteration.body->inputs()[index];
  Rows rows = RowsOf(node.input(index));
  if (rows.old.empty()) return false;
  const bool lacks_batch = !rows.has_batch();
  if (const size_t state = index - iteration.first_input; state >= iteration.num_states) {
    const std::optional<int> axis = ScannedAxis(iteration.input_axes, state - iteration.num_states,
                                                static_cast<int>(rows.old.size()));
    if (!axis || *axis == rows.place.axis) return false;
    rows.old.erase(rows.old.begin() + *axis);
    if (*axis < rows.place.axis) --rows.place.axis;
  } else if (lacks_batch) {
    const auto own =
        std::find_if(rows.old.begin(), rows.old.end(), [&](Dim dim) { return dim.Is(old_size_); });
    if (own == rows.old.end() && old_size_ != 1) return false;
    rows.place.axis = own != rows.old.end() ? static_cast<int>(own - rows.old.begin()) : 0;
    rows.is_chosen = true;
  }
  if (!Fits(&input, rows)) return false;
  if (lacks_batch) sweep_.SetOperand(node, index, Spread(node, rows, rows.place, false));
  Declare(input, rows.place, rows.is_chosen);
  return true;
}

bool BatchSweep::Iterate(Node& node, const Iteration& iteration) {
  Graph& body = *iteration.body;
  const size_t first = iteration.first_input;
  if (body.inputs().size() != std::max(node.num_inputs(), first) ||
      body.num_outputs() != iteration.first_output + node.num_outputs() ||
      node.num_outputs() < iteration.num_states) {
    return false;
  }
  const absl::flat_hash_set<const Value*> reached = Reached(node, iteration);
  bool is_followed = true;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (i < first ? IsSameForAll(node, node.input(i))
                  : Enter(node, iteration, i, reached.contains(body.inputs()[i]))) {
      continue;
    }
    is_followed = false;
    SetKind(*body.inputs()[i], Kind::kLost);
  }
  VisitBody(body);
  if (iteration.first_output > 0 && !IsSameForAll(node, body.output(0))) return false;
  if (!is_followed) {
    Mix(node, "has subgraphs that may mix the samples of a batch");
    return true;
  }
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    const size_t index = iteration.first_output + i;
    const bool is_state = i < iteration.num_states;
    Rows rows = RowsOf(is_state ? body.inputs()[first + i] : body.output(index));
    if (!rows.has_batch()) {
      if (KindOf(body.output(index)) != Kind::kSame) return false;
      continue;
    }
    if (is_state && !Return(body, index, rows)) return false;
    if (node.output(i) == nullptr) continue;
    if (!is_state) {
      const std::optional<int> axis = ScannedAxis(iteration.output_axes, i - iteration.num_states,
                                                  static_cast<int>(rows.old.size()) + 1);
      if (!axis) return false;
      rows.old.insert(rows.old.begin() + *axis, Dim());
      if (*axis <= rows.place.axis) ++rows.place.axis;
    }
    if (!Fits(node.output(i), rows)) return false;
    Declare(*node.output(i), rows.place, rows.is_chosen);
  }
  return true;
}

}  // namespace graft::rebatch
