#include "quern/formats/csv/row_writer.h"

#include <utility>

#include "quern/base/text.h"
#include "quern/vector/compare.h"

namespace quern::csv {

RowWriter::RowWriter(std::vector<Field> fields, char separator, std::string null_text, UtcOffsetAt offset_at)
    : fields_(std::move(fields)),
      separator_(separator),
      null_text_(std::move(null_text)),
      offset_at_(std::move(offset_at)) {
  const bool numbers_are_plain =
      null_text_.empty() && std::string_view(",;|\t").find(separator) != std::string_view::npos;
  for (const Field& field : fields_)
    plain_writers_.push_back(numbers_are_plain ? pick_plain_writer(field.type) : nullptr);
}

RowWriter::PlainWriter RowWriter::pick_plain_writer(const Type& type) {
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

void RowWriter::append_header(std::string& out) const {
  for (const Field& field : fields_) append_text_field(field.name, out);
  out.back() = '\n';  // In place of the last separator.
}

void RowWriter::append_row(const Batch& batch, size_t row, std::string& out) {
  for (size_t i = 0; i < plain_writers_.size(); ++i) {
    const Vector& column = *batch.columns[i];
    const StoredRow cell = column.is_flat() ? StoredRow{&column, row, false} : locate(column, row);
    if (cell.is_null()) {
      (out += null_text_) += separator_;
    } else if (plain_writers_[i] != nullptr) {
      char text[kMaxFixedTextSize + 1];
      char* end = plain_writers_[i](*cell.flat, cell.row, text);
      *end++ = separator_;
      out.append(text, end - text);
    } else if (column.type() == TypeId::kVarchar) {
      append_text_field(cell.flat->values<StringRef>()[cell.row].view(), out);
    } else {
      scratch_.clear();
      append_text(column, row, scratch_, offset_at_);
      append_text_field(scratch_, out);
    }
  }
  out.back() = '\n';
}

void RowWriter::append_text_field(std::string_view text, std::string& out) const {
  uint8_t has_special = 0;  // No early exit, so that the loop is vectorized.
  for (const char byte : text) has_special |= (byte == separator_) | (byte == '"') | (byte == '\n') | (byte == '\r');
  if (has_special != 0 || text.empty() || text == null_text_) {
    out += quote(text, '"');
  } else {
    out += text;
  }
  out += separator_;
}

}  // namespace quern::csv
