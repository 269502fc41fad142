#include "quern/formats/json/table.h"

#include <utility>

#include "quern/base/backoff.h"
#include "quern/base/text.h"
#include "quern/formats/json/column_builder.h"
#include "quern/formats/utf8.h"

namespace quern::json {
namespace {

std::optional<Framing> given_framing(const ReaderOptions& options) {
  const std::string name = ascii_lower(options.text({"format"}).value_or("auto"));
  if (name == "newline_delimited" || name == "nd") return Framing::kLines;
  if (name == "array") return Framing::kArray;
  if (name == "unstructured") return Framing::kValues;
  if (name != "auto")
    fail(ErrorCode::kBinder, "format is auto, newline_delimited, array or unstructured, not {}", name);
  return std::nullopt;
}

/// Whether objects are to give a column for each key; nullopt for auto.
std::optional<bool> unpacks_records(const ReaderOptions& options) {
  const Value* given = options.find({"records"});
  const std::string word = given != nullptr ? ascii_lower(given->to_string()) : "auto";
  if (word != "auto" && word != "true" && word != "false")
    fail(ErrorCode::kBinder, "records is auto, true or false, not {}", word);
  return word == "auto" ? std::nullopt : std::optional(word == "true");
}

ShapeRules rules_of(const ReaderOptions& options, const SpellingReader& reader) {
  const auto limit = [&](const char* name, int64_t usual, int64_t most) {
    const int64_t given = options.integer(name).value_or(usual);
    return given < 0 ? most : std::min(given, most);
  };
  return {reader, static_cast<int>(limit("maximum_depth", kMaxTypedDepth, kMaxTypedDepth)),
          static_cast<size_t>(limit("map_inference_threshold", kUsualStructFields, kMaxColumns))};
}

/// An object whose given keys may hold anything.
Shape shape_of_columns(const std::vector<Field>& columns) {
  Shape record;
  record.form = Shape::Form::kStruct;
  record.kind = JsonKind::kObject;
  for (const Field& column : columns) {
    record.children.emplace_back().key = column.name;
    const bool is_read_from_text =
        column.type == TypeId::kVarchar || column.type == TypeId::kDate || column.type.is_timestamp();
    record.children.back().form = is_read_from_text ? Shape::Form::kAnyText : Shape::Form::kJson;
  }
  return record;
}

/// Widens a shape to hold a chunk's records. Those that fit its structure go through a builder, which is several times
/// as fast.
class Observer {
 public:
  Observer(Shape& shape, const ShapeRules& rules, Framing framing, bool is_fixed, bool skips_bad_rows, MemoryPool& pool)
      : shape_(shape),
        rules_(rules),
        framing_(framing),
        is_fixed_(is_fixed),
        skips_bad_rows_(skips_bad_rows),
        pool_(pool),
        parser_(pool) {}

  /// Returns the number of records.
  size_t observe(TextChunk chunk) {
    const bool has_bad_bytes = skips_bad_rows_ && !is_utf8(chunk.text);
    if (!skips_bad_rows_) chunk.check_encoding();
    Records records(std::move(chunk), framing_);
    size_t count = 0;
    for (const char* start = nullptr; (start = records.next()) != nullptr; ++count) {
      if (is_fixed_ && records.pass(Scanner(framing_ == Framing::kLines).skip_value(start, 0))) continue;
      if (is_fixed_ || has_bad_bytes || !take_quickly(records, start)) take_slowly(records);
    }
    narrow();
    return count;
  }

 private:
  bool take_quickly(Records& records, const char* start) {
    constexpr size_t kBatchRows = 1024;
    if (!building_.is_due()) return false;
    if (!builder_) builder_.emplace(shape_, context_.emplace(rules_.reader, framing_ == Framing::kLines, pool_));
    if (num_built_ == kBatchRows) narrow();
    if (records.pass(builder_->append(start, num_built_))) {
      ++num_built_;
      return true;
    }
    builder_->truncate(num_built_);
    // Making a builder costs as much as its fields, so a shape that keeps changing must not get one for each record.
    building_.note_failure();
    return false;
  }

  void take_slowly(Records& records) {
    BadRow bad;
    const JsonNode* root = records.parse(records.pass_unread(), parser_, bad);
    if (root == nullptr && !skips_bad_rows_) {
      bad.problem += kSkippingAdvice;
      bad.fail_in(records.chunk());
    }
    if (root == nullptr || is_fixed_) return;
    narrow();
    builder_.reset();
    shape_.observe(*root, rules_, 0);
  }

  void narrow() {
    if (std::exchange(num_built_, 0) == 0) return;
    builder_.value().narrow(shape_);
    builder_->truncate(0);
    context_.value().arena.clear();
  }

