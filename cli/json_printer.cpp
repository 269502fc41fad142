// An object for each row. Lists, structs and maps nest; what JSON has no form for, NaN included, is a string.
#include <algorithm>

#include "cli/printers.h"
#include "quern/vector/compare.h"

namespace quern::cli {
namespace {

class JsonWriter {
 public:
  JsonWriter(const Result& result, std::string& out) : result_(result), out_(out) {}

  void write_object(std::span<const Field> fields, const std::vector<VectorPtr>& columns, size_t row) {
    out_ += '{';
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i > 0) out_ += ',';
      write_string(fields[i].name);
      out_ += ':';
      write_value(*columns[i], row);
    }
    out_ += '}';
  }

 private:
  void write_value(const Vector& vector, size_t row) {
    const Type& type = vector.type();
    const StoredRow cell = locate(vector, row);
    if (cell.is_null()) {
      out_ += "null";
    } else if (type == TypeId::kStruct) {
      write_object(type.fields(), cell.flat->children(), cell.row);
    } else if (type.is_nested()) {
      write_elements(cell, type == TypeId::kMap);
    } else if (type == TypeId::kJson) {
      std::string text = text_of(vector, row);
      std::replace_if(
          text.begin(), text.end(), [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
      out_ += text;
    } else if (type.is_numeric()) {
      write_number(text_of(vector, row));
    } else if (type == TypeId::kBoolean) {
      out_ += text_of(vector, row);
    } else {
      write_string(text_of(vector, row));
    }
  }

  void write_elements(const StoredRow& cell, bool is_map) {
    const ListEntry list = cell.flat->values<ListEntry>()[cell.row];
    const Vector& elements = *cell.flat->children().front();
    out_ += is_map ? '{' : '[';
    for (size_t i = 0; i < list.size; ++i) {
      if (i > 0) out_ += ',';
      if (is_map) {
        const StoredRow entry = locate(elements, list.offset + i);
        write_string(text_of(*entry.flat->children()[0], entry.row));
        out_ += ':';
        write_value(*entry.flat->children()[1], entry.row);
      } else {
        write_value(elements, list.offset + i);
      }
    }
    out_ += is_map ? '}' : ']';
  }

  void write_number(std::string text) {
    if (text.find('n') != std::string::npos) return write_string(text);  // nan or inf.
    const size_t first_digit = text.starts_with('-') ? 1 : 0;
    if (text[first_digit] == '.') text.insert(first_digit, "0");
    out_ += text;
  }

  void write_string(std::string_view text) {
    out_ += '"';
    for (const char byte : text) {
      if (static_cast<unsigned char>(byte) < ' ') {
        out_ += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : fmt::format("\\u{:04x}", int{byte});
        continue;
      }
      if (byte == '"' || byte == '\\') out_ += '\\';
      out_ += byte;
    }
    out_ += '"';
  }

  const std::string& text_of(const Vector& vector, size_t row) {
    scratch_.clear();
    append_text(vector, row, scratch_, result_.utc_offset_at());
    return scratch_;
  }

  const Result& result_;
  std::string& out_;
  std::string scratch_;
};

/// Returns whether there was a row.
bool print_objects(Result& result, Output& output, std::string_view before_first, std::string_view between) {
  JsonWriter writer(result, output.text());
  bool has_rows = false;
  while (const std::optional<Batch> batch = result.next()) {
    for (size_t row = 0; row < batch->size; ++row) {
      output.text() += std::exchange(has_rows, true) ? between : before_first;
      writer.write_object(result.fields(), batch->columns, row);
      output.flush_if_full();
    }
  }
  return has_rows;
}

}  // namespace

void print_json(Result& result, const PrintOptions&, Output& output) {
  const bool has_rows = print_objects(result, output, "[", ",\n");
  output.text() += has_rows ? "]\n" : "[]\n";
}

void print_json_lines(Result& result, const PrintOptions&, Output& output) {
  if (print_objects(result, output, "", "\n")) output.text() += '\n';
}

}  // namespace quern::cli
