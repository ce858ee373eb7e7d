#include "graft/passes/rules/control/trial.h"

#include <cstddef>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/clone.h"
#include "graft/ops/inference.h"
#include "graft/ops/registry.h"
#include "graft/ops/views/operators.h"

namespace graft {
namespace {

// Those of subgraphs count too.
constexpr size_t kMaxNodesSeen = 512;

// False if `node` is too large for what is left.
bool TakeRoom(const Node& node, size_t& room) {
  const size_t size = 1 + node.num_inputs() / 8;
  if (size > room) return false;
  room -= size;
  bool fits = true;
  node.ForEachSubgraph([&](const Graph& graph) {
    for (const Node* inner = graph.first_node(); fits && inner != nullptr; inner = inner->next()) {
      fits = TakeRoom(*inner, room);
    }
  });
  return fits;
}

bool AlwaysFails(const Graph& graph, Inference& inference) {
  for (const Node& node : graph.nodes()) {
    if (!inference.ConflictAt(node).ok()) return true;
    if (!node.Is(Op::kIf)) continue;
    const Contents* condition = inference.ContentsOf(*node.input(0));
    const Dim flag = condition && condition->elements.size() == 1 ? condition->elements[0] : Dim();
    if ((flag.Is(0) || AlwaysFails(*IfOp(node).then_branch(), inference)) &&
        (flag.Is(1) || AlwaysFails(*IfOp(node).else_branch(), inference))) {
      return true;
    }
  }
  return false;
}

// Facts only tighten, so the readers are copied into a model of their own and inferred there. One
// serves every If, since a cloner's table is as large as the source.
class Trial {
 public:
  explicit Trial(const Model& source) : cloner_(source, scratch_) {
    CopyVersions(source, scratch_);
  }

  bool Fails(const Graph& branch, const Rewriter& rewriter) {
    CopyReaders(branch, rewriter);
    const OpRegistry* registry = rewriter.options().registry;
    Inference inference(scratch_, registry != nullptr ? *registry : standard_,
                        {/*trust_value_info=*/false, /*exact=*/true});
    inference.InferAll(scratch_.graph());
    const bool fails = AlwaysFails(scratch_.graph(), inference);
    Clear();
    return fails;
  }

 private:
  void CopyReaders(const Graph& branch, const Rewriter& rewriter) {
    const Node& choice = *branch.owner();
    absl::flat_hash_set<const Value*> affected;
    for (size_t i = 0; i < choice.num_outputs(); ++i) {
      AddInput(*choice.output(i), branch.output(i)->type());
      affected.insert(choice.output(i));
    }
    absl::flat_hash_set<const Value*> mapped = affected;
    size_t room = kMaxNodesSeen;
    for (const Node* node = choice.next(); node && TakeRoom(*node, room); node = node->next()) {
      bool is_affected = false;
      ForEachDependency(*node,
                        [&](const Value& value) { is_affected |= affected.contains(&value); });
      if (!is_affected || !rewriter.IsPure(*node)) continue;
      ForEachDependency(*node, [&](const Value& value) {
        if (mapped.insert(&value).second) AddOperand(value);
      });
      cloner_.CloneNode(*node, scratch_.graph().return_node());
      for (const Value* result : node->outputs()) {
        affected.insert(result);
        mapped.insert(result);
      }
    }
  }

  void AddOperand(const Value& value) {
    if (value.constant() == nullptr || value.is_input()) {
      AddInput(value, value.type());
    } else if (value.producer() != nullptr) {
      cloner_.CloneNode(*value.producer(), scratch_.graph().return_node());
    } else {
      cloner_.CloneInitializer(value, scratch_.graph());
    }
  }

  // Symbols mean nothing in the other model.
  void AddInput(const Value& value, const Type& type) {
    const Type* declared = nullptr;
    if (type.is_tensor() && type.has_rank()) {
      DimList dims;
      for (const Dim dim : type.dims()) dims.push_back(dim.is_number() ? dim : Dim());
      declared = &scratch_.types().Tensor(type.element(), dims);
    }
    cloner_.Map(value, &scratch_.graph().AddInput({}, declared));
  }

  void Clear() {
    Graph& graph = scratch_.graph();
    while (Node* node = graph.last_node()) node->Erase();
    graph.RemoveInputsIf([](const Value&) { return true; });
    for (Value& initializer : graph.initializers()) graph.RemoveInitializer(initializer);
  }

  const OpRegistry standard_ = DefaultRegistry();
  Model scratch_;
  Cloner cloner_;
};

struct SharedTrial {
  std::unique_ptr<Trial> trial;
};

}  // namespace

bool ReadersFailAfter(const Graph& branch, Rewriter& rewriter) {
  // A function may import other versions than the model.
  if (branch.opset() != rewriter.model().graph().opset()) return false;
  std::unique_ptr<Trial>& trial = rewriter.SharedState<SharedTrial>().trial;
  if (trial == nullptr) trial = std::make_unique<Trial>(rewriter.model());
  return trial->Fails(branch, rewriter);
}

}  // namespace graft
