// Loading, copying and saving a model, and what it says of itself.

#ifndef GRAFT_PYTHON_MODELS_H_
#define GRAFT_PYTHON_MODELS_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/python/datum.h"
#include "graft/python/session.h"

namespace graft::python {

using Pairs = std::vector<std::pair<Text, Text>>;

// Both give a "model" and "notices".
Datum LoadFile(const Datum& keywords);
Datum LoadBytes(std::string_view bytes, const Datum& keywords);
Datum ParseText(const Text& text);
Datum Copy(Session& session);

// Gives the notices.
Datum SaveFile(Session& session, const Datum& keywords);
Bytes SaveBytes(Session& session, const Datum& keywords);
Text ModelText(Session& session, const Datum& keywords);

bool IsCaffe2(Session& session);
int64_t IrVersion(Session& session);
void ChangeIrVersion(Session& session, int64_t version);
Pairs Metadata(Session& session);
void SetMetadata(Session& session, const Pairs& entries);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_MODELS_H_
