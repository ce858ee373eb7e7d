// Pieces of JSON for results that are written line by line.

#ifndef GRAFT_CLI_JSON_H_
#define GRAFT_CLI_JSON_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graft/ir/strings.h"

namespace graft::cli {

// Quoted, in ASCII. Invalid UTF-8 becomes U+FFFD.
std::string JsonString(std::string_view text);

template <typename Number>
std::string JsonNumber(const std::optional<Number>& number) {
  return number ? StrCat(*number) : "null";
}

}  // namespace graft::cli

#endif  // GRAFT_CLI_JSON_H_
