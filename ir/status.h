// Making and passing on errors.

#ifndef GRAFT_IR_STATUS_H_
#define GRAFT_IR_STATUS_H_

#include <initializer_list>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/strings.h"

namespace graft {
namespace internal {

// Being cold, it makes the compiler optimize the paths that lead here for size.
[[gnu::cold]] absl::Status InvalidOf(std::initializer_list<Piece> pieces);

}  // namespace internal

// The error for a model or an argument that is at fault.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return internal::InvalidOf({internal::Piece(parts)...});
}

inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// `status` with "place: " before its message. Success stays success.
absl::Status Within(std::string_view place, const absl::Status& status);

}  // namespace graft

#define GRAFT_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status graft_status = (expression); !graft_status.ok()) { \
      return graft_status;                                              \
    }                                                                   \
  } while (false)

#define GRAFT_ASSIGN_OR_RETURN(target, expression) \
  GRAFT_INTERNAL_ASSIGN(GRAFT_INTERNAL_JOIN(graft_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GRAFT_INTERNAL_ASSIGN(result, target, expression) \
  auto result = (expression);                             \
  if (!result.ok()) return std::move(result).status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define GRAFT_INTERNAL_JOIN(a, b) GRAFT_INTERNAL_PASTE(a, b)
#define GRAFT_INTERNAL_PASTE(a, b) a##b

#endif  // GRAFT_IR_STATUS_H_
