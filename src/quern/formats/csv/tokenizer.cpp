#include "quern/formats/csv/tokenizer.h"

#include <bit>
#include <utility>

#include "quern/base/bits.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/formats/csv/breaks.h"

namespace quern::csv {
namespace {

/// A place after which rows can be found without what comes before; 0 if none is near the end of the text.
///
/// A run of an odd number of quotes that follows plain text leaves no quote open: it closes one, or it is text too.
size_t known_row_start(std::string_view text, const Dialect& dialect) {
  constexpr size_t kNear = 8 << 10;
  const char quote = dialect.quote.value();
  if (dialect.escape || dialect.comment || dialect.has_spaced_separator || dialect.separator_tail.size > 0 ||
      text.size() <= kNear)
    return 0;
  size_t row_start = 0;  // After the nearest line end, if no quote lies between.
  for (size_t i = text.size() - 1; i > text.size() - kNear; --i) {
    if (text[i] == dialect.line_end) row_start = i + 1;
    if (text[i] != quote) continue;
    const char before = text[i - 1];
    if (row_start != 0 && before != quote && before != dialect.separator && before != dialect.line_end)
      return row_start;
    row_start = 0;
  }
  return 0;
}

}  // namespace

size_t whole_rows(std::string_view text, const Dialect& dialect, MemoryPool& pool) {
  if (!dialect.quote || text.find(*dialect.quote) == std::string_view::npos) return text.rfind(dialect.line_end) + 1;
  const size_t start = known_row_start(text, dialect);
  return start + Breaks(text.substr(start), dialect, pool).end_of_last_row();
}

Tokens::Tokens(std::string_view text, const Dialect& dialect, MemoryPool& pool, size_t usual_width)
    : text_(text), dialect_(dialect), ends_(pool), rows_(pool), inline_comments_(pool) {
  Breaks breaks(text, dialect, pool);
  inline_comments_ = std::move(breaks.inline_comments);
  has_returns_ = breaks.has_returns;
  has_quotes_ = breaks.has_quotes;
  const size_t size = breaks.end_of_last_row();
  ends_.resize(1 + bits::count(breaks.field_ends.data(), size));
  ends_[0] = UINT32_MAX;
  bits::to_positions(breaks.field_ends.data(), size, ends_.data() + 1);
  rows_.resize(bits::count(breaks.row_ends.data(), size));
  is_regular_ = find_regular_rows(rows_.size(), usual_width);
  if (is_regular_) return;
  Row* row = rows_.data();
  uint32_t fields_before_word = 0;
  uint32_t first = 0;
  for (size_t word = 0; word < bits::num_words(size); ++word) {
    for (uint64_t ends = breaks.row_ends[word]; ends != 0; ends &= ends - 1) {
      const uint32_t end = fields_before_word + std::popcount(breaks.field_ends[word] & (ends ^ (ends - 1)));
      *row++ = {first, end - first};
      first = end;
    }
    fields_before_word += std::popcount(breaks.field_ends[word]);
  }
}

bool Tokens::find_regular_rows(size_t num_rows, size_t width) {
  if (ends_.size() - 1 != num_rows * width) return false;
  const uint32_t* ends = ends_.data();
  Row* rows = rows_.data();
  int differences = 0;
  for (size_t row = 0; row < num_rows; ++row) {
    rows[row] = {static_cast<uint32_t>(row * width), static_cast<uint32_t>(width)};
    differences |= text_[ends[(row + 1) * width]] ^ dialect_.line_end;
  }
  return differences == 0;
}

bool Tokens::is_comment(Row row) const {
  const std::string_view text = text_of(row);
  if (text[0] == dialect_.comment) return true;
  if (!dialect_.has_inline_comments || row.size > 1) return false;
  const size_t start = text.find_first_not_of(" \t");
  return start < text.size() && text[start] == dialect_.comment;
}

const char* Tokens::find_inline_comment(std::string_view part) const {
  if (inline_comments_.empty()) return nullptr;
  const size_t begin = part.data() - text_.data();
  const size_t end = begin + part.size();
  for (size_t at = begin; at < end; at = (at / 64 + 1) * 64) {
    const uint64_t marks = inline_comments_[at / 64] >> at % 64;
    if (marks != 0 && at + std::countr_zero(marks) < end) return &text_[at + std::countr_zero(marks)];
  }
  return nullptr;
}

size_t Tokens::read_fields(size_t column, std::span<const Row> rows, std::string_view* fields, Arena& arena) const {
  const char* text = text_.data();
  const uint32_t* ends = ends_.data() + column;
  const char quote = dialect_.quote.value_or('"');
  bool is_any_quoted = false;
  const auto read_all = [&](auto field_of) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view field = field_of(rows[i]);
      is_any_quoted |= *field.data() == quote;
      fields[i] = {field.empty() ? nullptr : field.data(), field.size()};
    }
  };
  if (dialect_.has_spaced_separator || dialect_.separator_tail.size > 0 || dialect_.has_inline_comments ||
      (has_returns_ && (!is_regular_ || column + 1 == rows[0].size))) {
    read_all([&](Row row) { return field(row, column); });
  } else {
    read_all([&](Row row) {
      const uint32_t begin = ends[row.first] + 1;
      return std::string_view(text + begin, ends[row.first + 1] - begin);
    });
  }
  if (!is_any_quoted || !dialect_.quote) return rows.size();
  const bool has_escape = dialect_.escape.has_value();
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view field = fields[i];
    if (field.empty() || field[0] != quote) continue;
    if (!has_escape && scan::find_byte(field.data() + 1, quote) == &field.back()) {
      fields[i] = {field.data() + 1, field.size() - 2};
    } else if (const std::optional<std::string_view> plain = unquote(field, arena)) {
      fields[i] = *plain;
    } else {
      return i;
    }
  }
  return rows.size();
}

std::optional<std::string_view> Tokens::unquote(std::string_view field, Arena& arena) const {
  const char quote = field[0];
  const char escape = dialect_.escape.value_or(quote);
  while (field.back() == ' ') field.remove_suffix(1);
  if (field.size() < 2 || field.back() != quote) return std::nullopt;
  const char* const last = &field.back();
  char* const plain = arena.allocate(field.size());
  char* out = plain;
  for (const char* at = field.data() + 1;;) {
    const scan::Bytes<scan::kStep> bytes(at);
    const size_t count = std::countr_zero(bytes.equal_to(quote) | bytes.equal_to(escape) | uint64_t{1} << scan::kStep);
    std::memcpy(out, at, scan::kStep);
    at += count;
    out += count;
    if (count == scan::kStep) continue;
    if (at == last) return std::string_view(plain, out);
    const bool escapes_next = at + 1 < last && (at[1] == quote || at[1] == *at);
    if (!escapes_next && *at == quote) return std::nullopt;
    at += escapes_next ? 1 : 0;
    *out++ = *at++;
  }
}

}  // namespace quern::csv
