// CSV and TSV. A field is quoted only if it could otherwise be misread, or taken for NULL.
#include "cli/printers.h"
#include "quern/base/text.h"
#include "quern/vector/compare.h"

namespace quern::cli {
namespace {

/// Writes a value whose text never needs quotes.
using PlainWriter = char* (*)(const Vector& flat, size_t row, char* out);

PlainWriter pick_plain_writer(const Type& type) {
  switch (type.id()) {
    case TypeId::kInteger:
      return [](const Vector& flat, size_t row, char* out) { return write_integer(flat.values<int32_t>()[row], out); };
    case TypeId::kBigInt:
      return [](const Vector& flat, size_t row, char* out) { return write_integer(flat.values<int64_t>()[row], out); };
    case TypeId::kDouble:
      return [](const Vector& flat, size_t row, char* out) { return write_double(flat.values<double>()[row], out); };
    case TypeId::kDate:
      return [](const Vector& flat, size_t row, char* out) { return write_date(flat.values<int32_t>()[row], out); };
    case TypeId::kDecimal:
      if (type.storage() != Storage::kInt64) return nullptr;
      return [](const Vector& flat, size_t row, char* out) {
        return write_decimal(flat.values<int64_t>()[row], flat.type().precision(), flat.type().scale(), out);
      };
    default:
      return nullptr;
  }
}

class DelimitedPrinter {
 public:
  DelimitedPrinter(char delimiter, Result& result, const PrintOptions& options, Output& output)
      : delimiter_(delimiter), null_text_(options.null_text.value_or("")), result_(result), output_(output) {
    for (const Field& field : result.fields()) {
      plain_writers_.push_back(null_text_.empty() ? pick_plain_writer(field.type) : nullptr);
    }
  }

  void print(bool header) {
    std::optional<Batch> batch = result_.next();  // A query that fails at once prints nothing.
    if (header) {
      for (const Field& field : result_.fields()) append_text_field(field.name);
      end_row();
    }
    for (; batch; batch = result_.next()) {
      for (size_t row = 0; row < batch->size; ++row) {
        for (size_t i = 0; i < plain_writers_.size(); ++i) append_field(*batch->columns[i], row, plain_writers_[i]);
        end_row();
      }
    }
  }

 private:
  void end_row() {
    output_.text().back() = '\n';  // In place of the last delimiter.
    output_.flush_if_full();
  }

  void append_field(const Vector& column, size_t row, PlainWriter write_plain) {
    const StoredRow cell = column.is_flat() ? StoredRow{&column, row, false} : locate(column, row);
    if (cell.is_null()) {
      (output_.text() += null_text_) += delimiter_;
    } else if (write_plain) {
      char text[kMaxFixedTextSize + 1];
      char* end = write_plain(*cell.flat, cell.row, text);
      *end++ = delimiter_;
      output_.text().append(text, end - text);
    } else if (column.type() == TypeId::kVarchar) {
      append_text_field(cell.flat->values<StringRef>()[cell.row].view());
    } else {
      scratch_.clear();
      append_text(column, row, scratch_, result_.utc_offset_at());
      append_text_field(scratch_);
    }
  }

  bool needs_quotes(std::string_view text) const {
    uint8_t found = 0;  // No early exit, so that the loop is vectorized.
    for (const char byte : text) found |= (byte == delimiter_) | (byte == '"') | (byte == '\n') | (byte == '\r');
    return found != 0 || text.empty() || text == null_text_;
  }

  void append_text_field(std::string_view text) {
    std::string& out = output_.text();
    if (needs_quotes(text)) {
      out += quote(text, '"');
    } else {
      out += text;
    }
    out += delimiter_;
  }

  char delimiter_;
  std::string null_text_;
  Result& result_;
  Output& output_;
  std::vector<PlainWriter> plain_writers_;
  std::string scratch_;
};

}  // namespace

void print_csv(Result& result, const PrintOptions& options, Output& output) {
  DelimitedPrinter(',', result, options, output).print(options.header);
}

void print_tsv(Result& result, const PrintOptions& options, Output& output) {
  DelimitedPrinter('\t', result, options, output).print(options.header);
}

}  // namespace quern::cli
