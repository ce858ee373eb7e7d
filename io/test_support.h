#ifndef GRAFT_IO_TEST_SUPPORT_H_
#define GRAFT_IO_TEST_SUPPORT_H_

#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <string_view>

#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/textproto/textproto.h"
#include "gtest/gtest.h"

namespace graft {

inline std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

// The bytes of a ModelProto in protobuf text.
inline std::string Wire(std::string_view text) {
  return wire::TextToWire(text, wire::OnnxModelSchema(), "test").value();
}

inline std::string BytesIn(const Tensor& tensor) {
  const absl::StatusOr<TensorData> data = tensor.Load();
  return std::string(data.ok() ? data->bytes() : MessageOf(data.status()));
}

// Each initializer's name and bytes, or the error in reading them.
inline std::string WeightsOf(const Model& model) {
  std::string weights;
  for (const Value& value : model.graph().initializers()) {
    StrAppend(weights, value.name(), "=", BytesIn(*value.initializer()), ";");
  }
  return weights;
}

inline testing::AssertionResult IsOk(const absl::Status& status) {
  return status.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << status;
}

inline testing::AssertionResult Says(const absl::Status& status, std::string_view part) {
  if (!status.ok() && MessageOf(status).find(part) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status << " does not say " << part;
}

// Runs each test in an empty working directory.
class FolderTest : public testing::Test {
 protected:
  FolderTest() {
    std::filesystem::remove_all(folder_);
    std::filesystem::create_directories(folder_);
    std::filesystem::current_path(folder_);
  }
  ~FolderTest() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(folder_);
  }

  // Sorted, with a space after each.
  static std::string Listing() {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(".")) {
      names.insert(entry.path().filename());
    }
    std::string listing;
    for (const std::string& name : names) StrAppend(listing, name, " ");
    return listing;
  }

  static std::string WeightsAt(const std::string& path, const LoadOptions& options = {}) {
    const absl::StatusOr<std::unique_ptr<Model>> model = Load(path, options);
    return model.ok() ? WeightsOf(**model) : std::string(MessageOf(model.status()));
  }

  static absl::Status Convert(const std::string& in, const std::string& out,
                              DataMode data = DataMode::kAsLoaded, std::string data_file = "") {
    GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, Load(in));
    return Save(*model, out, {std::nullopt, data, std::move(data_file)});
  }

 private:
  const std::filesystem::path previous_ = std::filesystem::current_path();
  const std::filesystem::path folder_ = testing::TempDir() + "io_test";
};

// An initializer of `size` bytes in protobuf text.
inline std::string External(std::string_view name, std::string_view location, int offset,
                            int size) {
  return StrCat("initializer { dims: ", size, " data_type: 2 name: '", name,
                "' external_data { key: 'location' value: '", location,
                "' } external_data { key: 'offset' value: '", offset,
                "' } data_location: EXTERNAL }");
}

inline std::string Inline(std::string_view name, std::string_view bytes) {
  return StrCat("initializer { dims: ", bytes.size(), " data_type: 2 name: '", name,
                "' raw_data: '", bytes, "' }");
}

inline std::string ModelWith(std::string_view graph_fields) {
  return Wire(StrCat("ir_version: 10 graph { name: 'g' ", graph_fields,
                     " } opset_import { domain: '' version: 18 }"));
}

}  // namespace graft

#endif  // GRAFT_IO_TEST_SUPPORT_H_
