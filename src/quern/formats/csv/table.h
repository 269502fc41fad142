// formats/csv/table.h: the columns of a set of CSV files, matched by name, with the types that their values allow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quern/formats/csv/sniffer.h"
#include "quern/formats/text/text_format.h"

namespace quern::csv {

/// One column of one file. Numbers and dates may be spelled differently from file to file.
struct FileColumn {
  size_t position = 0;
  Spelling spelling = Spelling::kText;  // A type that the caller gave is then reached by a cast.
  std::string question;                 // If not empty, reading the column is an error with this message.
  bool has_decimal_comma = false;
};

struct Table {
  Table(const ReaderOptions& given, const std::vector<TextFile>& files, TextSampler& sampler);

  Options options;
  std::vector<FileShape> shapes;  // By file.
  std::vector<Field> fields;
  std::vector<bool> has_given_type;
  std::vector<std::vector<std::optional<FileColumn>>> columns;  // By file and field.
};

}  // namespace quern::csv
