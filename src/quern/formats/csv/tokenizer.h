// formats/csv/tokenizer.h: finds the fields and rows of CSV text, 64 bytes at a time.
//
// A quote opens a field only as its first byte; elsewhere, as in 5" pipe, it is text. Inside, a quote is doubled, or
// follows the escape character if there is one. A comment at the start of a row is a row of one field.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "quern/memory/arena.h"
#include "quern/memory/pool_array.h"

namespace quern::csv {

/// What follows the first byte of a separator that has several.
struct SeparatorTail {
  std::array<char, 7> bytes{};
  uint8_t size = 0;

  std::string_view view() const { return {bytes.data(), size}; }
};

struct Dialect {
  char separator = ',';
  char line_end = '\n';  // A carriage return before a line feed is dropped.
  std::optional<char> quote = '"';
  std::optional<char> escape;
  std::optional<char> comment;        // At the start of a row.
  bool has_inline_comments = false;   // And anywhere else outside quotes.
  bool has_spaced_separator = false;  // One space after a separator belongs to it.
  SeparatorTail separator_tail;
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
  /// It is quicker if all rows have `usual_width` fields.
  /// Lifetime: the text, which is padded and under 4 GiB, must outlive it.
  Tokens(std::string_view text, const Dialect& dialect, MemoryPool& pool, size_t usual_width = 0);

  const Dialect& dialect() const { return dialect_; }
  PoolArray<Row>& rows() { return rows_; }
  const PoolArray<Row>& rows() const { return rows_; }
  /// Whether all rows had the usual width.
  bool is_regular() const { return is_regular_; }
  bool has_quotes() const { return has_quotes_; }
  /// What follows the last whole row: something only if a quote is left open or the text was cut.
  std::string_view rest() const { return text_.substr(uint32_t{ends_[ends_.size() - 1] + 1}); }

  /// With its line end.
  std::string_view text_of(Row row) const {
    const uint32_t begin = ends_[row.first] + 1;
    return text_.substr(begin, ends_[row.first + row.size] + 1 - begin);
  }
  bool is_comment(Row row) const;
  /// The first comment character in a part of the text that is neither in quotes nor at the start of a row, or null.
  const char* find_inline_comment(std::string_view part) const;

  /// As written, with its quotes.
  std::string_view field(Row row, size_t column) const {
    uint32_t begin = ends_[row.first + column] + 1 + (column > 0 ? dialect_.separator_tail.size : 0);
    uint32_t end = ends_[row.first + column + 1];
    if (dialect_.has_spaced_separator && column > 0 && text_[begin] == ' ') ++begin;
    if (has_returns_ && end > begin && text_[end - 1] == '\r' && text_[end] == '\n') --end;
    const std::string_view whole(text_.data() + begin, end - begin);
    const char* comment = dialect_.has_inline_comments ? find_inline_comment(whole) : nullptr;
    return comment == nullptr ? whole : std::string_view(whole.data(), comment);
  }

  /// The texts at one place in rows that all have it, in the text or in `arena`. An empty field has no data().
  /// Returns the number that it read, which is fewer than all if it met one that goes on after its closing quote.
  size_t read_fields(size_t column, std::span<const Row> rows, std::string_view* fields, Arena& arena) const;

  bool is_quoted(std::string_view field) const { return !field.empty() && field[0] == dialect_.quote; }
  /// The text of a quoted field, in `arena` if it has escapes. Nullopt if something follows the closing quote.
  std::optional<std::string_view> unquote(std::string_view field, Arena& arena) const;

 private:
  bool find_regular_rows(size_t num_rows, size_t width);

  std::string_view text_;
  Dialect dialect_;
  bool has_returns_ = false;
  bool has_quotes_ = false;
  bool is_regular_ = false;
  PoolArray<uint32_t> ends_;  // The separator or line end after each field, behind one that wraps round to -1.
  PoolArray<Row> rows_;
  PoolArray<uint64_t> inline_comments_;  // See Breaks.
};

}  // namespace quern::csv
