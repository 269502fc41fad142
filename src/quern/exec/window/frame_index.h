// exec/window/frame_index.h: quantiles and distinct counts over moving frames, which no tree of states can give.
//
// Threads: immutable.
#pragma once

#include "quern/exec/window/range_index.h"
#include "quern/expr/order_statistic.h"

namespace quern {

using FrameParts = std::vector<std::span<const RowRange>>;

/// In both, `counted` has a byte for each row, or none if all rows count. Rows whose value is NULL never do.
class RankedFrames {
 public:
  RankedFrames(VectorPtr values, std::span<const uint8_t> counted, MemoryPool& pool);

  VectorPtr results(OrderStatistic& statistic, const FrameParts& frame_parts, MemoryPool& pool) const;

 private:
  VectorPtr values_;
  PoolArray<uint32_t> sorted_rows_;
  RangeIndex ranks_;  // A row that does not count ranks last.
};

/// A row is new to a frame if the last equal row lies before the frame.
class DistinctFrames {
 public:
  /// `previous_equal` is that row, or kNoRow.
  DistinctFrames(const VectorPtr& values, std::span<const uint8_t> counted, Rows previous_equal, MemoryPool& pool);

  VectorPtr counts(std::span<const RowRange> frames, MemoryPool& pool) const;

 private:
  RangeIndex first_new_starts_;  // By row: the earliest start of a frame to which it is new.
};

}  // namespace quern
