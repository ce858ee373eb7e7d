// The ONNX reader and writer, in memory.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/io.h"
#include "graft/io/test_support.h"
#include "graft/ir/limits.h"
#include "graft/ir/verify.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

// The paragraphs of a file, but the first.
std::vector<std::string> CasesIn(std::string_view name) {
  const std::string text = ReadFile(StrCat("io/testdata/", name));
  std::vector<std::string> cases;
  for (size_t start = text.find("\n\n"); start != std::string::npos;) {
    const size_t end = text.find("\n\n", start + 2);
    cases.push_back(text.substr(start + 2, end - start - 2));
    start = end;
  }
  EXPECT_FALSE(cases.empty());
  return cases;
}

absl::StatusOr<std::unique_ptr<Model>> LoadBinary(std::string bytes) {
  return LoadFromBytes(std::move(bytes), {Format::kBinary});
}

void ExpectWrittenAs(const std::string& input, const std::string& output) {
  const absl::StatusOr<std::unique_ptr<Model>> model = LoadBinary(input);
  ASSERT_TRUE(IsOk(model.status()));
  EXPECT_TRUE(IsOk(Verify(**model)));
  const std::string text = SaveToBytes(**model, {Format::kProtoText}).value();
  EXPECT_TRUE(SaveToBytes(**model).value() == output) << text;
  EXPECT_TRUE(Wire(text) == output) << text;
}

TEST(Onnx, LosesNothing) {
  for (const std::string& text : CasesIn("lossless.txt")) {
    SCOPED_TRACE(text);
    ExpectWrittenAs(Wire(text), Wire(text));
  }
}

TEST(Onnx, NormalizesWhatProtobufDoesAndTheOrderOfNodes) {
  for (const std::string& text : CasesIn("normalized.txt")) {
    SCOPED_TRACE(text);
    const size_t middle = text.find("# becomes:");
    ExpectWrittenAs(Wire(text.substr(0, middle)), Wire(text.substr(middle)));
  }
}

TEST(Onnx, RefusesBadModels) {
  constexpr std::string_view kMark = "# error: ";
  for (const std::string& text : CasesIn("refused.txt")) {
    const std::string message = text.substr(text.find(kMark) + kMark.size());
    EXPECT_TRUE(Says(LoadBinary(Wire(text)).status(), message.substr(0, message.find('\n'))));
  }
}

TEST(Onnx, RefusesEveryTruncation) {
  const std::string bytes = Wire("ir_version: 10 graph { node { op_type: 'Foo' } name: 'g' }");
  for (size_t size = 3; size < bytes.size(); ++size) {
    EXPECT_TRUE(Says(LoadBinary(bytes.substr(0, size)).status(),
                     "malformed at byte 2: a field runs past the end of the file"));
  }
}

TEST(Onnx, SurvivesDamageToAnyByte) {
  for (const std::string& text : CasesIn("lossless.txt")) {
    const std::string whole = Wire(text);
    for (size_t index = 0; index < whole.size(); ++index) {
      std::string bytes = whole;
      bytes[index] = static_cast<char>(bytes[index] ^ (1 << index % 8));
      const absl::StatusOr<std::unique_ptr<Model>> model = LoadBinary(bytes);
      if (!model.ok()) continue;
      ASSERT_TRUE(IsOk(Verify(**model))) << index << " of " << text;
      const absl::StatusOr<std::string> saved = SaveToBytes(**model);
      if (!saved.ok()) continue;
      ASSERT_TRUE(IsOk(LoadBinary(*saved).status())) << index << " of " << text;
    }
  }
}

std::string Repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Onnx, HoldsItsLimits) {
  const auto graphs = [](int depth) {
    return ModelWith(Repeated("node { op_type: 'If' attribute { name: 'g' g { ", depth) +
                     Repeated("}}}", depth));
  };
  const auto types = [](int depth) {
    return ModelWith("input { name: 'x' type { " + Repeated("sequence_type { elem_type { ", depth) +
                     Repeated("}}", depth + 1));
  };
  const auto dims = [](int rank) {
    return ModelWith("input { name: 'x' type { tensor_type { shape { " + Repeated("dim {}", rank) +
                     "}}}}");
  };
  EXPECT_TRUE(IsOk(LoadBinary(graphs(kMaxGraphNesting)).status()));
  EXPECT_TRUE(Says(LoadBinary(graphs(kMaxGraphNesting + 1)).status(), "nested more than 64 deep"));
  EXPECT_TRUE(IsOk(LoadBinary(types(kMaxTypeNesting)).status()));
  EXPECT_TRUE(Says(LoadBinary(types(kMaxTypeNesting + 1)).status(), "nested more than 32 deep"));
  EXPECT_TRUE(IsOk(LoadBinary(dims(kMaxRank)).status()));
  EXPECT_TRUE(
      Says(LoadBinary(dims(kMaxRank + 1)).status(), "value 'x': its shape has more than 64"));
}

