// The one flag of a rider that ONNX's binary and text forms share.

#ifndef GRAFT_IR_SPELLING_H_
#define GRAFT_IR_SPELLING_H_

#include <cstdint>
#include <string_view>

namespace graft {

// In an ONNX model, a node or a function calls the default domain by its name.
inline constexpr uint32_t kNamesDefaultDomain = 1 << 3;
inline constexpr std::string_view kDefaultDomainName = "ai.onnx";

}  // namespace graft

#endif  // GRAFT_IR_SPELLING_H_
