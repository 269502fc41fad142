// vector/spilled_batches.h: rows of any types that are kept on disk, in order, as blocks of columns.
//
// A block comes back as one batch of flat vectors, with bounds and ASCII-ness, whose text points into one buffer. It
// may have any number of rows, so cut it with slice(). Threads: one changes a list; any number may read it, and may
// take different blocks side by side.
#pragma once

#include <vector>

#include "quern/memory/spill_block.h"
#include "quern/vector/footprint.h"
#include "quern/vector/partition_buffer.h"

namespace quern {

class SpilledBatches {
 public:
  explicit SpilledBatches(std::vector<Type> types);

  const std::vector<Type>& types() const { return *types_; }
  bool empty() const { return blocks_.empty(); }
  size_t num_blocks() const { return blocks_.size(); }
  size_t num_rows() const { return num_rows_; }
  size_t num_rows(size_t block) const { return blocks_[block].num_rows; }
  /// About what the rows take in memory, as flat vectors or as rows: 16 bytes for each string, and its long text.
  size_t memory_bytes() const { return memory_bytes_; }
  size_t memory_bytes(size_t block) const { return blocks_[block].memory_bytes; }

  /// Writes a batch, in any encoding, as one block now. Small batches should go through a SpillWriter.
  void append(const Batch& batch, MemoryPool& pool);
  /// Moves the blocks of `other` behind these.
  void combine(SpilledBatches&& other);

  Batch read(size_t block, MemoryPool& pool) const;
  /// Reads a block for the last time, and frees its place on disk. The counts stay as they were.
  Batch take(size_t block, MemoryPool& pool);

 private:
  struct Block {
    SpillBlock bytes;
    size_t num_rows = 0;
    size_t memory_bytes = 0;
  };

  std::shared_ptr<const std::vector<Type>> types_;
  std::vector<Block> blocks_;
  size_t num_rows_ = 0;
  size_t memory_bytes_ = 0;
};

/// Gathers small batches, and writes them to one list or to several partitions. Each keeps the order of its rows.
class SpillWriter {
 public:
  /// It holds about `buffer_bytes` (see MemoryBudget::buffer_bytes), which also bounds a block of more than one row.
  SpillWriter(const std::vector<Type>& types, size_t num_partitions, size_t buffer_bytes, MemoryPool& pool);

  /// Copies the rows. `partitions` has one number for each, and is needed if there are several.
  void append(const Batch& batch, const uint32_t* partitions = nullptr);
  /// Writes what it holds, and gives a list for each partition. Call it once.
  std::vector<SpilledBatches> finish();

 private:
  void flush();

  MemoryPool* pool_;
  size_t buffer_bytes_;
  std::vector<SpilledBatches> partitions_;
  PartitionBuffer held_;
  size_t held_bytes_ = 0;
};

}  // namespace quern
