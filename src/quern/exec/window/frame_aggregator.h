// exec/window/frame_aggregator.h: any aggregate over window frames, through its intermediate states.
//
// A tree holds the states of ever larger blocks of rows. A frame is its ragged ends plus the blocks between them, and
// neighbouring frames share those blocks, so a row costs a few merges however long its frame is. Nothing is subtracted,
// so a frame's result does not depend on rows that have left it.
// Quantiles and distinct counts use an index instead. Other aggregates that keep their rows, such as list, have no
// tree and read each distinct frame whole.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "quern/exec/operator.h"
#include "quern/exec/window/frame_index.h"
#include "quern/expr/accumulator.h"
#include "quern/expr/window_kernel.h"
#include "quern/memory/pool_array.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Immutable once built.
class FrameTree {
 public:
  /// `args` and `filter`, which may be null, have a row for each row of the partitions.
  FrameTree(const WindowCall& call, std::vector<VectorPtr> args, const VectorPtr& filter, const Runs& partitions,
            const OperatorContext& context);

 private:
  friend class FrameAggregator;

  void find_repeats(const WindowCall& call, const Runs& partitions, MemoryPool& pool);
  /// Gives group i the items ranges[i] of a level.
  void feed(size_t level, std::span<const RowRange> ranges, Accumulator& accumulator, MemoryPool& pool) const;
  bool counts(uint32_t row) const { return counted_.empty() || counted_[row] != 0; }

  int fanout_bits_;
  size_t batch_size_;
  std::vector<std::vector<VectorPtr>> levels_;  // The arguments, then states.
  PoolArray<uint8_t> counted_;                  // By row; empty if all count.
  PoolArray<uint32_t> previous_equal_;  // For DISTINCT over a moving frame: the last equal row that counts, if any.
  std::optional<RankedFrames> ranked_;
  std::optional<DistinctFrames> distinct_;
};

/// One driver's state for one call over one tree.
class FrameAggregator {
 public:
  FrameAggregator(const WindowCall& call, const OperatorContext& context) : call_(call), context_(context) {}

  /// The results for frames in one or more parts. It may reuse the last result of the call before.
  VectorPtr evaluate(const FrameTree& tree, const FrameParts& frame_parts);

 private:
  Accumulator& fresh_accumulator(size_t level, size_t num_groups);
  void accumulate(const FrameTree& tree, size_t level, std::span<const RowRange> ranges, Accumulator& accumulator);
  void accumulate_distinct(const FrameTree& tree, const FrameParts& frame_parts, Accumulator& accumulator);
  VectorPtr compute(const FrameTree& tree, const FrameParts& frame_parts);

  const WindowCall& call_;
  const OperatorContext& context_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;  // By level.
  RowRange last_frame_;
  VectorPtr last_result_;
};

/// Whether a call has to read each distinct frame whole.
bool reads_whole_frames(const WindowCall& call, const OperatorContext& context);

}  // namespace quern
