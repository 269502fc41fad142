#include "quern/formats/csv/options.h"

#include <algorithm>

#include "quern/formats/text/text_format.h"

namespace quern::csv {
namespace {

constexpr int64_t kMaxHeaderRows = 20;
constexpr int64_t kMaxFooterRows = 1000;

/// Nullopt for the empty text.
std::optional<char> character(const std::string& text, const char* option) {
  if (text == "\\t") return '\t';
  if (text.size() > 1 || text == "\n" || text == "\r") {
    fail(ErrorCode::kNotSupported, "The option {} of read_csv takes one ASCII character that ends no line, not \"{}\"",
         option, text);
  }
  return text.empty() ? std::nullopt : std::optional(text[0]);
}

std::optional<size_t> count(const ReaderOptions& given, const char* option, int64_t most = INT64_MAX) {
  const std::optional<int64_t> value = given.integer(option);
  if (value && *value < 0) fail(ErrorCode::kBinder, "{} cannot be negative", option);
  if (value > most) fail(ErrorCode::kBinder, "{} cannot be more than {}", option, most);
  return value;
}

/// Those whose type is among `types`, or can stand for one that is.
Spellings spellings_of(const std::vector<Field>& types) {
  const auto is_wanted = [&](const Type& type) {
    return std::any_of(types.begin(), types.end(), [&](const Field& field) {
      return field.type == type || (type == TypeId::kBigInt && field.type.is_integer()) ||
             (type == TypeId::kDouble && field.type.is_numeric() && !field.type.is_integer());
    });
  };
  Spellings kept = Spellings::all();
  for (Spellings rest = kept; rest.first() != Spelling::kText; rest = rest.without({rest.first()})) {
    if (!is_wanted(type_of(rest.first()))) kept = kept.without({rest.first()});
  }
  return kept;
}

}  // namespace

std::vector<std::string> Options::known_names() {
  // clang-format off
  return {"accounting_signs", "all_varchar", "allow_quoted_nulls", "auto_type_candidates", "column_names", "column_types", "columns",
          "comment", "currency", "date_format", "dateformat", "decimal_separator", "delim", "delimiter", "dtypes",
          "escape", "force_not_null", "header", "header_rows", "inline_comments", "names", "new_line",
          "normalize_names", "null", "null_padding", "nullstr", "quote", "sep", "skip", "skip_empty_rows", "skip_footer",
          "thousands", "timestamp_format", "timestampformat", "types",
          // These tune DuckDB's reader, and change nothing here.
          "buffer_size", "files_to_sniff", "max_line_size", "maximum_line_size", "parallel", "strict_mode"};
  // clang-format on
}

Options::Options(const ReaderOptions& given)
    : has_header(given.flag("header")),
      header_rows(count(given, "header_rows", kMaxHeaderRows)),
      skipped_rows(count(given, "skip")),
      footer_rows(count(given, "skip_footer", kMaxFooterRows)),
      skips_empty_rows(given.flag("skip_empty_rows")),
      skips_bad_rows(Rejects::are_wanted(given)),
      pads_with_nulls(given.flag("null_padding").value_or(false)),
      null_texts(given.texts({"nullstr", "null"})),
      allows_quoted_nulls(given.flag("allow_quoted_nulls").value_or(false)),
      never_null(given.texts({"force_not_null"})),
      normalizes_names(given.flag("normalize_names").value_or(false)),
      names(given.texts({"names", "column_names"})),
      types(given.typed_names({"columns", "types", "dtypes", "column_types"})),
      names_every_column(given.find({"columns"}) != nullptr),
      reader(make_spelling_reader(given)) {
  read_dialect(given);
  read_spellings(given);
  if (header_rows && has_header == (header_rows == 0)) fail(ErrorCode::kBinder, "header and header_rows disagree");
  if (header_rows) has_header = header_rows > 0;
  if (names_every_column) {
    names.clear();
    for (const Field& field : types) names.push_back(field.name);
  }
}

void Options::read_dialect(const ReaderOptions& given) {
  if (std::optional<std::string> text = given.text({"delim", "sep", "delimiter"})) {
    has_spaced_separator = text->size() == 2 && text->front() != ' ' && text->back() == ' ';
    if (has_spaced_separator) text->pop_back();
    if (text->size() > 1 && *text != "\\t") {
      if (text->size() > 1 + separator_tail.bytes.size() || text->find_first_of("\r\n") != std::string::npos)
        fail(ErrorCode::kBinder, "delim takes up to 8 bytes, and no line end");
      separator_tail.size = static_cast<uint8_t>(text->copy(separator_tail.bytes.data(), text->size() - 1, 1));
      text->resize(1);
    }
    separator = character(*text, "delim").value_or('\n');
  }
  const auto is_in_separator = [&](std::optional<char> mark) {
    return mark && (separator == mark || separator_tail.view().find(*mark) != std::string_view::npos);
  };
  finds_quote = given.find({"quote"}) == nullptr && !is_in_separator('\'');
  if (const auto text = given.text({"quote"})) quote = character(*text, "quote");
  if (const auto text = given.text({"escape"})) {
    escape = character(*text, "escape");
    if (escape == quote) escape.reset();
    finds_escape = false;
  }
  if (is_in_separator(quote) || is_in_separator(escape))
    fail(ErrorCode::kBinder, "delim must differ from quote and escape");
  if (const auto text = given.text({"comment"})) comment = character(*text, "comment");
  if (comment && (comment == quote || comment == separator))
    fail(ErrorCode::kBinder, "comment must differ from delim and quote");
  has_inline_comments = given.flag("inline_comments");
  if (has_inline_comments == true && (!comment || is_in_separator(comment)))
    fail(ErrorCode::kBinder, "inline_comments needs the option comment, with a character that is not in delim");
  if (is_in_separator(comment)) has_inline_comments = false;
  if (const auto text = given.text({"new_line"})) {
    line_end = *text == "\\r" || *text == "\r" ? '\r' : '\n';
    if (line_end == '\n' && *text != "\\n" && *text != "\n" && *text != "\\r\\n" && *text != "\r\n")
      fail(ErrorCode::kBinder, R"(new_line is '\n', '\r' or '\r\n')");
  }
}

void Options::read_spellings(const ReaderOptions& given) {
  using enum Spelling;
  reader.takes_blank_for_null = true;
  reader.has_accounting_signs = given.flag("accounting_signs").value_or(false);
  reader.currency = given.text({"currency"}).value_or("");
  if (reader.currency.find_first_of("0123456789-") != std::string::npos)
    fail(ErrorCode::kBinder, "currency cannot hold a digit or a minus sign");
  if (given.find({"auto_type_candidates"}) != nullptr)
    spellings = spellings_of(given.typed_names({"auto_type_candidates"}));
  if (const auto text = given.text({"decimal_separator"})) {
    if (*text != "." && *text != ",") fail(ErrorCode::kBinder, "decimal_separator is '.' or ',', not '{}'", *text);
    decimal_separator = text->front();
  }
  const std::string thousands = given.text({"thousands"}).value_or("");
  reader.has_spaced_thousands = thousands == " ";
  if (thousands == "." || thousands == ",") {
    if (decimal_separator == thousands[0]) fail(ErrorCode::kBinder, "thousands must differ from decimal_separator");
    decimal_separator = thousands == "." ? ',' : '.';
  } else if (!thousands.empty() && !reader.bare_number("1" + thousands + "000")) {
    fail(ErrorCode::kBinder, "thousands is a comma, point, space or apostrophe, not '{}'", thousands);
  }
  if (decimal_separator == '.') spellings = spellings.without({kCommaNumber, kCommaInteger});
  if (decimal_separator == ',') spellings = spellings.without({kPointNumber, kPointInteger});
  if (reader.date_format) spellings = spellings.without({kDayFirstDate, kMonthFirstDate});
  if (reader.timestamp_format) spellings = spellings.without({kDayFirstTimestamp, kMonthFirstTimestamp});
  if (given.flag("all_varchar").value_or(false)) spellings = {kText};
}

}  // namespace quern::csv
