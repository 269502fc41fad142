#include "quern/formats/csv/sniffer.h"

#include <algorithm>
#include <map>

#include "quern/base/ascii.h"
#include "quern/base/text.h"
#include "quern/base/unique_names.h"
#include "quern/formats/csv/lookalikes.h"
#include "quern/formats/misplaced_names.h"

namespace quern::csv {
namespace {

constexpr size_t kSniffedBytes = 16 << 10;
constexpr size_t kSniffedRows = 200;
constexpr size_t kMaxTitleRows = 20;

/// The first rows under one dialect, without blank lines.
struct Reading {
  struct Line {
    const char* start = nullptr;
    const char* end = nullptr;
    std::vector<std::string> cells;
    size_t row = 0;
    size_t num_filled = 0;  // Up to the last cell that is not empty.
    bool has_quotes = false;
    bool has_bare_separator = false;  // One that no space, quote or line end follows.
    bool has_spaced_separator = false;
  };

  Reading(std::string_view text, const Dialect& dialect, size_t skipped_rows, MemoryPool& pool) : dialect(dialect) {
    const Tokens tokens(text, dialect, pool);
    Arena arena(pool);
    for (size_t i = skipped_rows; i < tokens.rows().size() && lines.size() < kSniffedRows; ++i) {
      const Row row = tokens.rows()[i];
      if (tokens.is_comment(row)) continue;
      const std::string_view whole = tokens.text_of(row);
      Line line{.start = whole.data(), .end = whole.data() + whole.size(), .row = i};
      line.cells.reserve(row.size);
      for (size_t column = 0; column < row.size; ++column) {
        const std::string_view field = tokens.field(row, column);
        const std::optional<std::string_view> cell = tokens.is_quoted(field) ? tokens.unquote(field, arena) : field;
        num_misquoted += cell ? 0 : 1;
        line.has_quotes |= tokens.is_quoted(field);
        const bool is_bare = column > 0 && field.data()[-1] == dialect.separator;
        line.has_bare_separator |= is_bare && !tokens.is_quoted(field) && (!field.empty() || column + 1 < row.size);
        line.has_spaced_separator |= column > 0 && !is_bare;
        line.cells.emplace_back(trimmed(cell.value_or(field)));
        if (!line.cells.back().empty()) line.num_filled = line.cells.size();
      }
      if (line.num_filled > 0 || row.size > 1) lines.push_back(std::move(line));
    }
    std::map<size_t, size_t> counts;
    for (const Line& line : lines) ++counts[line.cells.size()];
    for (const auto& [size, count] : counts) {
      if (size > 1 && count >= num_usual) std::tie(width, num_usual) = std::pair(size, count);
    }
  }

  /// How well the dialect explains the text.
  double fit() const {
    return (static_cast<double>(num_usual) - static_cast<double>(num_misquoted)) /
           static_cast<double>(std::max<size_t>(lines.size(), 1));
  }

