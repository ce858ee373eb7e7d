// JSON, as a tree or, for results that grow with the model, piece by piece.

#ifndef GRAFT_CLI_JSON_H_
#define GRAFT_CLI_JSON_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "graft/ir/strings.h"

namespace graft::cli {

using Json = nlohmann::ordered_json;

// Both give ASCII, where invalid UTF-8 becomes U+FFFD.
std::string JsonText(const Json& json);
std::string JsonString(std::string_view text);

template <typename Number>
std::string JsonNumber(const std::optional<Number>& number) {
  return number ? StrCat(*number) : "null";
}

}  // namespace graft::cli

#endif  // GRAFT_CLI_JSON_H_
