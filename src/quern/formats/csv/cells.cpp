#include "quern/formats/csv/cells.h"

#include <algorithm>
#include <utility>

#include "quern/formats/csv/lookalikes.h"
#include "quern/formats/utf8.h"

namespace quern::csv {
namespace {

constexpr const char* kMisquoted = "UNQUOTED VALUE";

BadRow open_quote(std::string_view text) {
  return {text, kMisquoted, "a quote is never closed. If quotes are plain text here, read it with quote = ''"};
}

BadRow misquoted(std::string_view text, size_t column) {
  return {text, kMisquoted,
          fmt::format("field {} goes on after its closing quote. The options quote and escape say how it is quoted",
                      column + 1),
          column};
}

std::optional<BadRow> check_quotes(const Tokens& tokens, Row row, Arena& arena) {
  for (size_t column = 0; column < row.size; ++column) {
    const std::string_view field = tokens.field(row, column);
    if (tokens.is_quoted(field) && !tokens.unquote(field, arena)) return misquoted(tokens.text_of(row), column);
  }
  return std::nullopt;
}

}  // namespace

template <typename IsKept>
void Cells::keep_rows(IsKept&& is_kept) {
  PoolArray<Row>& rows = tokens_.rows();
  rows.resize(std::remove_if(rows.begin(), rows.end(), [&](Row row) { return !is_kept(row); }) - rows.begin());
}

Cells::Cells(TextChunk chunk, const FileShape& shape, const Options& options, Reject reject, MemoryPool& pool)
    : chunk_(std::move(chunk)),
      shape_(shape),
      options_(options),
      reject_(std::move(reject)),
      pool_(pool),
      width_(shape.names.size()),
      tokens_(chunk_.text, shape.dialect, pool, width_) {
  const bool has_bad_bytes = options.skips_bad_rows && !is_utf8(chunk_.text);
  if (!has_bad_bytes) is_ascii_ = chunk_.check_encoding();
  require_clear_comments(tokens_, chunk_.text, chunk_, options);
  if (options.skips_bad_rows && tokens_.has_quotes()) drop_misquoted_lines();
  if (!tokens_.is_regular() || shape.dialect.comment || shape.skips_empty_rows)
    keep_rows([&](Row row) { return !tokens_.is_comment(row) && !is_blank(row); });
  if (chunk_.is_last && tokens_.rest().empty()) drop_footer();
  if (!tokens_.is_regular()) keep_rows([&](Row row) { return has_right_width(row); });
  if (!tokens_.rest().empty()) open_quote(tokens_.rest()).fail_in(chunk_);
  if (!has_bad_bytes) return;
  keep_rows([&](Row row) {
    const bool is_good = is_utf8(tokens_.text_of(row));
    if (!is_good) reject_(chunk_, {tokens_.text_of(row), "INVALID ENCODING", kNotUtf8});
    return is_good;
  });
}

size_t Cells::count_filled(Row row) const {
  size_t count = row.size;
  while (count > 0 && tokens_.field(row, count - 1).find_first_not_of(" \t\x1a") == std::string_view::npos) --count;
  return count;
}

bool Cells::is_blank(Row row) const {
  return (row.size != width_ || shape_.skips_empty_rows) && count_filled(row) == 0;
}

bool Cells::has_right_width(Row row) const {
  const bool is_short = row.size < width_;
  if (row.size == width_ || (is_short ? options_.pads_with_nulls : count_filled(row) <= width_)) return true;
  reject_(chunk_, {tokens_.text_of(row), is_short ? "MISSING COLUMNS" : "TOO MANY COLUMNS",
                   fmt::format("the row has {} field{}, but the file has {} columns. {}", row.size,
                               row.size == 1 ? "" : "s", width_,
                               !is_short ? "If the first rows are a title, pass over them with skip"
                               : chunk_.is_last && row.first == tokens_.rows()[num_rows() - 1].first
                                   ? "skip_footer = 1 leaves out a last row, and null_padding = true fills it with NULL"
                                   : "null_padding = true fills short rows with NULL"),
                   std::min<size_t>(row.size, width_)});
  return false;
}

void Cells::drop_footer() {
  PoolArray<Row>& rows = tokens_.rows();
  if (options_.footer_rows) {
    if (*options_.footer_rows > rows.size() && !chunk_.is_first)
      fail(ErrorCode::kInvalidInput, "\"{}\": the footer is too long for skip_footer", chunk_.file->info.path);
    rows.resize(rows.size() - std::min(rows.size(), *options_.footer_rows));
  } else if (rows.size() > (chunk_.is_first ? 2 : 0) && is_total(rows.back())) {
    reject_(chunk_, {tokens_.text_of(rows.back()), "TOTAL ROW",
                     "the last row looks like a total. skip_footer = 1 leaves it out, and skip_footer = 0 keeps it"});
    rows.resize(rows.size() - 1);
  }
}

bool Cells::is_total(Row row) const {
  if (row.size != width_ || !is_total_label(tokens_.field(row, 0))) return false;
  Arena arena(pool_);
  bool has_number = false;
  for (size_t column = 1; column < row.size; ++column) {
    std::string_view text = trimmed(tokens_.field(row, column));
    if (tokens_.is_quoted(text)) text = tokens_.unquote(text, arena).value_or(text);
    if (is_missing_mark(text)) continue;
    const Spellings numbers = {Spelling::kPointNumber, Spelling::kCommaNumber, Spelling::kText};
    if (options_.reader.narrow(numbers, text).first() == Spelling::kText) return false;
    has_number = true;
  }
  return has_number;
}

/// A quote that is left open draws the next lines into its row. Those that are good by themselves are not lost with it.
void Cells::drop_misquoted_lines() {
  Arena arena(pool_);
  PoolArray<std::string_view> bad_lines(pool_);
  const auto check_lines = [&](std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find(chunk_.line_end), text.size() - 1) + 1);
      text.remove_prefix(line.size());
      const Tokens alone(line, shape_.dialect, pool_);
      const std::optional<BadRow> bad =
          alone.rows().empty() ? open_quote(line) : check_quotes(alone, alone.rows()[0], arena);
      if (!bad) continue;
      reject_(chunk_, *bad);
      bad_lines.push_back(line);
    }
  };
  for (const Row row : tokens_.rows()) {
    if (check_quotes(tokens_, row, arena)) check_lines(tokens_.text_of(row));
  }
  check_lines(tokens_.rest());
  if (bad_lines.empty()) return;
  for (const std::string_view line : bad_lines) {
    char* begin = const_cast<char*>(line.data());
    std::replace(begin, begin + line.size(), *shape_.dialect.quote, '\0');
  }
  tokens_ = Tokens(chunk_.text, shape_.dialect, pool_, width_);
  const std::string_view* next_bad = bad_lines.begin();
  keep_rows([&](Row row) {
    const bool is_bad = next_bad != bad_lines.end() && next_bad->data() == tokens_.text_of(row).data();
    next_bad += is_bad ? 1 : 0;
    return !is_bad;
  });
}

