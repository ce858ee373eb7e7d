#include "graft/serialization/onnx/data_folder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/path.h"

namespace graft {
namespace {

constexpr std::string_view kTrustHint = "; `trust_external_paths` allows that";

absl::StatusOr<uint64_t> ParseSize(const Property& property) {
  const std::string_view text = property.value;
  int64_t size = -1;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), size);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size() || size < 0) {
    return Invalid("its external ", property.key, " ", Quoted(text), " is not a number of bytes");
  }
  return static_cast<uint64_t>(size);
}

}  // namespace

// The files opened last. A reader shares in the one it uses, so closing never disturbs it.
class DataFile::OpenFiles {
 public:
  absl::StatusOr<std::shared_ptr<const InputFile>> Open(const std::string& path,
                                                        const FileStamp& stamp) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const std::shared_ptr<const InputFile>& file : files_) {
      if (file != nullptr && file->stamp() == stamp) return file;
    }
    GRAFT_ASSIGN_OR_RETURN(InputFile file, InputFile::Reopen(path, stamp));
    return files_[num_opened_++ % files_.size()] = std::make_shared<InputFile>(std::move(file));
  }

 private:
  std::mutex mutex_;
  std::array<std::shared_ptr<const InputFile>, kMaxOpenDataFiles> files_;
  size_t num_opened_ = 0;
};

absl::StatusOr<std::shared_ptr<const InputFile>> DataFile::Open() const {
  if (!stamp_) return status_;
  return open_files_->Open(real_path_, *stamp_);
}

absl::Status DataFile::Check(uint64_t offset, uint64_t size) const {
  if (!stamp_) return status_;
  if (offset <= stamp_->size && size <= stamp_->size - offset) return absl::OkStatus();
  return Invalid("its ", size, " bytes at offset ", offset, " lie past the end of ",
                 Printable(location_), ", which has ", stamp_->size, " bytes");
}

std::optional<FileId> DataFile::id() const {
  return stamp_ ? std::optional<FileId>(stamp_->id) : std::nullopt;
}

DataFolder::DataFolder(std::string model_path, bool trust_paths)
    : model_path_(std::move(model_path)),
      model_id_(model_path_.empty() ? std::nullopt : FileId::Of(model_path_)),
      trust_paths_(trust_paths),
      folder_(model_id_ ? RealFolder(FolderOf(model_path_)).value_or("") : "") {}

absl::Status DataFolder::Resolve(TensorSpec& spec) {
  if (BitsOf(spec.element) == 0) {
    return Invalid(
        "elements of type ",
        spec.element == ElementType::kString ? "string" : StrCat(static_cast<int>(spec.element)),
        " cannot be external");
  }
  const uint64_t size = BytesOf(spec.element, CountElements(spec.dims).value_or(0));
  std::string_view location;
  for (const Property& property : spec.external_data) {
    if (property.key == "location") {
      location = property.value;
    } else if (property.key == "offset") {
      GRAFT_ASSIGN_OR_RETURN(spec.blob_offset, ParseSize(property));
    } else if (property.key == "length") {
      GRAFT_ASSIGN_OR_RETURN(const uint64_t length, ParseSize(property));
      if (length != size && length != 0) {  // To onnxruntime, 0 is a length that is not given.
        return Invalid("its external data has ", length, " bytes, but its shape needs ", size);
      }
    }
  }
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    return Invalid("it is external, but names no file");
  }
  if (!trust_paths_ && !StaysBelowFolder(location)) {
    return Invalid("its data file ", Quoted(location), " is outside the model's folder",
                   kTrustHint);
  }
  spec.blob = Find(location);
  return absl::OkStatus();
}

absl::Status DataFolder::Blame(const absl::Status& status) const {
  return model_path_.empty() ? status : Within(Printable(model_path_), status);
}

bool DataFolder::IsAt(std::string_view folder) const { return RealFolder(folder) == folder_; }

bool DataFolder::IsModelAt(const std::string& path) const {
  return FileNameOf(path) == FileNameOf(model_path_) && IsAt(FolderOf(path));
}

bool DataFolder::IsModel(FileId file) const {
  return model_id_ == file || std::any_of(parts_.begin(), parts_.end(),
                                          [&](const auto& part) { return part->IsModel(file); });
}

bool DataFolder::has_files() const {
  return !files_.empty() || std::any_of(parts_.begin(), parts_.end(),
                                        [](const auto& part) { return part->has_files(); });
}

std::vector<const DataFolder*> DataFolder::Needing(FileId file) const {
  std::vector<const DataFolder*> needing;
  const auto is_file = [&](const auto& entry) { return entry.second->id() == file; };
  if (std::any_of(files_.begin(), files_.end(), is_file)) needing.push_back(this);
  for (const std::shared_ptr<const DataFolder>& part : parts_) {
    for (const DataFolder* each : part->Needing(file)) needing.push_back(each);
  }
  return needing;
}

std::shared_ptr<const DataFile> DataFolder::Find(std::string_view location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (open_files_ == nullptr) {
    open_files_ = std::make_shared<DataFile::OpenFiles>();
    if (const auto model = RealPath(model_path_)) real_folder_ = FolderOf(*model);
  }
  auto file = std::make_shared<DataFile>();
  file->open_files_ = open_files_;
  file->location_ = location;
  file->status_ = Locate(*file);
  return files_[file->location_] = file;
}

absl::Status DataFolder::Locate(DataFile& file) {
  const std::string& location = file.location_;
  if (model_path_.empty()) {
    return Invalid("cannot find the data file ", Quoted(location),
                   ", since the model was not loaded from a path");
  }
  const std::string path = location[0] == '/' ? location : StrCat(FolderOf(model_path_), location);
  std::optional<std::string> real_path = RealPath(path);
  const std::optional<FileStamp> stamp = real_path ? FileStamp::Of(*real_path) : std::nullopt;
  if (!stamp) return FileError("read the data file", path);
  if (!trust_paths_ && !IsBelow(*real_path, folder_) && !IsBelow(*real_path, real_folder_)) {
    return Invalid("the data file ", Printable(path),
                   " is a link that leads outside the model's folder", kTrustHint);
  }
  if (!stamp->is_regular) {
    return Invalid("the data file ", Printable(path), " is not a regular file");
  }
  file.real_path_ = *std::move(real_path);
  file.stamp_ = stamp;
  return absl::OkStatus();
}

const DataFile* DataFileOf(const Tensor& tensor) {
  return dynamic_cast<const DataFile*>(tensor.blob());
}

}  // namespace graft
