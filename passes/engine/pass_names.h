// The passes of `optimize` that are not made of rules.

#ifndef GRAFT_PASSES_ENGINE_PASS_NAMES_H_
#define GRAFT_PASSES_ENGINE_PASS_NAMES_H_

#include <string_view>

namespace graft {

inline constexpr std::string_view kInlinePass = "inline";
inline constexpr std::string_view kConvertOpsetPass = "convert-opset";
inline constexpr std::string_view kDeadCodePass = "dead-code";
inline constexpr std::string_view kDeclareShapesPass = "declare-shapes";
// Also the family of all rules that are written as text.
inline constexpr std::string_view kTextRulesPass = "text-rules";

}  // namespace graft

#endif  // GRAFT_PASSES_ENGINE_PASS_NAMES_H_
