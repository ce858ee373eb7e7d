// The command's standard output and standard error.

#ifndef GRAFT_CLI_CONSOLE_H_
#define GRAFT_CLI_CONSOLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace graft::cli {

// What goes to standard error has its control characters escaped, line ends apart.
class Console {
 public:
  Console();
  ~Console();

  // A result, to standard output, byte for byte. It serves as a TextSink.
  absl::Status Write(std::string_view text);
  absl::Status Flush();
  // A model's names must then be escaped, and binary data is not welcome.
  static bool OutputIsTerminal();

  // Whole lines for standard error, unless the user asked for quiet.
  void Summarize(std::string_view lines);
  // Whole lines for standard error that the user asked for.
  void Report(std::string_view lines);
  // One message for standard error, which gets the program's name and a line end.
  void Warn(std::string_view message);

  // Says what the work has come to. Once it has taken half a second, a terminal shows that and the
  // time, until something else is written.
  void Stage(std::string_view name);

  // Adds a bar to the stage, with the bytes and the time that are left.
  void Progress(uint64_t done, uint64_t total);

  bool quiet = false;

 private:
  class Ticker;
  std::unique_ptr<Ticker> ticker_;
  std::string pending_;  // For standard output.
  const bool is_interactive_ = OutputIsTerminal();
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_CONSOLE_H_
