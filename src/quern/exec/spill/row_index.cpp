#include "quern/exec/spill/row_index.h"

namespace quern {

RowIndex::RowIndex(std::span<const RowPage> pages, MemoryPool& pool) : blocks_(pool) {
  PoolArray<uint8_t> leftovers(pool);
  for (const RowPage& page : pages) {
    width_ = page.row_width;
    size_ += page.num_rows;
    const size_t num_whole = page.num_rows - page.num_rows % kBlockRows;
    for (size_t first = 0; first < num_whole; first += kBlockRows) blocks_.push_back(page.row(first));
    if (num_whole > 0) rows_.push_back(page.rows);
    leftovers.append({page.row(num_whole), page.row(page.num_rows)});
  }
  for (size_t at = 0; at < leftovers.size(); at += kBlockRows * width_) blocks_.push_back(leftovers.data() + at);
  rows_.push_back(leftovers.release());
}

}  // namespace quern
