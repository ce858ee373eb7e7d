#include "graft/cli/pair_flags.h"

#include "absl/strings/ascii.h"
#include "graft/cli/values.h"

namespace graft::cli {
namespace {

absl::Status AppendPair(const std::string& text, const char* shape, Pairs& pairs) {
  const size_t equals = text.find('=');
  std::string left = text.substr(0, equals);
  absl::StripAsciiWhitespace(&left);
  if (equals == std::string::npos || left.empty()) return Invalid(Quoted(text), " is not ", shape);
  pairs.emplace_back(left, text.substr(equals + 1));
  absl::StripAsciiWhitespace(&pairs.back().second);
  return absl::OkStatus();
}

}  // namespace

void DeclarePair(Command& command, const char* flag, const char* shape, Pairs& target,
                 const char* help) {
  const auto take = [shape, &target](const std::string& text) {
    return AppendPair(text, shape, target);
  };
  command.Repeated(flag, shape, take, help);
}

void DeclarePairList(Command& command, const char* flag, const char* shape, Pairs& target,
                     const char* help) {
  const auto take = [shape, &target](const std::string& text) {
    std::vector<std::string> items;
    GRAFT_RETURN_IF_ERROR(AppendList(text, Items::kNames, items));
    bool is_in_brackets = false;
    for (const std::string& item : items) {
      // The commas of "y=float[2,3]" separate no pairs.
      if (is_in_brackets && item.find('=') == std::string::npos) {
        StrAppend(target.back().second, ",", item);
      } else {
        GRAFT_RETURN_IF_ERROR(AppendPair(item, shape, target));
      }
      const std::string& right = target.back().second;
      const size_t bracket = right.find_last_of("[]");
      is_in_brackets = bracket != std::string::npos && right[bracket] == '[';
    }
    return absl::OkStatus();
  };
  command.Repeated(flag, shape, take, help);
}

}  // namespace graft::cli
