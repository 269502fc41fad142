#include "quern/exec/window/frame_index.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "quern/exec/window/distinct_states.h"
#include "quern/exec/window/feeder.h"
#include "quern/exec/window/frame_counts.h"
#include "quern/exec/window/rank_set.h"
#include "quern/expr/order_statistic.h"

namespace quern {
namespace {

class Ranks final : public IndexedAggregate {
 public:
  Ranks(const AggregateCall& call, const ValueIndex& index, const OperatorContext& context)
      : index_(index), pool_(context.pool), accumulator_(make_accumulator(call, context)) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    const RangeIndex& ranks = index_.range_index();
    const auto num_counted = static_cast<uint32_t>(index_.sorted_rows().size());
    const bool counts_all = num_counted == index_.rows().size();
    PoolArray<uint32_t> sizes(pool_);
    sizes.assign(frame_parts[0].size(), 0);
    for (const std::span<const RowRange> part : frame_parts) {
      for (size_t i = 0; i < part.size(); ++i)
        sizes[i] += counts_all ? part[i].size() : ranks.count_below(part[i], num_counted);
    }
    const auto row_at = [&](size_t frame, size_t rank) {
      RangeIndex::Ranges ranges;
      for (size_t part = 0; part < frame_parts.size(); ++part) ranges[part] = frame_parts[part][frame];
      return index_.sorted_rows()[ranks.number_at_rank(ranges, static_cast<uint32_t>(rank))];
    };
    return dynamic_cast<OrderStatistic&>(*accumulator_).results_by_rank(index_.args()[0], sizes, row_at);
  }

 private:
  const ValueIndex& index_;
  MemoryPool& pool_;
  std::unique_ptr<Accumulator> accumulator_;
};

/// A row is new to a frame if the last equal row lies before the frame.
class DistinctCounts final : public IndexedAggregate {
 public:
  DistinctCounts(const ValueIndex& index, MemoryPool& pool) : index_(index), pool_(pool) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    const MutableVectorPtr result = Vector::flat(TypeId::kBigInt, frame_parts[0].size(), pool_);
    auto* counts = result->mutable_values<int64_t>();
    for (const RowRange frame : frame_parts[0]) *counts++ = index_.range_index().count_below(frame, frame.begin + 1);
    return result;
  }

 private:
  const ValueIndex& index_;
  MemoryPool& pool_;
};

class SlidingRanks final : public IndexedAggregate {
 public:
  SlidingRanks(const AggregateCall& call, const ValueIndex& index, const OperatorContext& context)
      : index_(index),
        pool_(context.pool),
        accumulator_(make_accumulator(call, context)),
        scout_(index, context),
        cursor_(index, context),
        ranks_(index.num_ids(), context.pool) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    PoolArray<uint32_t> sizes(pool_, frame_parts[0].size());
    for (size_t frame = 0; frame < sizes.size(); ++frame) {
      scout_.move_to(
          frame_parts, frame, [this](uint32_t, uint32_t, int step) { size_ += step; }, [](uint32_t) {});
      sizes[frame] = size_;
    }
    size_t current = sizes.size();
    const auto change = [this](uint32_t, uint32_t id, int step) { ranks_.change(id, step); };
    const auto row_at = [&](size_t frame, size_t rank) {
      if (std::exchange(current, frame) != frame)
        cursor_.move_to(frame_parts, frame, change, [this](uint32_t id) { ranks_.prefetch(id); });
      return index_.sorted_rows()[ranks_.at(static_cast<uint32_t>(rank))];
    };
    return dynamic_cast<OrderStatistic&>(*accumulator_).results_by_rank(index_.args()[0], sizes, row_at);
  }

 private:
  const ValueIndex& index_;
  MemoryPool& pool_;
  std::unique_ptr<Accumulator> accumulator_;
  FrameCursor scout_;  // Runs a batch ahead, to count the rows.
  uint32_t size_ = 0;
  FrameCursor cursor_;
  RankSet ranks_;
};

class SlidingDistinctCounts final : public IndexedAggregate {
 public:
  SlidingDistinctCounts(const ValueIndex& index, const OperatorContext& context)
      : pool_(context.pool), counts_(index, context) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    const MutableVectorPtr result = Vector::flat(TypeId::kBigInt, frame_parts[0].size(), pool_);
    auto* const counts = result->mutable_values<int64_t>();
    for (size_t frame = 0; frame < result->size(); ++frame) {
      counts_.move_to(frame_parts, frame);
      counts[frame] = counts_.num_distinct();
    }
    return result;
  }

 private:
  MemoryPool& pool_;
  FrameCounts counts_;
};