void Cells::read(size_t column, size_t first, std::span<std::string_view> texts, Arena& arena) const {
  const std::span<const Row> rows(tokens_.rows().data() + first, texts.size());
  const std::vector<std::string>& nulls = options_.null_texts;
  const bool keeps_empty = shape_.is_never_null[column];
  if (rows.empty()) return;
  if (nulls.empty() && !options_.allows_quoted_nulls && !keeps_empty &&
      (!options_.pads_with_nulls || tokens_.is_regular())) {
    const size_t count = tokens_.read_fields(column, rows, texts.data(), arena);
    if (count < rows.size()) misquoted(tokens_.text_of(rows[count]), column).fail_in(chunk_);
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    texts[i] = {};
    if (column >= rows[i].size) continue;
    std::optional<std::string_view> text = tokens_.field(rows[i], column);
    const bool is_quoted = tokens_.is_quoted(*text);
    if (is_quoted) text = tokens_.unquote(*text, arena);
    if (!text) misquoted(tokens_.text_of(rows[i]), column).fail_in(chunk_);
    const bool is_null = nulls.empty() ? text->empty() : std::find(nulls.begin(), nulls.end(), *text) != nulls.end();
    if (!is_null || keeps_empty || (is_quoted && !options_.allows_quoted_nulls)) texts[i] = *text;
  }
}

}  // namespace quern::csv
