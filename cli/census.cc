#include "graft/cli/census.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "graft/cli/files.h"
#include "graft/cli/table.h"
#include "graft/ir/strings.h"

namespace graft::cli {
namespace {

constexpr size_t kOperatorsShown = 10;

void CountTensor(const Tensor& tensor, Census& census, std::set<std::string_view>& files) {
  if (tensor.is_sparse()) {
    CountTensor(*tensor.sparse_values(), census, files);
    if (tensor.sparse_indices() != nullptr) CountTensor(*tensor.sparse_indices(), census, files);
    return;
  }
  census.weight_bytes += tensor.byte_size();
  for (const std::string_view text : tensor.strings()) census.weight_bytes += text.size();
  if (tensor.is_external()) census.external_bytes += tensor.byte_size();
  for (const Property& entry : tensor.external_data()) {
    if (entry.key == "location") files.insert(entry.value);
  }
}

struct Tally {
  const OpName* name = nullptr;
  uint64_t count = 0;
};

std::vector<Census::Operator> CommonestFirst(const std::vector<Tally>& tallies) {
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> counts;
  for (const Tally& tally : tallies) {
    if (tally.name != nullptr) counts[{tally.name->domain, tally.name->type}] += tally.count;
  }
  std::vector<Census::Operator> operators;
  operators.reserve(counts.size());
  for (const auto& [name, count] : counts) {
    operators.push_back({std::string(name.first), std::string(name.second), count});
  }
  std::stable_sort(operators.begin(), operators.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return operators;
}

// By function, so that the time is linear even if the result is not. CheckCalls bounds the depth.
uint64_t NodesOnceInlined(const Graph& graph, std::map<const Function*, uint64_t>& known) {
  constexpr uint64_t kCap = uint64_t{1} << 62;
  uint64_t total = 0;
  ForEachNode(graph, [&](const Node& node) {
    const Function* callee = node.callee();
    if (callee != nullptr && known.count(callee) == 0) {
      known.emplace(callee, NodesOnceInlined(callee->body(), known));
    }
    total = std::min(total + (callee != nullptr ? known[callee] : 1), kCap);
  });
  return total;
}

uint64_t NodesOnceInlined(const Model& model, const Census& census) {
  std::map<const Function*, uint64_t> known;
  return census.functions == 0 ? census.nodes : NodesOnceInlined(model.graph(), known);
}

struct Change {
  std::string label;
  uint64_t before = 0;
  uint64_t after = 0;

  uint64_t size() const { return std::max(before, after) - std::min(before, after); }
};

// The operators whose counts changed most, and one entry for all the others.
std::vector<Change> LargestChanges(const Census& before, const Census& after) {
  std::map<std::string, Change> by_label;
  for (const Census::Operator& op : before.operators) by_label[op.Label()].before += op.count;
  for (const Census::Operator& op : after.operators) by_label[op.Label()].after += op.count;
  std::vector<Change> changes;
  for (const auto& [label, change] : by_label) {
    if (change.size() > 0) changes.push_back({label, change.before, change.after});
  }
  std::stable_sort(changes.begin(), changes.end(),
                   [](const Change& a, const Change& b) { return a.size() > b.size(); });
  changes.resize(std::min(changes.size(), kOperatorsShown));

  Change others = {"others", before.nodes, after.nodes};
  for (const Change& change : changes) {
    others.before -= change.before;
    others.after -= change.after;
  }
  if (!changes.empty() && others.before + others.after > 0) changes.push_back(others);
  return changes;
}

}  // namespace

std::string Census::Operator::Label() const {
  return domain.empty() ? type : StrCat(domain, ":", type);
}

Census::Census(const Model& model) : functions(model.functions().size()) {
  std::vector<Tally> tallies;  // By OpName::id.
  std::set<std::string_view> files;
  ForEachGraph(model, [&](Graph& graph) {
    nodes += graph.num_nodes();
    subgraphs += graph.depth() > 0 ? 1 : 0;
    initializers += graph.num_initializers();
    for (const Value& value : graph.initializers()) CountTensor(*value.initializer(), *this, files);
    for (const Node& node : graph.nodes()) {
      const OpName& name = node.op_name();
      if (name.id >= tallies.size()) tallies.resize(name.id + size_t{1});
      tallies[name.id] = {&name, tallies[name.id].count + 1};
      for (const Attribute& attribute : node.attributes()) {
        for (const Tensor* tensor : attribute.tensors()) CountTensor(*tensor, *this, files);
      }
    }
  });
  operators = CommonestFirst(tallies);
  data_files.assign(files.begin(), files.end());
}

void BeforeAndAfter::Before(const Model& model, const std::string& path) {
  before_.emplace(model);
  inlined_nodes_ = NodesOnceInlined(model, *before_);
  file_size_ = FileSize(path);
}

std::string BeforeAndAfter::After(const Model& model, const std::string& path) const {
  const Census after(model);
  Table table("lrr");
  table.Add({"", "before", "after"});
  table.Add({"nodes", FormatCount(before_->nodes), FormatCount(after.nodes)});
  for (const Change& change : LargestChanges(*before_, after)) {
    table.Add({"  " + change.label, FormatCount(change.before), FormatCount(change.after)});
  }
  if (before_->functions + after.functions > 0) {
    table.Add({"functions", FormatCount(before_->functions), FormatCount(after.functions)});
    table.Add({"nodes if all is inlined", FormatCount(inlined_nodes_),
               FormatCount(NodesOnceInlined(model, after))});
  }
  if (macs_) table.Add({"multiply-adds", FormatCount(macs_->first), FormatCount(macs_->second)});
  table.Add({"weights", FormatBytes(before_->weight_bytes), FormatBytes(after.weight_bytes)});
  const auto size_text = [](std::optional<uint64_t> size) {
    return size.has_value() ? FormatBytes(*size) : "-";
  };
  table.Add({"model file", size_text(file_size_), size_text(FileSize(path))});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  table.Add({"time", "", FormatSeconds(elapsed.count())});
  return table.ToString();
}

}  // namespace graft::cli