  Dialect dialect;
  std::vector<Line> lines;
  size_t width = 1;  // The most usual one above 1.
  size_t num_usual = 0;
  size_t num_misquoted = 0;
};

bool is_value(const std::string& cell, const Options& options) {
  return !cell.empty() &&
         std::find(options.null_texts.begin(), options.null_texts.end(), cell) == options.null_texts.end();
}

/// The number of values that a column has below a line, or 0 if one of them is text.
size_t count_typed_below(const Reading& reading, size_t row, size_t column, const Options& options) {
  size_t count = 0;
  Spellings last = {Spelling::kText};  // What the last value was is tried first.
  for (const Reading::Line& line : std::span(reading.lines).subspan(row + 1)) {
    if (column >= line.cells.size() || !is_value(line.cells[column], options)) continue;
    if (options.reader.narrow(last, line.cells[column]).first() == Spelling::kText)
      last = {options.reader.narrow(Spellings::all(), line.cells[column]).first(), Spelling::kText};
    if (last.first() == Spelling::kText) return 0;
    ++count;
  }
  return count;
}

bool has_typed_cell(const Reading::Line& line, const Options& options) {
  return std::any_of(line.cells.begin(), line.cells.end(),
                     [&](const std::string& cell) { return is_value(cell, options) && options.reader.is_typed(cell); });
}

enum class Header : uint8_t { kNo, kAllText, kYes };

/// A header is text above columns that are not, and that the caller has not declared to be.
Header judge_header(const Reading& reading, size_t row, const Options& options) {
  const std::vector<std::string>& cells = reading.lines[row].cells;
  if (std::equal(cells.begin(), cells.end(), options.names.begin(), options.names.end(), equals_ignoring_case))
    return Header::kYes;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (!is_value(cells[column], options) || options.reader.is_typed(cells[column])) continue;
    if (options.names_every_column && column < options.types.size() && options.types[column].type == TypeId::kVarchar)
      continue;
    if (count_typed_below(reading, row, column, options) > 0) return Header::kYes;
  }
  return has_typed_cell(reading.lines[row], options) ? Header::kNo : Header::kAllText;
}

/// Whether a line names groups of columns, as merged cells are saved, above a line that names each column.
bool names_groups(const Reading& reading, size_t row, const Options& options) {
  if (row + 2 >= reading.lines.size()) return false;
  const Reading::Line& groups = reading.lines[row];
  const Reading::Line& names = reading.lines[row + 1];
  const size_t num_empty = std::count(groups.cells.begin(), groups.cells.end(), "");
  return groups.cells.size() == reading.width && names.cells.size() == reading.width &&
         3 * num_empty >= reading.width && std::none_of(names.cells.begin(), names.cells.end(), is_missing_mark) &&
         !has_typed_cell(groups, options) && !has_typed_cell(names, options) &&
         judge_header(reading, row + 1, options) == Header::kYes;
}

/// Whether a line below the header has only text, such as units, above columns that have none.
bool is_second_header(const Reading& reading, size_t row, const Options& options) {
  constexpr size_t kEnoughValues = 3;
  if (row >= reading.lines.size()) return false;
  const Reading::Line& line = reading.lines[row];
  if (line.has_quotes || line.cells.size() != reading.width || has_typed_cell(line, options)) return false;
  size_t num_typed_columns = 0;
  bool has_unit = false;
  for (size_t column = 0; column < line.cells.size(); ++column) {
    if (count_typed_below(reading, row, column, options) < kEnoughValues) continue;
    ++num_typed_columns;
    has_unit |= is_value(line.cells[column], options) && !is_missing_mark(line.cells[column]);
  }
  return has_unit && num_typed_columns >= 2;
}

/// The number of lines before the header: short ones, or as spreadsheets save them, ones filled up with empty cells.
/// They are dropped, so a line that could as well belong to the table is none.
size_t count_title_lines(const Reading& reading, const Options& options) {
  const size_t most_cells = reading.width >= 4 ? 2 : 1;
  const auto& lines = reading.lines;
  const auto may_be_title = [&](const Reading::Line& line) {
    return line.num_filled <= most_cells &&
           (line.cells.size() != reading.width || !options.reader.is_typed(line.cells[0]));
  };
  size_t count = 0;
  while (count < std::min(kMaxTitleRows, lines.size()) && may_be_title(lines[count])) ++count;
  if (names_groups(reading, count, options)) return count + 1;
  if (count == 0 || reading.width == 1 || count == lines.size() || lines[count].cells.size() != reading.width) return 0;
  const Header header = judge_header(reading, count, options);
  if (header != Header::kAllText) return header == Header::kYes ? count : 0;
  // Above nothing but text, "name,," may be a header with unnamed columns, and "name" that of values with a separator.
  if (count + 1 == lines.size() || lines[count + 1].cells.size() != reading.width) return 0;
  const Reading::Line& last = lines[count - 1];
  const bool stands_apart = last.num_filled == 0 || last.end != lines[count].start || last.cells[0].starts_with("sep=");
  const bool is_table = reading.width > 2 && (reading.dialect.separator == ',' || reading.dialect.separator == '\t');
  return stands_apart || (last.cells.size() < reading.width && is_table) ? count : 0;
}

Reading read_with_quote(std::string_view text, std::optional<char> quote, const Options& options, MemoryPool& pool) {
  // The text may end in a line feed that the file lacks.
  const bool has_only_returns = text.find('\r') < text.size() - 2 && text.find('\n') >= text.size() - 1;
  Dialect dialect{.line_end = options.line_end.value_or(has_only_returns ? '\r' : '\n'),
                  .quote = quote,
                  .comment = options.comment,
                  .has_inline_comments = options.has_inline_comments.value_or(false),
                  .has_spaced_separator = options.has_spaced_separator,
                  .separator_tail = options.separator_tail};
  const auto read_escapes = [&] {
    dialect.escape = options.escape;
    Reading plain(text, dialect, options.skipped_rows.value_or(0), pool);
    if (!options.finds_escape || plain.num_misquoted == 0) return plain;
    dialect.escape = '\\';
    Reading escaped(text, dialect, options.skipped_rows.value_or(0), pool);
    return escaped.num_misquoted == 0 ? escaped : plain;
  };
  const auto read = [&](char separator) {
    dialect.separator = separator == '\n' ? dialect.line_end : separator;
    if (options.separator || separator == '\n' || text.find(std::string{separator, ' '}) == std::string_view::npos)
      return read_escapes();
    dialect.has_spaced_separator = true;
    Reading spaced = read_escapes();
    dialect.has_spaced_separator = false;
    const auto is_bare = [](const Reading::Line& line) { return line.has_bare_separator; };
    const auto is_whole = [&](const Reading::Line& line) { return line.cells.size() == spaced.width; };
    const bool is_spaced = spaced.width > 1 && std::none_of(spaced.lines.begin(), spaced.lines.end(), is_bare) &&
                           std::find_if(spaced.lines.begin(), spaced.lines.end(), is_whole)->has_spaced_separator;
    return is_spaced ? spaced : read_escapes();
  };
  if (options.separator) return read(*options.separator);
  std::optional<Reading> best;
  for (const char separator : {'\t', ';', '|', ','}) {  // The comma loses a tie, since it also turns up inside values.
    if (text.find(separator) == std::string_view::npos || separator == quote) continue;
    Reading reading = read(separator);
    const bool starts_as_table =
        reading.width > 1 && (reading.lines[0].cells.size() > 1 || count_title_lines(reading, options) > 0);
    if (starts_as_table && (!best || reading.fit() > best->fit())) best = std::move(reading);
  }
  if (best) return std::move(*best);
  // One column. A comma further down is then an error, unless the sample has shown that commas are part of the values.
  Reading by_commas = read(',');
  return by_commas.width > 1 && by_commas.width <= 2 ? read('\n') : by_commas;
}

/// Single quotes are taken for text unless rows have the wrong width that way.
Reading choose_reading(std::string_view text, const Options& options, MemoryPool& pool) {
  Reading usual = read_with_quote(text, options.quote, options, pool);
  if (!options.finds_quote || usual.fit() == 1 || usual.width == 1 || text.find('\'') == std::string_view::npos)
    return usual;
  Reading single = read_with_quote(text, '\'', options, pool);
  const bool has_same_lines =
      std::equal(usual.lines.begin(), usual.lines.end(), single.lines.begin(), single.lines.end(),
                 [](const Reading::Line& one, const Reading::Line& other) { return one.end == other.end; });
  return has_same_lines && single.num_misquoted == 0 && single.fit() > usual.fit() ? std::move(single)
                                                                                   : std::move(usual);
}

/// Lower case, with an underscore for each run of spaces, and without other signs.
std::string normalized(std::string_view name) {
  std::string result;
  for (const char byte : ascii_lower(name)) {
    if (is_digit(byte) || byte == '_' || is_lower(byte) || (byte & 0x80) != 0) result += byte;
    if (is_space(byte) && !result.empty() && !result.ends_with('_')) result += '_';
  }
  if (result.ends_with('_') && !name.ends_with('_')) result.pop_back();
  return result.empty() || is_digit(result[0]) ? "_" + result : result;
}

void name_columns(const Reading::Line& first, const Options& options, FileShape& shape) {
  std::vector<std::string> names = shape.has_header ? first.cells : std::vector<std::string>(first.cells.size());
  if (options.names_every_column || options.names.size() > names.size()) names.resize(options.names.size());
  const bool may_end_in_separator = shape.has_header && first.num_filled > 0 && options.types.size() < names.size();
  shape.num_named = may_end_in_separator ? std::max(first.num_filled, options.names.size()) : names.size();
  const size_t num_digits = std::to_string(names.size() - 1).size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (options.normalizes_names && !names[i].empty()) names[i] = normalized(names[i]);
    if (i < options.names.size()) names[i] = options.names[i];
    if (names[i].empty()) names[i] = fmt::format("column{:0{}}", i, num_digits);
  }
  shape.names = unique_names(std::move(names));
  for (const std::string& name : shape.names) {
    const auto is_it = [&](const std::string& given) { return equals_ignoring_case(given, name); };
    shape.is_never_null.push_back(std::any_of(options.never_null.begin(), options.never_null.end(), is_it));
  }
}

