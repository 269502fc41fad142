#include "quern/exec/window/frame_index.h"

#include <utility>

#include "quern/expr/state/row_order.h"
#include "quern/vector/decoded_vector.h"

namespace quern {
namespace {

PoolArray<uint32_t> counted_rows(const VectorPtr& values, std::span<const uint8_t> counted, MemoryPool& pool) {
  const DecodedVector decoded(values, pool);
  PoolArray<uint32_t> rows(pool);
  for (uint32_t row = 0; row < decoded.size(); ++row) {
    if (!decoded.is_null(row) && (counted.empty() || counted[row] != 0)) rows.push_back(row);
  }
  return rows;
}

/// Sorts `rows`.
PoolArray<uint32_t> rank_rows(const VectorPtr& values, std::span<uint32_t> rows, MemoryPool& pool) {
  const Direction ascending;
  RowOrder({&values, 1}, {&ascending, 1}, pool).sort(rows);
  PoolArray<uint32_t> ranks(pool);
  ranks.assign(values->size(), static_cast<uint32_t>(rows.size()));
  for (uint32_t rank = 0; rank < rows.size(); ++rank) ranks[rows[rank]] = rank;
  return ranks;
}

PoolArray<uint32_t> first_new_starts(Rows rows, Rows previous_equal, MemoryPool& pool) {
  PoolArray<uint32_t> starts(pool);
  starts.assign(previous_equal.size(), static_cast<uint32_t>(previous_equal.size()));
  for (const uint32_t row : rows) starts[row] = previous_equal[row] + 1;  // kNoRow wraps to 0.
  return starts;
}

}  // namespace

RankedFrames::RankedFrames(VectorPtr values, std::span<const uint8_t> counted, MemoryPool& pool)
    : values_(std::move(values)),
      sorted_rows_(counted_rows(values_, counted, pool)),
      ranks_(rank_rows(values_, sorted_rows_, pool), pool) {}

VectorPtr RankedFrames::results(OrderStatistic& statistic, const FrameParts& frame_parts, MemoryPool& pool) const {
  PoolArray<uint32_t> sizes(pool);
  sizes.assign(frame_parts[0].size(), 0);
  for (const std::span<const RowRange> part : frame_parts) {
    for (size_t i = 0; i < part.size(); ++i)
      sizes[i] += ranks_.count_below(part[i], static_cast<uint32_t>(sorted_rows_.size()));
  }
  return statistic.results_by_rank(values_, sizes, [&](size_t frame, size_t rank) {
    RangeIndex::Ranges ranges;
    for (size_t part = 0; part < frame_parts.size(); ++part) ranges[part] = frame_parts[part][frame];
    return sorted_rows_[ranks_.number_at_rank(ranges, static_cast<uint32_t>(rank))];
  });
}

DistinctFrames::DistinctFrames(const VectorPtr& values, std::span<const uint8_t> counted, Rows previous_equal,
                               MemoryPool& pool)
    : first_new_starts_(first_new_starts(counted_rows(values, counted, pool), previous_equal, pool), pool) {}

VectorPtr DistinctFrames::counts(std::span<const RowRange> frames, MemoryPool& pool) const {
  const MutableVectorPtr counts = Vector::flat(TypeId::kBigInt, frames.size(), pool);
  for (size_t i = 0; i < frames.size(); ++i)
    counts->mutable_values<int64_t>()[i] = first_new_starts_.count_below(frames[i], frames[i].begin + 1);
  return counts;
}

}  // namespace quern
