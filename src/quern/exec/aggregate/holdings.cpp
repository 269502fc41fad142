#include "quern/exec/aggregate/holdings.h"

#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {

size_t negligible_bytes(const MemoryBudget& budget, size_t num_holdings) {
  return std::min(size_t{1} << 20, budget.allowance() / (4 * num_holdings));
}

GroupHoldings::GroupHoldings(const Grouping& grouping, const Partitioning& partitioning, size_t batch_size,
                             MemoryPool& pool)
    : grouping_(grouping),
      partitioning_(partitioning),
      batch_size_(batch_size),
      pool_(pool),
      table_(std::make_unique<Groups>(grouping, pool)) {}

std::unique_ptr<Groups> GroupHoldings::take_table() {
  return std::exchange(table_, std::make_unique<Groups>(grouping_, pool_));
}

GroupPartitions& GroupHoldings::partitions() {
  if (!partitions_) partitions_ = std::make_unique<GroupPartitions>(*table_, partitioning_, batch_size_, pool_);
  return *partitions_;
}

void GroupHoldings::spill_some() {
  if (chunk_bytes_ < stored_bytes() - chunk_bytes_) return partitions_->spill_some();
  while (chunks_[first_resident_chunk_].resident_bytes() == 0) ++first_resident_chunk_;
  chunk_bytes_ -= chunks_[first_resident_chunk_].spill_some(pool_);
}

void GroupHoldings::add_chunk(GroupChunk chunk) {
  chunk_bytes_ += chunk.resident_bytes();
  chunks_.push_back(std::move(chunk));
}

void GroupHoldings::cut_chunk() {
  if (table_->is_empty()) return;
  add_chunk(GroupChunk::of(*table_, batch_size_, pool_));
  table_->clear(table_->size());
}

void GroupHoldings::merge_chunks_into_table() {
  for (const GroupChunk& chunk : std::exchange(chunks_, {})) {
    for (const ShrunkBatch& batch : chunk.batches) table_->add({batch.expand(pool_), true});
    MemoryBudget(pool_).check_cancelled();
  }
  chunk_bytes_ = first_resident_chunk_ = 0;
}

void GroupHoldings::trim_chunk(size_t chunk, size_t key, std::optional<Bounds> kept) {
  std::vector<ShrunkBatch>& batches = chunks_[chunk].batches;
  const auto is_kept = [&](int64_t value) { return value >= kept->min && value <= kept->max; };
  chunk_bytes_ -= chunks_[chunk].resident_bytes();
  for (ShrunkBatch& batch : std::exchange(batches, {})) {
    if (kept && is_kept(batch.bounds(key)->min) && is_kept(batch.bounds(key)->max)) {
      batches.push_back(std::move(batch));
      continue;
    }
    MemoryBudget(pool_).check_cancelled();
    const Batch states = ShrunkBatch(std::move(batch)).expand(pool_);
    if (!kept) {
      partitions().add({states, true});
      continue;
    }
    const VectorPtr keys = as_bigint(states.columns[key], pool_);
    PoolArray<uint32_t> rows = all_rows(states.size, pool_);
    const uint32_t* middle =
        std::partition(rows.begin(), rows.end(), [&](uint32_t row) { return is_kept(keys->values<int64_t>()[row]); });
    const size_t num_kept = middle - rows.begin();
    if (num_kept > 0) batches.emplace_back(take(states, Rows(rows).first(num_kept), pool_), pool_);
    if (num_kept < states.size) partitions().add({take(states, Rows(rows).subspan(num_kept), pool_), true});
  }
  chunk_bytes_ += chunks_[chunk].resident_bytes();
  first_resident_chunk_ = std::min(first_resident_chunk_, chunk);
}

void GroupHoldings::drain_some() {
  constexpr size_t kStepBytes = size_t{1} << 20;
  if (num_drained_ == 0) table_->drop_index();
  const size_t size = table_->size();
  const size_t count =
      std::min(std::clamp<size_t>(kStepBytes * size / (table_->bytes() + 1), 1, batch_size_), size - num_drained_);
  partitions().add({table_->states(num_drained_, count), true});
  if ((num_drained_ += count) < size) return;
  take_table();
  is_draining_ = false;
  num_drained_ = 0;
}

}  // namespace quern
