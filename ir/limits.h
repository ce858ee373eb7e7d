// Limits on the IR. Input past one is refused; docs/limits.md lists them all.

#ifndef GRAFT_IR_LIMITS_H_
#define GRAFT_IR_LIMITS_H_

#include <cstdint>

namespace graft {

// Subgraphs within subgraphs. libprotobuf, and so every runtime, stops at 33.
inline constexpr int kMaxGraphNesting = 64;
// Sequences, maps and optionals within each other.
inline constexpr int kMaxTypeNesting = 32;
// Function calls within calls, as in ONNX's checker.
inline constexpr int kMaxCallDepth = 100;
// Dims of one tensor, as in NumPy.
inline constexpr int kMaxRank = 64;
// Elements of one tensor. Its size in bits then fits in 64.
inline constexpr int64_t kMaxElements = int64_t{1} << 55;
// Nodes of one model, also after inlining.
inline constexpr int64_t kMaxNodes = 50'000'000;

// Past these two nothing is refused: inference only knows less.
// Elements of an integer tensor whose symbolic contents are tracked.
inline constexpr int kMaxContents = 64;
// Symbols, numbers and operations in one dim expression.
inline constexpr int kMaxDimExprSize = 64;

}  // namespace graft

#endif  // GRAFT_IR_LIMITS_H_
