#include "graft/passes/common/names.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "graft/ir/strings.h"

namespace graft::internal {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxSlips = 3;
constexpr size_t kMaxComparedSize = 128;
constexpr size_t kMaxSuggestions = 5;
constexpr size_t kMaxListed = 12;

// How many letters are added, dropped, changed or swapped with the next, whatever their case.
size_t CountSlips(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string WhyMissing(Graph& main, std::string_view name) {
  for (const Node& node : main.nodes()) {
    if (node.name() != name || node.output() == nullptr) continue;
    return StrCat("it is a node, whose first result is ", Quoted(node.output()->name()));
  }
  std::string reason;
  std::vector<std::string_view> names;
  ForEachGraph(main, [&](Graph& graph) {
    ForEachValue(graph, [&](Value& value) {
      if (&graph == &main) {
        names.push_back(value.name());
      } else if (value.name() == name) {
        reason = StrCat("it is inside a subgraph of ", Describe(*graph.owner()));
      }
    });
  });
  if (!reason.empty()) return reason;
  const std::vector<std::string_view> similar = SimilarNames(name, names);
  return similar.empty() ? "" : StrCat("similar names are ", QuotedList(similar));
}

}  // namespace

bool MatchesPattern(std::string_view pattern, std::string_view name) {
  size_t star = pattern.find('*');
  if (star == kNone || name.substr(0, star) != pattern.substr(0, star)) return false;
  name.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != kNone;
       pattern.remove_prefix(star + 1)) {
    const size_t found = name.find(pattern.substr(0, star));
    if (found == kNone) return false;
    name.remove_prefix(found + star);
  }
  return name.size() >= pattern.size() && name.substr(name.size() - pattern.size()) == pattern;
}

std::optional<ElementType> ElementTypeAsTyped(std::string_view name) {
  std::string lower(name);
  absl::AsciiStrToLower(&lower);
  const std::optional<ElementType> element = ElementTypeNamed(lower == "float32"   ? "float"
                                                              : lower == "float64" ? "double"
                                                                                   : lower);
  return element != ElementType::kUndefined ? element : std::nullopt;
}

std::vector<std::string_view> NearNames(std::string_view name,
                                        absl::Span<const std::string_view> names) {
  if (name.size() > kMaxComparedSize) return {};
  const size_t most = std::min(name.size() / 3, kMaxSlips);
  std::vector<std::string_view> by_slips[kMaxSlips + 1];
  for (const std::string_view other : names) {
    if (other.size() > name.size() + most || name.size() > other.size() + most) continue;
    if (const size_t slips = CountSlips(name, other); slips <= most)
      by_slips[slips].push_back(other);
  }
  std::vector<std::string_view> near;
  for (const auto& group : by_slips) near.insert(near.end(), group.begin(), group.end());
  return near;
}

std::vector<std::string_view> SimilarNames(std::string_view name,
                                           absl::Span<const std::string_view> names) {
  std::vector<std::string_view> similar = NearNames(name, names);
  similar.resize(std::min(similar.size(), kMaxSuggestions));
  for (const std::string_view other : names) {
    if (similar.size() < kMaxSuggestions && other.find(name) != kNone &&
        std::find(similar.begin(), similar.end(), other) == similar.end()) {
      similar.push_back(other);
    }
  }
  return similar;
}

std::string QuotedList(absl::Span<const std::string_view> names) {
  std::vector<std::string_view> distinct;
  std::string text;
  for (const std::string_view name : names) {
    if (std::find(distinct.begin(), distinct.end(), name) != distinct.end()) continue;
    if (distinct.size() == kMaxListed) return text + ", ...";
    StrAppend(text, distinct.empty() ? "" : ", ", Quoted(name));
    distinct.push_back(name);
  }
  return text.empty() ? "none" : text;
}

void ForEachValue(const Graph& graph, absl::FunctionRef<void(Value&)> visit) {
  for (Value* input : graph.inputs()) visit(*input);
  for (Value& value : graph.initializers()) {
    if (!value.is_input()) visit(value);
  }
  for (const Node& node : graph.nodes()) {
    for (Value* result : node.outputs()) {
      if (result != nullptr) visit(*result);
    }
  }
}

absl::Status NoSuchValue(Graph& main, std::string_view name) {
  const std::string reason = WhyMissing(main, name);
  return absl::NotFoundError(StrCat("the main graph has no value named ", Quoted(name),
                                    reason.empty() ? "" : ": ", reason));
}

}  // namespace graft::internal
