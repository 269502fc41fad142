// formats/memory/chunk.h: some thousand rows of a table in memory. Each column moves to disk when memory is short.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "quern/vector/kept_batch.h"
#include "quern/vector/vector_builder.h"

namespace quern {

/// Just under a power of two, so that a column with its buffer's header and padding fills a block of the pool.
inline constexpr size_t kMaxChunkRows = 16384 - 128;

class PackedColumn;

class ChunkColumn {
 public:
  /// Takes the builder's rows, which start at `first_row` of their table.
  ChunkColumn(VectorBuilder& builder, size_t first_row, MemoryPool& pool);

  /// In any encoding; a lazy vector stays valid. The whole column may be read from disk.
  VectorPtr read(size_t begin, size_t count, MemoryPool& pool) const;
  /// Not tight once rows have been removed.
  const std::optional<Bounds>& bounds() const { return bounds_; }
  bool has_null(MemoryPool& pool) const;
  size_t bytes() const;

 private:
  friend struct ChunkRows;

  KeptBatchPtr live_rows_without(Rows removed, MemoryPool& pool) const;

  size_t size_;
  size_t num_stored_;
  KeptBatchPtr values_;  // Null if they are packed.
  std::shared_ptr<const PackedColumn> packed_;
  KeptBatchPtr live_rows_;  // A bitmap of the values whose rows have not been removed; null for all.
  std::optional<Bounds> bounds_;
  bool stores_null_;
};

struct ChunkRows {
  Batch load(MemoryPool& pool) const;
  /// Whether a column is so large that no rows should be added.
  bool is_full() const;
  /// Requires that some row stays. It shares the values, unless that would keep more removed ones than live ones.
  ChunkRows without(Rows removed, size_t first_row, MemoryPool& pool) const;

  size_t size = 0;  // Never 0.
  std::vector<ChunkColumn> columns;
};
using Chunk = std::shared_ptr<const ChunkRows>;

/// Copies batches into chunks. A batch that fits kMaxChunkRows is not cut.
class ChunkWriter {
 public:
  /// The rows will start at `first_row` of their table, which decides whether they are packed.
  ChunkWriter(std::vector<Field> fields, MemoryPool& pool, size_t first_row)
      : fields_(std::move(fields)), pool_(pool), first_open_row_(first_row) {}

  void append(const Batch& batch);
  std::vector<Chunk> finish();

 private:
  void open_chunk(size_t expected_rows);
  void close_chunk();

  std::vector<Field> fields_;
  MemoryPool& pool_;
  size_t first_open_row_;
  std::vector<VectorBuilder> columns_;
  std::vector<size_t> column_bytes_;
  size_t num_open_rows_ = 0;
  std::vector<Chunk> chunks_;
};

}  // namespace quern
