// formats/memory/table_editor.h: makes a version of a table with some rows changed or removed, or with other columns.
//
// A change copies the changed columns of the chunks that hold those rows, and cuts a chunk that it would make too large
// for the memory limit. A removal mostly copies no value.
// Lifetime: the table and the pool must outlive it.
#pragma once

#include "quern/base/run_jobs.h"
#include "quern/formats/memory/memory_table.h"

namespace quern {

class TableEditor {
 public:
  /// With no `changed_fields`, rows are removed.
  TableEditor(const MemoryTable& table, std::vector<size_t> changed_fields, RunJobs run_jobs, MemoryPool& pool);

  /// The first column holds row numbers, which never fall from one row or batch to the next. The others hold the new
  /// values of the changed fields. Of several edits of one row, the first counts.
  void apply(const Batch& edits);
  MemoryTablePtr finish();

  size_t num_edited_rows() const { return num_edited_rows_; }

 private:
  struct ChunkEdits {
    Chunk chunk;  // Null once every row is gone.
    size_t first_row = 0;
    std::vector<uint32_t> rows;
    std::vector<VectorBuilder> new_values;
    size_t new_bytes = 0;
  };

  void begin_chunk_at(size_t row);
  void pass_chunks_before(size_t end);
  void finish_pending();
  Chunk edited(ChunkEdits& edits) const;
  void keep(const Chunk& chunk, size_t first_row);

  const MemoryTable& table_;
  std::vector<size_t> changed_fields_;
  RunJobs run_jobs_;
  MemoryPool& pool_;
  const size_t max_bytes_;     // Of the pending work, and so of the changed columns of a chunk.
  std::vector<Chunk> chunks_;  // The finished ones.
  size_t next_chunk_ = 0;      // The table's first that is neither finished nor pending.
  size_t end_row_ = 0;         // Where the chunk that is being edited ends.
  size_t num_edited_rows_ = 0;
  size_t next_row_ = 0;              // No row before it can be edited any more.
  std::vector<ChunkEdits> pending_;  // These are made side by side.
  size_t pending_bytes_ = 0;         // About what that takes.
};

/// Both share the table's other columns, unless the added values are so long that they need shorter chunks.
/// `added` has one column, and as many rows as the table.
std::vector<Chunk> chunks_with_column(const MemoryTable& table, const MemoryTable& added, MemoryPool& pool);
std::vector<Chunk> chunks_without_column(const MemoryTable& table, size_t field);

}  // namespace quern
