#include "graft/serialization/textproto/textproto.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>

#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/caffe2/schema.h"
#include "graft/serialization/onnx/schema.h"
#include "gtest/gtest.h"

namespace graft::wire {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

const MessageSchema& Net() { return Caffe2NetSchema(); }

// The bytes, or the error.
std::string Parse(std::string_view text, const MessageSchema& schema = Net()) {
  const absl::StatusOr<std::string> bytes = TextToWire(text, schema, "t");
  return bytes.ok() ? *bytes : std::string(MessageOf(bytes.status()));
}

std::string Print(std::string_view bytes, const MessageSchema& schema = Net()) {
  std::string text;
  Sink sink(text);
  sink.Update(WireToText(bytes, schema, sink));
  const absl::Status status = sink.Finish();
  return status.ok() ? text : std::string(MessageOf(status));
}

TEST(TextProto, MatchesKnownBytesBothWays) {
  const std::string_view text = R"(name: "a\"\n\377"
op {
  arg {
    i: -1
    ints: 1
    ints: 300
    t {
      data_type: INT64
      float_data: 0.1
      float_data: -inf
    }
  }
  is_gradient_op: true
}
)";
  const std::string_view bytes =
      "\x0a\x04\x61\"\n\xff\x12\x22\x2a\x1e\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
      "\x30\x01\x30\xac\x02\x52\x0c\x10\x0a\x1a\x08\xcd\xcc\xcc\x3d\0\0\x80\xff\x48\x01"sv;
  EXPECT_EQ(Parse(text), bytes);
  EXPECT_EQ(Print(bytes), text);
}

TEST(TextProto, AcceptsEverySpelling) {
  const std::string_view kPairs[][2] = {
      {"\xEF\xBB\xBF# c\r\n\r\nname\t:\r\n'a' # d", "name: \"a\""},
      {"op: <type: 'a', engine: 'b';>;", "op { type: 'a' engine: 'b' }"},
      {"op: [{}, <>] op [] op[{}]", "op {} op {} op {}"},
      {"arg { ints: [1, -2 ,] ints: [] }", "arg { ints: 1 ints: -2 }"},
      {"arg { ints: [0x1F, 0X1f, 017, - 0x10, 0] }", "arg { ints: [31, 31, 15, -16, 0] }"},
      {"arg { floats: [1f, 1.F, .5, 1e+1, 1E-1f, 2] }",
       "arg { floats: [1, 1, 0.5, 10, 0.1, 2.0] }"},
      {"arg { floats: [Infinity, -INF, NaN, 1e39, 1e999, 1e-999] }",
       "arg { floats: [inf, -inf, nan, inf, inf, 0] }"},
      {"name: 'a' \"b\"\n# c\n'\"'", R"(name: "ab\"")"},
      {R"(name: '\x41\x4z\1010\0\a\b\f\v\?\'')", R"(name: "A\004zA0\000\007\010\014\013?'")"},
      {R"(name: '\u00e9\u20ac\U0001F600\ud83d\ude00\u0041')", "name: 'é€😀😀A'"},
      {"op { is_gradient_op: t } op { is_gradient_op: False }",
       "op { is_gradient_op: 1 } op { is_gradient_op: 0 }"},
      {"arg { t { data_type: 10 } }", "arg { t { data_type: INT64 } }"},
      {"arg { t { int32_data: [1, 2] int32_data: 3 } }", "arg { t { int32_data: [1, 2, 3] } }"},
  };
  for (const auto& [spelled, plain] : kPairs) {
    ASSERT_TRUE(TextToWire(plain, Net(), "t").ok()) << plain;
    EXPECT_EQ(Parse(spelled), Parse(plain)) << spelled;
  }
  EXPECT_EQ(Parse("graph { initializer { data_type: INT64 } }", OnnxModelSchema()),
            Parse("graph { initializer { data_type: 7 } }", OnnxModelSchema()));
}

TEST(TextProto, KeepsUnknownFields) {
  const std::string_view text = R"(1: 5
100: "x"
101: 0x0000002a
102: 0x000000000000002a
103 {
  1: 18446744073709551615
  2 {
  }
}
arg {
  t {
    data_type: 99
  }
}
)";
  EXPECT_EQ(Print(Parse(text)), text);
}

