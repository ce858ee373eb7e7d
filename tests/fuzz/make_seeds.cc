// make_seeds FOLDER FILE...: turns the test models in text files into a fuzzer's first inputs. Each
// is written as it stands and, if it is a model, in binary and as protobuf text.

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "graft/ir/strings.h"
#include "graft/serialization/caffe2/schema.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/tests/fuzz/checks.h"

namespace graft {
namespace {

// Rewrite tests leave their header out.
constexpr std::string_view kHeader = R"(<ir_version: 10, opset_import: ["" : 18]>)";

class Seeds {
 public:
  explicit Seeds(std::string_view folder) : folder_(folder) {}

  void AddFile(const char* path) {
    std::ostringstream contents;
    contents << std::ifstream(path).rdbuf();
    const std::string text = contents.str();
    if (FormatOf(path) != Format::kBinary) return AddCase(text);
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
      end = text.find("\n\n", start);
      const std::string paragraph = text.substr(start, end - start);
      AddCase(paragraph.substr(0, paragraph.find("# expect")));
    }
  }

 private:
  void AddCase(std::string text) {
    for (const wire::MessageSchema* schema : {&wire::OnnxModelSchema(), &wire::Caffe2NetSchema()}) {
      if (const auto bytes = wire::TextToWire(text, *schema, ""); bytes.ok()) {
        Add(text);
        return Add(*bytes);
      }
    }
    if (text.find("ir_version") == std::string::npos) text = StrCat(kHeader, "\n", text);
    Add(text);
    if (const auto model = LoadFromBytes(text); model.ok()) {
      Add(Saved(**model, Format::kBinary).value_or(""));
      Add(Saved(**model, Format::kProtoText).value_or(""));
    }
  }

  void Add(std::string_view bytes) {
    std::ofstream(StrCat(folder_, "/seed", count_++), std::ios::binary) << bytes;
  }

  std::string_view folder_;
  int count_ = 0;
};

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::Require(argc > 2, "usage: make_seeds FOLDER FILE...");
  graft::Seeds seeds(argv[1]);
  for (int i = 2; i < argc; ++i) seeds.AddFile(argv[i]);
}
