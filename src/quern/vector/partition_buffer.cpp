#include "quern/vector/partition_buffer.h"

#include <utility>

#include "quern/base/counting_sort.h"
#include "quern/vector/footprint.h"
#include "quern/vector/vector_ops.h"

namespace quern {

PartitionBuffer::PartitionBuffer(std::vector<Type> types, size_t num_partitions, MemoryPool& pool)
    : types_(std::move(types)), num_partitions_(num_partitions), pool_(&pool), partition_of_row_(pool) {}

size_t PartitionBuffer::row_bytes(const Batch& batch) {
  return ceil_div(flat_bytes(batch), batch.size) + sizeof(uint32_t);
}

void PartitionBuffer::append(const Batch& batch, size_t begin, size_t count, const uint32_t* partitions,
                             size_t capacity) {
  QUERN_CHECK(batch.columns.size() == types_.size() && (partitions != nullptr || num_partitions_ == 1));
  if (empty()) {
    for (const Type& type : types_) columns_.emplace_back(type, *pool_, capacity);
    partition_of_row_.reserve(capacity);
  }
  for (size_t i = 0; i < types_.size(); ++i) columns_[i].append(batch.columns[i], begin, count);
  partitions != nullptr ? partition_of_row_.append({partitions + begin, count})
                        : partition_of_row_.resize(partition_of_row_.size() + count, 0);
}

PartitionBuffer::Sorted PartitionBuffer::take_sorted() {
  const PoolArray<uint32_t> partition_of_row = std::move(partition_of_row_);
  PoolArray<uint32_t> order(*pool_, partition_of_row.size());
  Sorted sorted{{order.size()}, counting_sort(partition_of_row, num_partitions_, order.data())};
  for (VectorBuilder& column : std::exchange(columns_, {})) {
    const VectorPtr unsorted = column.finish();
    sorted.rows.columns.push_back(num_partitions_ == 1 ? unsorted : take(unsorted, order, *pool_));
  }
  return sorted;
}

}  // namespace quern
