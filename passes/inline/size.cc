#include "graft/passes/inline/size.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft::internal {
namespace {

// Counts stop here, far past any limit, so that their products stay finite.
constexpr double kCountless = 1e30;

// The size of inlined code. A graph that is passed as an attribute is copied for each reference to
// it, so within a function the size is linear in those of the graphs that it is given.
struct Size {
  void Add(const Size& other, double times, int at_depth) {
    nodes = std::min(nodes + times * other.nodes, kCountless);
    depth = std::min(std::max(depth, at_depth + other.depth), kMaxGraphNesting + 1);
    for (const auto& [name, count] : other.copies) {
      double& total = copies[name];
      total = std::min(total + times * count, kCountless);
    }
  }

  double nodes = 0;
  int depth = 0;
  absl::flat_hash_map<std::string_view, double> copies;  // Of each graph attribute.
};

// The call that contributes most by some measure, for an error to name.
struct Record {
  // A callee is measured before its caller, which wins a tie.
  void Offer(const Node& other, double other_amount) {
    const bool is_outer = call != nullptr && call->graph().function() != other.graph().function();
    if (other_amount < amount || (other_amount == amount && !is_outer)) return;
    call = &other;
    amount = other_amount;
  }

  absl::Status Blame(const absl::Status& error) const {
    if (call == nullptr) return error;
    const absl::Status placed = Within(Describe(*call), error);
    const Function* caller = call->graph().function();
    return caller ? Within(StrCat("function ", QuotedName(caller->name())), placed) : placed;
  }

  const Node* call = nullptr;
  double amount = 0;
};

class Sizer {
 public:
  explicit Sizer(absl::FunctionRef<bool(const Node&)> is_chosen) : is_chosen_(is_chosen) {}

  absl::StatusOr<Size> OfModel(const Model& model) {
    Size total = OfGraph(model.graph());
    while (!to_visit_.empty()) {
      const Function& function = *to_visit_.back();
      to_visit_.pop_back();
      total.Add(OfFunction(function), 1, 0);
    }
    GRAFT_RETURN_IF_ERROR(status_);
    return total;
  }

  Record largest() const { return largest_; }
  Record deepest() const { return deepest_; }

 private:
  Size OfGraph(const Graph& graph) {
    Size size;
    for (const Node& node : graph.nodes()) {
      ++size.nodes;
      const Function* callee = node.callee();
      if (callee != nullptr && is_chosen_(node)) {
        const double before = size.nodes;
        AddCall(node, size);
        largest_.Offer(node, size.nodes - before);
        deepest_.Offer(node, size.depth + graph.depth());
        continue;
      }
      if (callee != nullptr && kept_.insert(callee).second) to_visit_.push_back(callee);
      if (!node.has_subgraphs() && graph.function() == nullptr) continue;
      for (const Attribute& attribute : node.attributes()) {
        if (attribute.kind() == Attribute::Kind::kGraph ||
            attribute.kind() == Attribute::Kind::kGraphs) {
          size.Add(OfAttribute(attribute), 1, 1);
        }
      }
    }
    return size;
  }

  Size OfAttribute(const Attribute& attribute) {
    Size size;
    if (attribute.is_reference()) size.copies[attribute.reference()] = 1;
    for (const Graph* graph : attribute.graphs()) size.Add(OfGraph(*graph), 1, 0);
    return size;
  }

  Size OfFunction(const Function& function) {
    if (const auto found = sizes_.find(&function); found != sizes_.end()) return found->second;
    if (!Enter(function)) return {};
    Size size = OfGraph(function.body());
    open_.erase(&function);
    return sizes_[&function] = std::move(size);
  }

  void AddCall(const Node& call, Size& size) {
    const Function& callee = *call.callee();
    CheckArity(call, "inputs", call.num_inputs(), callee.body().inputs().size());
    CheckArity(call, "outputs", call.num_outputs(), callee.body().num_outputs());
    Size body = OfFunction(callee);
    for (const auto& [name, count] : std::exchange(body.copies, {})) {
      const Attribute* given = call.FindAttribute(name);
      if (given != nullptr) size.Add(OfAttribute(*given), count, body.depth);
      const Attribute* fallback = DefaultOf(callee, name);
      if (fallback != nullptr && (given == nullptr || given->is_reference())) {
        size.Add(OfDefault(callee, *fallback), count, body.depth);
      }
    }
    size.Add(body, 1, 0);
  }

  Size OfDefault(const Function& function, const Attribute& attribute) {
    if (const auto found = sizes_.find(&attribute); found != sizes_.end()) return found->second;
    if (!Enter(function)) return {};
    Size size = OfAttribute(attribute);
    open_.erase(&function);
    if (!std::exchange(size.copies, {}).empty()) {
      status_.Update(Invalid("function ", QuotedName(function.name()), ": the default of ",
                             Quoted(attribute.name()), " refers to a graph attribute"));
    }
    return sizes_[&attribute] = std::move(size);
  }

  bool Enter(const Function& function) {
    if (open_.size() > kMaxCallDepth) {
      status_.Update(Invalid("calls are nested more than ", kMaxCallDepth, " deep"));
    } else if (status_.ok() && !open_.insert(&function).second) {
      status_.Update(Invalid("function ", QuotedName(function.name()), " calls itself"));
    }
    return status_.ok();
  }

  void CheckArity(const Node& call, std::string_view what, size_t given, size_t declared) {
    if (given <= declared) return;
    status_.Update(Invalid(Describe(call), " has ", given, " ", what, ", but function ",
                           QuotedName(call.op_name()), " has ", declared));
  }

  absl::FunctionRef<bool(const Node&)> is_chosen_;
  absl::flat_hash_map<const void*, Size> sizes_;  // Of functions and of their defaults.
  absl::flat_hash_set<const Function*> open_;
  absl::flat_hash_set<const Function*> kept_;
  std::vector<const Function*> to_visit_;
  Record largest_;
  Record deepest_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<int64_t> CountInlinedNodes(const Model& model,
                                          absl::FunctionRef<bool(const Node&)> is_chosen,
                                          int64_t max_nodes) {
  Sizer sizer(is_chosen);
  GRAFT_ASSIGN_OR_RETURN(const Size size, sizer.OfModel(model));
  if (size.nodes > static_cast<double>(max_nodes)) {
    return sizer.largest().Blame(
        Invalid("inlining would make more than ", max_nodes, " nodes, which is the limit"));
  }
  if (size.depth > kMaxGraphNesting) {
    return sizer.deepest().Blame(Invalid("inlining would nest subgraphs more than ",
                                         kMaxGraphNesting, " deep, which is the limit"));
  }
  return static_cast<int64_t>(size.nodes);
}

const Attribute* DefaultOf(const Function& function, std::string_view name) {
  for (const Attribute& attribute : function.defaults()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::string QuotedName(const OpName& name) {
  return Quoted(
      StrCat(name.domain, ":", name.type, name.overload.empty() ? "" : ":", name.overload));
}

}  // namespace graft::internal
