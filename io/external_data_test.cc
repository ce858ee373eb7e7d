#include <sys/stat.h>

#include <filesystem>
#include <iterator>
#include <memory>
#include <string>

#include "graft/io/io.h"
#include "graft/io/test_support.h"
#include "graft/serialization/onnx/data_folder.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

constexpr char kWeights[] = "a=abc;b=de;c=inline;";

class ExternalData : public FolderTest {
 protected:
  ExternalData() {
    WriteFile("in.onnx", ModelWith(External("a", "w.bin", 1, 3) + External("b", "w.bin", 4, 2) +
                                   Inline("c", "inline")));
    WriteFile("w.bin", "-abcde");
    fs::create_directory("sub");
  }
};

TEST_F(ExternalData, StaysExternalOnPagesOfItsOwn) {
  ASSERT_TRUE(IsOk(Convert("in.onnx", "sub/out.onnx")));
  EXPECT_EQ(ReadFile("sub/out.onnx.data"), "abc" + std::string(4093, '\0') + "de");
  EXPECT_EQ(WeightsAt("sub/out.onnx"), kWeights);
}

TEST_F(ExternalData, GoesWithTextToo) {
  for (const std::string path : {"sub/out.onnxtxt", "sub/out.txtpb"}) {
    ASSERT_TRUE(IsOk(Convert("in.onnx", path)));
    EXPECT_EQ(fs::file_size(path + ".data"), 4098);
    EXPECT_EQ(WeightsAt(path), kWeights);
  }
}

TEST_F(ExternalData, IsEmbeddedOnRequestAndInStreams) {
  ASSERT_TRUE(IsOk(Convert("in.onnx", "out.onnx", DataMode::kEmbed)));
  EXPECT_EQ(Listing(), "in.onnx out.onnx sub w.bin ");
  EXPECT_EQ(WeightsOf(*LoadFromBytes(ReadFile("out.onnx")).value()), kWeights);
  EXPECT_EQ(SaveToBytes(*Load("in.onnx").value()).value(), ReadFile("out.onnx"));
  EXPECT_TRUE(Says(SaveToBytes(*Load("in.onnx").value(), {{}, DataMode::kExternal}).status(),
                   "needs a path"));
}

TEST_F(ExternalData, AnUnknownLocationBesideAKnownOneChangesNothing) {
  const auto field = [](char tag, const std::string& bytes) {
    return std::string{tag, static_cast<char>(bytes.size())} + bytes;
  };
  const std::string external = "\x70\x01";
  const std::string unknown = "\x70\x0b";
  const std::string tensor = "\x08\x03\x10\x02" + field('\x42', "a") +
                             field('\x6a', field('\x0a', "location") + field('\x12', "w.bin"));
  for (const std::string& locations : {external + unknown, unknown + external}) {
    WriteFile("m.onnx", ModelWith("") + field('\x3a', field('\x2a', tensor + locations)));
    EXPECT_EQ(WeightsAt("m.onnx"), "a=-ab;");
    ASSERT_TRUE(IsOk(Convert("m.onnx", "out.onnx", DataMode::kEmbed)));
    EXPECT_EQ(WeightsAt("out.onnx"), "a=-ab;");
    EXPECT_NE(ReadFile("out.onnx").find(unknown), std::string::npos);
  }
}

TEST_F(ExternalData, TakesAllButSmallTensorsOnRequest) {
  const std::string large(1024, 'l');
  WriteFile("m.onnx", ModelWith(Inline("small", large.substr(1)) + Inline("large", large)));
  ASSERT_TRUE(IsOk(Convert("m.onnx", "out.onnx", DataMode::kExternal, "sub/weights")));
  EXPECT_EQ(ReadFile("sub/weights"), large);
  EXPECT_EQ(WeightsAt("out.onnx"), WeightsAt("m.onnx"));
}

TEST_F(ExternalData, TiedWeightsAreWrittenOnce) {
  WriteFile("m.onnx", ModelWith(External("a", "w.bin", 1, 3) + External("b", "w.bin", 1, 3)));
  ASSERT_TRUE(IsOk(Convert("m.onnx", "out.onnx")));
  EXPECT_EQ(ReadFile("out.onnx.data"), "abc");
  EXPECT_EQ(WeightsAt("out.onnx"), "a=abc;b=abc;");
}

