#include "quern/exec/window/frame_aggregator.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "quern/expr/state/ordered.h"
#include "quern/vector/compare.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

bool starts_with_partition(const WindowFrame& frame) {
  return frame.start.kind == FrameBound::Kind::kUnboundedPreceding && frame.exclude == WindowFrame::Exclude::kNothing;
}

bool needs_distinct(const AggregateCall& call) { return call.distinct && !call.function->ignores_duplicates; }

std::unique_ptr<Accumulator> make_accumulator(const AggregateCall& call, const OperatorContext& context) {
  if (call.order_by.empty()) return call.function->make_accumulator(context.options.eval, context.pool);
  std::vector<Type> types;
  std::vector<Direction> directions;
  for (const SortKey& key : call.order_by) {
    types.push_back(key.expr->type);
    directions.push_back({key.descending, key.nulls_first});
  }
  for (const ExprPtr& arg : call.args) types.push_back(arg->type);
  return make_ordered_accumulator(*call.function, std::move(types), std::move(directions), context.options.eval,
                                  context.pool);
}

bool spans_partition(const WindowFrame& frame) {
  return starts_with_partition(frame) && frame.end.kind == FrameBound::Kind::kUnboundedFollowing;
}

bool uses_ranks(const WindowCall& call, const OperatorContext& context) {
  if (spans_partition(call.frame) || needs_distinct(call.call)) return false;
  return dynamic_cast<const OrderStatistic*>(make_accumulator(call.call, context).get()) != nullptr;
}

bool counts_distinct_by_index(const WindowCall& call) {
  return call.call.distinct && call.call.function->role == AggregateRole::kCount && call.call.order_by.empty() &&
         call.frame.exclude == WindowFrame::Exclude::kNothing && !starts_with_partition(call.frame);
}

/// Collects pairs of a row and a group, and hands them to an accumulator a batch at a time.
class Feeder {
 public:
  Feeder(const std::vector<VectorPtr>& columns, bool are_states, Accumulator& accumulator, size_t batch_size,
         MemoryPool& pool)
      : columns_(columns),
        are_states_(are_states),
        accumulator_(accumulator),
        pool_(pool),
        rows_(pool, batch_size),
        groups_(pool, batch_size) {}

  void add(uint32_t row, uint32_t group) {
    rows_[count_] = row;
    groups_[count_] = group;
    if (++count_ == rows_.size()) flush();
  }

  void add(RowRange range, uint32_t group) {
    constexpr uint32_t kShort = 8;  // Written whole, into the padding if need be, which saves a mispredicted loop.
    if (range.size() > kShort || count_ + range.size() >= rows_.size()) {
      for (uint32_t row = range.begin; row < range.end; ++row) add(row, group);
      return;
    }
    uint32_t* rows = &rows_[count_];
    for (uint32_t i = 0; i < kShort; ++i) rows[i] = range.begin + i;
    std::fill_n(&groups_[count_], kShort, group);
    count_ += range.size();
  }

  void flush() {
    if (count_ == 0) return;
    std::vector<VectorPtr> taken;
    taken.reserve(columns_.size());
    for (const VectorPtr& column : columns_) taken.push_back(take(column, {rows_.data(), count_}, pool_));
    const RowGroups groups{.ids = {groups_.data(), std::exchange(count_, 0)}};
    are_states_ ? accumulator_.merge(groups, taken) : accumulator_.update(groups, taken);
  }

 private:
  const std::vector<VectorPtr>& columns_;
  bool are_states_;
  Accumulator& accumulator_;
  MemoryPool& pool_;
  PoolArray<uint32_t> rows_;
  PoolArray<uint32_t> groups_;
  size_t count_ = 0;
};

/// Adds `range` unless it is the last one already, and returns its position.
uint32_t add_distinct(RowRange range, PoolArray<RowRange>& ranges) {
  if (ranges.empty() || ranges.back() != range) ranges.push_back(range);
  return static_cast<uint32_t>(ranges.size() - 1);
}

}  // namespace

bool reads_whole_frames(const WindowCall& call, const OperatorContext& context) {
  if (call.function || uses_ranks(call, context) || counts_distinct_by_index(call)) return false;
  return (needs_distinct(call.call) && !starts_with_partition(call.frame)) ||
         make_accumulator(call.call, context)->keeps_rows();
}

