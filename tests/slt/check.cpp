#include "slt/check.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "quern/base/text.h"
#include "quern/session/error_report.h"

namespace quern::slt {
namespace {

using Lines = std::vector<std::string>;
using Table = std::vector<std::vector<std::string>>;

constexpr double kRelativeTolerance = 1e-9;
constexpr size_t kMaxShownLines = 30;

std::optional<double> as_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string as_sqlite_writes(const std::string& text, char type) {
  if (type == 'I' && (text == "true" || text == "false")) return text == "true" ? "1" : "0";
  const std::optional<double> number = as_number(text);
  if (number && type == 'R') return fmt::format("{:.3f}", *number);
  if (number && type == 'I') return fmt::format("{:.0f}", std::trunc(*number) + 0.0);
  return text;
}

std::string cell_text(const Vector& column, size_t row, const Result& result) {
  std::string raw;
  append_text(column, row, raw, result.utc_offset_at());
  std::string text;
  for (const char byte : raw) text += byte == '\n' ? "\\n" : byte == '\0' ? "\\0" : std::string(1, byte);
  return text.empty() ? "(empty)" : text;
}

Table read_table(Result& result) {
  Table table;
  while (const std::optional<Batch> batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      table.emplace_back();
      for (const VectorPtr& column : batch->columns) table.back().push_back(cell_text(*column, row, result));
    }
  }
  return table;
}

Lines values_of(const Table& table) {
  Lines values;
  for (const Lines& row : table) values.insert(values.end(), row.begin(), row.end());
  return values;
}

/// A tab counts as a space, and spaces at the end of a line do not count.
std::string normalized(std::string line) {
  std::replace(line.begin(), line.end(), '\t', ' ');
  return line.erase(line.find_last_not_of(' ') + 1);
}

bool is_close(const std::string& expected, const std::string& actual) {
  if (expected == actual) return true;
  const std::optional<double> left = as_number(expected);
  const std::optional<double> right = as_number(actual);
  const bool is_real = actual.find_first_of(".e") != std::string::npos;
  return left && right && is_real && std::abs(*left - *right) <= kRelativeTolerance * std::abs(*left);
}

bool lines_match(const Lines& expected, const Lines& actual, bool allows_rounding) {
  const auto line_matches = [&](const std::string& left, const std::string& right) {
    if (left == right || !allows_rounding) return left == right;
    const Lines left_words = split_words(left);
    const Lines right_words = split_words(right);
    return std::equal(left_words.begin(), left_words.end(), right_words.begin(), right_words.end(), is_close);
  };
  return std::equal(expected.begin(), expected.end(), actual.begin(), actual.end(), line_matches);
}

std::string shown(Lines lines) {
  const size_t count = lines.size();
  if (count > kMaxShownLines) {
    lines.resize(kMaxShownLines);
    lines.push_back(fmt::format("... {} lines in all", count));
  }
  return count == 0 ? "(no rows)" : join(lines, "\n");
}

std::string mismatch(const Lines& expected, const Lines& actual) {
  return fmt::format("expected:\n{}\ngot:\n{}", shown(expected), shown(actual));
}

std::optional<std::string> compare_rows(const Record& record, const Table& table) {
  Lines actual;
  for (const Lines& row : table) actual.push_back(join(row, " "));
  const bool is_value_per_line = record.expected.size() == table.size() * record.types.size();
  if (is_value_per_line) actual = values_of(table);
  Lines expected = record.expected;
  for (Lines* lines : {&expected, &actual}) {
    for (std::string& line : *lines) line = normalized(std::move(line));
    if (record.sort != SortMode::kNone) std::sort(lines->begin(), lines->end());
  }
  if (lines_match(expected, actual, record.types.find('R') != std::string::npos)) return std::nullopt;
  return mismatch(expected, actual);
}

std::optional<std::string> compare_as_sqlite(const Record& record, Table table, Connection& connection) {
  for (Lines& row : table) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = as_sqlite_writes(row[i], record.types[i]);
  }
  if (record.sort == SortMode::kRows) std::sort(table.begin(), table.end());
  Lines actual = values_of(table);
  if (record.sort == SortMode::kValues) std::sort(actual.begin(), actual.end());
  if (record.expected.size() == 1 && record.expected[0].find(" values hashing to ") != std::string::npos) {
    Result digest = connection.execute("SELECT md5(?)", {{"1", Value::varchar(join(actual, "\n") + '\n')}});
    actual = {fmt::format("{} values hashing to {}", actual.size(), read_table(digest)[0][0])};
  }
  if (actual == record.expected) return std::nullopt;
  return mismatch(record.expected, actual);
}

std::optional<std::string> check_error(const Record& record, const Error& error) {
  const std::string report = report_error(error, record.sql, record.line + 1);
  if (!record.error || error.code() == ErrorCode::kInternal) return "unexpected error:\n" + report;
  if (ascii_lower(error.what()).find(ascii_lower(*record.error)) != std::string::npos) return std::nullopt;
  return fmt::format("expected an error with \"{}\", got:\n{}", *record.error, report);
}

}  // namespace

std::optional<std::string> check_record(const Record& record, Connection& connection, bool is_sqlite_file) {
  try {
    Result result = connection.execute(record.sql);
    Table table = read_table(result);
    if (record.error) return fmt::format("expected an error with \"{}\", got none", *record.error);
    if (record.kind != Record::Kind::kQuery) return std::nullopt;
    const bool gives_rows = result.kind() != Result::Kind::kNoRows;
    if (!gives_rows) table = {{std::to_string(result.num_changed_rows())}};
    const size_t num_columns = gives_rows ? result.fields().size() : 1;
    if (num_columns != record.types.size()) {
      return fmt::format("expected {} columns, got {}", record.types.size(), num_columns);
    }
    return is_sqlite_file ? compare_as_sqlite(record, std::move(table), connection) : compare_rows(record, table);
  } catch (const Error& error) {
    return check_error(record, error);
  }
}

}  // namespace quern::slt
