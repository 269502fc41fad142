#include "quern/exec/operators/seen_rows.h"

#include <algorithm>
#include <utility>

#include "quern/memory/memory_budget.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr int kPartitionBits = 6;
constexpr size_t kNumPartitions = 1 << kPartitionBits;

uint32_t partition_of(uint64_t hash) { return hash >> (64 - kPartitionBits); }

}  // namespace

SeenRows::SeenRows(std::vector<Type> types, size_t batch_size, MemoryPool& pool)
    : types_(std::move(types)),
      batch_size_(batch_size),
      pool_(pool),
      table_pool_(pool.add_child("Recursive")),
      table_(std::in_place, types_, *table_pool_, 0),
      is_written_(*table_pool_) {}

void SeenRows::add(const Batch& batch, StoredBatches& fresh) {
  constexpr size_t kGrowthForEachRow = 32;  // The table may yet double, or need an index.
  table_->find_or_add(batch.columns, batch.size);
  if (2 * table_pool_->used_bytes() + kGrowthForEachRow * table_->size() < affordable_bytes()) return;
  settle(fresh);
  move_to_disk();
}

size_t SeenRows::affordable_bytes() const {
  const MemoryBudget budget(pool_);
  size_t on_disk = 0;
  for (const SpilledBatches& partition : partitions_) on_disk += partition.memory_bytes();
  // Each move reads what is on disk, so that must not happen for a few rows at a time.
  const size_t least = std::max(budget.buffer_bytes(), std::min(4 * on_disk, pool_.limit() / 16));
  return std::max(budget.keepable() / 2, least);  // The operators of the next round need room too.
}

PoolArray<uint64_t> SeenRows::hashes_of(const Batch& batch) const {
  PoolArray<uint64_t> hashes(pool_, batch.size);
  hash_keys(batch.columns, hashes.data(), pool_);
  return hashes;
}

template <typename Visit>
void SeenRows::for_each_unwritten(size_t first_id, Visit visit) {
  is_written_.resize(table_->size(), 0);
  for (size_t begin = first_id; begin < table_->size(); begin += batch_size_) {
    const size_t count = std::min(batch_size_, table_->size() - begin);
    PoolArray<uint32_t> rows(pool_);
    for (uint32_t row = 0; row < count; ++row) {
      if (is_written_[begin + row] == 0) rows.push_back(row);
    }
    if (!rows.empty()) visit(take(Batch{count, table_->keys(begin, count)}, rows, pool_));
  }
}

void SeenRows::settle(StoredBatches& fresh) {
  if (!partitions_.empty()) find_written();
  for_each_unwritten(num_settled_, [&](const Batch& rows) { fresh.push_back(keep_copy(rows, pool_)); });
  num_settled_ = table_->size();
}

/// Reads the partitions that the unsettled rows fall in.
void SeenRows::find_written() {
  PoolArray<uint64_t> hashes(pool_);
  for_each_unwritten(num_settled_, [&](const Batch& rows) { hashes.append(hashes_of(rows)); });
  std::sort(hashes.begin(), hashes.end());
  for (size_t partition = 0; partition < kNumPartitions; ++partition) {
    const auto wanted = std::ranges::equal_range(hashes, partition, {}, partition_of);
    for (size_t block = 0; !wanted.empty() && block < partitions_[partition].num_blocks(); ++block)
      mark_written(partitions_[partition].read(block, pool_), wanted);
  }
}

/// The table keeps all that it is asked for, so it is asked only for the rows that have a wanted hash.
void SeenRows::mark_written(const Batch& earlier, std::span<const uint64_t> wanted_hashes) {
  const PoolArray<uint64_t> hashes = hashes_of(earlier);
  PoolArray<uint32_t> rows(pool_);
  for (uint32_t row = 0; row < earlier.size; ++row) {
    if (std::ranges::binary_search(wanted_hashes, hashes[row])) rows.push_back(row);
  }
  if (rows.empty()) return;
  const Rows ids = table_->find_or_add(take(earlier, rows, pool_).columns, rows.size()).ids;
  is_written_.resize(table_->size(), 0);
  for (const uint32_t id : ids) is_written_[id] = 1;
}

void SeenRows::move_to_disk() {
  table_->drop_index();
  SpillWriter writer(types_, kNumPartitions, MemoryBudget(pool_).buffer_bytes(), pool_);
  for_each_unwritten(0, [&](const Batch& rows) {
    std::vector<uint32_t> partitions;
    for (const uint64_t hash : hashes_of(rows)) partitions.push_back(partition_of(hash));
    writer.append(rows, partitions.data());
  });
  std::vector<SpilledBatches> written = writer.finish();
  for (size_t i = 0; i < partitions_.size(); ++i) written[i].combine(std::move(partitions_[i]));
  partitions_ = std::move(written);
  table_.emplace(types_, *table_pool_, 0);
  is_written_.release();
  num_settled_ = 0;
}

}  // namespace quern