FrameTree::FrameTree(const WindowCall& call, std::vector<VectorPtr> args, const VectorPtr& filter,
                     const Runs& partitions, const OperatorContext& context)
    : batch_size_(context.options.batch_size),
      levels_{std::move(args)},
      counted_(context.pool),
      previous_equal_(context.pool) {
  // Few distinct frames make a shallow tree cheaper; many make short ends cheaper.
  fanout_bits_ = spans_partition(call.frame) ? 8 : 2;
  MemoryPool& pool = context.pool;
  const size_t num_rows = partitions.numbers.size();
  if (filter) {
    const DecodedVector passes(filter, pool);
    counted_.resize(num_rows);
    for (size_t row = 0; row < num_rows; ++row) counted_[row] = passes.is_null(row) ? 0 : passes.at<uint8_t>(row);
  }
  if (needs_distinct(call.call)) find_repeats(call, partitions, pool);
  if (uses_ranks(call, context)) ranked_.emplace(levels_[0][0], counted_, pool);
  if (counts_distinct_by_index(call)) distinct_.emplace(levels_[0][0], counted_, previous_equal_, pool);
  if (ranked_ || distinct_ || reads_whole_frames(call, context)) return;

  size_t longest = 0;
  for (size_t i = 1; i < partitions.starts.size(); ++i)
    longest = std::max<size_t>(longest, partitions.starts[i] - partitions.starts[i - 1]);
  const std::unique_ptr<Accumulator> accumulator = make_accumulator(call.call, context);
  PoolArray<RowRange> blocks(pool);
  for (size_t num_blocks = num_rows >> fanout_bits_; (longest >>= fanout_bits_) > 1; num_blocks >>= fanout_bits_) {
    std::vector<VectorBuilder> builders;
    for (const Type& type : accumulator->state_types()) builders.emplace_back(type, pool, num_blocks);
    for (size_t first = 0; first < num_blocks; first += blocks.size()) {
      blocks.resize(std::min(batch_size_, num_blocks - first));
      for (uint32_t i = 0, block = first; i < blocks.size(); ++i, ++block)
        blocks[i] = {block << fanout_bits_, (block + 1) << fanout_bits_};
      accumulator->clear();
      accumulator->resize(blocks.size());
      feed(levels_.size() - 1, blocks, *accumulator, pool);
      const std::vector<VectorPtr> states = accumulator->states(0, blocks.size());
      for (size_t i = 0; i < states.size(); ++i) builders[i].append(states[i]);
    }
    std::vector<VectorPtr>& level = levels_.emplace_back();
    for (VectorBuilder& builder : builders) level.push_back(builder.finish());
  }
}

// Where frames start with their partition, a repeat never counts, and DISTINCT is just a filter.
void FrameTree::find_repeats(const WindowCall& call, const Runs& partitions, MemoryPool& pool) {
  const size_t num_rows = partitions.numbers.size();
  const auto args = std::span(levels_[0]).subspan(call.call.order_by.size());
  PoolArray<uint64_t> hashes(pool, num_rows);
  std::transform(partitions.numbers.begin(), partitions.numbers.end(), hashes.begin(), hash_word);
  for (const VectorPtr& arg : args) mix_in_hashes(arg, hashes.data(), pool);
  const auto are_equal = [&](uint32_t a, uint32_t b) {
    return hashes[a] == hashes[b] && partitions.numbers[a] == partitions.numbers[b] &&
           std::all_of(args.begin(), args.end(),
                       [&](const VectorPtr& arg) { return compare_rows(*arg, a, *arg, b) == 0; });
  };
  PoolArray<uint32_t> latest(pool);
  latest.assign(std::bit_ceil(2 * num_rows), kNoRow);
  previous_equal_.assign(num_rows, kNoRow);
  for (uint32_t row = 0; row < num_rows; ++row) {
    if (!counts(row)) continue;
    size_t slot = hashes[row] & (latest.size() - 1);
    while (latest[slot] != kNoRow && !are_equal(latest[slot], row)) slot = (slot + 1) & (latest.size() - 1);
    previous_equal_[row] = std::exchange(latest[slot], row);
  }
  if (!starts_with_partition(call.frame)) return;
  counted_.resize(num_rows, 1);
  for (size_t row = 0; row < num_rows; ++row) counted_[row] &= previous_equal_[row] == kNoRow ? 1 : 0;
  previous_equal_ = PoolArray<uint32_t>(pool);
}

void FrameTree::feed(size_t level, std::span<const RowRange> ranges, Accumulator& accumulator, MemoryPool& pool) const {
  Feeder feeder(levels_[level], level > 0, accumulator, batch_size_, pool);
  for (uint32_t group = 0; group < ranges.size(); ++group) {
    if (level > 0 || counted_.empty()) {
      feeder.add(ranges[group], group);
      continue;
    }
    for (uint32_t row = ranges[group].begin; row < ranges[group].end; ++row) {
      if (counts(row)) feeder.add(row, group);
    }
  }
  feeder.flush();
}

Accumulator& FrameAggregator::fresh_accumulator(size_t level, size_t num_groups) {
  while (accumulators_.size() <= level) accumulators_.push_back(make_accumulator(call_.call, context_));
  accumulators_[level]->clear();
  accumulators_[level]->resize(num_groups);
  return *accumulators_[level];
}

