#include "quern/formats/csv/cells.h"

#include <algorithm>
#include <utility>

namespace quern::csv {

Cells::Cells(TextChunk chunk, const Dialect& dialect, size_t width, const Options& options, MemoryPool& pool)
    : chunk_(std::move(chunk)), options_(options), tokens_(chunk_.text, dialect, pool), rows_(pool) {
  rows_.reserve(tokens_.rows().size());
  for (const Row row : tokens_.rows()) {
    if (row.size == width || check_odd_row(row, width)) rows_.push_back(row);
  }
  if (!tokens_.rest().empty()) {
    fail(ErrorCode::kInvalidInput,
         "{}: a quote is never closed. If quotes are plain text here, read it with quote = ''",
         chunk_.place(tokens_.rest().data()));
  }
}

bool Cells::check_odd_row(Row row, size_t width) const {
  size_t num_filled = row.size;
  while (num_filled > 0 &&
         tokens_.field(row.first + num_filled - 1).find_first_not_of(" \t\x1a") == std::string_view::npos)
    --num_filled;
  if (num_filled == 0) return false;
  if (row.size < width ? options_.pads_with_nulls : num_filled <= width) return true;
  fail(ErrorCode::kInvalidInput, "{}: the row has {} field{}, but the file has {} columns. {}",
       chunk_.place(tokens_.field(row.first).data()), row.size, row.size == 1 ? "" : "s", width,
       row.size < width ? "null_padding = true fills short rows with NULL"
                        : "If the first rows are a title, pass over them with skip");
}

void Cells::read(size_t column, size_t first, std::span<std::string_view> texts, Arena& arena) const {
  const std::vector<std::string>& nulls = options_.null_texts;
  if (options_.pads_with_nulls) {
    for (size_t i = 0; i < texts.size(); ++i) {
      const Row row = rows_[first + i];
      texts[i] = column < row.size ? tokens_.field(row.first + column) : std::string_view();
    }
  } else if (!tokens_.read_fields(column, {rows_.data() + first, texts.size()}, texts.data()) && nulls.empty()) {
    return;
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    const bool is_present = column < rows_[first + i].size;
    const std::string_view field = texts[i].data() == nullptr && is_present ? chunk_.text.substr(0, 0) : texts[i];
    if (tokens_.is_quoted(field)) {
      const std::optional<std::string_view> text = tokens_.unquote(field, arena);
      if (!text) {
        fail(ErrorCode::kInvalidInput,
             "{}: field {} goes on after its closing quote. The options quote and escape say how it is quoted",
             chunk_.place(field.data()), column + 1);
      }
      texts[i] = *text;
    } else {
      const bool is_null = nulls.empty() ? field.empty() : std::find(nulls.begin(), nulls.end(), field) != nulls.end();
      texts[i] = is_null ? std::string_view() : field;
    }
  }
}

}  // namespace quern::csv