/// Requires a line.
void find_header(const Reading& reading, const TextChunk& start, const Options& options, FileShape& shape) {
  const bool finds_title = !options.skipped_rows && !options.header_rows && options.has_header != false;
  const size_t first = finds_title ? count_title_lines(reading, options) : 0;
  const Reading::Line& line = reading.lines[first];
  if (options.names_every_column && options.has_header != false) {
    if (const std::optional<size_t> column = find_misplaced_name(line.cells, options.names)) {
      fail(
          ErrorCode::kInvalidInput,
          "{}: the header has \"{}\" in the place of the column \"{}\". List the columns in the file's order, or go by "
          "position with header = false and skip",
          start.place(line.start), line.cells[*column], options.names[*column]);
    }
  }
  const Header header = judge_header(reading, first, options);
  // Where the caller names the columns, a row of text is a header only if it says the same.
  const bool repeats_names = options.names.empty() || equals_ignoring_case(options.names[0], line.cells[0]);
  shape.has_header =
      options.has_header.value_or(header == Header::kYes || (header == Header::kAllText && repeats_names));
  const size_t last = std::min(first + options.header_rows.value_or(1), reading.lines.size()) - 1;
  const std::string_view preamble(start.text.data(), shape.has_header ? reading.lines[last].end : line.start);
  if (shape.has_header) start.check_encoding({line.start, line.end});
  const bool guesses_types = !options.names_every_column && options.spellings.first() != Spelling::kText;
  if (shape.has_header && !options.header_rows && guesses_types && is_second_header(reading, first + 1, options)) {
    fail(ErrorCode::kInvalidInput,
         "{}: this looks like a second row of the header. header_rows = 2 passes over it, and header_rows = 1 reads it "
         "as data",
         start.place(reading.lines[first + 1].start));
  }
  shape.layout.skipped_bytes = preamble.size();
  shape.num_skipped_rows = first > 0 ? line.row : options.skipped_rows.value_or(0);
  shape.has_returns = std::string_view(line.start, line.end).ends_with("\r\n");
  // No program that writes rows of NULLs puts a title above them.
  shape.skips_empty_rows = options.skips_empty_rows.value_or(first > 0);
  name_columns(line, options, shape);
  const Dialect& dialect = reading.dialect;
  if (header != Header::kNo && shape.has_header && line.cells.size() > 1 && dialect.line_end == '\n' &&
      dialect.escape == options.escape && dialect.quote == options.quote && !dialect.has_spaced_separator &&
      reading.lines.size() > last + 1)
    shape.preamble = preamble;
}