// Left ends, then the blocks between, then right ends, so that each group gets its rows in order.
void FrameAggregator::accumulate(const FrameTree& tree, size_t level, std::span<const RowRange> ranges,
                                 Accumulator& accumulator) {
  MemoryPool& pool = context_.pool;
  if (level + 1 == tree.levels_.size()) return tree.feed(level, ranges, accumulator, pool);
  const int shift = tree.fanout_bits_;
  PoolArray<RowRange> left(pool, ranges.size());
  PoolArray<RowRange> right(pool, ranges.size());
  PoolArray<RowRange> middles(pool);
  PoolArray<RowRange> middle_of(pool, ranges.size());
  middles.reserve(ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const auto [begin, end] = ranges[i];
    const auto first_block = static_cast<uint32_t>(ceil_div<uint64_t>(begin, uint64_t{1} << shift));
    const uint32_t end_block = end >> shift;
    if (first_block + 1 >= end_block) {
      left[i] = ranges[i];
      right[i] = middle_of[i] = {};
    } else {
      const uint32_t middle = add_distinct({first_block, end_block}, middles);
      left[i] = {begin, first_block << shift};
      middle_of[i] = {middle, middle + 1};
      right[i] = {end_block << shift, end};
    }
  }
  tree.feed(level, left, accumulator, pool);
  if (middles.empty()) return;
  Accumulator& blocks = fresh_accumulator(level + 1, middles.size());
  accumulate(tree, level + 1, middles, blocks);
  const std::vector<VectorPtr> states = blocks.states(0, middles.size());
  Feeder feeder(states, true, accumulator, tree.batch_size_, pool);
  for (uint32_t group = 0; group < ranges.size(); ++group) feeder.add(middle_of[group], group);
  feeder.flush();
  tree.feed(level, right, accumulator, pool);
}

void FrameAggregator::accumulate_distinct(const FrameTree& tree, const FrameParts& frame_parts,
                                          Accumulator& accumulator) {
  Feeder feeder(tree.levels_[0], false, accumulator, tree.batch_size_, context_.pool);
  for (uint32_t group = 0; group < frame_parts[0].size(); ++group) {
    const auto is_repeat = [&](uint32_t row) {
      for (uint32_t other = tree.previous_equal_[row]; other != kNoRow && other >= frame_parts[0][group].begin;
           other = tree.previous_equal_[other]) {
        const auto holds_other = [&](std::span<const RowRange> part) {
          return other >= part[group].begin && other < part[group].end;
        };
        if (std::any_of(frame_parts.begin(), frame_parts.end(), holds_other)) return true;
      }
      return false;
    };
    for (const std::span<const RowRange> part : frame_parts) {
      for (uint32_t row = part[group].begin; row < part[group].end; ++row) {
        if (tree.counts(row) && !is_repeat(row)) feeder.add(row, group);
      }
    }
  }
  feeder.flush();
}

VectorPtr FrameAggregator::compute(const FrameTree& tree, const FrameParts& frame_parts) {
  if (tree.distinct_) return tree.distinct_->counts(frame_parts[0], context_.pool);
  if (tree.ranked_)
    return tree.ranked_->results(dynamic_cast<OrderStatistic&>(fresh_accumulator(0, 0)), frame_parts, context_.pool);
  const size_t num_frames = frame_parts[0].size();
  Accumulator& accumulator = fresh_accumulator(0, num_frames);
  if (tree.previous_equal_.empty()) {
    for (const std::span<const RowRange> part : frame_parts) accumulate(tree, 0, part, accumulator);
  } else {
    accumulate_distinct(tree, frame_parts, accumulator);
  }
  return accumulator.results(0, num_frames);
}

VectorPtr FrameAggregator::evaluate(const FrameTree& tree, const FrameParts& frame_parts) {
  if (frame_parts.size() > 1) return compute(tree, frame_parts);
  MemoryPool& pool = context_.pool;
  const std::span<const RowRange> frames = frame_parts[0];
  PoolArray<RowRange> distinct(pool);
  PoolArray<uint32_t> distinct_of(pool, frames.size());
  distinct.reserve(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) distinct_of[i] = add_distinct(frames[i], distinct);
  if (distinct.size() == 1) {
    if (!last_result_ || last_frame_ != distinct[0]) last_result_ = flatten(compute(tree, {distinct}), pool);
    last_frame_ = distinct[0];
    return Vector::constant(last_result_, frames.size());
  }
  const VectorPtr results = compute(tree, {distinct});
  return distinct.size() == frames.size() ? results : take(results, distinct_of, pool);
}

}  // namespace quern
