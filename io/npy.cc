// The format is described in NumPy's numpy.lib.format.

#include "graft/io/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "graft/ir/constants.h"
#include "graft/ir/status.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/wire/blobs.h"

namespace graft {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kMaxHeaderBytes = 1 << 17;

struct Code {
  std::string_view text;
  ElementType element;
};
constexpr Code kCodes[] = {
    {"b1", ElementType::kBool},      {"i1", ElementType::kInt8},
    {"i2", ElementType::kInt16},     {"i4", ElementType::kInt32},
    {"i8", ElementType::kInt64},     {"u1", ElementType::kUint8},
    {"u2", ElementType::kUint16},    {"u4", ElementType::kUint32},
    {"u8", ElementType::kUint64},    {"f2", ElementType::kFloat16},
    {"f4", ElementType::kFloat},     {"f8", ElementType::kDouble},
    {"c8", ElementType::kComplex64}, {"c16", ElementType::kComplex128},
};

struct Header {
  ElementType element = ElementType::kUndefined;
  IntList dims;
  size_t swapped_width = 0;  // Of the numbers, if they are big-endian.
  bool is_column_major = false;
  uint64_t size = 0;
};

std::string_view SkipAny(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The rest of a Python dict, from the value of `key` on.
std::string_view ValueOf(std::string_view dict, std::string_view key) {
  const size_t colon = dict.find(':', dict.find(key));
  return colon == std::string_view::npos ? "" : SkipAny(dict.substr(colon + 1), " '\"");
}

std::optional<IntList> ParseShape(std::string_view text) {
  if (text.substr(0, 1) != "(") return std::nullopt;
  IntList dims;
  // Python 2 wrote an L after a long number.
  for (text.remove_prefix(1); (text = SkipAny(text, " ,L")).substr(0, 1) != ")";) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), dims.emplace_back());
    if (error != std::errc()) return std::nullopt;
    text.remove_prefix(static_cast<size_t>(end - text.data()));
  }
  return CountElements(dims) ? std::optional(dims) : std::nullopt;
}

absl::StatusOr<Header> ParseHeader(std::string_view head) {
  const size_t version = kMagic.size();
  if (head.size() < version + 6 || head.substr(0, version) != kMagic) {
    return Invalid(head.substr(0, 2) == "PK" ? "it is an archive of arrays, not one .npy array"
                                             : "it is not a .npy file");
  }
  if (head[version] < 1 || head[version] > 3) return Invalid("its .npy version is unknown");
  const size_t length_bytes = head[version] == 1 ? 2 : 4;
  const size_t start = version + 2 + length_bytes;
  uint32_t length = 0;
  std::memcpy(&length, &head[version + 2], length_bytes);
  if (length > head.size() - start) return Invalid("its header is cut short or too long");
  const std::string_view dict = head.substr(start, length);

  Header header;
  header.size = start + length;
  header.is_column_major = ValueOf(dict, "fortran_order").substr(0, 4) == "True";
  std::string_view type = ValueOf(dict, "descr");
  type = type.substr(0, type.find_first_of("'\""));
  for (const Code& code : kCodes) {
    if (SkipAny(type, "<>|=") == code.text) header.element = code.element;
  }
  if (header.element == ElementType::kUndefined) {
    return Invalid("its elements are ", Quoted(type), ", not numbers or bools");
  }
  if (type[0] == '>') header.swapped_width = BytesOf(header.element, 1) / (type[1] == 'c' ? 2 : 1);
  std::optional<IntList> dims = ParseShape(ValueOf(dict, "shape"));
  if (!dims) return Invalid("its header has no valid shape");
  header.dims = *std::move(dims);
  return header;
}

// The elements in row-major order and little-endian.
std::shared_ptr<Buffer> Normalized(std::string_view stored, const Header& header) {
  auto buffer = std::make_shared<Buffer>(stored.size());
  const size_t width = BytesOf(header.element, 1);
  for (size_t offset = 0; offset < stored.size(); offset += width) {
    size_t place = offset / width;
    if (header.is_column_major) {
      size_t rest = std::exchange(place, 0);
      for (const int64_t dim : header.dims) {
        const auto size = static_cast<size_t>(dim);
        place = place * size + rest % size;
        rest /= size;
      }
    }
    std::memcpy(buffer->data() + place * width, &stored[offset], width);
  }
  for (size_t i = 0; header.swapped_width > 0 && i < stored.size(); i += header.swapped_width) {
    std::reverse(buffer->data() + i, buffer->data() + i + header.swapped_width);
  }
  return buffer;
}

}  // namespace

absl::StatusOr<const Tensor*> LoadNpy(const std::string& path, Model& model) {
  GRAFT_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  if (!file.is_regular()) return Invalid(Printable(path), ": it is not a regular file");
  std::string bytes(std::min(file.size(), kMaxHeaderBytes), '\0');
  GRAFT_RETURN_IF_ERROR(file.Read(0, bytes.size(), bytes.data()));
  const absl::StatusOr<Header> header = ParseHeader(bytes);
  GRAFT_RETURN_IF_ERROR(Within(Printable(path), header.status()));
  const uint64_t size = BytesOf(header->element, *CountElements(header->dims));
  if (size > file.size() - header->size) {
    return Invalid(Printable(path), ": it has ", file.size() - header->size,
                   " bytes of data, but its shape needs ", size);
  }

  TensorSpec spec;
  spec.element = header->element;
  spec.dims = header->dims;
  if (header->is_column_major || header->swapped_width > 0) {
    bytes.resize(size);
    GRAFT_RETURN_IF_ERROR(file.Read(header->size, size, bytes.data()));
    spec.blob = Normalized(bytes, *header);
  } else {
    spec.blob = std::make_shared<OpenFileBlob>(std::make_shared<InputFile>(std::move(file)));
    spec.blob_offset = header->size;
  }
  return &model.NewTensor(spec);
}

}  // namespace graft
