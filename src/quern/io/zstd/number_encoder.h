// io/zstd/number_encoder.h: writes a zstd frame of 8-byte numbers without a search and without entropy coding.
//
// Where the upper bytes of the numbers stay the same, each is a sequence of its low bytes and a copy from the number
// before. All sequences of such a block are equal, so they take no bits.
#pragma once

#include <cstdint>
#include <span>

#include "quern/memory/pool_array.h"

namespace quern::zstd {

/// zstd copies three bytes at least.
inline constexpr size_t kMostLowBytes = 5;

/// Appends a frame to `out`. Any input under 4 GiB comes back whole, but it shrinks only if numbers start at `first`.
/// Requires `first` within the input, and from 1 to kMostLowBytes low bytes.
void encode_numbers(std::span<const uint8_t> input, size_t first, size_t num_low_bytes, PoolArray<uint8_t>& out);

}  // namespace quern::zstd