  Shape& shape_;
  const ShapeRules& rules_;
  Framing framing_;
  bool is_fixed_;
  bool skips_bad_rows_;
  MemoryPool& pool_;
  JsonParser parser_;
  std::optional<BuildContext> context_;
  std::optional<ColumnBuilder> builder_;
  size_t num_built_ = 0;
  Backoff building_{3, 1023};  // In records.
};

/// Adds why a column, or each field inside it, is VARCHAR although it looks like something else.
void explain_texts(const Shape& shape, const std::string& name, const SpellingReader& reader,
                   std::vector<std::string>& reasons) {
  if (shape.form == Shape::Form::kStruct) {
    for (const Shape& field : shape.children) explain_texts(field, name + '.' + field.key, reader, reasons);
    return;
  }
  const std::string& example = shape.example;
  if (example.empty() || shape.type() != TypeId::kVarchar) return;
  const bool is_like_time = example.size() > 16 && example[4] == '-' && example[13] == ':';
  const char* advice =
      shape.form == Shape::Form::kText ? " among other values. TRY_CAST makes those NULL"
      : is_like_time
          ? ", and a type would change some, as by dropping nanoseconds. Cast it to TIMESTAMPTZ or TIMESTAMP_NS"
      : reader.is_typed(example) ? ". A cast, or the options columns and dateformat, say how to read them"
                                 : nullptr;
  if (advice == nullptr) return;
  reasons.push_back(
      fmt::format("\nThe column \"{}\" is VARCHAR because it holds strings such as \"{}\"{}", name, example, advice));
}

}  // namespace

Table::Table(const ReaderOptions& options, bool keeps_records_whole, const std::vector<TextFile>& text_files,
             TextSampler& sampler)
    : reader(make_spelling_reader(options)),
      fields(options.typed_names({"columns"})),
      has_given_columns(!fields.empty()) {
  const std::optional<bool> unpacks = unpacks_records(options);
  if (has_given_columns && unpacks == false)
    fail(ErrorCode::kNotSupported, "columns with records = false is not supported");
  if (has_given_columns) record = shape_of_columns(fields);
  if (keeps_records_whole) record.form = Shape::Form::kJson;
  const bool skips_bad_rows = Rejects::are_wanted(options);
  const ShapeRules rules = rules_of(options, reader);
  const bool is_fixed = has_given_columns || keeps_records_whole;
  const auto merge = [&](Shape& shape, const Shape& later) {
    if (!is_fixed) shape.merge(later, rules, 0);
  };
  files.resize(text_files.size());
  const auto examine = [&, framing = given_framing(options)](size_t file, Shape& findings) {
    TextChunks chunks(text_files[file]);
    files[file] = sniff(chunks, framing, skips_bad_rows, sampler.pool());
    const auto observe = [&](TextChunk chunk, Shape& shape) {
      return Observer(shape, rules, files[file].framing, is_fixed, skips_bad_rows, sampler.pool())
          .observe(std::move(chunk));
    };
    sampler.sample(chunks, files[file].layout, findings, observe, merge);
  };
  examine(0, record);
  std::vector<Shape> of_runs(sampler.num_runs(), record);
  sampler.for_each_run([&](size_t run, size_t first, size_t end) {
    for (size_t file = first; file < end; ++file) examine(file, of_runs[run]);
  });
  for (const Shape& shape : of_runs) merge(record, shape);
  has_column_for_each_key = record.form == Shape::Form::kStruct && !record.children.empty() && unpacks != false;
  if (has_given_columns) return;
  const Type type = record.type();
  if (unpacks == true && !has_column_for_each_key && record.form != Shape::Form::kUnknown)
    fail(ErrorCode::kInvalidInput, "records = true needs objects with keys, but \"{}\" holds {}", options.table_name(),
         type.to_string());
  fields = has_column_for_each_key ? std::vector(type.fields().begin(), type.fields().end())
                                   : std::vector<Field>{{"json", type}};
}

std::string Table::explain(std::string_view error) const {
  constexpr size_t kMostExplained = 3;
  if (record.form == Shape::Form::kUnknown)
    return "\nThe JSON input has no records, so its columns are not known. Give them with the option columns";
  std::string text;
  if (!has_column_for_each_key || has_given_columns || error.find("VARCHAR") == std::string_view::npos) return text;
  std::vector<std::string> reasons;
  for (const Shape& shape : record.children) explain_texts(shape, shape.key, reader, reasons);
  for (size_t i = 0; i < reasons.size() && i < kMostExplained; ++i) text += reasons[i];
  return text;
}

}  // namespace quern::json
