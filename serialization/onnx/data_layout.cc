#include "graft/serialization/onnx/data_layout.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/path.h"
#include "graft/serialization/wire/blobs.h"

namespace graft {

absl::Status CheckData(const Tensor& tensor, std::string_view name) {
  const DataFile* file = DataFileOf(tensor);
  if (file == nullptr) return absl::OkStatus();
  const absl::Status status = file->Check(tensor.blob_offset(), tensor.byte_size());
  return status.ok() ? status : Within(StrCat("tensor ", Quoted(name)), status);
}

std::optional<DataLayout::Reference> DataLayout::Decide(const Tensor& tensor, std::string_view name,
                                                        bool may_move) {
  const DataFile* kept = options_.keep ? DataFileOf(tensor) : nullptr;
  if (kept != nullptr && !options_.folder)
    return Reference{&kept->location(), tensor.blob_offset()};
  if (status_.ok()) status_ = CheckData(tensor, name);
  if (kept != nullptr) return Reference{&KeptLocation(*kept), tensor.blob_offset()};

  const bool moves =
      options_.moved == Moved::kLarge
          ? tensor.byte_size() >= kMinExternalBytes && (may_move || tensor.is_external())
          : options_.moved == Moved::kExternal && tensor.is_external();
  if (!moves || tensor.byte_size() == 0) return std::nullopt;
  return Reference{nullptr, OffsetOf(tensor)};
}

uint64_t DataLayout::OffsetOf(const Tensor& tensor) {
  const Blob* blob = tensor.blob();
  const void* source = blob != nullptr ? static_cast<const void*>(blob) : tensor.resident();
  const uint64_t aligned = (size_ + kDataAlignment - 1) / kDataAlignment * kDataAlignment;
  const auto [entry, is_new] =
      offsets_.try_emplace({source, tensor.blob_offset(), tensor.byte_size()}, aligned);
  if (is_new) {
    pieces_.push_back({&tensor, aligned});
    size_ = aligned + tensor.byte_size();
  }
  return entry->second;
}

const std::string& DataLayout::KeptLocation(const DataFile& file) {
  const auto [entry, is_new] = kept_.try_emplace(&file, file.location());
  std::string& location = entry->second;
  const std::string folder = options_.folder.value_or("");
  if (!is_new || !status_.ok()) return location;
  if (location[0] == '/' || FileId::Of(folder + location) == file.id()) return location;

  const std::optional<std::string> real_folder = RealFolder(folder);
  if (real_folder && IsBelow(file.real_path(), *real_folder)) {
    location = file.real_path().substr(real_folder->size());
  } else {
    status_ = Invalid("cannot keep referring to ", Printable(file.real_path()),
                      ": a data file must lie below its model's folder");
  }
  return location;
}

bool DataLayout::Keeps(FileId file) const {
  return std::any_of(kept_.begin(), kept_.end(),
                     [&](const auto& entry) { return entry.first->id() == file; });
}

void DataLayout::WriteData(Sink& sink) const {
  sink.Expect(size_);
  for (const Piece& piece : pieces_) {
    if (!sink.ok()) return;
    sink.Fill(piece.offset - sink.position(), '\0');
    WriteElements(*piece.tensor, sink);
  }
}

}  // namespace graft
