// The modes with a separator between fields: CSV, TSV and list.
#include "cli/printers.h"
#include "quern/base/join_text.h"
#include "quern/formats/text/row_writer.h"
#include "quern/vector/compare.h"

namespace quern::cli {
namespace {

void print_separated(const char* separator, Result& result, const PrintOptions& options, Output& output) {
  RowWriter writer = RowWriter::csv(result.fields(), options.separator.value_or(separator),
                                    options.null_text.value_or(""), result.utc_offset_at());
  std::optional<Batch> batch = result.next();  // A query that fails at once prints nothing.
  if (options.header) output.text() += writer.header();
  const RowWriter::Emit print = [&](std::string_view text) {
    output.text() += text;
    output.flush_if_full();
  };
  for (; batch; batch = result.next()) writer.write(*batch, 0, batch->size, print);
}

}  // namespace

void print_csv(Result& result, const PrintOptions& options, Output& output) {
  print_separated(",", result, options, output);
}

void print_tsv(Result& result, const PrintOptions& options, Output& output) {
  print_separated("\t", result, options, output);
}

void print_list(Result& result, const PrintOptions& options, Output& output) {
  const std::string separator = options.separator.value_or("|");
  std::optional<Batch> batch = result.next();
  std::string& out = output.text();
  if (options.header) out += join_text(result.fields(), separator, &Field::name) + '\n';
  for (; batch; batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      for (size_t i = 0; i < batch->columns.size(); ++i) {
        if (i > 0) out += separator;
        if (options.null_text && locate(*batch->columns[i], row).is_null()) {
          out += *options.null_text;
        } else {
          append_text(*batch->columns[i], row, out, result.utc_offset_at());
        }
      }
      out += '\n';
      output.flush_if_full();
    }
  }
}

std::string parse_separator(std::string_view text) {
  if (text.empty() || text.find_first_of("\"\r\n") != std::string_view::npos)
    fail(ErrorCode::kInvalidInput, "a separator is some text without a double quote or a line break");
  return std::string(text == "\\t" ? "\t" : text);
}

}  // namespace quern::cli
