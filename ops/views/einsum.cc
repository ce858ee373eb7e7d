#include "graft/ops/views/einsum.h"

#include <algorithm>
#include <cstdint>
#include <string>

namespace graft {
namespace {

constexpr int64_t kFirstOfEllipsis = 256;
constexpr size_t kNone = std::string_view::npos;

IntList LabelsOf(std::string_view term, int64_t ellipsis_rank) {
  IntList labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (term.substr(i, 3) != "...") {
      labels.push_back(static_cast<unsigned char>(term[i]));
      continue;
    }
    for (int64_t axis = ellipsis_rank; axis-- > 0;) labels.push_back(kFirstOfEllipsis + axis);
    i += 2;
  }
  return labels;
}

}  // namespace

std::optional<std::vector<IntList>> EinsumLabels(std::string_view equation,
                                                 absl::Span<const int> ranks) {
  std::string text(equation);
  text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
  const size_t arrow = text.find("->");
  const std::string_view left = std::string_view(text).substr(0, arrow);
  std::vector<IntList> terms;
  int64_t widest = 0;
  size_t start = 0;
  for (const int rank : ranks) {
    if (start > left.size()) return std::nullopt;
    const std::string_view term = left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    const int64_t ellipsis_rank = rank - static_cast<int64_t>(LabelsOf(term, 0).size());
    terms.push_back(LabelsOf(term, std::max<int64_t>(ellipsis_rank, 0)));
    if (static_cast<int>(terms.back().size()) != rank) return std::nullopt;
    widest = std::max(widest, ellipsis_rank);
  }
  if (start <= left.size()) return std::nullopt;
  std::string result = arrow != kNone ? text.substr(arrow + 2) : "...";
  for (char letter = 'A'; arrow == kNone && letter <= 'z'; ++letter) {
    if (std::count(left.begin(), left.end(), letter) == 1) result += letter;
  }
  terms.push_back(LabelsOf(result, widest));
  return terms;
}

}  // namespace graft
