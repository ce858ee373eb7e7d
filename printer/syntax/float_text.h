// The spelling of floats, which is most of the work of printing a model with its weights.

#ifndef GRAFT_PRINTER_SYNTAX_FLOAT_TEXT_H_
#define GRAFT_PRINTER_SYNTAX_FLOAT_TEXT_H_

#include <cstddef>

namespace graft::syntax {

inline constexpr size_t kFloatRoom = 24;

// Writes what std::to_chars does, the shortest text that reads back exactly, and returns its end.
// It may use kFloatRoom bytes. The magnitudes of weights take a quarter of the time.
char* WriteFloat(float number, char* out);

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_FLOAT_TEXT_H_
