// base/unpack_bits.h: a bitmap as bytes that are 0 or 1.
#pragma once

#include <cstddef>
#include <cstdint>

#include "quern/base/integers.h"

namespace quern {

/// Writes whole groups of 8 bytes, so up to 7 more than `count`.
inline void unpack_bits(const uint8_t* packed, size_t count, uint8_t* __restrict bytes) {
  for (size_t i = 0, size = ceil_div<size_t>(count, 8); i < size; ++i) {
    // Each byte of the product keeps one bit of the input, and the sum carries that to the byte's top.
    const uint64_t spread = packed[i] * uint64_t{0x0101010101010101} & 0x8040201008040201;
    store_unaligned(bytes + 8 * i, (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101);
  }
}

}  // namespace quern
