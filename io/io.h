// Loading and saving models. docs/formats.md describes the formats and the rules for data files.
//
//   GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Load("in.onnx"));
//   ...
//   GRAFT_RETURN_IF_ERROR(Save(*model, "out.onnx"));
//
// Every error names the file, the place in it and the cause.

#ifndef GRAFT_IO_IO_H_
#define GRAFT_IO_IO_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

enum class Format : uint8_t {
  kBinary,     // .onnx, .pb, and any extension not listed here
  kOnnxText,   // .onnxtxt, .onnxtext
  kProtoText,  // .pbtxt, .txtpb, .textproto, .prototxt
};

// By the extension, in any letter case.
Format FormatOf(std::string_view path);

struct LoadOptions {
  // By default the path's extension decides; standard input and bytes are recognized by what they
  // start with. Protobuf text is also accepted as kOnnxText.
  std::optional<Format> format;
  // kCaffe2 reads a NetDef.
  Model::Dialect dialect = Model::Dialect::kOnnx;
  // The path of a Caffe2 init net. It implies kCaffe2.
  std::string init_net;
  // Lets external data lie outside the model's folder.
  bool trust_external_paths = false;
  // Hears of input that is valid but suspect, such as an empty Caffe2 file.
  std::function<void(std::string_view message)> on_notice = nullptr;
};

// The path "-" is standard input. Large weights stay in their files, and are read on demand: a file
// that has changed by then gives an error.
absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& path,
                                            const LoadOptions& options = {});

// The model takes over `bytes`. It has no folder, so its external data cannot be read.
absl::StatusOr<std::unique_ptr<Model>> LoadFromBytes(std::string bytes,
                                                     const LoadOptions& options = {});

// Checks that the data of each external tensor is there, without reading it. Load does not, so that
// a model can be inspected without its weights.
absl::Status CheckExternalData(const Model& model);

// Where the weights of an ONNX model go.
enum class DataMode : uint8_t {
  kAsLoaded,  // Each tensor stays inline or external. A model over 2 GiB gets kExternal.
  kExternal,  // All but small tensors go to the data file.
  kEmbed,     // All go into the model.
  kKeep,      // External tensors refer to the files that they are in now. Nothing is copied.
};

struct SaveOptions {
  // By default the path's extension decides; standard output and bytes are binary.
  std::optional<Format> format;
  DataMode data = DataMode::kAsLoaded;
  // Relative to the model's folder. By default the model's file name with ".data" appended.
  std::string data_file;
  // Where the init net of a Caffe2 model goes.
  std::string init_net;
  // Hears of what the caller did not ask for, such as weights that had to move out.
  std::function<void(std::string_view message)> on_notice;
  // How many threads compute rewritten weights during the save. 0 is one for each processor, up to
  // 4. The bytes that are written do not depend on it.
  int threads = 0;
  // Hears, on the caller's thread, how much of a binary model or of its data file is written.
  std::function<void(uint64_t written, uint64_t total)> on_progress = nullptr;
};

// Settles the model and writes it. The path "-" is standard output, where external tensors are
// embedded unless the mode is kKeep. Files are replaced atomically, so `path` may be the one that
// the model came from, and a failure leaves what was there.
absl::Status Save(Model& model, const std::string& path, const SaveOptions& options = {});

// What Save would write to standard output.
absl::StatusOr<std::string> SaveToBytes(Model& model, const SaveOptions& options = {});

}  // namespace graft

#endif  // GRAFT_IO_IO_H_
