#include "graft/ir/status.h"

namespace graft {

absl::Status internal::InvalidOf(std::initializer_list<Piece> pieces) {
  return absl::InvalidArgumentError(JoinPieces(pieces));
}

absl::Status Within(std::string_view place, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), StrCat(place, ": ", MessageOf(status)));
}

}  // namespace graft
