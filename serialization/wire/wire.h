// The protobuf wire format: tags, and a reader over bytes in memory.
//
// nanopb is the codec. It pays an indirect call for each byte, so Reader::Varint and PutVarint have
// a shortcut for varints of one or two bytes, which is nearly every tag and length. A build with
// --define=graft_codec=nanopb has none, and every field goes through nanopb's streams.

#ifndef GRAFT_SERIALIZATION_WIRE_WIRE_H_
#define GRAFT_SERIALIZATION_WIRE_WIRE_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/base/optimization.h"

namespace graft::wire {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in files");

#ifdef GRAFT_NANOPB_ONLY
inline constexpr bool kShortcut = false;
#else
inline constexpr bool kShortcut = true;
#endif

inline constexpr uint64_t kMaxMessageBytes = 0x7fffffff;  // Protobuf's own limit.
inline constexpr int kMaxMessageDepth = 400;              // Messages and groups within each other.
inline constexpr uint32_t kMaxFieldNumber = (1U << 29) - 1;
inline constexpr size_t kMaxVarintBytes = 10;

enum WireType : uint32_t {
  kVarint = 0,
  kFixed64 = 1,
  kBytes = 2,  // Strings, messages and packed lists.
  kStartGroup = 3,
  kEndGroup = 4,
  kFixed32 = 5,
};

// Readers switch on whole tags, so a known number with the wrong wire type is an unknown field.
constexpr uint32_t Tag(uint32_t field, WireType type) { return field << 3 | type; }
constexpr uint32_t VarintTag(uint32_t field) { return Tag(field, kVarint); }
constexpr uint32_t BytesTag(uint32_t field) { return Tag(field, kBytes); }
constexpr uint32_t Fixed32Tag(uint32_t field) { return Tag(field, kFixed32); }
constexpr uint32_t Fixed64Tag(uint32_t field) { return Tag(field, kFixed64); }
constexpr uint32_t FieldOf(uint32_t tag) { return tag >> 3; }
constexpr WireType TypeOf(uint32_t tag) { return static_cast<WireType>(tag & 7); }

// The first thing found wrong with some bytes. All the readers of one input share it, and all stop
// once it is set, so that callers check once, at the end.
struct Fault {
  explicit operator bool() const { return cause != nullptr; }

  const char* cause = nullptr;
  const char* position = nullptr;  // The start of the field at fault.
};

// A cursor over the fields of one message. Views that it returns point into the bytes it was given.
//
//   while (const uint32_t tag = reader.Next()) {
//     switch (tag) {
//       case BytesTag(1): name = reader.Bytes(); break;
//       default: unknown.append(reader.Skip(tag));
//     }
//   }
class Reader {
 public:
  Reader(std::string_view bytes, Fault& fault, int depth = 0)
      : next_(bytes.data()),
        end_(bytes.data() + bytes.size()),
        field_(next_),
        fault_(&fault),
        depth_(depth) {}

  // The tag of the next field; 0 at the end of the message and after a fault.
  uint32_t Next() {
    if (done()) return 0;
    field_ = next_;
    const uint64_t tag = Varint();
    if (ABSL_PREDICT_FALSE(tag < 8 || tag > UINT32_MAX)) return FailOnTag();
    return static_cast<uint32_t>(tag);
  }

  // Each of these reads the value after a tag of its wire type, or an entry of a packed list.
  // After a fault the result is zero or empty.
  uint64_t Varint() {
    if (kShortcut && ABSL_PREDICT_TRUE(next_ != end_)) {
      const auto low = static_cast<uint8_t>(next_[0]);
      if (ABSL_PREDICT_TRUE(low < 0x80)) {
        ++next_;
        return low;
      }
      if (end_ - next_ >= 2 && static_cast<uint8_t>(next_[1]) < 0x80) {
        next_ += 2;
        return (low & 0x7fU) | static_cast<uint32_t>(next_[-1]) << 7;
      }
    }
    return LongVarint();
  }
  int64_t Int64() { return static_cast<int64_t>(Varint()); }
  int32_t Int32() { return static_cast<int32_t>(Varint()); }
  uint32_t Fixed32();
  uint64_t Fixed64();
  float Float() {
    const uint32_t bits = Fixed32();
    float value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
  std::string_view Bytes() {
    const uint64_t size = Varint();
    if (ABSL_PREDICT_FALSE(size > static_cast<uint64_t>(end_ - next_))) {
      Fail(CutShort());
      return {next_, 0};
    }
    next_ = kShortcut ? next_ + size : After(size);
    return {next_ - size, static_cast<size_t>(size)};
  }
  // A nested message, or a packed list to be read until done().
  Reader Message() { return Nested(Bytes()); }
  // A reader one level down, over bytes that this one has returned.
  Reader Nested(std::string_view bytes) {
    if (ABSL_PREDICT_FALSE(depth_ >= kMaxMessageDepth)) Fail(kTooDeep);
    return {bytes, *fault_, depth_ + 1};
  }

  // Reads one occurrence of a repeated integer or float field, packed or not, into `list`.
  template <typename List>
  void AppendInt64s(uint32_t tag, List& list) {
    if (TypeOf(tag) == kVarint) return list.push_back(Int64());
    for (Reader packed = Message(); !packed.done();) list.push_back(packed.Int64());
  }
  template <typename List>
  void AppendFloats(uint32_t tag, List& list) {
    if (TypeOf(tag) == kFixed32) return list.push_back(Float());
    for (Reader packed = Message(); !packed.done();) list.push_back(packed.Float());
  }

  // Passes over the value that follows `tag`, groups included, and returns field().
  std::string_view Skip(uint32_t tag);

  // What has been read of the current field, from its tag on.
  std::string_view field() const { return {field_, static_cast<size_t>(next_ - field_)}; }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }
  bool done() const { return next_ == end_ || ABSL_PREDICT_FALSE(fault_->cause != nullptr); }
  int depth() const { return depth_; }

  // Records a fault in the current field, unless there is one already. `cause` is not copied.
  void Fail(const char* cause);

  // The cause to give when a field claims more bytes than are left.
  const char* CutShort() const {
    return depth_ == 0 ? "a field runs past the end of the file, which seems to be truncated"
                       : "a field runs past the end of its message";
  }
  static constexpr char kTooDeep[] = "messages are nested more than 400 deep";

 private:
  uint64_t LongVarint();
  const char* After(size_t size) const;
  uint32_t FailOnTag();
  void SkipGroup(uint32_t field);

  const char* next_;
  const char* end_;
  const char* field_;
  Fault* fault_;
  int depth_;
};

// For a walk over consecutive items of about `size` bytes, each of which would miss the cache:
// starts to fetch those that lie well ahead of `item`.
inline void Prefetch(const void* item, size_t size) {
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(item) + 4096;
  for (size_t offset = 0; offset < size; offset += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside any object.
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + offset));
  }
}

constexpr size_t VarintSize(uint64_t value) {
  return value < 0x80 ? 1 : static_cast<size_t>(70 - __builtin_clzll(value)) / 7;
}

char* PutLongVarint(char* out, uint64_t value);

// Writes `value` at `out`, which has room for kMaxVarintBytes, and returns the end.
inline char* PutVarint(char* out, uint64_t value) {
  if (kShortcut && ABSL_PREDICT_TRUE(value < 0x80)) {
    out[0] = static_cast<char>(value);
    return out + 1;
  }
  if (kShortcut && value < 0x4000) {
    out[0] = static_cast<char>(value | 0x80);
    out[1] = static_cast<char>(value >> 7);
    return out + 2;
  }
  return PutLongVarint(out, value);
}

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_WIRE_WIRE_H_
