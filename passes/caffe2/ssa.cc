// RewriteToSsa. Values that must share a blob are tied into one web, and each web gets one name.
// Only versions of one blob are ever tied, and their lives did not overlap in the net as it came.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/builder.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/status.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/caffe2/flow.h"

namespace graft::caffe2 {
namespace {

// Caffe2 refuses these unless some output has an input's name. Sorted.
constexpr std::string_view kInPlaceOnly[] = {
    "Allreduce",
    "Append",
    "AtomicIter",
    "Broadcast",
    "CollectTensor",
    "CopyRowsToTensor",
    "DataCouple",
    "DestroyCommonWorld",
    "EnqueueBlobs",
    "Float16SparseNormalize",
    "Free",
    "IndexFreeze",
    "IndexLoad",
    "Iter",
    "LastNWindowCollector",
    "ReceiveTensor",
    "ReduceScatter",
    "ReservoirSampling",
    "RowWiseCounter",
    "RowWiseSparseAdagrad",
    "RowWiseSparseAdam",
    "SafeEnqueueBlobs",
    "ScatterAssign",
    "ScatterWeightedSum",
    "SmartDecaySparseAdam",
    "SparseAdadelta",
    "SparseAdagrad",
    "SparseAdam",
    "SparseFtrl",
    "SparseLpRegularizer",
    "SparseMomentumSGDUpdate",
    "SparseNormalize",
    "SparseStorm",
    "SparseWngrad",
    "TrimDataset",
    "rnn_internal_accumulate_gradient_input",
    "rnn_internal_apply_link",
};

class Renamer {
 public:
  explicit Renamer(Model& model) : model_(model) {}

  void Run() {
    Graph& main = model_.graph();
    for (Value* input : main.inputs()) {
      Keep(*input);
      if (caffe2::IsImplicit(*input)) may_be_empty_.insert(input);
    }
    for (size_t i = 0; i < main.num_outputs(); ++i) Keep(*main.output(i));
    DropNeedlessFlow(main);
    TieAll(main);
    Name(main);
  }

 private:
  struct Web {
    uint32_t parent = 0;
    bool keeps_name = false;
    std::string_view name;
  };

  Web& WebOf(const Value& value) {
    while (webs_.size() <= value.id()) webs_.push_back({static_cast<uint32_t>(webs_.size())});
    uint32_t id = value.id();
    while (webs_[id].parent != id) id = webs_[id].parent = webs_[webs_[id].parent].parent;
    return webs_[id];
  }

  void Keep(const Value& value) {
    WebOf(value).keeps_name = true;
    reserved_.insert(value.name());
  }

  void Tie(const Value& a, const Value& b) {
    const uint32_t root = WebOf(a).parent;
    Web& other = WebOf(b);
    other.parent = root;
    webs_[root].keeps_name |= other.keeps_name;
  }

  void TieAll(Graph& graph) {
    for (Node& op : graph.nodes()) {
      // An input that the main net reads is there, declared or not.
      for (size_t i = 0; graph.parent() == nullptr && op.input(i) != nullptr; ++i) {
        if (op.input(i)->is_input()) may_be_empty_.erase(op.input(i));
      }
      op.has_subgraphs() ? TieControlFlow(op) : TieInPlace(op);
    }
  }

  void TieInPlace(const Node& op) {
    // SpatialBN updates its running statistics in place, but not its input.
    const size_t first = TypeOf(op) == "SpatialBN" ? 1 : 0;
    if (op.num_outputs() <= first ||
        (first == 0 &&
         !std::binary_search(std::begin(kInPlaceOnly), std::end(kInPlaceOnly), TypeOf(op)))) {
      return;
    }
    const ByName inputs = InputsByName(op);
    for (const Value* result : op.outputs().subspan(first)) {
      if (const Value* input = result != nullptr ? Find(inputs, result->name()) : nullptr)
        Tie(*input, *result);
    }
  }

  void TieControlFlow(Node& op) {
    const std::vector<Value*> shared = SharedBy(op);
    if (TypeOf(op) != "If") CopyIn(op, shared);
    op.ForEachSubgraph([this](Graph& body) { TieAll(body); });
    const ByName earlier = InputsByName(op);
    TypeOf(op) == "If" ? TieBranches(op, earlier, shared) : TieLoop(op, earlier, shared);
    op.ForEachSubgraph([](Graph& body) { SetFlag(body, kWasRenamed); });
    ListReadsAndWrites(op, shared);
  }

  void TieBranches(Node& op, const ByName& earlier, const std::vector<Value*>& shared) {
    for (const std::string_view branch : {"then_net", "else_net"}) {
      const ByName writes = WritesByName(op.Subgraph(branch));
      for (Value* result : shared) {
        Value* last = Find(writes, result->name());
        Value* before = Find(earlier, result->name());
        if (last == nullptr && before == nullptr) {
          Keep(*result);  // The workspace may hold it already.
          may_be_empty_.insert(result);
          continue;
        }
        Value* source = last != nullptr ? last : before;
        if (may_be_empty_.contains(source)) {
          may_be_empty_.insert(result);
        } else if (last == nullptr) {
          source = &CopyInBranch(op, branch, *before);
        }
        Tie(*result, *source);
      }
    }
  }

  Value& AddCopy(Node& position, Value& value) {
    Node& copy = Builder(position).AddNode(model_.OpNameOf(kCaffe2Domain, "Copy"), {&value}, {}, 1);
    copy.output()->set_name(Stable(value.name()));
    copies_.insert(&copy);
    return *copy.output();
  }