TEST_F(ExternalData, IsKeptWhereItCanBeReached) {
  ASSERT_TRUE(IsOk(Convert("in.onnx", "out.onnx", DataMode::kKeep)));
  ASSERT_TRUE(IsOk(Convert("in.onnx", "sub/copy.onnx")));
  ASSERT_TRUE(IsOk(Convert("sub/copy.onnx", "up.onnx", DataMode::kKeep)));
  EXPECT_EQ(Listing(), "in.onnx out.onnx sub up.onnx w.bin ");
  EXPECT_EQ(WeightsAt("out.onnx"), kWeights);
  EXPECT_EQ(WeightsAt("up.onnx"), kWeights);
  EXPECT_TRUE(Says(Convert("in.onnx", "sub/out.onnx", DataMode::kKeep), "must lie below"));
}

TEST_F(ExternalData, NeverReplacesWhatTheInputNeeds) {
  fs::create_hard_link("in.onnx", "link.onnx");
  EXPECT_TRUE(Says(Convert("in.onnx", "out.onnx", {}, "w.bin"), "holds the weights of in.onnx"));
  EXPECT_TRUE(Says(Convert("in.onnx", "link.onnx", {}, "w.bin"), "holds the weights of in.onnx"));
  EXPECT_TRUE(Says(Convert("in.onnx", "w.bin", DataMode::kEmbed), "holds the weights of in.onnx"));
  EXPECT_TRUE(Says(Convert("in.onnx", "out.onnx", {}, "in.onnx"), "would replace the input"));
  EXPECT_TRUE(Says(Convert("in.onnx", "out.onnx", {}, "./out.onnx"), "cannot both be"));
  EXPECT_TRUE(Says(Convert("in.onnx", "sub/out.onnx", {}, "../x"), "stays below"));
  EXPECT_EQ(Listing(), "in.onnx link.onnx sub w.bin ");
  EXPECT_EQ(WeightsAt("in.onnx"), kWeights);
}

TEST_F(ExternalData, IsReplacedInPlace) {
  ASSERT_TRUE(IsOk(Convert("in.onnx", "sub/../in.onnx", {}, "w.bin")));
  EXPECT_EQ(Listing(), "in.onnx sub w.bin ");
  EXPECT_EQ(fs::file_size("w.bin"), 4098);
  EXPECT_EQ(WeightsAt("in.onnx"), kWeights);
}

TEST_F(ExternalData, IsMissedOnlyWhenNeeded) {
  fs::remove("w.bin");
  const std::unique_ptr<Model> model = Load("in.onnx").value();
  const std::string message = "in.onnx: tensor 'a': cannot read the data file w.bin: No such file";
  EXPECT_TRUE(Says(CheckExternalData(*model), message));
  for (const DataMode mode : {DataMode::kAsLoaded, DataMode::kEmbed, DataMode::kKeep}) {
    EXPECT_TRUE(Says(Save(*model, "out.onnx", {{}, mode}), message));
    EXPECT_TRUE(Says(Save(*model, "out.onnxtxt", {{}, mode}), message));
  }
  EXPECT_EQ(Listing(), "in.onnx sub ");
}

TEST_F(ExternalData, MustBeARegularFileThatIsLongEnough) {
  WriteFile("w.bin", "-abcd");
  EXPECT_TRUE(Says(Convert("in.onnx", "out.onnx"),
                   "tensor 'b': its 2 bytes at offset 4 lie past the end of w.bin, which has 5"));
  fs::remove("w.bin");
  ASSERT_EQ(mkfifo("w.bin", 0600), 0);
  EXPECT_TRUE(Says(Convert("in.onnx", "out.onnx"), "w.bin is not a regular file"));
}

TEST_F(ExternalData, CannotBeFoundFromMemory) {
  EXPECT_TRUE(Says(CheckExternalData(*LoadFromBytes(ReadFile("in.onnx")).value()),
                   "was not loaded from a path"));
}

