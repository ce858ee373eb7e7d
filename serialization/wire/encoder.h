// Writes protobuf messages in two passes over one description, so that each is sized once, however
// deep it lies, and no output is held back.
//
//   template <typename Out>
//   void Describe(Out& out, const Net& net) {
//     out.Bytes(1, net.name);
//     for (const Op& op : net.ops) out.Message(2, [&] { out.Bytes(4, op.type); });
//   }
//
//   Sizer sizer;
//   Describe(sizer, net);  // Now refuse a sizer.size() over kMaxMessageBytes.
//   Emitter emitter(sizer, sink);
//   Describe(emitter, net);

#ifndef GRAFT_SERIALIZATION_WIRE_ENCODER_H_
#define GRAFT_SERIALIZATION_WIRE_ENCODER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "graft/serialization/files/sink.h"
#include "graft/serialization/wire/wire.h"

namespace graft::wire {

// The first pass. See Emitter for the meaning of each call.
class Sizer {
 public:
  explicit Sizer(size_t expected_messages = 0) { lengths_.reserve(expected_messages); }

  void Int(uint32_t field, int64_t value) { Head(VarintTag(field), static_cast<uint64_t>(value)); }
  void Float(uint32_t field, float /*value*/) { size_ += VarintSize(Fixed32Tag(field)) + 4; }
  void Bytes(uint32_t field, std::string_view bytes) {
    Head(BytesTag(field), bytes.size());
    size_ += bytes.size();
  }
  template <typename Body>
  void Message(uint32_t field, const Body& body) {
    const size_t slot = lengths_.size();
    const uint64_t start = size_;
    lengths_.push_back(0);
    body();
    lengths_[slot] = static_cast<uint32_t>(size_ - start);
    Head(BytesTag(field), size_ - start);
  }
  template <typename Write>
  void Bulk(uint32_t field, uint64_t size, const Write& /*write*/) {
    Head(BytesTag(field), size);
    size_ += size;
  }
  void Varint(uint64_t value) { size_ += VarintSize(value); }
  void Raw(std::string_view bytes) { size_ += bytes.size(); }

  uint64_t size() const { return size_; }

 private:
  friend class Emitter;

  void Head(uint32_t tag, uint64_t value) { size_ += VarintSize(tag) + VarintSize(value); }

  uint64_t size_ = 0;
  std::vector<uint32_t> lengths_;  // Of each message, in the order in which they start.
};

// The second pass, which must make the same calls as the first.
class Emitter {
 public:
  Emitter(const Sizer& sizer, Sink& sink) : length_(sizer.lengths_.data()), sink_(sink) {
    sink.Expect(sizer.size());
  }

  // Any integer, enum or bool. A negative int32 takes ten bytes, as protobuf demands.
  void Int(uint32_t field, int64_t value) { Head(VarintTag(field), static_cast<uint64_t>(value)); }
  void Float(uint32_t field, float value) {
    Put({reinterpret_cast<const char*>(&value), sizeof value}, Fixed32Tag(field));
  }
  void Bytes(uint32_t field, std::string_view bytes) { Put(bytes, BytesTag(field), bytes.size()); }
  // A message whose fields `body` writes, or a packed list whose entries it writes.
  template <typename Body>
  void Message(uint32_t field, const Body& body) {
    Head(BytesTag(field), *length_++);
    body();
  }
  // A field of `size` bytes that `write(Sink&)` produces, and that the first pass never touches.
  template <typename Write>
  void Bulk(uint32_t field, uint64_t size, const Write& write) {
    Head(BytesTag(field), size);
    write(sink_);
  }
  // An entry of a packed list of integers.
  void Varint(uint64_t value) { Put({}, value); }
  // Bytes that are already encoded: whole fields, or entries of a packed list.
  void Raw(std::string_view bytes) {
    if (!bytes.empty()) Put(bytes);
  }

 private:
  static constexpr size_t kMaxShortBytes = 4096;

  void Head(uint32_t tag, uint64_t value) { Put({}, tag, value); }

  // Writes the varints, and then `tail`. The shortcut does that in the sink's own buffer.
  template <typename... Varints>
  void Put(std::string_view tail, Varints... varints) {
    if (!kShortcut || tail.size() > kMaxShortBytes) return Stream({varints...}, tail);
    char* out = sink_.Reserve(2 * kMaxVarintBytes + kMaxShortBytes);
    ((out = PutVarint(out, varints)), ...);
    sink_.Commit(out + tail.size());
    std::copy(tail.begin(), tail.end(), out);
  }
  void Stream(std::initializer_list<uint64_t> varints, std::string_view tail);

  const uint32_t* length_;
  Sink& sink_;
};

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_WIRE_ENCODER_H_
