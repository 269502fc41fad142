// expr/window_kernel.h: the run state of a function that only works over a window, such as rank or lag.
//
// The executor sorts the rows and hands over whole partitions. All positions count from the first of those rows.
// Threads: one at a time. Several kernels may work on different rows of the same partitions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "quern/vector/vector.h"

namespace quern {

struct RowRange {
  uint32_t begin = 0;
  uint32_t end = 0;  // Never below `begin`.

  uint32_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

/// Cuts the rows into runs: partitions, or peers, which have equal sort keys.
struct Runs {
  Rows numbers;  // Of each row's run.
  Rows starts;   // Of each run, and the end of the last.

  RowRange around(size_t row) const { return {starts[numbers[row]], starts[numbers[row] + 1]}; }
};

/// Numbers the rows that count: all of them, or under IGNORE NULLS those whose first argument is not NULL.
struct CountedRows {
  Rows before;  // For each position and the end; empty if all rows count.
  Rows positions;

  uint32_t count_before(uint32_t position) const { return before.empty() ? position : before[position]; }
  uint32_t position_of(uint32_t number) const { return before.empty() ? number : positions[number]; }
};

struct WindowRows {
  RowRange wanted;                  // The rows to compute.
  std::span<const VectorPtr> args;  // For all rows; flat or constant.
  Runs partitions;
  Runs peers;
  CountedRows counted;
  /// The frame of each wanted row, in up to three parts, since EXCLUDE cuts it. Empty unless the kernel uses_frame().
  std::vector<std::span<const RowRange>> frame_parts;
};

class WindowKernel {
 public:
  virtual ~WindowKernel() = default;
  virtual bool uses_frame() const { return false; }
  virtual VectorPtr evaluate(const WindowRows& rows) = 0;
};

}  // namespace quern
