#include "quern/formats/json/read_json.h"

#include <utility>

#include "quern/base/text.h"
#include "quern/formats/json/column_builder.h"
#include "quern/formats/json/records.h"
#include "quern/formats/text/text_column.h"

namespace quern::json {
namespace {

struct Table {
  std::vector<FileShape> files;
  SpellingReader reader;
  Shape record;
  bool has_given_columns = false;  // They are read as JSON, and then cast.
  std::vector<Field> fields;

  bool has_column_for_each_key() const { return record.form == Shape::Form::kStruct && !record.children.empty(); }
};

class Parser final : public ChunkParser {
 public:
  Parser(const Table& table, std::vector<size_t> fields, const ScanRequest& request, MemoryPool& pool)
      : table_(table),
        fields_(std::move(fields)),
        batch_size_(request.batch_size),
        pool_(pool),
        reader_(table.reader),
        parser_(pool),
        builder_(table.record, reader_, pool, table.has_column_for_each_key() ? &fields_ : nullptr),
        starts_(pool) {
    reader_.zone = TimeZone::named(request.eval.time_zone);
  }

  void open(TextChunk chunk, size_t file) override {
    records_.emplace(std::move(chunk), table_.files[file].framing, parser_);
  }

  std::optional<Batch> next() override {
    try {
      return read_batch(records_.value());
    } catch (const Misfit& misfit) {
      const std::string place = records_.value().chunk().place(misfit.record);
      if (misfit.is_final) fail(ErrorCode::kInvalidInput, "{}: {}", place, misfit.problem);
      if (table_.has_given_columns) fail(ErrorCode::kInvalidInput, "{}: the record is not an object", place);
      fail_outgrown(place, misfit.problem);
    }
  }

 private:
  std::optional<Batch> read_batch(Records& records) {
    starts_.clear();
    for (const JsonNode* node = nullptr; starts_.size() < batch_size_ && (node = records.next()) != nullptr;) {
      starts_.push_back(records.text().data());
      builder_.append(node, starts_.back(), table_.has_given_columns);
    }
    if (starts_.empty()) return std::nullopt;
    Batch batch{starts_.size(),
                table_.has_column_for_each_key() ? builder_.finish_fields() : std::vector{builder_.finish()}};
    batch.columns.resize(fields_.size());
    const auto place = [&](size_t row) { return records.chunk().place(starts_[row]); };
    for (size_t i = 0; i < fields_.size(); ++i)
      batch.columns[i] = cast_column(batch.columns[i], table_.fields[fields_[i]], reader_, place, pool_);
    return batch;
  }

  const Table& table_;
  std::vector<size_t> fields_;
  size_t batch_size_;
  MemoryPool& pool_;
  SpellingReader reader_;
  JsonParser parser_;
  ColumnBuilder builder_;
  PoolArray<const char*> starts_;
  std::optional<Records> records_;
};

class Format final : public TextFormat {
 public:
  explicit Format(Table table) : table_(std::move(table)) {}

  const std::vector<Field>& fields() const override { return table_.fields; }
  const RecordLayout& layout(size_t file) const override { return table_.files[file].layout; }
  std::unique_ptr<ChunkParser> make_parser(std::vector<size_t> fields, const ScanRequest& request,
                                           MemoryPool& pool) const override {
    return std::make_unique<Parser>(table_, std::move(fields), request, pool);
  }

 private:
  Table table_;
};

std::optional<Framing> given_framing(const ReaderOptions& options) {
  const std::string name = ascii_lower(options.text({"format"}).value_or("auto"));
  if (name == "newline_delimited" || name == "nd") return Framing::kLines;
  if (name == "array") return Framing::kArray;
  if (name == "unstructured") return Framing::kValues;
  if (name != "auto")
    fail(ErrorCode::kBinder, "format is auto, newline_delimited, array or unstructured, not {}", name);
  return std::nullopt;
}

/// An object whose given keys may hold anything.
Shape shape_of_columns(const std::vector<Field>& columns) {
  Shape record;
  record.form = Shape::Form::kStruct;
  record.kind = JsonKind::kObject;
  for (const Field& column : columns) {
    record.positions.emplace(column.name, record.children.size());
    record.children.emplace_back().key = column.name;
    const bool is_read_from_text =
        column.type == TypeId::kVarchar || column.type == TypeId::kDate || column.type.is_timestamp();
    record.children.back().form = is_read_from_text ? Shape::Form::kAnyText : Shape::Form::kJson;
  }
  return record;
}

template <bool kKeepsRecordsWhole>
std::unique_ptr<TextFormat> infer(const ReaderOptions& options, const std::vector<TextFile>& files,
                                  TextSampler& sampler) {
  Table table{.fields = options.typed_names({"columns"})};
  table.has_given_columns = !table.fields.empty();
  if (table.has_given_columns) table.record = shape_of_columns(table.fields);
  if (kKeepsRecordsWhole) table.record.form = Shape::Form::kJson;
  if (const auto format = options.text({"dateformat"})) table.reader.date_format.emplace(*format);
  if (const auto format = options.text({"timestampformat"})) table.reader.timestamp_format.emplace(*format);
  JsonParser parser(sampler.pool());
  for (const TextFile& file : files) {
    const FileShape& shape = table.files.emplace_back(sniff(file, given_framing(options), sampler.pool()));
    sampler.sample(file, shape.layout, [&](TextChunk chunk) {
      Records records(std::move(chunk), shape.framing, parser);
      size_t count = 0;
      for (const JsonNode* node = nullptr; (node = records.next()) != nullptr; ++count) {
        if (!table.has_given_columns) table.record.observe(*node, table.reader, 0);
      }
      return count;
    });
  }
  if (!table.has_given_columns) {
    const Type type = table.record.type();
    table.fields = type == TypeId::kStruct ? std::vector(type.fields().begin(), type.fields().end())
                                           : std::vector<Field>{{"json", type}};
  }
  return std::make_unique<Format>(std::move(table));
}

}  // namespace

TextFormatKind format_kind() {
  return {"read_json", ".json", {"columns", "dateformat", "format", "timestampformat"}, infer<false>};
}
TextFormatKind objects_format_kind() { return {"read_json_objects", ".json", {"format"}, infer<true>}; }

}  // namespace quern::json