TEST(Onnx, DecodesTypedLists) {
  const std::unique_ptr<Model> model = LoadBinary(ModelWith(R"(
    initializer { dims: 2 data_type: 3 int32_data: [-1, 65] name: 'int8' }
    initializer { dims: 2 data_type: 9 int32_data: [1, 256] name: 'bool' }
    initializer { dims: 1 data_type: 10 int32_data: 0x4241 name: 'half' }
    initializer { dims: 3 data_type: 21 int32_data: [0x41, 1] name: 'uint4' }
    initializer { data_type: 12 uint64_data: 0x44434241 name: 'uint32' })"))
                                           .value();
  EXPECT_EQ(WeightsOf(*model), "int8=\xff\x41;bool=\1\1;half=AB;uint4=A\1;uint32=ABCD;");
}

TEST(Onnx, DecodesAnyRangeOfALongList) {
  std::vector<int64_t> numbers(3 * 1024);
  std::string text = StrCat("initializer { name: 'w' data_type: 7 dims: ", numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = static_cast<int64_t>(i * i * i) * (i % 3 == 0 ? -1 : 1);
    StrAppend(text, " int64_data: ", numbers[i]);
  }
  const std::unique_ptr<Model> model = LoadBinary(ModelWith(text + "}")).value();
  const Tensor& tensor = *(*model->graph().initializers().begin()).initializer();
  const std::string_view all(reinterpret_cast<char*>(numbers.data()), tensor.byte_size());
  EXPECT_EQ(BytesIn(tensor), all);
  for (const size_t offset : {0, 3, 8191, 8192, 15570}) {
    std::string window(9000, '\0');
    ASSERT_TRUE(IsOk(tensor.Read(offset, absl::MakeSpan(window))));
    EXPECT_EQ(window, all.substr(offset, window.size()));
  }

  // A part of the list is not the list, so it is written raw.
  TensorSpec part = tensor.spec();
  const int64_t dims[] = {2};
  part.dims = dims;
  part.blob_offset = 16;
  model->graph().AddInitializer(model->NewTensor(part), "part");
  EXPECT_EQ(WeightsOf(*LoadBinary(SaveToBytes(*model).value()).value()),
            StrCat("w=", all, ";part=", all.substr(16, 16), ";"));
}

TEST(Onnx, PinsValuesThatAreNamedOutsideTheGraph) {
  const std::unique_ptr<Model> model = LoadBinary(Wire(R"(
    graph {
      node { op_type: 'Foo' device_configurations { sharding_spec { tensor_name: 'a' } } }
      input { name: 'a' } input { name: 'b' } input { name: 'c' } input { name: 'd' }
      input { name: 'e' } input { name: 'free' }
      quantization_annotation { tensor_name: 'b' quant_parameter_tensor_names { value: 'c' } }
    }
    training_info { algorithm { node { input: 'd' } } update_binding { key: 'e' } })"))
                                           .value();
  for (const Value* input : model->graph().inputs()) {
    EXPECT_EQ(input->is_pinned(), input->name() != "free") << input->name();
  }
}

TEST(Onnx, DropsStrayValueInfoAfterAnEdit) {
  const std::unique_ptr<Model> model =
      LoadBinary(ModelWith("input { name: 'x' } value_info { name: 'y' doc_string: 'stale' }"))
          .value();
  model->graph().inputs()[0]->set_name("y");
  EXPECT_EQ(SaveToBytes(*model).value(), ModelWith("input { name: 'y' }"));
}

TEST(Onnx, AnUnknownAttributeKindBesideAKnownOneChangesNothing) {
  const auto model_with = [](std::string_view kinds) {
    return Wire(StrCat("graph { node { op_type: 'F' attribute { name: 'a' i: 3 ", kinds, " } } }"));
  };
  for (const char* kinds : {"20: 2 20: 99", "20: 99 20: 2"}) {
    const std::unique_ptr<Model> model = LoadBinary(model_with(kinds)).value();
    const Attribute& attribute = model->graph().first_node()->attributes()[0];
    EXPECT_EQ(attribute.kind(), Attribute::Kind::kInt) << kinds;
    EXPECT_EQ(attribute.i(), 3) << kinds;
    EXPECT_EQ(SaveToBytes(*model).value(), model_with("20: 2 20: 99")) << kinds;
  }
}

TEST(Onnx, WritesAChangedAttributeThatHadNoValue) {
  const auto model_with = [](std::string_view value) {
    return Wire(StrCat("graph { node { op_type: 'Foo' attribute { name: 'a' ", value, " } } }"));
  };
  const std::unique_ptr<Model> model = LoadBinary(model_with("type: INT")).value();
  Node& node = *model->graph().first_node();
  node.SetAttribute(Attribute::Int("a", 2).WithRider(node.attributes()[0].rider()));
  EXPECT_EQ(SaveToBytes(*model).value(), model_with("i: 2 type: INT"));
}

}  // namespace
}  // namespace graft
