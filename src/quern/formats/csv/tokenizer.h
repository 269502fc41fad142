// formats/csv/tokenizer.h: finds the fields and rows of CSV text, 64 bytes at a time.
//
// A quote opens a field only as its first byte; elsewhere, as in 5" pipe, it is text. Inside, a quote is doubled, or
// follows the escape character if there is one.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "quern/memory/arena.h"
#include "quern/memory/pool_array.h"

namespace quern::csv {

struct Dialect {
  char separator = ',';
  char line_end = '\n';  // A carriage return before a line feed is dropped.
  std::optional<char> quote = '"';
  std::optional<char> escape;
};

/// The length of the whole rows at the start of padded text.
size_t whole_rows(std::string_view text, const Dialect& dialect, MemoryPool& pool);

/// The fields of one row: positions in the series of all fields.
struct Row {
  uint32_t first = 0;
  uint32_t size = 0;
};

class Tokens {
 public:
  /// Lifetime: the text, which is padded and under 4 GiB, must outlive it.
  Tokens(std::string_view text, const Dialect& dialect, MemoryPool& pool);

  const PoolArray<Row>& rows() const { return rows_; }
  /// What follows the last whole row: something only if a quote is left open or the text was cut.
  std::string_view rest() const { return text_.substr(uint32_t{ends_[ends_.size() - 1] + 1}); }

  /// As written, with its quotes.
  std::string_view field(size_t position) const {
    const uint32_t begin = ends_[position] + 1;
    uint32_t end = ends_[position + 1];
    if (has_returns_ && end > begin && text_[end - 1] == '\r' && text_[end] == '\n') --end;
    return {text_.data() + begin, end - begin};
  }

  /// The fields at one place in rows that all have it. One that is empty has no data(). Returns whether any is quoted.
  bool read_fields(size_t column, std::span<const Row> rows, std::string_view* fields) const;

  bool is_quoted(std::string_view field) const { return !field.empty() && field[0] == dialect_.quote; }
  /// The text of a quoted field, in `arena` if it has escapes. Nullopt if something follows the closing quote.
  std::optional<std::string_view> unquote(std::string_view field, Arena& arena) const;

 private:
  std::string_view text_;
  Dialect dialect_;
  bool has_returns_;
  bool has_quotes_;
  PoolArray<uint32_t> ends_;  // The separator or line end after each field, behind one that wraps round to -1.
  PoolArray<Row> rows_;
};

}  // namespace quern::csv
