#include "graft/cli/json.h"

#include <nlohmann/json.hpp>

namespace graft::cli {

std::string JsonString(std::string_view text) {
  using Json = nlohmann::json;
  return Json(text).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace graft::cli
