#include "graft/serialization/wire/wire.h"

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "pb_decode.h"
#include "pb_encode.h"

namespace graft::wire {
namespace {

pb_istream_t StreamOver(std::string_view bytes) {
  return pb_istream_from_buffer(reinterpret_cast<const pb_byte_t*>(bytes.data()), bytes.size());
}

}  // namespace

uint64_t Reader::LongVarint() {
  pb_istream_t stream = StreamOver(rest());
  uint64_t value = 0;
  if (pb_decode_varint(&stream, &value)) {
    next_ = end_ - stream.bytes_left;
    return value;
  }
  char bytes[kMaxVarintBytes];
  if (rest().copy(bytes, sizeof bytes) < sizeof bytes) {
    Fail(CutShort());
    return 0;
  }
  // Protobuf ignores the six spare bits of a tenth byte, which nanopb refuses.
  bytes[sizeof bytes - 1] &= ~0x7e;
  stream = StreamOver({bytes, sizeof bytes});
  if (!pb_decode_varint(&stream, &value)) {
    Fail("a number has more than 64 bits");
    return 0;
  }
  next_ += sizeof bytes;
  return value;
}

const char* Reader::After(size_t size) const {
  pb_istream_t stream = StreamOver(rest());
  pb_read(&stream, nullptr, size);
  return end_ - stream.bytes_left;
}

uint32_t Reader::Fixed32() {
  pb_istream_t stream = StreamOver(rest());
  uint32_t value = 0;
  if (pb_decode_fixed32(&stream, &value)) {
    next_ += sizeof value;
  } else {
    Fail(CutShort());
  }
  return value;
}

uint64_t Reader::Fixed64() {
  pb_istream_t stream = StreamOver(rest());
  uint64_t value = 0;
  if (pb_decode_fixed64(&stream, &value)) {
    next_ += sizeof value;
  } else {
    Fail(CutShort());
  }
  return value;
}

std::string_view Reader::Skip(uint32_t tag) {
  switch (TypeOf(tag)) {
    case kVarint:
      Varint();
      break;
    case kFixed64:
      Fixed64();
      break;
    case kBytes:
      Bytes();
      break;
    case kFixed32:
      Fixed32();
      break;
    case kStartGroup:
      SkipGroup(FieldOf(tag));
      break;
    case kEndGroup:
      Fail("a group ends that never began");
      break;
    default:
      Fail("a field has a wire type that does not exist");
  }
  return field();
}

void Reader::SkipGroup(uint32_t field) {
  Reader group = Nested(rest());
  while (const uint32_t tag = group.Next()) {
    if (tag == Tag(field, kEndGroup)) {
      next_ = group.next_;
      return;
    }
    group.Skip(tag);
  }
  Fail("a group never ends");
}

uint32_t Reader::FailOnTag() {
  Fail("a field's number is out of range");
  return 0;
}

void Reader::Fail(const char* cause) {
  if (!*fault_) *fault_ = {cause, field_};
  next_ = end_;
}

char* PutLongVarint(char* out, uint64_t value) {
  pb_ostream_t stream = pb_ostream_from_buffer(reinterpret_cast<pb_byte_t*>(out), kMaxVarintBytes);
  pb_encode_varint(&stream, value);
  return out + stream.bytes_written;
}

}  // namespace graft::wire
