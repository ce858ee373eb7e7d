// The arguments and flags that every verb has for reading and for writing a model. Make these
// before Command::Parse, and use them after it.

#ifndef GRAFT_CLI_FILES_H_
#define GRAFT_CLI_FILES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/cli/command.h"
#include "graft/io/io.h"
#include "graft/ir/model.h"
#include "graft/passes/infer_shapes.h"

namespace graft::cli {

class Input {
 public:
  explicit Input(Command& command, const char* argument = "IN",
                 const char* help = "The model to read, or - for standard input");
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // Reads the model and applies the flags to it.
  absl::StatusOr<std::unique_ptr<Model>> Load() const { return Load(path_, options_.init_net); }
  // A second model, under the same flags.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& path,
                                              const std::string& init_net) const;
  // A second model, which is an ONNX one and keeps its shapes.
  absl::StatusOr<std::unique_ptr<Model>> LoadUnchanged(const std::string& path) const;

  Command& command() const { return command_; }
  const std::string& path() const { return path_; }
  // Puts the file's name before the message of a pass, which knows no files.
  absl::Status Blame(const absl::Status& status) const;

 private:
  Command& command_;
  std::string path_;
  LoadOptions options_;
  InputShapes shapes_;
};

class Output {
 public:
  explicit Output(Command& command);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // Where the weights go, if they are external.
  std::string DataPath() const;
  absl::Status Save(Model& model) const;

  const std::string& path() const { return path_; }
  // 0 for the default.
  int threads() const;

 private:
  Command& command_;
  std::string path_;
  SaveOptions options_;
  std::optional<int64_t> ir_version_;
  std::optional<int64_t> threads_;
  bool external_data_ = false;
  bool embed_data_ = false;
  bool keep_data_ = false;
};

// A pass gives the code kNotFound if an option names something that there is not: a rule, a value,
// an opset. That is the command line's fault.
absl::Status BlameFlagIfNotFound(const absl::Status& status);

// Loads the input, and exports a Caffe2 model if the output's extension is ONNX's.
absl::StatusOr<std::unique_ptr<Model>> LoadFor(const Input& input, const Output& output);

// Nothing for "-" and for what is not a regular file.
std::optional<uint64_t> FileSize(const std::string& path);

}  // namespace graft::cli

#endif  // GRAFT_CLI_FILES_H_