TEST(TextProto, FloatsAreExact) {
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    float number = 7.038531e-26F;  // Its shortest digits round wrongly through a double.
    const auto bits = static_cast<uint32_t>(random());
    if (i > 0) std::memcpy(&number, &bits, sizeof number);
    if (std::isnan(number)) continue;
    const std::string bytes =
        StrCat("\x32\x05\x15", std::string_view(reinterpret_cast<char*>(&number), sizeof number));
    ASSERT_EQ(Parse(Print(bytes)), bytes) << Print(bytes);
  }
}

TEST(TextProto, LongMessagesGetLongLengths) {
  const std::string name(20'000, 'n');
  const std::string text = StrCat("op {\n  arg {\n    s: \"", name, "\"\n  }\n}\nname: \"x\"\n");
  EXPECT_EQ(Print(Parse(text)), text);
}

TEST(TextProto, AnErrorShowsTheLineWithACaret) {
  EXPECT_EQ(Parse("name: 'x'\r\n\top { name: 'é' typo: 1 }\r\n"),
            "t:2:17: expected a field of OperatorDef, found 'typo'\n"
            " op { name: 'é' typo: 1 }\n"
            "                ^");
  const std::string error = Parse(StrCat("name: '", std::string(5000, 'x'), "' \x1b[2J"));
  EXPECT_LT(error.size(), 300);
  EXPECT_EQ(error.find('\x1b'), std::string::npos);
}

TEST(TextProto, NamesWhatIsWrong) {
  const std::string_view kCases[][2] = {
      {"name 'a'", "1:6: expected ':' after name, found '''"},
      {"name: a", "1:7: expected a quoted string, found 'a'"},
      {"name:", "1:6: expected a quoted string, found the end of the text"},
      {"name: 'a\n'", "1:7: this string does not end on its line"},
      {"name: 'a\\", "1:7: this string does not end on its line"},
      {R"(name: '\q')", "1:8: unknown escape sequence"},
      {R"(name: '\400')", "1:8: an octal escape is at most \\377"},
      {R"(name: '\ud800')", "1:8: this escape is not a Unicode character"},
      {"name: 'a' name: 'b'", "1:11: name is given twice"},
      {"name: ['a']", "1:7: name takes one value, not a list"},
      {"op { ", "1:4: this bracket is never closed"},
      {"op { >", "1:6: expected a field or '}', found '>'"},
      {"op {} }", "1:7: expected a field, found '}'"},
      {"op: 1", "1:5: expected '{', found '1'"},
      {"0: 1", "1:1: expected a field of NetDef, found '0'"},
      {"num_workers: 2147483648",
       "1:14: expected a 32-bit integer for num_workers, found '2147483648'"},
      {"arg { i: 1.5 }", "1:10: expected a 64-bit integer for i, found '1.5'"},
      {"arg { f: 1.5.2 }", "1:10: expected a number, found '1.5.2'"},
      {"arg { ints: [1 2] }", "1:16: expected ',' or ']', found '2'"},
      {"device_option { random_seed: -1 }",
       "1:30: expected an unsigned 32-bit integer for random_seed, found '-1'"},
  };
  for (const auto& [text, message] : kCases) {
    const std::string error = Parse(text);
    EXPECT_EQ(error.substr(0, error.find('\n')), StrCat("t:", message));
  }
  EXPECT_NE(Parse("graph { input { type { map_type {} tensor_type {} } } }", OnnxModelSchema())
                .find("tensor_type cannot be given with map_type"),
            std::string::npos);
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "arg{n{";
  EXPECT_NE(Parse(deep).find("nested more than 400 deep"), std::string::npos);
}

TEST(TextProto, RefusesToPrintMalformedBytes) {
  EXPECT_NE(Print("\x12\x02\x0a\x05").find("malformed"), std::string::npos);
}

TEST(TextProto, IsToldFromOnnxText) {
  EXPECT_TRUE(StartsLikeTextProto("\xEF\xBB\xBF# c\n ir_version: 3", OnnxModelSchema()));
  EXPECT_TRUE(StartsLikeTextProto("graph {", OnnxModelSchema()));
  EXPECT_FALSE(StartsLikeTextProto("graph (float x) => (float y) {}", OnnxModelSchema()));
  EXPECT_FALSE(StartsLikeTextProto("<ir_version: 3>", OnnxModelSchema()));
}

}  // namespace
}  // namespace graft::wire
