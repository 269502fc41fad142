// formats/csv/cells.h: the rows of one chunk, checked against the file's width, and the texts in them.
#pragma once

#include <span>
#include <string_view>

#include "quern/formats/csv/options.h"
#include "quern/formats/csv/tokenizer.h"
#include "quern/formats/text/text_chunks.h"

namespace quern::csv {

class Cells {
 public:
  /// Leaves out blank lines. Throws for a row of another width, or an open quote.
  Cells(TextChunk chunk, const Dialect& dialect, size_t width, const Options& options, MemoryPool& pool);

  const TextChunk& chunk() const { return chunk_; }
  size_t num_rows() const { return rows_.size(); }
  std::string place(size_t row) const { return chunk_.place(tokens_.field(rows_[row].first).data()); }

  /// A column's texts, from row `first` on, in the chunk or in `arena`. A NULL has no data().
  void read(size_t column, size_t first, std::span<std::string_view> texts, Arena& arena) const;

 private:
  /// False for a row to leave out.
  bool check_odd_row(Row row, size_t width) const;

  TextChunk chunk_;
  const Options& options_;
  Tokens tokens_;
  PoolArray<Row> rows_;
};

}  // namespace quern::csv
