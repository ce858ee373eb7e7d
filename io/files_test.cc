// Formats, foreign files, and weights that stay in their file.

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "graft/io/binary.h"
#include "graft/io/io.h"
#include "graft/io/test_support.h"
#include "graft/ir/status.h"
#include "graft/serialization/onnx/reader.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/image.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)
using Files = FolderTest;

TEST_F(Files, TheExtensionChoosesTheFormat) {
  WriteFile("in.anything", ModelWith(Inline("w", "abc")));
  const std::string_view kStarts[][2] = {{"a.PB", "\x08"},
                                         {"a.OnnxTxt", "<"},
                                         {"a.onnxtext", "<"},
                                         {"a.pbtxt", "ir_version"},
                                         {"a.TXTPB", "ir_version"},
                                         {"a.textproto", "ir_version"},
                                         {"a.prototxt", "ir_version"}};
  for (const auto& [name, start] : kStarts) {
    const std::string path(name);
    ASSERT_TRUE(IsOk(Convert("in.anything", path)));
    EXPECT_EQ(ReadFile(path).substr(0, start.size()), start);
    EXPECT_EQ(WeightsAt(path), "w=abc;");
    EXPECT_EQ(WeightsOf(*LoadFromBytes(ReadFile(path)).value()), "w=abc;");
  }
  std::filesystem::rename("a.pbtxt", "glow.onnxtxt");
  EXPECT_EQ(WeightsAt("glow.onnxtxt"), "w=abc;");
}

TEST_F(Files, BinaryOnnxAloneIsTheSameAndRefusesTheRest) {
  WriteFile("in.onnx", ModelWith(Inline("w", "abc")));
  ASSERT_TRUE(IsOk(Convert("in.onnx", "any.onnx")));
  ASSERT_TRUE(IsOk(Convert("in.onnx", "in.onnxtxt")));
  const std::unique_ptr<Model> model = LoadBinaryOnnx("in.onnx").value();
  ASSERT_TRUE(IsOk(SaveBinaryOnnx(*model, "binary.onnx")));
  EXPECT_EQ(ReadFile("binary.onnx"), ReadFile("any.onnx"));

  EXPECT_EQ(MessageOf(LoadBinaryOnnx("in.onnxtxt").status()),
            "in.onnxtxt: this program reads binary ONNX only");
  LoadOptions caffe2;
  caffe2.dialect = Model::Dialect::kCaffe2;
  EXPECT_EQ(MessageOf(LoadBinaryOnnx("in.onnx", caffe2).status()),
            "in.onnx: this program reads binary ONNX only");
  EXPECT_EQ(MessageOf(SaveBinaryOnnx(*model, "out.txtpb")),
            "cannot write out.txtpb: this program writes binary ONNX only");
  EXPECT_FALSE(std::filesystem::exists("out.txtpb"));
}

TEST_F(Files, SaysWhatAForeignFileIs) {
  const std::string_view kCases[][2] = {
      {"", "it is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer"},
      {"PK\3\4\0\0"sv, "it is a ZIP archive, such as a PyTorch checkpoint"},
      {"\x80\x02\x8a\x0a", "it is a Python pickle"},
      {"\x08\0\0\0\0\0\0\0{\"a\":1} "sv, "it is a safetensors file"},
      {"\xff\xfe<\0"sv, "it is text in UTF-16"},
      {"<!DOCTYPE html>", "it is a web page"},
      {"{\"irVersion\": 3}", "it is JSON"},
  };
  for (const auto& [bytes, message] : kCases) {
    for (const std::string path : {"m.onnx", "m.onnxtxt", "m.txtpb"}) {
      WriteFile(path, bytes);
      EXPECT_TRUE(Says(Load(path).status(), StrCat(path, ": not an ONNX model: ", message)));
    }
  }
  WriteFile("m.onnx", "ir_version: 3 graph {}");
  EXPECT_TRUE(Says(Load("m.onnx").status(), "it is text"));
  WriteFile("m.txtpb", ModelWith(""));
  EXPECT_TRUE(Says(Load("m.txtpb").status(), "it is not text"));
  EXPECT_TRUE(Says(Load("absent.onnx").status(), "cannot read absent.onnx: No such file"));
  EXPECT_TRUE(Says(Load(".").status(), "cannot read .: Is a directory"));
}

TEST_F(Files, RefusesAFileOverTwoGibibytesUnread) {
  WriteFile("m.onnx", ModelWith(""));
  std::filesystem::resize_file("m.onnx", uint64_t{1} << 31);
  EXPECT_TRUE(Says(Load("m.onnx").status(), "m.onnx: it has 2 GiB or more"));
}

