// exec/window/frame_counts.h: a frame that moves over an index, and how often each distinct value occurs in it.
//
// A move costs a step for each row that enters or leaves. Threads: one at a time.
#pragma once

#include <algorithm>
#include <array>

#include "quern/exec/window/value_index.h"
#include "quern/vector/vector_ops.h"

namespace quern {

class FrameCursor {
 public:
  FrameCursor(const ValueIndex& index, const OperatorContext& context) : index_(index), context_(context) {}

  /// Calls on_row(row, id, step) for each row that counts: with -1 for those that leave, and then with 1 for those
  /// that enter. Ids are scattered, so prefetch(id) is told of some that will come soon.
  template <typename OnRow, typename Prefetch>
  void move_to(const FrameParts& frame_parts, size_t frame, OnRow&& on_row, Prefetch&& prefetch) {
    const RangeIndex::Ranges before = parts_;
    for (size_t part = 0; part < frame_parts.size(); ++part) parts_[part] = frame_parts[part][frame];
    for (size_t part = 0; part < frame_parts.size(); ++part)
      visit_rest(before[part], parts_[part], -1, on_row, prefetch);
    for (size_t part = 0; part < frame_parts.size(); ++part)
      visit_rest(parts_[part], before[part], 1, on_row, prefetch);
  }

  // These two are of the frame that it is at, or is moving to.
  bool contains(uint32_t row) const {
    return std::ranges::any_of(parts_, [row](RowRange part) { return part.contains(row); });
  }
  /// kNoRow if there is none.
  uint32_t first_row_with(uint32_t id) const {
    const Rows rows = index_.rows_with(id);
    for (const RowRange part : parts_) {
      const auto found = std::lower_bound(rows.begin(), rows.end(), part.begin);
      if (found != rows.end() && *found < part.end) return *found;
    }
    return kNoRow;
  }

 private:
  /// Visits those of `rows` that are not in `others`.
  template <typename OnRow, typename Prefetch>
  [[gnu::always_inline]] void visit_rest(RowRange rows, RowRange others, int step, OnRow& on_row, Prefetch& prefetch) {
    constexpr size_t kAhead = 24;
    const size_t last_row = index_.rows().size() - 1;
    for (uint32_t row = rows.begin; row < rows.end; ++row) {
      if (others.contains(row) && (row = others.end) >= rows.end) return;
      if (++num_steps_ == 0) context_.check_cancelled();
      if (const uint32_t id = index_.id_of(std::min(row + kAhead, last_row)); id != kNoRow) prefetch(id);
      if (const uint32_t id = index_.id_of(row); id != kNoRow) on_row(row, id, step);
    }
  }

  const ValueIndex& index_;
  const OperatorContext& context_;
  RangeIndex::Ranges parts_;
  uint16_t num_steps_ = 0;
};

class FrameCounts {
 public:
  FrameCounts(const ValueIndex& index, const OperatorContext& context)
      : cursor_(index, context), counts_(context.pool) {
    counts_.assign(index.num_ids(), 0);
  }

  uint32_t count(uint32_t id) const { return counts_[id]; }
  /// How many ids occur.
  uint32_t num_distinct() const { return num_distinct_; }
  uint32_t first_row_with(uint32_t id) const { return cursor_.first_row_with(id); }

  /// Calls on_change(id, count before, count after) for each row that enters or leaves.
  template <typename OnChange>
  void move_to(const FrameParts& frame_parts, size_t frame, OnChange&& on_change) {
    const auto on_row = [&](uint32_t, uint32_t id, int step) {
      const uint32_t before = counts_[id];
      const uint32_t after = counts_[id] = before + step;
      num_distinct_ += (before == 0) - (after == 0);
      on_change(id, before, after);
    };
    cursor_.move_to(frame_parts, frame, on_row, [this](uint32_t id) { __builtin_prefetch(&counts_[id]); });
  }
  void move_to(const FrameParts& frame_parts, size_t frame) {
    move_to(frame_parts, frame, [](uint32_t, uint32_t, uint32_t) {});
  }

 private:
  FrameCursor cursor_;
  PoolArray<uint32_t> counts_;
  uint32_t num_distinct_ = 0;
};

/// Some of the numbers below a limit, in the order of their first adding.
class NumberSet {
 public:
  NumberSet(size_t limit, MemoryPool& pool) : contains_(pool), members_(pool) { contains_.assign(limit, 0); }

  Rows members() const { return members_; }
  void add(uint32_t number) {
    if (std::exchange(contains_[number], 1) == 0) members_.push_back(number);
  }
  template <typename Keeps>
  void keep_if(Keeps keeps) {
    size_t size = 0;
    for (const uint32_t number : members_) {
      members_[size] = number;
      size += contains_[number] = keeps(number) ? 1 : 0;
    }
    members_.resize(size);
  }
  void clear() {
    keep_if([](uint32_t) { return false; });
  }

 private:
  PoolArray<uint8_t> contains_;
  PoolArray<uint32_t> members_;
};

}  // namespace quern
