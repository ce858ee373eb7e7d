// The files that a loaded model's external tensors lie in.

#ifndef GRAFT_SERIALIZATION_ONNX_DATA_FOLDER_H_
#define GRAFT_SERIALIZATION_ONNX_DATA_FOLDER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ir/tensor.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/wire/blobs.h"

namespace graft {

// Data files that one model holds open at a time. Some exports have a file for each tensor.
inline constexpr size_t kMaxOpenDataFiles = 32;

// A data file as it was when its model was loaded. It is opened only when it is read. If it was
// missing or out of bounds, that error waits until then too.
class DataFile final : public FileBlob {
 public:
  absl::StatusOr<std::shared_ptr<const InputFile>> Open() const override;

  // That the file is there and holds this range.
  absl::Status Check(uint64_t offset, uint64_t size) const;

  // As the model spells it.
  const std::string& location() const { return location_; }
  // Absolute and free of links. Empty if the file is unusable, and so is id().
  const std::string& real_path() const { return real_path_; }
  std::optional<FileId> id() const;

 private:
  friend class DataFolder;
  class OpenFiles;

  std::shared_ptr<OpenFiles> open_files_;
  std::string location_;
  std::string real_path_;
  std::optional<FileStamp> stamp_;
  absl::Status status_;
};

// Where a model came from, and which files it refers to.
class DataFolder {
 public:
  // `model_path` is empty for a model that came from a stream or from memory.
  DataFolder(std::string model_path, bool trust_paths);

  // Gives an external tensor the blob that its `external_data` names. Reads no data.
  absl::Status Resolve(TensorSpec& spec);

  const std::string& model_path() const { return model_path_; }
  // `status` with the model's path in front.
  absl::Status Blame(const absl::Status& status) const;
  bool IsModel(FileId file) const;
  bool IsAt(std::string_view folder) const;
  // Whether `path` is the very name that the model came from. Replacing another link to the same
  // file would leave the model there.
  bool IsModelAt(const std::string& path) const;

  // For a model that was joined from others, and has no path: their files count as its own.
  void Include(std::shared_ptr<const DataFolder> part) { parts_.push_back(std::move(part)); }

  bool has_files() const;
  // This or its parts: those whose model, as it was loaded, refers to `file`. O(files).
  std::vector<const DataFolder*> Needing(FileId file) const;

 private:
  std::shared_ptr<const DataFile> Find(std::string_view location);
  absl::Status Locate(DataFile& file);

  std::string model_path_;
  std::optional<FileId> model_id_;
  bool trust_paths_;
  std::string folder_;       // Of the path as given, and
  std::string real_folder_;  // of the file that it leads to. Both end in a slash.
  std::shared_ptr<DataFile::OpenFiles> open_files_;
  std::map<std::string, std::shared_ptr<const DataFile>, std::less<>> files_;
  std::vector<std::shared_ptr<const DataFolder>> parts_;
};

// What Model::origin holds.
struct internal::ModelOrigin : DataFolder {
  using DataFolder::DataFolder;
};

// Null unless the tensor's bytes lie in a data file.
const DataFile* DataFileOf(const Tensor& tensor);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_ONNX_DATA_FOLDER_H_
