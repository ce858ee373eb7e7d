// The window of a convolution or a pool, axis by axis.

#ifndef GRAFT_OPS_VIEWS_WINDOWS_H_
#define GRAFT_OPS_VIEWS_WINDOWS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"

namespace graft {

struct WindowAxis {
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;  // As listed, whatever `auto_pad` says.
  int64_t pad_after;
};

// Spatial axis `axis` of `count`, with the defaults. Nothing if a list has another length.
inline std::optional<WindowAxis> WindowAxisOf(const WindowOp& window, size_t axis, size_t count) {
  const IntSpan strides = window.strides();
  const IntSpan dilations = window.dilations();
  const IntSpan pads = window.pads();
  const auto fits = [](IntSpan list, size_t size) { return list.empty() || list.size() == size; };
  if (!fits(strides, count) || !fits(dilations, count) || !fits(pads, 2 * count)) {
    return std::nullopt;
  }
  const auto at = [](IntSpan list, size_t i, int64_t absent) {
    return list.empty() ? absent : list[i];
  };
  return WindowAxis{at(strides, axis, 1), at(dilations, axis, 1), at(pads, axis, 0),
                    at(pads, count + axis, 0)};
}

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_WINDOWS_H_
