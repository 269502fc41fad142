// formats/csv/row_writer.h: rows as CSV. A field is quoted only if it could otherwise be misread, or taken for NULL.
//
// Threads: one at a time; copies are independent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "quern/vector/value_text.h"

namespace quern::csv {

class RowWriter {
 public:
  /// Requires a field, and a separator that is no quote or line end.
  RowWriter(std::vector<Field> fields, char separator, std::string null_text, UtcOffsetAt offset_at);

  void append_header(std::string& out) const;
  void append_row(const Batch& batch, size_t row, std::string& out);

 private:
  /// Writes a value whose text never needs quotes.
  using PlainWriter = char* (*)(const Vector& flat, size_t row, char* out);

  static PlainWriter pick_plain_writer(const Type& type);
  void append_text_field(std::string_view text, std::string& out) const;

  std::vector<Field> fields_;
  char separator_;
  std::string null_text_;
  UtcOffsetAt offset_at_;
  std::vector<PlainWriter> plain_writers_;
  std::string scratch_;
};

}  // namespace quern::csv
