// io/zstd/block_run.h: how far a block's sequences have been carried out, for the two loops that take turns at them.
#pragma once

#include "quern/io/zstd/numbers.h"

namespace quern::zstd {

/// The latest comes first.
using RecentOffsets = std::array<uint32_t, kNumRecent>;

/// Where the next sequence is coded.
struct Place {
  size_t position;  ///< See BitRange.
  const State* literal_count;
  const State* offset;
  const State* length;
};

struct BlockRun {
  const uint8_t* frame;
  size_t bottom;
  const uint8_t* output_begin;  ///< Of the frame.
  const uint8_t* output_end;    ///< Of the block.

  Place place;
  size_t num_left;
  RecentOffsets recent;
  const uint8_t* literals;
  uint8_t* out;
};

/// Carries out sequences with AVX2 or AVX-512, where there is that, up to a group of them that is damaged, unusual or
/// the last.
void run_in_groups(BlockRun& run);

}  // namespace quern::zstd
