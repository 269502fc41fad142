// base/hash.h: 64-bit hashes in which every bit is usable. They are not stable between releases.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern {

/// A bijection on 64-bit words, from operations that SIMD lanes have.
constexpr uint64_t hash_word(uint64_t word) {
  constexpr uint64_t kMultiplier = 0xd6e8feb86659fd93;
  word = (word ^ word >> 32) * kMultiplier;
  word = (word ^ word >> 32) * kMultiplier;
  return word ^ word >> 32;
}

/// The hash of a pair; depends on the order.
constexpr uint64_t combine_hashes(uint64_t first, uint64_t second) {
  return (first ^ first >> 29) * 0x9e3779b97f4a7c15 + second;
}

uint64_t hash_bytes(const void* data, size_t size);

}  // namespace quern
