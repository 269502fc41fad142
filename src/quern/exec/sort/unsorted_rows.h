// exec/sort/unsorted_rows.h: rows that wait to be sorted, in the order that settles their ties.
//
// Threads: one at a time.
#pragma once

#include <memory>
#include <vector>

#include "quern/exec/sort/sort_keys.h"

namespace quern {

/// Each page keeps its own text alive, so dropping the pages in order frees the memory as it goes.
struct UnsortedRows {
  RowLayoutPtr layout;
  std::shared_ptr<const std::vector<RowColumnFacts>> facts;  // They may also cover other rows.
  std::vector<RowPage> pages;
  size_t size = 0;
  size_t text_bytes = 0;

  /// What the rows take while they are sorted.
  size_t bytes() const { return size * (layout->width() + kSortBytesPerRow) + text_bytes; }
  UnsortedRows blank() const { return {layout, facts}; }
  RowReader reader() const;
  /// The columns that may point to text outside the row.
  std::vector<size_t> text_columns() const;
};

class SortInput {
 public:
  SortInput(const RowLayoutPtr& layout, MemoryPool& pool) : layout_(layout), rows_(layout, pool) {}

  size_t size() const { return rows_.size(); }
  size_t text_bytes() const { return text_bytes_; }
  void append(const Batch& batch, uint64_t sequence = 0);
  void combine(SortInput&& other);
  /// The rows in the order of their sequence numbers, and then of their appending. Call it once.
  UnsortedRows finish();

 private:
  struct Slice {
    uint64_t sequence;
    RowPage page;
  };

  void add_slice(uint64_t sequence, const RowPage& page, size_t first_row, size_t first_heap);

  RowLayoutPtr layout_;
  RowCollection rows_;
  std::vector<Slice> slices_;
  size_t text_bytes_ = 0;
  const uint8_t* last_heap_ = nullptr;
};

}  // namespace quern
