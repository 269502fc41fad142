// formats/column_reader.h: reads chosen rows of one column of a part of a file, front to back.
#pragma once

#include <optional>

#include "quern/vector/vector.h"

namespace quern {

/// Some of the rows [first, first + span).
struct RowSelection {
  uint64_t first = 0;
  size_t span = 0;
  std::optional<Rows> rows;  ///< Counted from `first`, rising, and not empty. Absent means all.

  size_t size() const { return rows ? rows->size() : span; }
};

class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  /// Loads the page that holds `row`, as read() would, and returns the row after that page.
  virtual uint64_t prepare(uint64_t row) { return UINT64_MAX; }
  /// How many of the `span` rows from `row` on take about `bytes` once decoded; at least 1. Loads no page.
  virtual size_t rows_within(uint64_t row, size_t span, size_t bytes) { return span; }
  /// A flat, constant or dictionary vector. If a dictionary has a NULL, that is its last entry and the only one.
  /// Requires rows after those of all earlier calls.
  virtual VectorPtr read(const RowSelection& selection) = 0;
};

/// Every row is `value`.
std::unique_ptr<ColumnReader> make_constant_reader(const Value& value, MemoryPool& pool);
/// BIGINTs that count up from `first`.
std::unique_ptr<ColumnReader> make_row_number_reader(int64_t first, MemoryPool& pool);

// Operations on the vectors that readers make.

/// The vector with measured bounds, if it is flat, is stored as integers and has none yet.
VectorPtr with_bounds(VectorPtr vector);
/// Looks up the values of a dictionary vector; returns others as they are.
VectorPtr look_up_values(const VectorPtr& vector, MemoryPool& pool);
/// The pieces one after another. Those that share a dictionary keep it.
VectorPtr concatenate(const Type& type, std::span<const VectorPtr> pieces, MemoryPool& pool);
/// Spreads a flat vector without NULLs over the set bits of `present`. The other rows are NULL.
VectorPtr spread_flat(const VectorPtr& values, const Buffer& present, size_t num_rows, MemoryPool& pool);

}  // namespace quern
