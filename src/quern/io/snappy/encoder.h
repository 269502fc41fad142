// io/snappy/encoder.h: snappy encoding that is bound neither by branches nor by latency.
//
// One loop without branches looks for matches in up to eight 64 KiB blocks at once, and a second one spells them out.
// Data that hardly shrinks becomes one literal, which a reader need not copy.
#pragma once

#include <cstdint>
#include <span>

#include "quern/memory/pool_array.h"

namespace quern::snappy {

/// Appends a stream to `out`, and takes its working memory from `pool`. Requires less than 4 GiB of input.
void encode(std::span<const uint8_t> input, PoolArray<uint8_t>& out, MemoryPool& pool);
/// The same without looking for matches.
void encode_as_literal(std::span<const uint8_t> input, PoolArray<uint8_t>& out);
/// The same for numbers of 8 bytes that start at `first`, within the input. Each is compared only with the last whose
/// byte `key` is equal, and copies the upper bytes that they share. Any input comes back whole, but may grow.
void encode_numbers(std::span<const uint8_t> input, size_t first, size_t key, PoolArray<uint8_t>& out);

}  // namespace quern::snappy
