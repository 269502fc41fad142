#include "quern/formats/csv/options.h"

namespace quern::csv {
namespace {

/// Nullopt for the empty text.
std::optional<char> character(const std::string& text, const char* option) {
  if (text == "\\t") return '\t';
  if (text.size() > 1 || text == "\n" || text == "\r") {
    fail(ErrorCode::kNotSupported, "The option {} of read_csv takes one ASCII character that ends no line, not \"{}\"",
         option, text);
  }
  return text.empty() ? std::nullopt : std::optional(text[0]);
}

}  // namespace

std::vector<std::string> Options::known_names() {
  return {"all_varchar",
          "column_names",
          "column_types",
          "columns",
          "dateformat",
          "decimal_separator",
          "delim",
          "delimiter",
          "dtypes",
          "escape",
          "header",
          "names",
          "null",
          "null_padding",
          "nullstr",
          "quote",
          "sep",
          "skip",
          "timestampformat",
          "types"};
}

Options::Options(const ReaderOptions& given)
    : has_header(given.flag("header")),
      pads_with_nulls(given.flag("null_padding").value_or(false)),
      null_texts(given.texts({"nullstr", "null"})),
      names(given.texts({"names", "column_names"})),
      types(given.typed_names({"columns", "types", "dtypes", "column_types"})),
      names_every_column(given.find({"columns"}) != nullptr) {
  if (const auto text = given.text({"delim", "sep", "delimiter"})) separator = character(*text, "delim").value_or('\n');
  if (const auto text = given.text({"quote"})) quote = character(*text, "quote");
  if (const auto text = given.text({"escape"})) {
    escape = character(*text, "escape");
    if (escape == quote) escape.reset();
    finds_escape = false;
  }
  if (separator && (separator == quote || separator == escape))
    fail(ErrorCode::kBinder, "delim must differ from quote and escape");
  if (const auto count = given.integer("skip")) {
    if (*count < 0) fail(ErrorCode::kBinder, "skip cannot be negative");
    skipped_rows = *count;
  }
  if (names_every_column) {
    names.clear();
    for (const Field& field : types) names.push_back(field.name);
  }
  if (const auto text = given.text({"decimal_separator"})) {
    if (*text != "." && *text != ",") fail(ErrorCode::kBinder, "decimal_separator is '.' or ',', not '{}'", *text);
    decimal_separator = text->front();
    spellings = spellings.without({*text == "." ? Spelling::kCommaNumber : Spelling::kPointNumber});
  }
  if (const auto format = given.text({"dateformat"})) {
    reader.date_format.emplace(*format);
    spellings = spellings.without({Spelling::kDayFirstDate, Spelling::kMonthFirstDate});
  }
  if (const auto format = given.text({"timestampformat"})) {
    reader.timestamp_format.emplace(*format);
    spellings = spellings.without({Spelling::kDayFirstTimestamp, Spelling::kMonthFirstTimestamp});
  }
  if (given.flag("all_varchar").value_or(false)) spellings = {Spelling::kText};
}

}  // namespace quern::csv
