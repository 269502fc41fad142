// exec/join/rows.h: the rows of a finished build, by number.
//
// A small build is also kept as whole columns. Its strings then come out as dictionaries over one base for the whole
// query, so that later expressions and group-bys work once for each entry; a single row comes out as constants.
// Threads: immutable.
#pragma once

#include "quern/exec/spill/row_index.h"
#include "quern/expr/expression.h"

namespace quern {

/// Whether there are some, and each is one more than the one before.
bool are_consecutive(Rows rows);

class JoinRows {
 public:
  /// `columns` names those of the collection, and `may_miss` says whether view() will be asked for missing rows. Throws
  /// if there are too many rows for 32-bit numbers.
  JoinRows(Schema columns, RowCollection rows, bool may_miss, MemoryPool& pool);

  /// What it adds to rows that take so many bytes.
  static size_t estimate_bytes(size_t num_rows, size_t bytes);

  size_t size() const { return index_.size(); }
  const Schema& columns() const { return columns_; }
  const RowColumnFacts& facts(size_t column) const { return reader_.facts(column); }
  std::span<const RowColumnFacts> facts() const { return reader_.facts(); }

  /// Rows [begin, begin + count), flat.
  VectorPtr read(size_t column, size_t begin, size_t count, MemoryPool& pool) const;
  /// The same rows as input for an expression: the columns that it does not read are null.
  Batch read_for(const Expr& expr, size_t begin, size_t count, MemoryPool& pool) const;
  /// Flat.
  VectorPtr gather(size_t column, Rows numbers, MemoryPool& pool) const;
  /// Appends one or more columns to the batch in the cheapest encodings, which may be lazy. `numbers` holds a uint32_t
  /// for each row of the batch, and must not be written again. With `has_missing`, kNoRow gives NULL.
  void view(std::span<const size_t> columns, const Buffer& numbers, bool has_missing, Batch& batch,
            MemoryPool& pool) const;

 private:
  class Picked;

  /// Starts to load bytes [begin, end) of each row.
  PoolArray<const uint8_t*> locate(Rows numbers, size_t begin, size_t end, MemoryPool& pool) const;
  PoolArray<const uint8_t*> locate(Rows numbers, size_t column, MemoryPool& pool) const;
  void view_whole(std::span<const size_t> columns, Buffer numbers, bool has_missing, Batch& batch,
                  MemoryPool& pool) const;

  Schema columns_;
  RowReader reader_;
  RowIndex index_;
  std::vector<VectorPtr> whole_columns_;   // Empty unless the build is small.
  std::vector<VectorPtr> padded_columns_;  // The same with a last row of NULLs, if rows may be missing.
};

}  // namespace quern
