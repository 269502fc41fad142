// io/repeats.h: the copies of snappy and zstd, which repeat earlier output and may overlap themselves.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "quern/base/integers.h"

#ifdef __SSSE3__
#include <tmmintrin.h>
#endif

namespace quern {

template <size_t kStep>
[[gnu::always_inline]] inline void move_in_steps(uint8_t* to, const uint8_t* from, size_t count) {
  std::memmove(to, from, kStep);
#pragma GCC unroll 1
  for (size_t done = kStep; done < count; done += kStep) std::memmove(to + done, from + done, kStep);
}

/// For each period, i % period.
inline constexpr auto kCycles = [] {
  std::array<std::array<uint8_t, 32>, 16> cycles{};
  for (size_t period = 1; period < cycles.size(); ++period) {
    for (size_t i = 0; i < cycles[period].size(); ++i) cycles[period][i] = i % period;
  }
  return cycles;
}();

/// Appends `length` bytes from `offset` back, which is not zero. Reads and writes up to 32 bytes more.
[[gnu::always_inline]] inline void repeat_output(uint8_t* to, size_t offset, size_t length) {
  const uint8_t* from = to - offset;
  if (offset >= std::min<size_t>(length, 32)) [[likely]]
    return move_in_steps<32>(to, from, length);
  if (offset >= 16) return move_in_steps<16>(to, from, length);
#ifdef __SSSE3__
  const __m128i pattern = _mm_shuffle_epi8(load_unaligned<__m128i>(from), load_unaligned<__m128i>(&kCycles[offset]));
#else
  std::array<uint8_t, 16> pattern;
  for (size_t i = 0; i < pattern.size(); ++i) pattern[i] = from[kCycles[offset][i]];
#endif
  const size_t step = sizeof(pattern) - kCycles[offset][sizeof(pattern)];
#pragma GCC unroll 1
  for (size_t done = 0; done < length; done += step) store_unaligned(to + done, pattern);
}

}  // namespace quern
