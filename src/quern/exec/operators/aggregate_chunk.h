// exec/operators/aggregate_chunk.h: the states of a table that was set aside whole, because a key kept rising.
//
// Chunks whose ranges of that key do not overlap share no group, so they need no merging. Integers are held as offsets
// from their least value, in as few bytes as they need. Threads: immutable once made.
#pragma once

#include <optional>
#include <vector>

#include "quern/vector/vector.h"

namespace quern {

class ShrunkBatch {
 public:
  /// Keeps the vectors that it cannot shrink, so those must not be lazy.
  ShrunkBatch(const Batch& batch, MemoryPool& pool);

  size_t size() const { return size_; }
  /// Nullopt unless the column has only integers that fit, and no NULL.
  std::optional<Bounds> bounds(size_t column) const;
  Batch expand(MemoryPool& pool) const;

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
  std::vector<Column> columns_;
};

class Groups;

struct GroupChunk {
  std::vector<ShrunkBatch> batches;

  /// Copies the states of `groups`, of which there is at least one.
  static GroupChunk of(Groups& groups, size_t batch_size, MemoryPool& pool);
  size_t size() const;
  /// As ShrunkBatch::bounds.
  std::optional<Bounds> bounds(size_t column) const;
};

/// For each of some ranges, a part that no other range has, if one is found.
std::vector<std::optional<Bounds>> exclusive_parts(const std::vector<Bounds>& ranges);

}  // namespace quern
