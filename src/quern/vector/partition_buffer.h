// vector/partition_buffer.h: gathers copies of rows, so that each partition can be given many of its own at a time.
//
// Threads: one at a time.
#pragma once

#include <vector>

#include "quern/vector/vector_builder.h"

namespace quern {

class PartitionBuffer {
 public:
  /// By partition, and then in the order in which they came.
  struct Sorted {
    Batch rows;
    std::vector<uint32_t> ends;  // Of each partition.
  };

  PartitionBuffer(std::vector<Type> types, size_t num_partitions, MemoryPool& pool);

  /// About what a row of the batch, which must have some, takes here.
  static size_t row_bytes(const Batch& batch);
  bool empty() const { return partition_of_row_.empty(); }

  /// Copies `count` rows from `begin` on. `partitions` has a number for each row of the batch, or is null for all 0.
  /// An empty buffer makes room for `capacity` rows.
  void append(const Batch& batch, size_t begin, size_t count, const uint32_t* partitions, size_t capacity);
  /// Leaves it empty, and frees its memory.
  Sorted take_sorted();

 private:
  std::vector<Type> types_;
  size_t num_partitions_;
  MemoryPool* pool_;
  std::vector<VectorBuilder> columns_;
  PoolArray<uint32_t> partition_of_row_;
};

}  // namespace quern
