// io/compress.h: compresses whole blocks.
#pragma once

#include <span>

#include "quern/io/codec.h"
#include "quern/memory/pool_array.h"

namespace quern {

/// Appends to `out`. Requires kNone, kSnappy, kGzip, kZstd or kLz4Block. Blocks of gzip or zstd can follow one another
/// in a stream.
void compress(Codec codec, std::span<const uint8_t> input, PoolArray<uint8_t>& out);

}  // namespace quern
