#include "graft/passes/rules/common/sums.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "graft/passes/rules/common/operands.h"

namespace graft {

bool SumsMayMerge(absl::Span<const double> first, absl::Span<const double> second,
                  ElementType type) {
  const double spread = BitsOf(type) == 16 ? 0x1p4 : 0x1p10;
  // Among learned biases some element is small by chance, so one counts only if it would be lost.
  const double element_spread = BitsOf(type) == 16 ? 0x1p10 : 0x1p18;
  double first_peak = 0, second_peak = 0, merged_peak = 0;
  for (size_t i = 0; i < std::max(first.size(), second.size()); ++i) {
    const double a = first[first.size() == 1 ? 0 : i], b = second[second.size() == 1 ? 0 : i];
    const double merged = std::abs(a + b);
    if (!(merged <= LargestOf(type))) return false;
    if (a != 0 && b != 0) {
      const bool loses_second = std::abs(a) > element_spread * std::abs(b);
      const bool loses_first = std::abs(b) > spread * std::max(std::abs(a), 1.0);
      const bool cancels = std::abs(a) > spread * std::max(merged, 1.0);
      if (loses_second || loses_first || cancels) return false;
    }
    first_peak = std::max(first_peak, std::abs(a));
    second_peak = std::max(second_peak, std::abs(b));
    merged_peak = std::max(merged_peak, merged);
  }
  return second_peak == 0 ||
         (first_peak <= spread * second_peak && first_peak <= 16 * std::max(merged_peak, 1.0));
}

}  // namespace graft
