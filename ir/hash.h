// A cheap hash for graft's own tables. It is the same in every run.

#ifndef GRAFT_IR_HASH_H_
#define GRAFT_IR_HASH_H_

#include <cstdint>
#include <cstring>
#include <string_view>

namespace graft {

inline uint64_t Mix(uint64_t hash, uint64_t word) {
  const __uint128_t product =
      static_cast<__uint128_t>(hash ^ word ^ 0x2545f4914f6cdd1dULL) * 0x9e3779b97f4a7c15ULL;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t MixBytes(uint64_t hash, std::string_view bytes) {
  hash = Mix(hash, bytes.size());
  uint64_t word = 0;
  if (bytes.size() < sizeof word) {
    for (const char byte : bytes) word = word << 8 | static_cast<unsigned char>(byte);
    return Mix(hash, word);
  }
  const char* last = bytes.data() + bytes.size() - sizeof word;
  for (const char* at = bytes.data(); at < last; at += sizeof word) {
    std::memcpy(&word, at, sizeof word);
    hash = Mix(hash, word);
  }
  std::memcpy(&word, last, sizeof word);
  return Mix(hash, word);
}

}  // namespace graft

#endif  // GRAFT_IR_HASH_H_
