// io/permutes.h: what the decoders of snappy and zstd share to copy with the byte permutes of AVX-512 VBMI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "quern/base/simd.h"

#define QUERN_VBMI gnu::target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi2,popcnt")

namespace quern::permutes {

inline constexpr size_t kWindow = 64;

#ifdef __x86_64__
inline bool are_supported() {
#ifdef QUERN_SIMD_HAS_TWO_TARGETS
  return uses_avx512;
#else
  return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
#endif
}
#endif

/// Row offset - 1, read from byte `length` on, is the permute that appends a copy to the last 64 bytes of output.
/// The last row appends the start of a second vector instead.
inline constexpr auto kAppend = [] {
  std::array<std::array<uint8_t, 2 * kWindow>, kWindow + 1> rows{};
  for (size_t offset = 1; offset <= rows.size(); ++offset) {
    for (size_t i = 0; i < 2 * kWindow; ++i) {
      const bool repeats = i >= kWindow && offset <= kWindow;
      rows[offset - 1][i] = static_cast<uint8_t>(repeats ? kWindow - offset + (i - kWindow) % offset : i);
    }
  }
  return rows;
}();

}  // namespace quern::permutes
