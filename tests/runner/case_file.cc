#include "graft/tests/runner/case_file.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graft/ir/status.h"

namespace graft::testing {
namespace {

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

struct DirectiveLine {
  std::string_view key;
  std::string_view value;
  bool is_default = false;
};

// Nothing if the line is a part of a model, or a comment.
std::optional<DirectiveLine> AsDirective(std::string_view line) {
  if (!TakePrefix(line, "# ")) return std::nullopt;
  DirectiveLine directive;
  directive.is_default = TakePrefix(line, "default ");
  const size_t colon = line.find(':');
  directive.key = Trim(line.substr(0, colon));
  if (colon != std::string_view::npos) directive.value = Trim(line.substr(colon + 1));
  std::string_view word = directive.key;
  TakePrefix(word, "expect ");
  const bool is_key =
      !word.empty() && word.front() != '-' &&
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string_view::npos;
  return is_key ? std::optional(directive) : std::nullopt;
}

class Splitter {
 public:
  Splitter(std::string_view text, CaseFile& file) : rest_(text), file_(file) {}

  absl::Status Run() {
    TakePrefix(rest_, "\xEF\xBB\xBF");
    while (!rest_.empty()) {
      const std::string_view line = TakeLine();
      if (const std::optional<DirectiveLine> directive = AsDirective(line)) {
        GRAFT_RETURN_IF_ERROR(Apply(*directive));
      } else if (case_.input.line == 0 && IsModelText(line)) {
        case_.input = {line, line_};
      }
      if (case_.input.line != 0) Extend(case_.input, line);
    }
    if (case_.input.line == 0) return absl::OkStatus();
    return Invalid(case_.input.line, ": this case has no '# expect' line");
  }

 private:
  static bool IsModelText(std::string_view line) {
    return !Trim(line).empty() && Trim(line).front() != '#';
  }

  static void Extend(Passage& passage, std::string_view line) {
    passage.text = {passage.text.data(),
                    static_cast<size_t>(line.data() + line.size() - passage.text.data())};
  }

  std::string_view PeekLine() const { return rest_.substr(0, rest_.find('\n') + 1); }
  std::string_view TakeLine() {
    const std::string_view line = PeekLine();
    rest_.remove_prefix(line.size());
    ++line_;
    return line;
  }

  absl::Status Apply(const DirectiveLine& directive) {
    std::string_view key = directive.key;
    if (key == "expect" || TakePrefix(key, "expect ")) return EndCase(key, directive.value);
    file_.directives.push_back({std::string(key), std::string(directive.value), line_});
    (directive.is_default ? defaults_ : case_.directives).push_back(&file_.directives.back());
    return absl::OkStatus();
  }

  absl::Status EndCase(std::string_view ending, std::string_view message) {
    if (case_.input.line == 0) return Invalid(line_, ": there is no model before '# expect'");
    case_.message = message;
    if (ending == "expect" && message.empty()) {
      case_.expects = Case::Expects::kModel;
      case_.output = {rest_.substr(0, 0), line_ + 1};
      while (!Trim(PeekLine()).empty() && rest_.front() != '#') Extend(case_.output, TakeLine());
    } else if (ending == "unchanged") {
      case_.expects = Case::Expects::kUnchanged;
    } else if ((ending == "declined" || ending == "error") && !message.empty()) {
      case_.expects = ending == "error" ? Case::Expects::kError : Case::Expects::kDeclined;
    } else {
      return Invalid(line_, ": a case ends in '# expect:', '# expect unchanged', ",
                     "'# expect declined: REASON' or '# expect error: TEXT'");
    }
    case_.directives.insert(case_.directives.begin(), defaults_.begin(), defaults_.end());
    file_.cases.push_back(std::exchange(case_, {}));
    return absl::OkStatus();
  }

  std::string_view rest_;
  CaseFile& file_;
  int line_ = 0;
  std::vector<Directives::Entry*> defaults_;
  Case case_;
};

}  // namespace

absl::Status SplitCases(std::string_view text, CaseFile& file) {
  return Splitter(text, file).Run();
}

}  // namespace graft::testing
