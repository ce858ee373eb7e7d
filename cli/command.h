// What a verb works with. A verb declares its arguments, calls Parse, and does its work:
//
//   absl::Status RunConvert(Command& command) {
//     Input input(command);
//     Output output(command);
//     std::optional<int64_t> opset;
//     command.Integer("--opset", opset, 1, "Convert to this opset");
//     GRAFT_RETURN_IF_ERROR(command.Parse());
//     ...
//
// The error that it returns is printed, unless its message is empty, and gives exit status 1, or 2
// if UsageError made it.

#ifndef GRAFT_CLI_COMMAND_H_
#define GRAFT_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/cli/console.h"
#include "graft/cli/extensions.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"

namespace graft::cli {

// Marks an error as the command line's fault. Success stays success.
absl::Status AsUsageError(absl::Status status);
bool IsUsageError(const absl::Status& status);

template <typename... Parts>
absl::Status UsageError(const Parts&... parts) {
  return AsUsageError(Invalid(parts...));
}

class Command {
 public:
  // Takes one value of a flag. Its error is shown after the flag's name.
  using Take = std::function<absl::Status(const std::string& value)>;

  Command(std::string_view verb, std::string_view summary, std::vector<std::string> arguments,
          const Extensions& extensions, Console& console);
  ~Command();

  // Declarations. Parse fills the targets. `shape` is what --help shows for the value.

  // A required argument, by position.
  void Argument(const char* name, std::string& target, const char* help);
  void Switch(const char* flag, bool& target, const char* help);
  void Text(const char* flag, const char* shape, std::string& target, const char* help);
  void Integer(const char* flag, std::optional<int64_t>& target, int64_t least, const char* help);
  // A size, as ParseBytes reads it.
  void Bytes(const char* flag, uint64_t& target, const char* help);
  // "A,B" or "@FILE", any number of times. Words, such as operators, may be split by spaces too.
  // Names are a model's own and may hold spaces.
  void Words(const char* flag, std::vector<std::string>& target, const char* help);
  void Names(const char* flag, const char* shape, std::vector<std::string>& target,
             const char* help);
  // A flag that is given at most once, or any number of times.
  void Option(const char* flag, const char* shape, Take take, const char* help);
  void Repeated(const char* flag, const char* shape, Take take, const char* help);
  // At most one of these declared flags may be given.
  void Exclusive(const std::vector<const char*>& flags);
  // --help lists the next flags under this title. Null is for the verb's own.
  void Group(const char* title);
  // A command line, without "graft VERB", for the end of --help.
  void Example(std::string_view arguments);

  // Not ok after a bad command line, and after --help.
  absl::Status Parse();
  bool showed_help() const { return showed_help_; }

  // Shows the library's notices, with its options named as flags.
  void Warn(const std::vector<std::string>& notices) const;
  Console& console() const { return console_; }
  const Extensions& extensions() const { return extensions_; }
  // The default operators and those of the extensions.
  absl::StatusOr<OpRegistry> Registry() const;

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  const Extensions& extensions_;
  Console& console_;
  bool showed_help_ = false;
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_COMMAND_H_
