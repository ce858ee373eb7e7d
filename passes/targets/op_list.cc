#include "graft/passes/targets/op_list.h"

#include <algorithm>
#include <utility>

#include "graft/ir/model.h"
#include "graft/ir/strings.h"
#include "graft/passes/common/names.h"

namespace graft {
namespace {

constexpr size_t kMaxNotices = 10;
constexpr size_t kMaxSearches = 100;
constexpr size_t kMinBeginning = 4;

void AppendSpellings(std::string_view domain, std::string_view type,
                     std::vector<std::string>& spellings) {
  spellings.emplace_back(type);
  for (const char* separator : {".", ":"}) {
    spellings.push_back(StrCat(domain.empty() ? "ai.onnx" : domain, separator, type));
    if (domain.empty()) spellings.push_back(StrCat(separator, type));
  }
}

// Empty if none is near. A name that `entry` only begins, as "BatchNorm" does, is the last resort.
std::string_view Nearest(std::string_view entry, const std::vector<std::string>& names) {
  const std::vector<std::string_view> views(names.begin(), names.end());
  const std::vector<std::string_view> near = internal::NearNames(entry, views);
  if (!near.empty()) return near[0];
  for (const std::string_view name : views) {
    if (entry.size() >= kMinBeginning && name.substr(0, entry.size()) == entry) return name;
  }
  return {};
}

}  // namespace

bool OpList::Contains(std::string_view domain, std::string_view type) const {
  std::vector<std::string> spellings;
  AppendSpellings(domain, type, spellings);
  return std::any_of(spellings.begin(), spellings.end(),
                     [&](std::string_view spelling) { return entries_.contains(spelling); });
}

bool OpList::Contains(const OpName& op) {
  if (op.id >= answers_.size()) answers_.resize(op.id + 1);
  Answer& answer = answers_[op.id];
  if (answer == Answer::kNotAsked) {
    answer = Contains(op.domain, op.type) ? Answer::kYes : Answer::kNo;
  }
  return answer == Answer::kYes;
}

// The model's own come first, and so win a tie.
std::vector<std::string> KnownSpellings(const Model& model) {
  std::vector<std::string> spellings;
  absl::flat_hash_set<const OpName*> seen;
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const OpName& op = node.op_name();
      if (seen.insert(&op).second) AppendSpellings(op.domain, op.type, spellings);
    }
  });
  for (int i = static_cast<int>(Op::kReturn) + 1; i < kNumOps; ++i) {
    AppendSpellings(DomainOf(static_cast<Op>(i)), NameOf(static_cast<Op>(i)), spellings);
  }
  return spellings;
}

void NoteMisspeltOps(const std::vector<std::string>& entries, const Model& model,
                     std::vector<std::string>& notices) {
  if (entries.empty()) return;
  const std::vector<std::string> known = KnownSpellings(model);
  absl::flat_hash_set<std::string_view> seen(known.begin(), known.end());
  size_t num_searches = 0;
  size_t num_misspelt = 0;
  for (const std::string_view entry : entries) {
    if (!seen.insert(entry).second) continue;
    const bool searches = num_misspelt < kMaxNotices && ++num_searches <= kMaxSearches;
    const std::string_view nearest = searches ? Nearest(entry, known) : "";
    // A back end may well have custom or Caffe2 operators that this model does not use.
    const bool may_be_custom = model.dialect() != Model::Dialect::kOnnx ||
                               entry.find_first_of(".:") != std::string_view::npos;
    if ((nearest.empty() && may_be_custom) || ++num_misspelt > kMaxNotices) continue;
    std::string notice = StrCat(Quoted(entry), " is neither a standard operator nor in the model");
    if (!nearest.empty()) StrAppend(notice, "; did you mean ", Quoted(nearest), "?");
    notices.push_back(std::move(notice));
  }
  if (num_misspelt > kMaxNotices) {
    notices.push_back(StrCat("and ", num_misspelt - kMaxNotices, " more unknown operators"));
  }
}

std::string LabelOf(const OpName& op) {
  return op.domain.empty() || op.domain == kCaffe2Domain ? std::string(op.type)
                                                         : StrCat(op.domain, ".", op.type);
}

}  // namespace graft
