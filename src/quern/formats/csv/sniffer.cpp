#include "quern/formats/csv/sniffer.h"

#include <algorithm>
#include <map>

#include "quern/base/text.h"
#include "quern/base/unique_names.h"

namespace quern::csv {
namespace {

constexpr size_t kSniffedBytes = 32 << 10;
constexpr size_t kSniffedRows = 200;
constexpr size_t kMaxTitleRows = 20;

std::string_view trimmed(std::string_view text) {
  const size_t begin = text.find_first_not_of(" \t");
  return begin == std::string_view::npos ? "" : text.substr(begin, text.find_last_not_of(" \t") + 1 - begin);
}

/// The first rows under one dialect, without blank lines.
struct Reading {
  struct Line {
    const char* start = nullptr;
    const char* end = nullptr;
    std::vector<std::string> cells;
    size_t num_filled = 0;  // Up to the last cell that is not empty.
  };

  Reading(std::string_view text, const Dialect& dialect, size_t skipped_rows, MemoryPool& pool) : dialect(dialect) {
    const Tokens tokens(text, dialect, pool);
    Arena arena(pool);
    for (size_t i = skipped_rows; i < tokens.rows().size() && lines.size() < kSniffedRows; ++i) {
      const Row row = tokens.rows()[i];
      Line line{tokens.field(row.first).data(),
                i + 1 < tokens.rows().size() ? tokens.field(row.first + row.size).data() : tokens.rest().data()};
      for (size_t position = row.first; position < row.first + row.size; ++position) {
        const std::string_view field = tokens.field(position);
        const std::optional<std::string_view> cell = tokens.is_quoted(field) ? tokens.unquote(field, arena) : field;
        num_misquoted += cell ? 0 : 1;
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

bool is_typed(std::string_view cell, const Options& options) {
  return options.reader.narrow(Spellings::all(), cell).first() != Spelling::kText;
}

enum class Header : uint8_t { kNo, kAllText, kYes };

/// A header is text above columns that are not, and that the caller has not declared to be.
Header judge_header(const Reading& reading, size_t row, const Options& options) {
  const std::vector<std::string>& cells = reading.lines[row].cells;
  const auto is_value = [&](const std::string& cell) {
    return !cell.empty() &&
           std::find(options.null_texts.begin(), options.null_texts.end(), cell) == options.null_texts.end();
  };
  if (std::equal(cells.begin(), cells.end(), options.names.begin(), options.names.end(), equals_ignoring_case))
    return Header::kYes;
  bool has_typed_cell = false;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (!is_value(cells[column])) continue;
    if (is_typed(cells[column], options)) {
      has_typed_cell = true;
      continue;
    }
    if (options.names_every_column && column < options.types.size() && options.types[column].type == TypeId::kVarchar)
      continue;
    size_t num_typed = 0;
    size_t num_text = 0;
    for (const Reading::Line& line : std::span(reading.lines).subspan(row + 1)) {
      if (column >= line.cells.size() || !is_value(line.cells[column])) continue;
      ++(is_typed(line.cells[column], options) ? num_typed : num_text);
    }
    if (num_typed > 0 && num_text == 0) return Header::kYes;
  }
  return has_typed_cell ? Header::kNo : Header::kAllText;
}

/// The number of lines before the header: short ones, or as spreadsheets save them, ones filled up with empty cells.
/// They are dropped, so a line that could as well belong to the table is none.
size_t count_title_lines(const Reading& reading, const Options& options) {
  const size_t most_cells = reading.width >= 4 ? 2 : 1;
  const auto& lines = reading.lines;
  const auto may_be_title = [&](const Reading::Line& line) {
    return line.num_filled <= most_cells && (line.cells.size() != reading.width || !is_typed(line.cells[0], options));
  };
  size_t count = 0;
  while (count < std::min(kMaxTitleRows, lines.size()) && may_be_title(lines[count])) ++count;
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

Reading choose_reading(std::string_view text, const Options& options, MemoryPool& pool) {
  // The text may end in a line feed that the file lacks.
  const bool has_only_returns = text.find('\r') < text.size() - 2 && text.find('\n') >= text.size() - 1;
  Dialect dialect{.line_end = has_only_returns ? '\r' : '\n', .quote = options.quote, .escape = options.escape};
  const auto read = [&](char separator) {
    dialect.separator = separator == '\n' ? dialect.line_end : separator;
    dialect.escape = options.escape;
    Reading plain(text, dialect, options.skipped_rows.value_or(0), pool);
    if (!options.finds_escape || plain.num_misquoted == 0) return plain;
    dialect.escape = '\\';
    Reading escaped(text, dialect, options.skipped_rows.value_or(0), pool);
    return escaped.num_misquoted == 0 ? escaped : plain;
  };
  if (options.separator) return read(*options.separator);
  std::optional<Reading> best;
  for (const char separator : {'\t', ';', '|', ','}) {  // The comma loses a tie, since it also turns up inside values.
    if (text.find(separator) == std::string_view::npos) continue;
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

std::vector<std::string> column_names(std::vector<std::string> names) {
  const size_t num_digits = std::to_string(names.size() - 1).size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("column{:0{}}", i, num_digits);
  }
  return unique_names(std::move(names));
}

}  // namespace

FileShape sniff(const TextFile& file, const Options& options, MemoryPool& pool) {
  for (size_t size = kSniffedBytes;; size *= 4) {
    const TextChunk start = first_lines(file, size, pool);
    const Reading reading = choose_reading(start.text.substr(byte_order_mark_size(start.text)), options, pool);
    if (reading.lines.size() <= kMaxTitleRows && !start.is_last && size < kMaxRecordBytes) continue;

    FileShape shape{reading.dialect};
    shape.layout = {byte_order_mark_size(start.text), reading.dialect.line_end,
                    [dialect = reading.dialect](std::string_view text, MemoryPool& chunk_pool) {
                      return whole_rows(text, dialect, chunk_pool);
                    }};
    if (reading.lines.empty()) {
      if (options.skipped_rows > 0) shape.layout.skipped_bytes = start.text.size();
      return shape;
    }
    const size_t first = options.skipped_rows || options.has_header == false ? 0 : count_title_lines(reading, options);
    const Reading::Line& line = reading.lines[first];
    const Header header = judge_header(reading, first, options);
    // Where the caller names the columns, a row of text is a header only if it says the same.
    const bool repeats_names = options.names.empty() || equals_ignoring_case(options.names[0], line.cells[0]);
    const bool has_header =
        options.has_header.value_or(header == Header::kYes || (header == Header::kAllText && repeats_names));
    shape.layout.skipped_bytes = (has_header ? line.end : line.start) - start.text.data();
    std::vector<std::string> names = has_header ? line.cells : std::vector<std::string>(line.cells.size());
    if (options.names_every_column || options.names.size() > names.size()) names.resize(options.names.size());
    std::copy(options.names.begin(), options.names.end(), names.begin());
    shape.names = column_names(std::move(names));
    return shape;
  }
}

}  // namespace quern::csv