bool is_alike(std::string_view start, const FileShape& shape, const Options& options) {
  if (shape.preamble.empty() || !start.starts_with(shape.preamble)) return false;
  return !options.finds_escape || start.find('\\') == std::string_view::npos;
}

}  // namespace

void require_clear_comments(const Tokens& tokens, std::string_view text, const TextChunk& chunk,
                            const Options& options) {
  const char* mark = options.has_inline_comments.has_value() ? nullptr : tokens.find_inline_comment(text);
  if (mark == nullptr) return;
  fail(ErrorCode::kInvalidInput,
       "{}: the {} within this row could start a comment or belong to a value. inline_comments = true drops the rest "
       "of the line, and inline_comments = false keeps it",
       chunk.place(mark), *mark);
}

FileShapePtr sniff(TextChunks& file, const Options& options, const FileShapePtr& last, MemoryPool& pool) {
  constexpr size_t kLongFooterRow = 1 << 10;
  for (size_t size = kSniffedBytes;; size *= 4) {
    const TextChunk start = file.peek(size, pool);
    if (last && is_alike(start.text, *last, options)) return last;
    if (!options.skips_bad_rows) start.check_encoding();
    const Reading reading = choose_reading(start.text.substr(byte_order_mark_size(start.text)), options, pool);
    if (reading.lines.size() <= kMaxTitleRows && !start.is_last && size < kMaxRecordBytes) continue;

    const auto shape = std::make_shared<FileShape>(FileShape{reading.dialect});
    shape->layout = {byte_order_mark_size(start.text), reading.dialect.line_end,
                     [dialect = reading.dialect](std::string_view text, MemoryPool& chunk_pool) {
                       return whole_rows(text, dialect, chunk_pool);
                     },
                     kLongFooterRow * (1 + 4 * options.footer_rows.value_or(0))};
    if (!reading.lines.empty()) {
      const std::string_view rows(reading.lines.front().start, reading.lines.back().end);
      if (options.comment) require_clear_comments(Tokens(rows, reading.dialect, pool), rows, start, options);
      find_header(reading, start, options, *shape);
    } else if (options.skipped_rows > 0) {
      shape->layout.skipped_bytes = start.text.size();
    }
    return shape;
  }
}

}  // namespace quern::csv