  Value& CopyInBranch(Node& op, std::string_view branch, Value& value) {
    if (op.Subgraph(branch) == nullptr)
      op.SetAttribute(Attribute::OfGraph(branch, op.graph().NewSubgraph()));
    Graph& body = *op.Subgraph(branch);
    Value& copy = AddCopy(body.return_node(), value);
    body.AddOutput(&copy, value.name());
    return copy;
  }

  // A loop carries a copy of what the caller or an enclosing net gave it, since that name has other
  // writers. A weight stays, as the state that the next run reads.
  void CopyIn(Node& loop, const std::vector<Value*>& carried) {
    const ByName earlier = InputsByName(loop);
    absl::flat_hash_map<const Value*, Value*> copy_of;
    for (const Value* result : carried) {
      Value* before = Find(earlier, result->name());
      if (before == nullptr || IsWeight(*before) || may_be_empty_.contains(before)) continue;
      if ((before->is_input() || &before->graph() != &loop.graph()) && !copy_of.contains(before))
        copy_of[before] = &AddCopy(loop, *before);
    }
    const auto redirect = [&](Node& op) {
      for (size_t i = 0; i < op.num_inputs(); ++i) {
        if (const auto copy = copy_of.find(op.input(i)); copy != copy_of.end())
          op.SetInput(i, copy->second);
      }
    };
    redirect(loop);
    loop.ForEachSubgraph([&](const Graph& body) { ForEachNode(body, redirect); });
  }

  void TieLoop(Node& op, const ByName& earlier, const std::vector<Value*>& shared) {
    std::vector<ByName> writes;
    op.ForEachSubgraph([&](const Graph& body) { writes.push_back(WritesByName(&body)); });
    for (Value* result : shared) {
      const Value* before = Find(earlier, result->name());
      if (before == nullptr || may_be_empty_.contains(before)) may_be_empty_.insert(result);
      before != nullptr ? Tie(*before, *result) : Keep(*result);
      for (const ByName& net : writes) {
        if (const Value* last = Find(net, result->name())) Tie(*result, *last);
      }
    }
  }

  // Lists what the nets read, after the condition, and the shared results. The rest is unlisted.
  static void ListReadsAndWrites(Node& op, const std::vector<Value*>& shared) {
    const size_t num_listed = NumListedInputs(op);
    std::vector<Value*> inputs;
    for (const Use& use : op.operands()) inputs.push_back(use.value());
    absl::flat_hash_set<const Value*> seen(inputs.begin(),
                                           inputs.begin() + static_cast<ptrdiff_t>(num_listed));
    absl::flat_hash_set<std::string_view> written;
    for (const Value* result : shared) written.insert(result->name());
    std::vector<Value*> reads;
    op.ForEachSubgraph([&](const Graph& body) {
      for (Value& value : body.captures()) {
        // One net may make a blob that the other reads. Caffe2 refuses an input that is not there
        // yet.
        const bool may_be_absent = caffe2::IsImplicit(value) && written.contains(value.name());
        if (!may_be_absent && seen.insert(&value).second) reads.push_back(&value);
      }
    });
    inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(num_listed), reads.begin(), reads.end());
    op.SetInputs(inputs);

    const absl::flat_hash_set<const Value*> is_shared(shared.begin(), shared.end());
    for (size_t i = op.num_outputs(); i-- > 0;) {
      if (!is_shared.contains(op.output(i))) op.RemoveOutput(i);
    }
  }

  void Name(Graph& graph) {
    for (Node& op : graph.nodes()) {
      op.ForEachSubgraph([this](Graph& body) { Name(body); });
      for (Value* result : op.outputs()) {
        if (result == nullptr) continue;
        Web& web = WebOf(*result);
        if (web.keeps_name) continue;
        if (web.name.empty()) web.name = NextName(result->name());
        result->set_name(Stable(web.name));
      }
    }
    for (size_t i = 0; graph.parent() != nullptr && i < graph.num_outputs(); ++i) {
      graph.port(i).name = graph.output(i)->name();
    }
    if (!copies_.empty()) EraseIdleCopies(graph);
  }

  // Caffe2 refuses to copy a blob onto itself.
  void EraseIdleCopies(Graph& graph) {
    const auto is_idle = [this](const Node* op) {
      return copies_.contains(op) && op->input(0)->name() == op->output()->name();
    };
    graph.RemoveOutputsIf([&](size_t i) { return is_idle(graph.output(i)->producer()); });
    for (Node& op : graph.nodes()) {
      if (!is_idle(&op)) continue;
      op.output()->ReplaceAllUsesWith(*op.input(0));
      op.Erase();
    }
  }

  std::string_view NextName(std::string_view blob) {
    uint32_t& version = versions_[blob];
    do {
      scratch_.clear();
      StrAppend(scratch_, blob, "_", version++);
    } while (reserved_.contains(scratch_));
    return model_.arena().Copy(scratch_);
  }

  Model& model_;
  std::vector<Web> webs_;
  absl::flat_hash_set<const Value*> may_be_empty_;  // A Copy of one of these could fail.
  absl::flat_hash_set<const Node*> copies_;
  absl::flat_hash_set<std::string_view> reserved_;
  absl::flat_hash_map<std::string_view, uint32_t> versions_;
  std::string scratch_;
};

}  // namespace

absl::Status RewriteToSsa(Model& model) {
  if (model.dialect() != Model::Dialect::kCaffe2)
    return Invalid("this is an ONNX model, which is in SSA form already");
  absl::Status status;
  ForEachNode(model.graph(), [&](const Node& op) {
    for (const Attribute& argument : op.attributes()) {
      if (!HasFlag(argument, kHoldsNet)) continue;
      status.Update(Invalid(Describe(op), " holds a net in ", Quoted(argument.name()),
                            "; blobs can be renamed only within If and While"));
    }
  });
  if (status.ok()) Renamer(model).Run();
  return status;
}

}  // namespace graft::caffe2
