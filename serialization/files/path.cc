#include "graft/serialization/files/path.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace graft {

std::optional<std::string> RealPath(const std::string& path) {
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) == nullptr) return std::nullopt;
  return resolved;
}

std::optional<std::string> RealFolder(std::string_view folder) {
  std::optional<std::string> real = RealPath(std::string(folder) + ".");
  if (real && real->back() != '/') real->push_back('/');
  return real;
}

bool StaysBelowFolder(std::string_view location) {
  if (location.empty() || location[0] == '/') return false;
  int depth = 0;
  while (!location.empty()) {
    const std::string_view part = location.substr(0, location.find('/'));
    location.remove_prefix(std::min(part.size() + 1, location.size()));
    if (part == "..") {
      if (--depth < 0) return false;
    } else if (!part.empty() && part != ".") {
      ++depth;
    }
  }
  return depth > 0;
}

}  // namespace graft
