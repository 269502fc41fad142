// formats/memory/memory_table.h: rows held in memory, as a list of chunks.
//
// A table is immutable. A change makes another table that shares the chunks it did not touch, so a query keeps reading
// the version that it began with, and a change that fails leaves nothing behind.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "quern/connector/pooled_source.h"
#include "quern/connector/resident_source.h"
#include "quern/connector/table_source.h"
#include "quern/formats/memory/chunk.h"

namespace quern {

class MemoryTable;
using MemoryTablePtr = std::shared_ptr<const MemoryTable>;

class MemoryTable final : public TableSource, public PooledSource, public ResidentSource {
 public:
  /// A field after those that the chunks hold is the BIGINT number of the row, from 0.
  MemoryTable(std::string name, std::vector<Field> fields, std::vector<Chunk> chunks = {});
  static MemoryTablePtr from_rows(std::string name, std::vector<Field> fields,
                                  const std::vector<std::vector<Value>>& rows, MemoryPool& pool);

  MemoryTablePtr with_chunks(std::vector<Chunk> chunks) const;
  /// Small chunks at the end are merged, so that each of many small inserts costs little and leaves few chunks.
  MemoryTablePtr with_appended(const std::vector<Chunk>& added, MemoryPool& pool) const;
  MemoryTablePtr with_row_numbers(std::string field_name) const;

  const std::vector<Chunk>& chunks() const { return chunks_; }
  size_t num_rows() const { return first_rows_.back(); }
  /// The number of a chunk's first row. One past the last chunk gives num_rows().
  size_t first_row(size_t chunk) const { return first_rows_[chunk]; }
  /// Requires row < num_rows().
  size_t chunk_of(size_t row) const;
  /// Rows of one field of one chunk, perhaps lazy. It may read the whole column from disk.
  VectorPtr read(size_t chunk, size_t field, size_t begin, size_t count, MemoryPool& pool) const;

  std::string name() const override { return name_; }
  const std::vector<Field>& fields() const override { return fields_; }
  std::optional<double> estimated_rows() const override { return static_cast<double>(num_rows()); }
  ColumnStatistics statistics(size_t field) const override;
  std::optional<Batch> sample(const std::vector<size_t>& fields, size_t num_rows, MemoryPool& pool) const override;
  std::unique_ptr<TableScan> scan(ScanRequest request) const override;

 private:
  std::string name_;
  std::vector<Field> fields_;
  std::vector<Chunk> chunks_;
  std::vector<size_t> first_rows_;
};

}  // namespace quern
