// CSV and TSV.
#include "cli/printers.h"
#include "quern/formats/csv/row_writer.h"

namespace quern::cli {
namespace {

void print_separated(char separator, Result& result, const PrintOptions& options, Output& output) {
  csv::RowWriter writer(result.fields(), separator, options.null_text.value_or(""), result.utc_offset_at());
  std::optional<Batch> batch = result.next();  // A query that fails at once prints nothing.
  if (options.header) writer.append_header(output.text());
  for (; batch; batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      writer.append_row(*batch, row, output.text());
      output.flush_if_full();
    }
  }
}

}  // namespace

void print_csv(Result& result, const PrintOptions& options, Output& output) {
  print_separated(',', result, options, output);
}

void print_tsv(Result& result, const PrintOptions& options, Output& output) {
  print_separated('\t', result, options, output);
}

}  // namespace quern::cli