TEST_F(ExternalData, FollowsLinksOnlyToWhereTheModelLies) {
  fs::create_symlink("../w.bin", "sub/w.bin");
  fs::create_symlink("../in.onnx", "sub/linked.onnx");
  fs::copy_file("in.onnx", "sub/copied.onnx");
  WriteFile("sub/up.onnx", ModelWith(External("a", "../w.bin", 1, 3)));
  EXPECT_EQ(WeightsAt("sub/linked.onnx"), kWeights);
  EXPECT_TRUE(Says(Convert("sub/copied.onnx", "out.onnx"), "is a link that leads outside"));
  EXPECT_TRUE(Says(Load("sub/up.onnx").status(), "is outside the model's folder"));
  LoadOptions trusting;
  trusting.trust_external_paths = true;
  EXPECT_EQ(WeightsAt("sub/copied.onnx", trusting), kWeights);
  EXPECT_EQ(WeightsAt("sub/up.onnx", trusting), "a=abc;");
}

TEST_F(ExternalData, NeverYieldsAnotherFilesBytes) {
  const std::unique_ptr<Model> model = Load("in.onnx").value();
  WriteFile("other", "-ABCDE");
  fs::rename("other", "w.bin");
  EXPECT_TRUE(Says(Save(*model, "out.onnx"), "w.bin was changed"));
}

TEST_F(ExternalData, SurvivesAChangeOfDirectory) {
  const std::unique_ptr<Model> model = Load("in.onnx").value();
  fs::current_path("sub");
  EXPECT_EQ(WeightsOf(*model), kWeights);
}

TEST_F(ExternalData, HoldsFewFilesOpen) {
  std::string tensors;
  for (size_t i = 0; i < 3 * kMaxOpenDataFiles; ++i) {
    WriteFile(StrCat("sub/", i), StrCat(i % 10));
    tensors += External(StrCat("w", i), StrCat("sub/", i), 0, 1);
  }
  WriteFile("m.onnx", ModelWith(tensors));
  const auto num_open = [] { return std::distance(fs::directory_iterator("/dev/fd"), {}); };
  const auto before = num_open();
  const std::unique_ptr<Model> model = Load("m.onnx").value();
  EXPECT_EQ(num_open(), before);
  ASSERT_TRUE(IsOk(Save(*model, "out.onnx")));
  EXPECT_EQ(num_open() - before, kMaxOpenDataFiles);
  EXPECT_EQ(WeightsAt("out.onnx"), WeightsOf(*model));
}

TEST_F(ExternalData, InTrainingInformationIsNotLeftDangling) {
  WriteFile("m.onnx", Wire(StrCat("graph {} training_info { algorithm { ",
                                  External("a", "w.bin", 1, 3), " } }")));
  EXPECT_TRUE(Says(Convert("m.onnx", "sub/out.onnx"), "training information has external"));
  EXPECT_TRUE(Says(Convert("m.onnx", "sub/out.onnx", DataMode::kKeep), "the same folder"));
  EXPECT_TRUE(IsOk(Convert("m.onnx", "out.onnx", DataMode::kKeep)));
}

// Tensors that share one buffer pass 2 GiB in the model, but not in memory or in the data file.
TEST_F(ExternalData, TakesTheWeightsOfAModelOverTwoGibibytes) {
  Model model;
  const std::string weight(1 << 20, 'w');
  const Tensor& tensor = model.NewTensor(ElementType::kUint8, {1 << 20}, weight.data());
  for (int i = 0; i < 2048; ++i) model.graph().AddInitializer(tensor, StrCat("w", i));
  EXPECT_TRUE(Says(Save(model, "out.onnx", {{}, DataMode::kEmbed}), "less than 2 GiB"));
  EXPECT_TRUE(Says(SaveToBytes(model).status(), "less than 2 GiB"));
  std::string notice;
  SaveOptions options;
  options.on_notice = [&](std::string_view message) { notice = message; };
  ASSERT_TRUE(IsOk(Save(model, "out.onnx", options)));
  EXPECT_EQ(notice,
            "the model is over protobuf's limit of 2 GiB, so its weights went to out.onnx.data");
  EXPECT_TRUE(ReadFile("out.onnx.data") == weight);
  EXPECT_TRUE(IsOk(CheckExternalData(*Load("out.onnx").value())));
}

}  // namespace
}  // namespace graft