uint32_t weight_of(uint32_t count, bool is_distinct) { return is_distinct ? std::min(count, 1U) : count; }

/// A tournament of the values. A score is a value's count, and below that the complement of its first row.
class Mode final : public IndexedAggregate {
 public:
  Mode(bool is_distinct, const ValueIndex& index, const OperatorContext& context)
      : compared_bits_(is_distinct ? UINT32_MAX : UINT64_MAX),
        index_(index),
        pool_(context.pool),
        cursor_(index, context) {
    for (size_t size = std::max<size_t>(index.num_ids(), 2);; size = ceil_div(size, kFanout)) {
      levels_.emplace_back(context.pool).assign(ceil_div(size, kFanout) * kFanout, 0);
      if (size == 1) break;
    }
  }

  VectorPtr results(const FrameParts& frame_parts) override {
    const auto on_row = [this](uint32_t row, uint32_t id, int step) { step > 0 ? add(row, id) : remove(row, id); };
    const auto prefetch = [this](uint32_t id) {
      __builtin_prefetch(&levels_[0][id]);
      __builtin_prefetch(&levels_[1][id / kFanout]);
    };
    PoolArray<uint32_t> rows(pool_, frame_parts[0].size());
    for (size_t frame = 0; frame < rows.size(); ++frame) {
      cursor_.move_to(frame_parts, frame, on_row, prefetch);
      rows[frame] = first_row_of(levels_.back()[0]);
    }
    return take_or_null(index_.args()[0], rows, pool_);
  }

 private:
  static constexpr size_t kFanout = 8;

  static uint64_t score_of(uint64_t count, uint32_t first_row) { return count << 32 | ~first_row; }
  /// kNoRow if the score is 0.
  static uint32_t first_row_of(uint64_t score) { return ~static_cast<uint32_t>(score); }

  void add(uint32_t row, uint32_t id) {
    uint64_t& own = levels_[0][id];
    own = score_of((own >> 32) + 1, std::min(first_row_of(own), row));
    const uint64_t score = own & compared_bits_;
    for (size_t level = 1, place = id / kFanout; level < levels_.size(); ++level, place /= kFanout)
      levels_[level][place] = std::max(levels_[level][place], score);
  }

  /// An earlier row may be about to enter, but a score must not rise before it does.
  uint32_t successor_of(uint32_t row, uint32_t id) const {
    const uint32_t next = index_.next_equal_row(row);
    return cursor_.contains(next) ? next : std::max(row, cursor_.first_row_with(id));
  }

  void remove(uint32_t row, uint32_t id) {
    uint64_t& own = levels_[0][id];
    const uint64_t before = own & compared_bits_;
    const uint64_t count = (own >> 32) - 1;
    own = count == 0 ? 0 : score_of(count, first_row_of(own) == row ? successor_of(row, id) : first_row_of(own));
    for (size_t level = 1, place = id / kFanout; level < levels_.size(); ++level, place /= kFanout) {
      if (levels_[level][place] != before) return;
      uint64_t best = 0;
      for (size_t i = 0; i < kFanout; ++i)
        best = std::max(best, levels_[level - 1][place * kFanout + i] & compared_bits_);
      levels_[level][place] = best;
    }
  }

  uint64_t compared_bits_;
  const ValueIndex& index_;
  MemoryPool& pool_;
  FrameCursor cursor_;
  std::vector<PoolArray<uint64_t>> levels_;  // At least two.
};

/// Of n rows, it is (n log n - the sum of c log c over the counts) / n. The sum is exact, so no past frame leaves a
/// trace.
class Entropy final : public IndexedAggregate {
 public:
  Entropy(bool is_distinct, const ValueIndex& index, const OperatorContext& context)
      : is_distinct_(is_distinct), pool_(context.pool), counts_(index, context) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    const MutableVectorPtr result = Vector::flat(TypeId::kDouble, frame_parts[0].size(), pool_);
    for (size_t frame = 0; frame < result->size(); ++frame) {
      counts_.move_to(frame_parts, frame, [this](uint32_t, uint32_t before, uint32_t after) {
        size_ += weight_of(after, is_distinct_) - weight_of(before, is_distinct_);
        if (!is_distinct_) sum_ += term(after) - term(before);
      });
      result->mutable_values<double>()[frame] =
          size_ == 0 ? 0 : static_cast<double>(term(size_) - sum_) / kUnit / size_;
    }
    return result;
  }

 private:
  static constexpr double kUnit = 0x1p52;

  static int128_t term(uint32_t count) {
    return count < 2 ? 0 : int128_t{static_cast<int64_t>(std::log2(count) * kUnit)} * count;
  }

  bool is_distinct_;
  MemoryPool& pool_;
  FrameCounts counts_;
  uint32_t size_ = 0;
  int128_t sum_ = 0;
};

