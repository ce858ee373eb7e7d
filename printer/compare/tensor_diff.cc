#include "graft/printer/compare/tensor_diff.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>

#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"

namespace graft::diff {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{1} << 18;

struct Mismatches {
  int64_t count = 0;
  int64_t first = 0;
  double largest = 0;

  void Add(int64_t index, double gap) {
    if (count++ == 0) first = index;
    if (gap > largest) largest = gap;
  }
};

template <typename T>
T Load(const char* bytes) {
  T number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// 0 for the types whose distances are not reported.
double FloatAt(ElementType element, const char* bytes) {
  switch (element) {
    case ElementType::kFloat:
      return Load<float>(bytes);
    case ElementType::kDouble:
      return Load<double>(bytes);
    case ElementType::kFloat16:
      return Float16ToFloat(Load<uint16_t>(bytes));
    case ElementType::kBfloat16:
      return Bfloat16ToFloat(Load<uint16_t>(bytes));
    default:
      return 0;
  }
}

void CompareChunk(const Tensor& tensor, uint64_t offset, std::string_view a, std::string_view b,
                  Mismatches& mismatches) {
  const size_t bits = BitsOf(tensor.element());
  const auto start = static_cast<int64_t>(offset * 8 / bits);
  const int64_t end = std::min(tensor.count(), start + static_cast<int64_t>(a.size() * 8 / bits));
  for (int64_t index = start; index < end; ++index) {
    const size_t bit = (index - start) * bits;
    const char* x = &a[bit / 8];
    const char* y = &b[bit / 8];
    const bool differs = bits < 8 ? (static_cast<uint8_t>(*x ^ *y) >> bit % 8) % (1 << bits) != 0
                                  : std::memcmp(x, y, bits / 8) != 0;
    if (!differs) continue;
    mismatches.Add(index, std::abs(FloatAt(tensor.element(), x) - FloatAt(tensor.element(), y)));
  }
}

absl::StatusOr<Mismatches> FindMismatches(const Tensor& a, const Tensor& b) {
  Mismatches mismatches;
  for (size_t i = 0; i < std::min(a.strings().size(), b.strings().size()); ++i) {
    if (a.strings()[i] != b.strings()[i]) mismatches.Add(static_cast<int64_t>(i), 0);
  }
  std::string x;
  std::string y;
  for (uint64_t offset = 0; offset < a.byte_size(); offset += kChunkBytes) {
    x.resize(std::min(kChunkBytes, a.byte_size() - offset));
    y.resize(x.size());
    GRAFT_RETURN_IF_ERROR(a.Read(offset, absl::MakeSpan(x)));
    GRAFT_RETURN_IF_ERROR(b.Read(offset, absl::MakeSpan(y)));
    if (x != y) CompareChunk(a, offset, x, y, mismatches);
  }
  return mismatches;
}

std::string PositionOf(int64_t index, absl::Span<const int64_t> dims) {
  std::string position;
  for (auto dim = dims.rbegin(); dim != dims.rend(); index /= *dim++) {
    position = StrCat(index % *dim, position.empty() ? "" : ",", position);
  }
  return StrCat("[", position, "]");
}

absl::StatusOr<std::string> CompareSparse(const Tensor& a, const Tensor& b) {
  GRAFT_ASSIGN_OR_RETURN(std::string how, CompareTensors(*a.sparse_values(), *b.sparse_values()));
  if (!how.empty()) return how;
  const Tensor* x = a.sparse_indices();
  const Tensor* y = b.sparse_indices();
  if (x != nullptr && y != nullptr) {
    GRAFT_ASSIGN_OR_RETURN(how, CompareTensors(*x, *y));
  }
  return how.empty() && (x == nullptr) == (y == nullptr) ? "" : "in its indices";
}

}  // namespace

absl::StatusOr<std::string> CompareTensors(const Tensor& a, const Tensor& b) {
  if (a.element() != b.element() || a.is_sparse() != b.is_sparse()) return "in type";
  if (a.dims() != b.dims()) return "in shape";
  if (a.is_sparse()) return CompareSparse(a, b);
  if (BitsOf(a.element()) == 0 && a.element() != ElementType::kString) {
    return RiderBytes(a.rider()) == RiderBytes(b.rider()) ? "" : "in data of an unknown type";
  }
  GRAFT_ASSIGN_OR_RETURN(const Mismatches found, FindMismatches(a, b));
  if (found.count == 0) return "";
  std::string how = a.count() == 1
                        ? "in value"
                        : StrCat("in ", found.count, " of ", a.count(), " elements, first at ",
                                 PositionOf(found.first, a.dims()));
  if (found.largest > 0 && found.largest < 1e38) {
    StrAppend(how, a.count() == 1 ? ", by " : ", by at most ", static_cast<float>(found.largest));
  }
  return how;
}

}  // namespace graft::diff
