// base/varint.h: integers in 7 bits a byte, lowest first, where a byte's top bit says that another follows.
#pragma once

#include <cstdint>

#include "quern/base/error.h"

namespace quern {

/// From input.byte(). Throws kDamagedFile past 10 bytes.
template <typename Input>
[[gnu::always_inline]] inline uint64_t read_varint(Input& input) {
  uint64_t value = 0;
#pragma GCC unroll 1
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t part = input.byte();
    value |= (part & 0x7f) << shift;
    if (part < 0x80) return value;
  }
  fail(ErrorCode::kDamagedFile, "a number is too long");
}

template <typename Out>
void append_varint(uint64_t value, Out& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

/// 0, 1, 2, 3... stand for 0, -1, 1, -2..., which this gives in two's complement.
constexpr uint64_t unzigzag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

}  // namespace quern
