// exec/aggregate/chunk.h: the states of a table that was set aside whole, because a key kept rising.
//
// Chunks whose ranges of that key do not overlap share no group, so they need no merging. Integers are held as offsets
// from their least value, in as few bytes as they need. A chunk goes to disk as it is.
// Threads: one changes a chunk; any number may read it.
#pragma once

#include <optional>
#include <vector>

#include "quern/vector/spilled_batches.h"

namespace quern {

class ShrunkBatch {
 public:
  /// Keeps the vectors that it cannot shrink, so those must not be lazy.
  ShrunkBatch(const Batch& batch, MemoryPool& pool);

  size_t size() const { return size_; }
  /// Nullopt unless the column has only integers that fit, and no NULL.
  std::optional<Bounds> bounds(size_t column) const;
  Batch expand(MemoryPool& pool) const;

  /// It is 0 once the batch is on disk.
  size_t resident_bytes() const { return resident_bytes_; }
  /// Appends the batch to `blocks`, which it makes if they are null.
  void spill(std::shared_ptr<SpilledBatches>& blocks, MemoryPool& pool);

 private:
  struct Column {
    VectorPtr whole;  // Null if it was shrunk.
    Type type;
    std::optional<Bounds> bounds;
    Buffer validity;
    Buffer offsets;
    size_t width = 0;
  };

  static Column shrink(const VectorPtr& vector, MemoryPool& pool);
  VectorPtr expand(const Column& column, MemoryPool& pool) const;

  size_t size_;
  size_t resident_bytes_ = 0;
  std::vector<Column> columns_;  // Empty once it is on disk.
  std::vector<std::optional<Bounds>> bounds_;
  std::shared_ptr<const SpilledBatches> blocks_;
  size_t block_ = 0;
};

class Groups;

struct GroupChunk {
  std::vector<ShrunkBatch> batches;

  /// Copies the states of `groups`, of which there is at least one.
  static GroupChunk of(Groups& groups, size_t batch_size, MemoryPool& pool);
  size_t size() const;
  size_t resident_bytes() const;
  /// Returns the bytes that it freed, a megabyte or so.
  size_t spill_some(MemoryPool& pool);
  /// As ShrunkBatch::bounds.
  std::optional<Bounds> bounds(size_t column) const;
};

/// For each of some ranges, a part that no other range has, if one is found.
std::vector<std::optional<Bounds>> exclusive_parts(const std::vector<Bounds>& ranges);

}  // namespace quern
