// Telling what a file is from its first bytes.

#ifndef GRAFT_IO_SNIFF_H_
#define GRAFT_IO_SNIFF_H_

#include <cstddef>
#include <string_view>

#include "graft/io/io.h"

namespace graft {

inline constexpr size_t kSniffedBytes = 256;

bool LooksLikeText(std::string_view bytes);

// For bytes that could not be read as `format`: what they are instead, such as "it is a Git LFS
// pointer...". Empty if that is not plain.
std::string_view WhatItIsInstead(std::string_view bytes, Format format);

}  // namespace graft

#endif  // GRAFT_IO_SNIFF_H_
