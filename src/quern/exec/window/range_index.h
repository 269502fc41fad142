// exec/window/range_index.h: a wavelet matrix. For any ranges of an array of numbers, it tells how many are below a
// limit, and which has a given rank, in a step for each bit.
//
// Each level holds one bit of every number, highest first, and orders the numbers by it for the next level.
// Threads: immutable once the phases of build() are done.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "quern/exec/phases.h"
#include "quern/expr/window_kernel.h"
#include "quern/memory/pool_array.h"

namespace quern {

class RangeIndex {
 public:
  /// A frame's parts; those that it lacks are empty.
  using Ranges = std::array<RowRange, 3>;

  /// Numbers above `max` count as `max`.
  Phases build(PoolArray<uint32_t> numbers, uint32_t max, const OperatorContext& context);

  uint32_t count_below(RowRange range, uint32_t limit) const;
  /// Requires that the ranges hold more than `rank` numbers.
  uint32_t number_at_rank(Ranges ranges, uint32_t rank) const;

 private:
  struct Word {
    uint32_t bits;
    uint32_t ones_before;
  };
  struct Level {
    PoolArray<Word> words;
    uint32_t num_zeros = 0;

    /// Where the numbers of a range go whose bit is 0, and 1.
    std::array<RowRange, 2> split(RowRange range) const;
  };

  struct Draft;

  static void collect_bits(Draft& draft, Level& level, int bit, size_t job);
  static void reorder(Draft& draft, Level& level, size_t job);

  std::vector<Level> levels_;
};

}  // namespace quern
