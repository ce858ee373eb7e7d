#include "graft/serialization/wire/wire.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/path.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/wire/encoder.h"
#include "graft/serialization/wire/name_table.h"
#include "gtest/gtest.h"

namespace graft::wire {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

template <typename Describe>
std::string Encode(const Describe& describe) {
  Sizer sizer;
  describe(sizer);
  std::string bytes;
  Sink sink(bytes);
  Emitter emitter(sizer, sink);
  describe(emitter);
  EXPECT_TRUE(sink.Finish().ok());
  EXPECT_EQ(bytes.size(), sizer.size());
  return bytes;
}

// "offset: cause", or empty if all fields can be skipped.
std::string FaultIn(std::string_view bytes) {
  Fault fault;
  for (Reader reader(bytes, fault); const uint32_t tag = reader.Next();) reader.Skip(tag);
  return fault ? StrCat(fault.position - bytes.data(), ": ", fault.cause) : "";
}

TEST(Wire, EncodesAsTheSpecificationShows) {
  EXPECT_EQ(Encode([](auto& out) { out.Message(3, [&] { out.Int(1, 150); }); }),
            "\x1a\x03\x08\x96\x01");
  EXPECT_EQ(Encode([](auto& out) { out.Int(1, -2); }),
            "\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
  EXPECT_EQ(Encode([](auto& out) { out.Float(2, 1.0F); }), "\x15\0\0\x80\x3f"sv);
}

TEST(Wire, VarintsOfEveryLengthRoundTrip) {
  std::vector<int64_t> numbers;
  for (int bit = 0; bit < 64; ++bit) {
    numbers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
    numbers.push_back(static_cast<int64_t>((uint64_t{1} << bit) - 1));
  }
  const std::string bytes = Encode([&](auto& out) {
    for (const int64_t number : numbers) out.Int(kMaxFieldNumber, number);
    out.Message(kMaxFieldNumber, [&] {
      for (const int64_t number : numbers) out.Varint(number);
    });
  });
  std::vector<int64_t> read;
  Fault fault;
  for (Reader reader(bytes, fault); const uint32_t tag = reader.Next();) {
    EXPECT_EQ(FieldOf(tag), kMaxFieldNumber);
    reader.AppendInt64s(tag, read);
  }
  const std::vector<int64_t> once = numbers;
  numbers.insert(numbers.end(), once.begin(), once.end());
  EXPECT_EQ(read, numbers);
}

TEST(Wire, StringsCrossTheSinksBuffer) {
  for (const size_t size : {Sink::kBufferBytes - 5, Sink::kBufferBytes, 3 * Sink::kBufferBytes}) {
    const std::string text(size, 'x');
    const std::string bytes = Encode([&](auto& out) {
      out.Bytes(1, text);
      out.Bytes(1, text);
    });
    Fault fault;
    int count = 0;
    for (Reader reader(bytes, fault); reader.Next() != 0; ++count) EXPECT_EQ(reader.Bytes(), text);
    EXPECT_EQ(count, 2);
  }
}

TEST(Wire, SkipsAGroupWhole) {
  const std::string_view group = "\x0b\x13\x08\x01\x14\x12\x01\x0c\x0c";
  const std::string bytes = StrCat(group, "\x10\x07");
  Fault fault;
  Reader reader(bytes, fault);
  EXPECT_EQ(reader.Skip(reader.Next()), group);
  EXPECT_EQ(reader.Next(), VarintTag(2));
}

TEST(Wire, NamesWhatIsMalformed) {
  const std::string truncated =
      "2: a field runs past the end of the file, which seems to be truncated";
  for (const char* tail : {"\x12\x02x", "\x08", "\x08\x80", "\x0d\x01", "\x09\x01", "\x92"}) {
    EXPECT_EQ(FaultIn(StrCat("\x08\x01", tail)), truncated);
  }
  EXPECT_EQ(FaultIn("\x08\x01\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), truncated);
  EXPECT_EQ(FaultIn("\x02\0"sv), "0: a field's number is out of range");
  EXPECT_EQ(FaultIn("\x88\x80\x80\x80\x10\x01"), "0: a field's number is out of range");
  EXPECT_EQ(FaultIn("\x0e"), "0: a field has a wire type that does not exist");
  EXPECT_EQ(FaultIn("\x0c"), "0: a group ends that never began");
  EXPECT_EQ(FaultIn("\x0b\x14"), "1: a group ends that never began");
  EXPECT_EQ(FaultIn("\x0b\x08\x01"), "0: a group never ends");
  EXPECT_EQ(FaultIn("\x08" + std::string(11, '\x80')), "0: a number has more than 64 bits");
  Fault fault;
  const std::string spare_bits = std::string(9, '\xff') + "\x7f";
  Reader reader(spare_bits, fault);
  EXPECT_EQ(reader.Int64(), -1);
  EXPECT_TRUE(reader.done() && !fault);
  EXPECT_EQ(FaultIn(std::string(100'000, '\x0b')), "400: messages are nested more than 400 deep");
}

TEST(NameTable, RestoresHiddenNamesEvenAfterGrowing) {
  Model model;
  NameTable names;
  const auto bind = [&](const std::string& name) {
    Value& value = model.graph().AddInput(name);
    names.Bind(names.KeyOf(name), value);
    return &value;
  };
  std::vector<Value*> outer(50);
  for (size_t i = 0; i < outer.size(); ++i) outer[i] = bind(StrCat(i));
  const size_t scope = names.mark();
  std::vector<Value*> inner(1000);
  for (size_t i = 0; i < inner.size(); ++i) inner[i] = bind(StrCat(2 * i));
  for (size_t i = 0; i < inner.size(); ++i) EXPECT_EQ(names.Find(StrCat(2 * i)), inner[i]);
  names.Unwind(scope);
  for (size_t i = 0; i < 2000; ++i) {
    EXPECT_EQ(names.Find(StrCat(i)), i < outer.size() ? outer[i] : nullptr);
  }
}

TEST(Path, TellsLocationsThatStayBelowTheirFolder) {
  for (const char* location : {"w", "a/w", "./w", "a/../w", "a..b", "a//w"}) {
    EXPECT_TRUE(StaysBelowFolder(location)) << location;
  }
  for (const char* location : {"", ".", "/w", "../w", "a/../../w", "a/..", "./../a/w"}) {
    EXPECT_FALSE(StaysBelowFolder(location)) << location;
  }
}

}  // namespace
}  // namespace graft::wire
