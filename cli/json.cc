#include "graft/cli/json.h"

#include <nlohmann/json.hpp>

namespace graft::cli {

std::string JsonText(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string JsonString(std::string_view text) { return JsonText(Json(text)); }

}  // namespace graft::cli
