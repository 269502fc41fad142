#include "quern/formats/json/read_json.h"

#include <algorithm>
#include <utility>

#include "quern/formats/json/column_builder.h"
#include "quern/formats/json/table.h"
#include "quern/formats/utf8.h"

namespace quern::json {
namespace {

class Parser final : public ChunkParser {
 public:
  Parser(const Table& table, ParserSetup given, MemoryPool& pool)
      : ChunkParser(std::move(given), table.reader, pool), table_(table), texts_(pool) {
    // Any field can make a row bad.
    wanted_.is_whole = !table.has_column_for_each_key || setup().rejects != nullptr;
    for (const FieldPath& path : setup().fields) wanted_.add(path);
    // A key takes room in every row of a batch, however few have it.
    constexpr size_t kBytesPerValue = 32;
    batch_rows_ =
        std::clamp<size_t>(setup().batch_bytes / (wanted_.count(table.record) * kBytesPerValue), 1, setup().batch_size);
  }

  void open(TextChunk chunk, size_t file) override {
    const Framing framing = table_.files[file].framing;
    has_bad_bytes_ = setup().rejects != nullptr && !is_utf8(chunk.text);
    is_ascii_ = !has_bad_bytes_ && chunk.check_encoding();
    records_.emplace(std::move(chunk), framing);
    if (std::exchange(framing_, framing) == framing) return;
    context_.emplace(reader(), framing == Framing::kLines, pool());
    // A key that occurs twice makes a row bad, so skipping needs to know all keys.
    const bool ignores_new_keys =
        table_.has_given_columns || (setup().ignores_new_columns && setup().rejects == nullptr);
    builder_.emplace(table_.record, *context_, 0, &wanted_, ignores_new_keys);
  }

 private:
  const TextChunk& chunk() const override { return records_.value().chunk(); }
  std::string_view text_of(size_t row) const override { return texts_[row]; }

  std::optional<Batch> read_batch() override {
    Records& records = records_.value();
    ColumnBuilder& builder = builder_.value();
    builder.truncate(0);
    context_.value().arena.clear();
    texts_.clear();
    for (const char* start = nullptr; texts_.size() < batch_rows_ && (start = records.next()) != nullptr;) {
      const char* end = builder.append(start, texts_.size());
      if ((!has_bad_bytes_ || end == nullptr || is_utf8({start, end})) && records.pass(end)) {
        texts_.push_back({start, end});
      } else {
        builder.truncate(texts_.size());
        refuse(records.pass_unread());
      }
    }
    if (texts_.empty()) {
      records_.reset();  // The next chunk gets its memory, which is in cache.
      return std::nullopt;
    }
    Batch batch{texts_.size(), {}};
    if (table_.has_given_columns && setup().rejects != nullptr) {
      std::vector<VectorPtr> all;
      for (size_t field = 0; field < table_.fields.size(); ++field) all.push_back(finish({field}));
      for (const FieldPath& path : setup().fields) batch.columns.push_back(all[path[0]]);
    } else {
      for (const FieldPath& path : setup().fields) batch.columns.push_back(finish(path));
    }
    return batch;
  }

  void refuse(std::string_view text) {
    const std::optional<Misfit> misfit = std::exchange(context_.value().misfit, std::nullopt);
    BadRow bad;
    if (records_.value().parse(text, context_->parser, bad) != nullptr) {
      QUERN_CHECK(misfit);
      if (!misfit->is_final && !table_.has_given_columns) fail_outgrown(chunk().place(text.data()), misfit->problem);
      bad = {text, misfit->is_final ? "DUPLICATE KEY" : "CAST",
             misfit->is_final ? misfit->problem : "the record is not an object"};
    } else if (setup().rejects == nullptr) {
      bad.problem += kSkippingAdvice;
    }
    reject(chunk(), bad);
  }

  ColumnBuilder& builder_of(const FieldPath& path) {
    ColumnBuilder* builder = &builder_.value();
    for (size_t i = 0; table_.has_column_for_each_key && i < path.size(); ++i) builder = &builder->field(path[i]);
    return *builder;
  }

  VectorPtr finish(const FieldPath& path) {
    ColumnBuilder& builder = builder_of(path);
    const size_t position = path[0];
    const Field& field = table_.fields[position];
    if (table_.has_given_columns && field.type != TypeId::kVarchar && field.type != TypeId::kJson) {
      const bool is_json = table_.record.children[position].form == Shape::Form::kJson;
      GivenColumn given{field.type, is_json ? TypeId::kJson : TypeId::kVarchar, plain_spelling(field.type),
                        std::nullopt, context_.value().arena.chunks()};
      given.buffers.push_back(chunk().bytes);
      return read_given_column(builder.texts(texts_.size()), given, field.name, position);
    }
    try {
      return builder.finish(texts_.size(), chunk().bytes, is_ascii_);
    } catch (const Misfit& misfit) {
      const bool is_in_chunk = std::less_equal<>()(texts_[0].data(), misfit.position) &&
                               std::less_equal<>()(misfit.position, &texts_.back().back());
      fail_outgrown(is_in_chunk ? chunk().place(misfit.position) : chunk().place(texts_[0].data()) + " or later",
                    misfit.problem);
    }
  }

  static Spelling plain_spelling(const Type& type) {
    for (const Spelling spelling :
         {Spelling::kBoolean, Spelling::kPointNumber, Spelling::kDate, Spelling::kTimestamp}) {
      if (type_of(spelling) == type) return spelling;
    }
    return Spelling::kText;
  }

  const Table& table_;
  size_t batch_rows_;
  Wanted wanted_;
  PoolArray<std::string_view> texts_;  // Of the records of the batch in hand.
  std::optional<Framing> framing_;     // That the builder was made for.
  std::optional<BuildContext> context_;
  std::optional<ColumnBuilder> builder_;
  std::optional<Records> records_;
  bool has_bad_bytes_ = false;
  bool is_ascii_ = false;
};

class Format final : public TextFormat {
 public:
  explicit Format(Table table) : table_(std::move(table)) {}

  const std::vector<Field>& fields() const override { return table_.fields; }
  const RecordLayout& layout(size_t file) const override { return table_.files[file].layout; }
  bool may_lack_columns() const override {
    return !table_.has_given_columns && table_.record.form != Shape::Form::kJson;
  }
  bool reads_struct_fields() const override { return table_.has_column_for_each_key && !table_.has_given_columns; }
  std::string explain(std::string_view error) const override { return table_.explain(error); }
  std::unique_ptr<ChunkParser> make_parser(ParserSetup setup, MemoryPool& pool) const override {
    return std::make_unique<Parser>(table_, std::move(setup), pool);
  }

 private:
  Table table_;
};

template <bool kKeepsRecordsWhole>
std::unique_ptr<TextFormat> infer(const ReaderOptions& options, const std::vector<TextFile>& files,
                                  TextSampler& sampler) {
  return std::make_unique<Format>(Table(options, kKeepsRecordsWhole, files, sampler));
}

}  // namespace

TextFormatKind format_kind() {
  return {"read_json",
          ".json",
          {"columns", "date_format", "dateformat", "format", "map_inference_threshold", "maximum_depth", "records",
           "timestamp_format", "timestampformat",
           // These tune DuckDB's reader, and change nothing here.
           "field_appearance_threshold", "maximum_object_size", "maximum_sample_files"},
          infer<false>};
}

TextFormatKind objects_format_kind() {
  return {"read_json_objects", ".json", {"format", "maximum_object_size"}, infer<true>};
}

}  // namespace quern::json
