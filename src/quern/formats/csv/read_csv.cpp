#include "quern/formats/csv/read_csv.h"

#include <algorithm>
#include <utility>

#include "quern/expr/abbreviate.h"
#include "quern/formats/csv/cells.h"
#include "quern/formats/csv/table.h"
#include "quern/formats/text/text_column.h"
#include "quern/vector/vector_ops.h"

namespace quern::csv {
namespace {

class Parser final : public ChunkParser {
 public:
  Parser(const Table& table, std::vector<size_t> fields, const ScanRequest& request, MemoryPool& pool)
      : table_(table),
        fields_(std::move(fields)),
        batch_size_(request.batch_size),
        pool_(pool),
        reader_(table.options.reader),
        texts_(pool) {
    reader_.zone = TimeZone::named(request.eval.time_zone);
  }

  void open(TextChunk chunk, size_t file) override {
    const FileShape& shape = table_.shapes[file];
    cells_.emplace(std::move(chunk), shape.dialect, shape.names.size(), table_.options, pool_);
    file_ = file;
    next_row_ = 0;
  }

  std::optional<Batch> next() override {
    if (next_row_ == cells().num_rows()) return std::nullopt;
    Batch batch{std::min(batch_size_, cells().num_rows() - next_row_), {}};
    texts_.resize(batch.size);
    for (const size_t field : fields_) batch.columns.push_back(read_column(field));
    next_row_ += batch.size;
    return batch;
  }

 private:
  const Cells& cells() const { return cells_.value(); }

  VectorPtr read_column(size_t field_position) {
    const Field& field = table_.fields[field_position];
    const std::optional<FileColumn>& column = table_.columns[file_][field_position];
    if (!column) return all_null(field.type, texts_.size(), pool_);
    if (!column->question.empty()) fail(ErrorCode::kInvalidInput, "{}", column->question);
    Arena unquoted(pool_);
    cells().read(column->position, next_row_, texts_, unquoted);
    if (field.type.storage() != Storage::kString) {
      for (std::string_view& text : texts_) {
        if (text.empty() || (text[0] == ' ' && text.find_first_not_of(' ') == std::string_view::npos)) text = {};
      }
    }
    if (column->spelling != Spelling::kText) {
      const MutableVectorPtr values = Vector::flat(field.type, texts_.size(), pool_);
      const std::optional<size_t> misfit = reader_.read(column->spelling, texts_, *values, pool_);
      if (!misfit) return values;
      if (!table_.has_given_type[field_position]) {
        fail_outgrown(cells().place(next_row_ + *misfit),
                      fmt::format("\"{}\" in column \"{}\" is not a {}", abbreviate(std::string(texts_[*misfit])),
                                  field.name, field.type.to_string()));
      }
    }
    const PlaceOfRow place = [&](size_t row) { return cells().place(next_row_ + row); };
    if (column->has_decimal_comma && field.type.is_numeric()) use_decimal_points(texts_, field, place, unquoted);
    const MutableVectorPtr strings = view_texts(TypeId::kVarchar, texts_, pool_);
    strings->keep_alive(cells().chunk().bytes);
    strings->keep_alive(unquoted.chunks());
    strings->set_ascii(cells().chunk().is_ascii);
    return cast_column(strings, field, reader_, place, pool_);
  }

  const Table& table_;
  std::vector<size_t> fields_;
  size_t batch_size_;
  MemoryPool& pool_;
  SpellingReader reader_;
  PoolArray<std::string_view> texts_;
  std::optional<Cells> cells_;
  size_t file_ = 0;
  size_t next_row_ = 0;
};

class Format final : public TextFormat {
 public:
  explicit Format(Table table) : table_(std::move(table)) {}

  const std::vector<Field>& fields() const override { return table_.fields; }
  const RecordLayout& layout(size_t file) const override { return table_.shapes[file].layout; }

  bool needs_all_data() const override {
    return std::any_of(table_.columns.begin(), table_.columns.end(), [](const auto& file) {
      return std::any_of(file.begin(), file.end(),
                         [](const auto& column) { return column && !column->question.empty(); });
    });
  }

  std::unique_ptr<ChunkParser> make_parser(std::vector<size_t> fields, const ScanRequest& request,
                                           MemoryPool& pool) const override {
    return std::make_unique<Parser>(table_, std::move(fields), request, pool);
  }

 private:
  Table table_;
};

std::unique_ptr<TextFormat> infer(const ReaderOptions& options, const std::vector<TextFile>& files,
                                  TextSampler& sampler) {
  return std::make_unique<Format>(Table(options, files, sampler));
}

}  // namespace

TextFormatKind format_kind() { return {"read_csv", ".csv", Options::known_names(), infer}; }

}  // namespace quern::csv
