// exec/sort/sort_buffer.h: rows in memory, and their sorted order.
//
// Rows stay where they are, and only entries that point to them move. Rows with equal keys keep their order.
// Threads: one sorts. Any number may then read.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "quern/exec/phases.h"
#include "quern/exec/sort/unsorted_rows.h"

namespace quern {

class SortBuffer {
 public:
  SortBuffer(UnsortedRows rows, MemoryPool& pool);

  /// One of the two must be called, once. The phases require that the buffer stays where it is.
  void sort(std::span<const SortColumn> keys, MemoryPool& pool);
  Phases sort_in_phases(std::span<const SortColumn> keys);

  size_t size() const { return entries_.size(); }
  /// How many of the `count` rows from `begin` on fit in `max_bytes`; at least one.
  size_t rows_within(size_t begin, size_t count, size_t max_bytes) const;
  /// The given columns of the rows [begin, begin + count). They share the text of all rows.
  Batch read(std::span<const size_t> columns, size_t begin, size_t count, MemoryPool& pool) const;
  /// Sets differs[i] where row begin + i differs from the row before it in one of the key columns given.
  void mark_changes(std::span<const size_t> columns, size_t begin, std::span<uint8_t> differs) const;

 private:
  const uint8_t* row(size_t position) const { return entries_[position].row; }

  UnsortedRows rows_;
  RowReader reader_;
  std::vector<size_t> text_columns_;
  PoolArray<SortEntry> entries_;
};

/// Rows [begin, end) of a sorted buffer. Row begin - 1 is the one that precedes them; if begin is 0, no earlier row has
/// the same keys.
struct SortedSpan {
  std::shared_ptr<const SortBuffer> rows;
  size_t begin = 0;
  size_t end = 0;
};

/// With `has_previous`, the first of the rows only precedes the span.
SortedSpan sort_span(UnsortedRows rows, std::span<const SortColumn> keys, bool has_previous, MemoryPool& pool);

/// Writes an entry for each row of the page, and returns their end.
SortEntry* list_entries(const RowPage& page, SortEntry* entries);
bool have_same_values(const RowLayout& layout, std::span<const SortColumn> keys, const uint8_t* left,
                      const uint8_t* right);

}  // namespace quern
