// vector/partitioned_batches.h: rows of any types that are spread over partitions, in memory until they are spilled.
//
// Rows wait in a buffer. When that is full they are sorted by partition, and each partition gets a piece in the compact
// form of vector/serialization.h, which goes to disk as it is. A partition keeps the order of its rows.
// Rows that are known not to fit in memory go to vector/spilled_batches.h instead, whose blocks any thread can read.
// Threads: one appends and spills. Several may take different partitions side by side.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "quern/memory/spill_block.h"
#include "quern/vector/partition_buffer.h"
#include "quern/vector/serialization.h"

namespace quern {

using BatchVisitor = std::function<void(const Batch&)>;

/// The rows of one partition: the older ones on disk, and the newer ones in memory.
class PartitionRows {
 public:
  size_t num_rows() const { return num_rows_; }
  /// About what they would take as flat vectors.
  size_t flat_bytes() const { return flat_bytes_; }
  size_t resident_bytes() const { return resident_bytes_; }

  /// Gives the next few batches to `visit`, and frees them. False at the end. The counts stay as they were.
  bool take_some(MemoryPool& pool, const BatchVisitor& visit);
  /// Requires that nothing was taken, as does the next. See deserialize() for `is_wanted`. With a stride, it reads only
  /// one of every so many blocks and pieces.
  void read(MemoryPool& pool, const BatchVisitor& visit, const std::vector<bool>& is_wanted = {},
            size_t stride = 1) const;
  /// A batch from the middle.
  Batch read_sample(MemoryPool& pool) const;

 private:
  friend class PartitionedBatches;
  struct Shape {
    std::vector<Type> types;
    size_t batch_size;
  };

  explicit PartitionRows(std::shared_ptr<const Shape> shape) : shape_(std::move(shape)) {}
  /// Reads one batch from the first pieces, and drops them from the span.
  Batch next_batch(std::span<const SerializedPiece>& pieces, MemoryPool& pool,
                   const std::vector<bool>& is_wanted = {}) const;
  void read_pieces(std::span<const SerializedPiece> pieces, MemoryPool& pool, const BatchVisitor& visit,
                   const std::vector<bool>& is_wanted = {}) const;

  std::shared_ptr<const Shape> shape_;
  std::vector<SpillBlock> blocks_;
  std::vector<SerializedPiece> pieces_;
  size_t num_taken_ = 0;  // Blocks, and then pieces.
  size_t num_rows_ = 0;
  size_t flat_bytes_ = 0;
  size_t resident_bytes_ = 0;
};

class PartitionedBatches {
 public:
  /// Batches come back with at most `batch_size` rows, and fewer if they are wide.
  PartitionedBatches(std::vector<Type> types, size_t num_partitions, size_t batch_size, size_t max_buffer_bytes,
                     MemoryPool& pool);

  size_t num_partitions() const { return partitions_.size(); }
  /// Without the rows that wait.
  const PartitionRows& operator[](size_t partition) const { return partitions_[partition]; }
  size_t waiting_bytes() const { return waiting_bytes_; }
  /// With the rows that wait. It does not follow take().
  size_t resident_bytes() const { return resident_bytes_ + waiting_bytes_; }

  /// Copies the rows. `partitions` has a number for each, and is needed if there are several.
  void append(const Batch& batch, const uint32_t* partitions);
  /// The same for one partition, ahead of the rows that wait.
  void append_to(size_t partition, const Batch& batch);
  /// Hands the rows that wait to their partitions.
  void flush();

  /// Writes about `max_bytes` of a partition's oldest rows in memory, and returns how many it did. Neighbouring
  /// partitions share allocations, so spill them in turn.
  size_t spill(size_t partition, size_t max_bytes = SIZE_MAX);

  PartitionRows take(size_t partition);
  /// Leaves the rows that are on disk.
  PartitionRows take_resident(size_t partition);

 private:
  /// The rows of partition `first + i` end at ends[i].
  void store(const Batch& rows, size_t bytes, size_t first, std::span<const uint32_t> ends);

  std::shared_ptr<const PartitionRows::Shape> shape_;
  size_t max_buffer_bytes_;
  MemoryPool* pool_;
  std::vector<PartitionRows> partitions_;
  size_t resident_bytes_ = 0;
  PartitionBuffer waiting_;
  size_t waiting_bytes_ = 0;
};

}  // namespace quern
