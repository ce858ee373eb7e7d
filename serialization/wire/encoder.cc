#include "graft/serialization/wire/encoder.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "pb_encode.h"

namespace graft::wire {
namespace {

// A sink keeps its own errors, so the stream never fails.
bool WriteToSink(pb_ostream_t* stream, const pb_byte_t* bytes, size_t size) {
  static_cast<Sink*>(stream->state)->Write({reinterpret_cast<const char*>(bytes), size});
  return true;
}

}  // namespace

void Emitter::Stream(std::initializer_list<uint64_t> varints, std::string_view tail) {
  pb_ostream_t stream = {WriteToSink, &sink_, SIZE_MAX, 0};
  for (const uint64_t varint : varints) pb_encode_varint(&stream, varint);
  pb_write(&stream, reinterpret_cast<const pb_byte_t*>(tail.data()), tail.size());
}

}  // namespace graft::wire
