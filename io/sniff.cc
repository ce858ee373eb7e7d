#include "graft/io/sniff.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

namespace graft {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kPickle =
    "it is a Python pickle, such as a PyTorch checkpoint; export the model with torch.onnx.export";
constexpr std::string_view kCompressed = "it is compressed; unpack it first";
constexpr std::string_view kWebPage = "it is a web page; the download probably went wrong";
constexpr std::string_view kUtf16 = "it is text in UTF-16; save it as UTF-8";

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with 'git lfs pull'"},
    {0, "PK\3\4",
     "it is a ZIP archive, such as a PyTorch checkpoint; export the model with torch.onnx.export"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {4, "\0\0\0\0{\""sv, "it is a safetensors file, which holds weights but no graph"},
    {0, "GGUF", "it is a GGUF file"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model"},
    {0, "\x93NUMPY", "it is a NumPy array"},
    {4, "TFL3", "it is a TensorFlow Lite model"},
    {4, "ORTM", "it is in ONNX Runtime's own ORT format"},
    {0, "\x1f\x8b", kCompressed},
    {0, "\xfd\x37zXZ", kCompressed},
    {0, "\x28\xb5\x2f\xfd", kCompressed},
    {0, "BZh9", kCompressed},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
};

bool HasExtension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() &&
         std::equal(extension.rbegin(), extension.rend(), path.rbegin(),
                    [](char wanted, char c) { return wanted == absl::ascii_tolower(c); });
}

}  // namespace

Format FormatOf(std::string_view path) {
  for (const std::string_view extension : {".onnxtxt", ".onnxtext"}) {
    if (HasExtension(path, extension)) return Format::kOnnxText;
  }
  for (const std::string_view extension : {".pbtxt", ".txtpb", ".textproto", ".prototxt"}) {
    if (HasExtension(path, extension)) return Format::kProtoText;
  }
  return Format::kBinary;
}

// The tags that a binary model starts with are control characters.
bool LooksLikeText(std::string_view bytes) {
  bytes = bytes.substr(0, 32);
  return std::none_of(bytes.begin(), bytes.end(),
                      [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
}

std::string_view WhatItIsInstead(std::string_view bytes, Format format) {
  if (bytes.empty()) return "it is empty";
  for (const Signature& signature : kSignatures) {
    if (bytes.substr(std::min(signature.offset, bytes.size()), signature.bytes.size()) ==
        signature.bytes) {
      return signature.meaning;
    }
  }
  if (!LooksLikeText(bytes)) {
    return format == Format::kBinary ? "" : "it is not text; a binary model's name ends in .onnx";
  }
  if (bytes[0] == '{') return "it is JSON, which graft does not read";
  if (format != Format::kBinary) return "";
  return "it is text; the name of ONNX text ends in .onnxtxt, and that of protobuf text in .txtpb";
}

}  // namespace graft