class DistinctRanks final : public IndexedAggregate {
 public:
  DistinctRanks(const AggregateCall& call, const ValueIndex& index, const OperatorContext& context)
      : index_(index),
        pool_(context.pool),
        accumulator_(make_accumulator(call, context)),
        counts_(index, context),
        ids_(index.num_ids(), context.pool) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    PoolArray<uint32_t> sizes(pool_, frame_parts[0].size());
    for (size_t frame = 0; frame < sizes.size(); ++frame) {
      move_to(frame_parts, frame);
      sizes[frame] = counts_.num_distinct();
    }
    const auto row_at = [&](size_t frame, size_t rank) {
      move_to(frame_parts, frame);
      return counts_.first_row_with(ids_.at(static_cast<uint32_t>(rank)));
    };
    return dynamic_cast<OrderStatistic&>(*accumulator_).results_by_rank(index_.args()[0], sizes, row_at);
  }

 private:
  void move_to(const FrameParts& frame_parts, size_t frame) {
    counts_.move_to(frame_parts, frame, [this](uint32_t id, uint32_t before, uint32_t after) {
      if (before == 0 || after == 0) ids_.change(id, before == 0 ? 1 : -1);
    });
  }

  const ValueIndex& index_;
  MemoryPool& pool_;
  std::unique_ptr<Accumulator> accumulator_;
  FrameCounts counts_;
  RankSet ids_;  // Those that occur.
};

/// Reads the first row with each value, in order: for those whose result is as long, such as list.
class DistinctRows final : public IndexedAggregate {
 public:
  DistinctRows(const AggregateCall& call, const ValueIndex& index, const OperatorContext& context)
      : index_(index),
        context_(context),
        accumulator_(make_accumulator(call, context)),
        counts_(index, context),
        present_(index.num_ids(), context.pool) {}

  VectorPtr results(const FrameParts& frame_parts) override {
    const size_t num_frames = frame_parts[0].size();
    Feeder feeder(index_.args(), Feeder::Items::kArguments, reset(*accumulator_, num_frames), context_);
    PoolArray<uint32_t> rows(context_.pool);
    for (uint32_t frame = 0; frame < num_frames; ++frame) {
      counts_.move_to(frame_parts, frame, [this](uint32_t id, uint32_t, uint32_t) { present_.add(id); });
      present_.keep_if([this](uint32_t id) { return counts_.count(id) > 0; });
      rows.clear();
      for (const uint32_t id : present_.members()) rows.push_back(counts_.first_row_with(id));
      std::sort(rows.begin(), rows.end());
      for (const uint32_t row : rows) feeder.add(row, frame);
    }
    feeder.flush();
    return accumulator_->results(0, num_frames);
  }

 private:
  const ValueIndex& index_;
  const OperatorContext& context_;
  std::unique_ptr<Accumulator> accumulator_;
  FrameCounts counts_;
  NumberSet present_;
};

}  // namespace

std::unique_ptr<IndexedAggregate> make_indexed_aggregate(const CallLayout& call, const ValueIndex& index,
                                                         const OperatorContext& context) {
  const AggregateCall& aggregate = call.call->call;
  switch (call.method) {
    case FrameMethod::kRanks:
      return std::make_unique<Ranks>(aggregate, index, context);
    case FrameMethod::kDistinctCounts:
      return std::make_unique<DistinctCounts>(index, context.pool);
    case FrameMethod::kSlidingRanks:
      return std::make_unique<SlidingRanks>(aggregate, index, context);
    case FrameMethod::kSlidingDistinctCounts:
      return std::make_unique<SlidingDistinctCounts>(index, context);
    case FrameMethod::kMode:
      return std::make_unique<Mode>(aggregate.distinct, index, context);
    case FrameMethod::kEntropy:
      return std::make_unique<Entropy>(aggregate.distinct, index, context);
    case FrameMethod::kDistinctRanks:
      return std::make_unique<DistinctRanks>(aggregate, index, context);
    case FrameMethod::kDistinctStates:
      return make_distinct_states(aggregate, index, context);
    case FrameMethod::kDistinctRows:
      return std::make_unique<DistinctRows>(aggregate, index, context);
    case FrameMethod::kTree:
    case FrameMethod::kWholeFrames:
      break;
  }
  QUERN_UNREACHABLE();
}

}  // namespace quern
