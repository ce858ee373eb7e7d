// Protobuf's text format, to and from wire bytes, for any schema.
//
// A field that the schema lacks is spelled with its number, so nothing is lost but the payload of
// a NaN.

#ifndef GRAFT_SERIALIZATION_TEXTPROTO_TEXTPROTO_H_
#define GRAFT_SERIALIZATION_TEXTPROTO_TEXTPROTO_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/wire/schema.h"

namespace graft::wire {

// An error starts "NAME:LINE:COLUMN: " and ends with the line and a caret.
absl::StatusOr<std::string> TextToWire(std::string_view text, const MessageSchema& schema,
                                       std::string_view name);

// Fails if `bytes` are malformed. Errors in writing are left in `sink`.
absl::Status WireToText(std::string_view bytes, const MessageSchema& schema, Sink& sink);

// Whether `text` begins with a field of `schema`.
bool StartsLikeTextProto(std::string_view text, const MessageSchema& schema);

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_TEXTPROTO_TEXTPROTO_H_
