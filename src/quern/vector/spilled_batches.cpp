#include "quern/vector/spilled_batches.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "quern/vector/serialization.h"
#include "quern/vector/vector_ops.h"

namespace quern {

SpilledBatches::SpilledBatches(std::vector<Type> types)
    : types_(std::make_shared<const std::vector<Type>>(std::move(types))) {}

void SpilledBatches::append(const Batch& batch, MemoryPool& pool) {
  QUERN_CHECK(batch.columns.size() == types_->size());
  if (batch.size == 0) return;
  constexpr size_t kColumnOverhead = 64;
  PoolArray<uint8_t> bytes(pool);
  bytes.reserve(flat_bytes(batch) + batch.columns.size() * (kColumnOverhead + batch.size / 8) + 1);
  const size_t memory_bytes = serialize(batch, bytes, pool);
  blocks_.push_back({SpillBlock::write(bytes, pool), batch.size, memory_bytes});
  num_rows_ += batch.size;
  memory_bytes_ += memory_bytes;
}

void SpilledBatches::combine(SpilledBatches&& other) {
  std::move(other.blocks_.begin(), other.blocks_.end(), std::back_inserter(blocks_));
  other.blocks_.clear();
  num_rows_ += std::exchange(other.num_rows_, 0);
  memory_bytes_ += std::exchange(other.memory_bytes_, 0);
}

Batch SpilledBatches::read(size_t block, MemoryPool& pool) const {
  return deserialize(blocks_[block].bytes.read(pool), *types_, blocks_[block].num_rows, pool);
}

Batch SpilledBatches::take(size_t block, MemoryPool& pool) {
  Batch batch = read(block, pool);
  blocks_[block].bytes = {};
  return batch;
}

SpillWriter::SpillWriter(const std::vector<Type>& types, size_t num_partitions, size_t buffer_bytes, MemoryPool& pool)
    : pool_(&pool), buffer_bytes_(buffer_bytes), held_(types, num_partitions, pool) {
  while (partitions_.size() < num_partitions) partitions_.emplace_back(types);
}

void SpillWriter::append(const Batch& batch, const uint32_t* partitions) {
  QUERN_CHECK(!partitions_.empty());
  if (batch.size == 0) return;
  const size_t row_bytes = PartitionBuffer::row_bytes(batch);
  const auto rows_in = [row_bytes](size_t bytes) { return std::max<size_t>(bytes / row_bytes, 1); };
  for (size_t done = 0, count = 0; done < batch.size; done += count) {
    if (held_bytes_ + row_bytes > buffer_bytes_) flush();
    count = std::min(batch.size - done, rows_in(buffer_bytes_ - held_bytes_));
    held_.append(batch, done, count, partitions, rows_in(buffer_bytes_));
    held_bytes_ += count * row_bytes;
  }
}

void SpillWriter::flush() {
  if (held_.empty()) return;
  held_bytes_ = 0;
  const auto [rows, ends] = held_.take_sorted();
  for (size_t partition = 0, begin = 0; partition < ends.size(); begin = ends[partition++]) {
    if (ends[partition] > begin)
      partitions_[partition].append(slice(rows, begin, ends[partition] - begin, *pool_), *pool_);
  }
}

std::vector<SpilledBatches> SpillWriter::finish() {
  QUERN_CHECK(!partitions_.empty());  // It has not finished before.
  flush();
  return std::exchange(partitions_, {});
}

}  // namespace quern
