// formats/csv/options.h: what the caller of read_csv has said. Whatever is absent is found out from the files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quern/formats/csv/tokenizer.h"
#include "quern/formats/reader_options.h"
#include "quern/formats/text/spelling.h"

namespace quern::csv {

struct Options {
  explicit Options(const ReaderOptions& given);
  static std::vector<std::string> known_names();

  std::optional<char> separator;
  SeparatorTail separator_tail;
  bool has_spaced_separator = false;
  std::optional<char> quote = '"';
  bool finds_quote = true;
  std::optional<char> escape;
  bool finds_escape = true;
  std::optional<char> comment;
  std::optional<bool> has_inline_comments;
  std::optional<char> line_end;
  std::optional<bool> has_header;
  std::optional<size_t> header_rows;
  std::optional<size_t> skipped_rows;
  std::optional<size_t> footer_rows;
  std::optional<bool> skips_empty_rows;
  bool skips_bad_rows = false;
  std::optional<char> decimal_separator;
  bool pads_with_nulls = false;
  std::vector<std::string> null_texts;  // Without any, an empty field that has no quotes.
  bool allows_quoted_nulls = false;
  std::vector<std::string> never_null;  // Names of columns.
  bool normalizes_names = false;
  std::vector<std::string> names;  // Of the first columns.
  std::vector<Field> types;        // By name, or where that is empty by position.
  bool names_every_column = false;
  Spellings spellings = Spellings::all();  // That a column may turn out to have.
  SpellingReader reader;

 private:
  void read_dialect(const ReaderOptions& given);
  void read_spellings(const ReaderOptions& given);
};

}  // namespace quern::csv
