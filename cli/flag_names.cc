#include "graft/cli/flag_names.h"

#include <algorithm>
#include <utility>

namespace graft::cli {
namespace {

// The options whose flag is more than their name with hyphens.
constexpr std::pair<std::string_view, std::string_view> kIrregular[] = {
    {"caffe2", "--from caffe2"},
    {"init", "--init INIT_NET"},
    {"data=keep", "--keep-data"},
    {"fix_inputs(shapes)", "--input-shape"},
    {"fix_inputs({NAME: DIMS})", "--input-shape NAME:DIMS"},
    {"fix_inputs(dims)", "--dim"},
    {"max_elements=None", "--full"},
};

// Empty if `option` is not the name of one.
std::string FlagOf(std::string_view option) {
  for (const auto& [name, flag] : kIrregular) {
    if (name == option) return std::string(flag);
  }
  const auto is_of_name = [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; };
  if (option.empty() || !std::all_of(option.begin(), option.end(), is_of_name)) return "";
  std::string flag = "--" + std::string(option);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

}  // namespace

std::string WithFlags(std::string_view message) {
  std::string text;
  for (size_t at = 0; at < message.size(); ++at) {
    const char mark = message[at];
    const bool starts_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '(';
    const size_t end = starts_word && (mark == '`' || mark == '\'') ? message.find(mark, at + 1)
                                                                    : std::string_view::npos;
    if (end == std::string_view::npos) {
      text += mark;
      continue;
    }
    const std::string flag = mark == '`' ? FlagOf(message.substr(at + 1, end - at - 1)) : "";
    text += flag.empty() ? message.substr(at, end + 1 - at) : flag;
    at = end;
  }
  return text;
}

}  // namespace graft::cli
