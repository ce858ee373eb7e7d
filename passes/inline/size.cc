#include "graft/passes/inline/size.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/passes/inline/bulk.h"

namespace graft::internal {
namespace {

// Counts stop here, far past any limit, so that their products stay finite.
constexpr double kCountless = 1e30;

// The limit on nodes covers this much of each node, graph, bound attribute and passed name.
constexpr uint64_t kUsualBytes = 512;
// What passes that may come to a fixed amount, and a multiple of the data that it is copied from.
// So every layer of a deep model may have its copy of a large table.
constexpr double kMaxExtraBytes = 64 << 20;
constexpr double kMaxCopies = 128;

double Extra(uint64_t bytes) { return static_cast<double>(bytes - std::min(bytes, kUsualBytes)); }

void Grow(double& total, double amount) { total = std::min(total + amount, kCountless); }

// The call's inputs and results lend their names to values of the body.
uint64_t LongestName(const Node& call) {
  size_t longest = 0;
  const auto offer = [&](const Value* value) {
    if (value != nullptr) longest = std::max(longest, value->name().size());
  };
  for (const Use& use : call.operands()) offer(use.value());
  for (const Value* result : call.outputs()) offer(result);
  return longest;
}

bool IsOfGraphs(const Attribute& attribute) {
  return attribute.kind() == Attribute::Kind::kGraph ||
         attribute.kind() == Attribute::Kind::kGraphs;
}

// The size of inlined code. An attribute of a call is copied for each reference to it, so within a
// function the size is linear in those of the attributes that it is given.
struct Size {
  // For a callee's body, whose references are to other attributes.
  void AddFixed(const Size& other, double times, int at_depth) {
    Grow(nodes, times * other.nodes);
    Grow(operands, times * other.operands);
    Grow(extra_bytes, times * other.extra_bytes);
    depth = std::min(std::max(depth, at_depth + other.depth), kMaxGraphNesting + 1);
  }

  void Add(const Size& other, double times, int at_depth) {
    AddFixed(other, times, at_depth);
    for (const auto& [name, count] : other.copies) Grow(copies[name], times * count);
    for (const auto& [name, count] : other.data_copies) Grow(data_copies[name], times * count);
  }

  double nodes = 0;
  double operands = 0;
  double extra_bytes = 0;
  int depth = 0;
  absl::flat_hash_map<std::string_view, double> copies;       // Of each graph attribute.
  absl::flat_hash_map<std::string_view, double> data_copies;  // Of each other attribute.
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
    Size total = OfGraph(model.graph(), /*is_copied=*/false);
    while (!to_visit_.empty()) {
      const Function& function = *to_visit_.back();
      to_visit_.pop_back();
      total.AddFixed(OfFunction(function), 1, 0);
    }
    GRAFT_RETURN_IF_ERROR(status_);
    return total;
  }

  Record largest() const { return largest_; }
  Record deepest() const { return deepest_; }
  Record bulkiest() const { return bulkiest_; }
  double max_extra_bytes() const { return kMaxExtraBytes + kMaxCopies * source_bytes_; }

 private:
  // Call it once for each thing that is copied.
  double Weigh(const Bulk& bulk) {
    source_bytes_ += static_cast<double>(bulk.data);
    return Extra(bulk.data + bulk.parts);
  }

  Size OfGraph(const Graph& graph, bool is_copied) {
    Size size;
    if (is_copied) size.extra_bytes = Weigh(BulkOf(graph));
    for (const Node& node : graph.nodes()) {
      ++size.nodes;
      size.operands += static_cast<double>(node.num_inputs());
      if (is_copied) size.extra_bytes += Weigh(BulkOf(node));
      const Function* callee = node.callee();
      if (callee != nullptr && is_chosen_(node)) {
        const double nodes_before = size.nodes;
        const double bytes_before = size.extra_bytes;
        AddCall(node, size);
        largest_.Offer(node, size.nodes - nodes_before);
        bulkiest_.Offer(node, size.extra_bytes - bytes_before);
        deepest_.Offer(node, size.depth + graph.depth());
        continue;
      }
      if (callee != nullptr && kept_.insert(callee).second) to_visit_.push_back(callee);
      if (!node.has_subgraphs() && graph.function() == nullptr) continue;
      for (const Attribute& attribute : node.attributes()) {
        if (IsOfGraphs(attribute)) {
          size.Add(OfAttribute(attribute, is_copied), 1, 1);
        } else if (attribute.is_reference()) {
          ++size.data_copies[attribute.reference()];
        }
      }
    }
    return size;
  }

  Size OfAttribute(const Attribute& attribute, bool is_copied) {
    Size size;
    if (attribute.is_reference()) size.copies[attribute.reference()] = 1;
    for (const Graph* graph : attribute.graphs()) size.Add(OfGraph(*graph, is_copied), 1, 0);
    return size;
  }

  const Size& OfFunction(const Function& function) {
    if (const auto found = sizes_.find(&function); found != sizes_.end()) return found->second;
    if (!Enter(function)) return sizes_[nullptr];
    Size size = OfGraph(function.body(), /*is_copied=*/true);
    // As if every call took the defaults, which spares each a search for those that it does.
    for (const Attribute& fallback : function.defaults()) {
      const auto found = size.data_copies.find(fallback.name());
      if (found != size.data_copies.end()) {
        Grow(size.extra_bytes, found->second * Weigh(BulkOf(fallback)));
      }
    }
    open_.erase(&function);
    return sizes_[&function] = std::move(size);
  }

  void AddCall(const Node& call, Size& size) {
    const Function& callee = *call.callee();
    CheckArity(call, "inputs", call.num_inputs(), callee.body().inputs().size());
    CheckArity(call, "outputs", call.num_outputs(), callee.body().num_outputs());
    const Size& body = OfFunction(callee);
    for (const auto& [name, count] : body.copies) {
      const Attribute* given = call.FindAttribute(name);
      if (given != nullptr) size.Add(OfAttribute(*given, /*is_copied=*/true), count, body.depth);
      const Attribute* fallback = DefaultOf(callee, name);
      if (fallback != nullptr && (given == nullptr || given->is_reference())) {
        size.Add(OfDefault(callee, *fallback), count, body.depth);
      }
    }
    for (const Attribute& given : call.attributes()) {
      const auto found = body.data_copies.find(given.name());
      if (found == body.data_copies.end()) continue;
      if (given.is_reference()) {
        Grow(size.data_copies[given.reference()], found->second);
      } else {
        Grow(size.extra_bytes, found->second * Weigh(BulkOf(given)));
      }
    }
    Grow(size.extra_bytes, body.operands * Extra(LongestName(call)));
    size.AddFixed(body, 1, 0);
  }

  Size OfDefault(const Function& function, const Attribute& attribute) {
    if (const auto found = sizes_.find(&attribute); found != sizes_.end()) return found->second;
    if (!Enter(function)) return {};
    Size size = OfAttribute(attribute, /*is_copied=*/true);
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
  absl::node_hash_map<const void*, Size> sizes_;  // Of functions and of their defaults.
  absl::flat_hash_set<const Function*> open_;
  absl::flat_hash_set<const Function*> kept_;
  std::vector<const Function*> to_visit_;
  Record largest_;
  Record deepest_;
  Record bulkiest_;
  double source_bytes_ = 0;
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
  if (size.extra_bytes > sizer.max_extra_bytes()) {
    return sizer.bulkiest().Blame(absl::ResourceExhaustedError(StrCat(
        "inlining would copy more than ", static_cast<uint64_t>(sizer.max_extra_bytes()) >> 20,
        " MiB of operands, attributes, names and data, which is the limit for this model")));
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
