#include "graft/cli/cli.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "graft/cli/command.h"
#include "graft/cli/console.h"
#include "graft/cli/flag_names.h"
#include "graft/cli/table.h"
#include "graft/cli/verbs/list.h"
#include "graft/cli/version.h"
#include "graft/ir/status.h"

namespace graft::cli {
namespace {

std::string Help() {
  Table verbs("ll");
  for (const Verb& verb : kVerbs) verbs.Add({StrCat("  ", verb.name), StrCat(verb.summary)});
  return StrCat(
      "graft loads an ONNX or Caffe2 model, rewrites its graph and writes it back.\n\n"
      "Usage: graft VERB ARGUMENTS [OPTIONS]\n"
      "       graft VERB --help\n"
      "       graft --version\n\n"
      "Verbs:\n",
      verbs.ToString(),
      "\nExample: graft optimize model.onnx smaller.onnx\n\n"
      "The format follows the extension: .onnx and .pb are binary, .onnxtxt is ONNX text, and\n"
      ".txtpb and .pbtxt are protobuf text. The file - is standard input or output.\n"
      "Exit status: 0 done, 1 the model is at fault or differs, 2 the command line is.\n");
}

absl::Status Dispatch(std::vector<std::string> arguments, const Extensions& extensions,
                      Console& console) {
  if (arguments.empty()) return UsageError("a verb is required\n\n", Help());
  if (arguments[0] == "help" && arguments.size() > 1) arguments = {arguments[1], "--help"};
  const std::string name = arguments[0];
  if (name == "--help" || name == "-h" || name == "help") return console.Write(Help());
  if (name == "--version") return console.Write(StrCat("graft ", Version(), "\n"));
  if (name == "verify") {
    return UsageError(
        "verify runs models in onnxruntime, which this program does not hold. The command of the "
        "Python package has it: in graft's sources, run pip install '.[verify]'");
  }
  arguments.erase(arguments.begin());

  std::string names;
  for (const Verb& verb : kVerbs) {
    if (verb.name == name) {
      Command command(verb.name, verb.summary, std::move(arguments), extensions, console);
      const absl::Status status = verb.run(command);
      if (command.showed_help()) return absl::OkStatus();
      return IsUsageError(status)
                 ? UsageError(MessageOf(status), "\nTry 'graft ", name, " --help'.")
                 : status;
    }
    StrAppend(names, names.empty() ? "" : ", ", verb.name);
  }
  return UsageError(Quoted(name), " is not a verb. The verbs are ", names, ".");
}

// `bazel run` starts a program in its runfiles, and says where the user was. The variable alone
// proves nothing, since a script that Bazel runs passes it on.
void ReturnToUsersDirectory(std::string_view program) {
  const char* users = std::getenv("BUILD_WORKING_DIRECTORY");
  if (users == nullptr) return;
  std::error_code error;
  const std::string current = std::filesystem::current_path(error).string();
  const std::string runfiles = StrCat("/", program.substr(program.rfind('/') + 1), ".runfiles/");
  if (current.find(runfiles) == std::string::npos) return;
  std::filesystem::current_path(users, error);
  if (error) std::fprintf(stderr, "%s: %s\n", users, error.message().c_str());
}

[[noreturn]] void ExitOutOfMemory() {
  std::fputs("graft: out of memory\n", stderr);
  std::_Exit(1);
}

}  // namespace

int Main(int argc, const char* const* argv, const Extensions& extensions) {
  std::signal(SIGPIPE, SIG_DFL);  // `graft print | head` ends quietly, whatever the parent had set.
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk.
  std::set_new_handler(ExitOutOfMemory);
  ReturnToUsersDirectory(argv[0]);

  Console console;
  absl::Status status = Dispatch({argv + 1, argv + argc}, extensions, console);
  status.Update(console.Flush());
  if (status.ok()) return 0;
  if (!status.message().empty()) console.Warn(WithFlags(MessageOf(status)));
  return IsUsageError(status) ? 2 : 1;
}

}  // namespace graft::cli
