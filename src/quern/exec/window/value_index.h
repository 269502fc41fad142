// exec/window/value_index.h: the rows of a stretch of a chunk in the order of a call's arguments, for the aggregates
// that no tree of states can give. It is all in memory, holds only rows that count, and numbers rows from the stretch's
// first.
//
// Threads: immutable once the phases of build() are done.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "quern/exec/sort/sort_buffer.h"
#include "quern/exec/window/paged_rows.h"
#include "quern/exec/window/range_index.h"
#include "quern/exec/window/window_layout.h"

namespace quern {

using FrameParts = std::vector<std::span<const RowRange>>;

class ValueIndex {
 public:
  /// About the most that it takes, with its readers and without text.
  static size_t bytes_per_row(const ExecOptions& options) { return 96 + 16 * options.threads; }

  ValueIndex(const CallLayout& call, RowRange rows, MemoryPool& pool);
  Phases build(const PagedRows& pages);

  RowRange rows() const { return rows_; }
  /// Flat or constant, for all rows of the stretch.
  const std::vector<VectorPtr>& args() const { return args_; }
  /// Equal ones are in the order of their positions.
  Rows sorted_rows() const { return sorted_rows_; }

  /// For kRanks: of each row's place in sorted_rows(), where one that does not count is last.
  /// For kDistinctCounts: of the earliest start of a frame to which each row is new.
  const RangeIndex& range_index() const { return range_index_.value(); }

  // For the other methods. Distinct arguments have the ids 0, 1, 2... in their order. For kSlidingRanks, a row's id is
  // its place in sorted_rows() instead, and rows_with() does not apply.
  size_t num_ids() const { return has_ranks() ? sorted_rows_.size() : starts_.size() - 1; }
  /// kNoRow if the row does not count.
  uint32_t id_of(uint32_t row) const { return numbers_[row]; }
  Rows rows_with(uint32_t id) const { return sorted_rows().subspan(starts_[id], starts_[id + 1] - starts_[id]); }
  /// For kMode. kNoRow if there is none.
  uint32_t next_equal_row(uint32_t row) const { return next_rows_[row]; }

 private:
  struct Draft;

  bool has_ranks() const { return call_.method == FrameMethod::kRanks || call_.method == FrameMethod::kSlidingRanks; }
  bool has_range_index() const {
    return call_.method == FrameMethod::kRanks || call_.method == FrameMethod::kDistinctCounts;
  }
  void add_page(Draft& draft, const PagedRows& pages, const OperatorContext& context);
  Phase list_rows(Draft& draft, const OperatorContext& context);
  Phase number_rows(Draft& draft);

  const CallLayout& call_;
  RowRange rows_;
  std::vector<VectorPtr> args_;
  PoolArray<uint32_t> sorted_rows_;
  PoolArray<uint32_t> numbers_;  // By row.
  PoolArray<uint32_t> starts_;   // Of each id among the sorted rows, and their end.
  PoolArray<uint32_t> next_rows_;
  std::optional<RangeIndex> range_index_;
};

/// The rows that count among `rows`, numbered from the first of their page.
PoolArray<uint32_t> counted_rows(const CallLayout& call, const Page& page, RowRange rows, MemoryPool& pool);
/// A UINTEGER vector of `first` plus each row.
VectorPtr positions_of(Rows rows, uint32_t first, MemoryPool& pool);
/// Runs work that holds the values of a frame. If they do not fit, the error says so.
void with_frame_in_memory(const CallLayout& call, const std::function<void()>& work);

}  // namespace quern
