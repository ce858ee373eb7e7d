#include "graft/serialization/wire/schema.h"

#include <cstdint>
#include <string_view>

#include "graft/serialization/wire/wire.h"

namespace graft::wire {

std::string_view SkipChecked(Reader& reader, uint32_t tag, const MessageSchema& schema) {
  const FieldSchema* field = TypeOf(tag) == kBytes ? schema.Find(FieldOf(tag)) : nullptr;
  if (field == nullptr || field->message == nullptr) return reader.Skip(tag);
  for (Reader inner = reader.Message(); const uint32_t inner_tag = inner.Next();) {
    SkipChecked(inner, inner_tag, *field->message);
  }
  return reader.field();
}

}  // namespace graft::wire