TEST_F(Files, ReadsAndWritesPipes) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  WriteFile("in.onnx", ModelWith(External("w", "data", 0, 3)));
  WriteFile("data", "abc");
  EXPECT_TRUE(IsOk(Convert("in.onnx", StrCat("/dev/fd/", ends[1]))));
  close(ends[1]);
  EXPECT_EQ(WeightsAt(StrCat("/dev/fd/", ends[0])), "w=abc;");
  close(ends[0]);
}

// As Load reads a large file, but leaving out all weights of 8 bytes or more.
absl::StatusOr<std::unique_ptr<Model>> LoadWithGaps(const std::string& path) {
  const auto file = std::make_shared<InputFile>(InputFile::Open(path).value());
  return onnx::ReadModel(Image::WithoutWeights(file, wire::OnnxModelSchema(), 8).value(),
                         std::make_shared<internal::ModelOrigin>(path, false));
}

TEST_F(Files, WeightsStayInTheFileWhereverTheyAre) {
  const std::string bytes = Wire(StrCat(R"(
    graph {
      node { op_type: 'If' attribute { name: 'g' g { )",
                                        Inline("inner", std::string(200, 'i')), R"( } } }
      )",
                                        Inline("a", std::string(Sink::kBufferBytes + 1, 'a')),
                                        Inline("b", "bbbbbbbb"), R"(
      initializer { dims: 2 data_type: 1 float_data: [1, 2] name: 'floats' }
      initializer { dims: 2 data_type: 3 int32_data: [-1, 65] name: 'varints' }
    }
    functions { name: 'f' node { op_type: 'Constant' attribute { name: 'value'
      t { dims: 8 data_type: 2 raw_data: 'cccccccc' } } } }
    99 { 1: 'a group' })"));
  WriteFile("in.onnx", bytes);
  const std::unique_ptr<Model> model = LoadWithGaps("in.onnx").value();
  for (const Value& value : model->graph().initializers()) {
    EXPECT_EQ(value.initializer()->resident() != nullptr, value.name() == "varints");
  }
  EXPECT_EQ(WeightsOf(*model), WeightsAt("in.onnx"));
  EXPECT_TRUE(SaveToBytes(*model).value() == bytes);
  for (int round = 0; round < 2; ++round) {  // The second reads a file that has been replaced.
    ASSERT_TRUE(IsOk(Save(*model, "in.onnx")));
    EXPECT_TRUE(ReadFile("in.onnx") == bytes);
  }
}

TEST_F(Files, AnErrorAfterAGapHasItsOffsetInTheFile) {
  for (const std::string_view damage : {"11: '\\n\\005a'", "1: '\\n\\077aaaaaaaaaaaa'"}) {
    WriteFile("in.onnx", ModelWith(StrCat(Inline("a", std::string(500, 'a')), damage)));
    const absl::Status status = LoadWithGaps("in.onnx").status();
    EXPECT_TRUE(Says(status, "malformed at byte 52"));
    EXPECT_TRUE(Says(Load("in.onnx").status(), MessageOf(status)));
  }
}

TEST_F(Files, ALargeFileIsReadWithoutItsWeightsUnlessTheyRideAlong) {
  for (const bool rides : {false, true}) {
    Model large;
    const std::string weight(33 << 20, 'w');
    const auto size = static_cast<int64_t>(weight.size());
    large.graph().AddInitializer(large.NewTensor(ElementType::kUint8, {size}, weight.data()), "w");
    std::string bytes = SaveToBytes(large).value();
    if (rides) bytes[bytes.find("\x10\x02") + 1] = 99;  // An element type from the future.
    WriteFile("in.onnx", bytes);
    const std::unique_ptr<Model> model = Load("in.onnx").value();
    EXPECT_EQ((*model->graph().initializers().begin()).initializer()->blob() == nullptr, rides);
    ASSERT_TRUE(IsOk(Save(*model, "out.onnx")));
    EXPECT_TRUE(ReadFile("out.onnx") == bytes);
  }
}

TEST_F(Files, AFileThatChangesWhileOpenGivesAnError) {
  const auto model_of = [](char byte) {
    return ModelWith(Inline("w", std::string(Sink::kBufferBytes, byte)));
  };
  for (const std::string& replacement : {model_of('b'), std::string()}) {
    WriteFile("in.onnx", model_of('a'));
    std::filesystem::last_write_time("in.onnx", {});  // The clock may not tick within the test.
    const std::unique_ptr<Model> model = LoadWithGaps("in.onnx").value();
    WriteFile("in.onnx", replacement);
    EXPECT_EQ(WeightsOf(*model).substr(0, 21), "w=in.onnx was changed");
    EXPECT_TRUE(Says(Save(*model, "out.onnx"), "in.onnx was changed"));
    EXPECT_EQ(Listing(), "in.onnx ");
  }
}

}  // namespace
}  // namespace graft
