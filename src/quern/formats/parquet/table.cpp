#include "quern/formats/parquet/table.h"

#include <algorithm>
#include <unordered_map>

#include "quern/base/text.h"
#include "quern/formats/parquet/column_readers.h"
#include "quern/formats/parquet/statistics.h"
#include "quern/formats/widening.h"

namespace quern::parquet {
namespace {

constexpr const char* kRowNumberName = "file_row_number";

Type with_text_for_blobs(const Type& type) {
  if (!type.is_nested()) return type == TypeId::kBlob ? TypeId::kVarchar : type;
  std::vector<Field> fields(type.fields().begin(), type.fields().end());
  for (Field& field : fields) field.type = with_text_for_blobs(field.type);
  if (type == TypeId::kStruct) return Type::structure(std::move(fields));
  const Type& element = fields.front().type;
  return type == TypeId::kList ? Type::list(element) : Type::map(element.fields()[0].type, element.fields()[1].type);
}

/// Widening keeps the order. A bound that does not survive it is dropped.
void widen_bound(std::optional<Value>& bound, const Type& type, MemoryPool& pool) {
  if (!bound || bound->type() == type) return;
  try {
    bound = widen(Vector::constant(*bound, 1, pool), type, pool)->value_at(0);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kOutOfMemory) throw;
    bound.reset();
  }
}

/// Reads a stored column in the table's type, and names the place in errors.
class StoredReader final : public ColumnReader {
 public:
  StoredReader(ReadContext& context, const Footer& footer, size_t row_group, const SchemaNode& column, const Type& type)
      : pool_(context.pool), footer_(footer), row_group_(row_group), column_(column), type_(type) {
    reader_ = in_place([&] {
      if (column.type.is_nested()) return make_nested_reader(context, footer, row_group, column);
      return make_flat_reader(context, footer.schema.leaves[column.first_leaf],
                              footer.chunk(row_group, column.first_leaf));
    });
  }

  uint64_t prepare(uint64_t row) override {
    return in_place([&] { return reader_->prepare(row); });
  }

  VectorPtr read(const RowSelection& selection) override {
    return in_place([&] { return widen(reader_->read(selection), type_, pool_); });
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> in_place(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      rethrow_in_file(error, footer_.file.path, fmt::format("row group {}, column \"{}\"", row_group_, column_.name));
    }
  }

  MemoryPool& pool_;
  const Footer& footer_;
  size_t row_group_;
  const SchemaNode& column_;
  const Type& type_;
  std::unique_ptr<ColumnReader> reader_;
};

}  // namespace

Table::Table(std::shared_ptr<const FileSystem> file_system, std::vector<FooterPtr> footers,
             std::vector<PathColumn> path_columns, TableOptions options)
    : file_system_(std::move(file_system)), footers_(std::move(footers)), options_(options) {
  match_columns();
  const auto is_taken = [&](std::string_view name) {
    return std::any_of(fields_.begin(), fields_.end(),
                       [&](const Field& field) { return equals_ignoring_case(field.name, name); });
  };
  if (options.has_row_numbers) {
    if (is_taken(kRowNumberName)) fail(ErrorCode::kBinder, "The files already have a column \"{}\"", kRowNumberName);
    row_number_field_ = fields_.size();
    fields_.push_back({kRowNumberName, TypeId::kBigInt});
  }
  first_path_field_ = fields_.size();
  for (PathColumn& column : path_columns) {
    if (is_taken(column.field.name)) continue;
    fields_.push_back(column.field);
    path_columns_.push_back(std::move(column));
  }
  for (size_t file = 0; file < footers_.size(); ++file) {
    const PoolArray<uint64_t>& sizes = footers_[file]->row_group_sizes;
    uint64_t first_row = 0;
    for (size_t index = 0; index < sizes.size(); first_row += sizes[index++]) {
      if (sizes[index] > 0) row_groups_.push_back({file, index, first_row, sizes[index]});
    }
    num_rows_ += first_row;
  }
}

void Table::match_columns() {
  std::unordered_map<std::string, size_t> by_name;
  std::vector<size_t> typed_by;  // For each field, the last file that changed its type.
  for (size_t file = 0; file < footers_.size(); ++file) {
    std::vector<const SchemaNode*>& stored = stored_.emplace_back();
    for (const SchemaNode& column : footers_[file]->schema.columns) {
      const size_t field = by_name.try_emplace(ascii_lower(column.name), fields_.size()).first->second;
      if (field == fields_.size()) fields_.push_back({column.name, TypeId::kNull});
      typed_by.resize(fields_.size());
      const Type& known = fields_[field].type;
      std::optional<Type> type = wider_type(known, column.type);
      if (!type) {
        fail(ErrorCode::kInvalidInput, "Column \"{}\" is {} in \"{}\" but {} in \"{}\", and no type holds both",
             column.name, known.to_string(), footers_[typed_by[field]]->file.path, column.type.to_string(),
             footers_[file]->file.path);
      }
      if (*type != known) typed_by[field] = file;
      fields_[field].type = std::move(*type);
      stored.resize(std::max(stored.size(), field + 1));
      stored[field] = &column;
    }
  }
  if (!options_.binary_as_string) return;
  for (Field& field : fields_) field.type = with_text_for_blobs(field.type);
}

const SchemaNode* Table::stored_column(size_t file, size_t field) const {
  const SchemaNode* column = field < stored_[file].size() ? stored_[file][field] : nullptr;
  return column != nullptr && column->type != TypeId::kNull ? column : nullptr;
}

Value Table::constant_of(size_t file, size_t field) const {
  return field < first_path_field_ ? Value::null(fields_[field].type)
                                   : path_columns_[field - first_path_field_].values[file];
}

ColumnSummary Table::summarize(const RowGroup& row_group, size_t field, MemoryPool& pool) const {
  if (field == row_number_field_) {
    const auto first = static_cast<int64_t>(row_group.first_row);
    return {Value::bigint(first), Value::bigint(first + static_cast<int64_t>(row_group.num_rows) - 1), false};
  }
  const SchemaNode* column = stored_column(row_group.file, field);
  if (column == nullptr) return ColumnSummary::of_constant(constant_of(row_group.file, field));
  if (column->type.is_nested()) return {};
  const Footer& footer = *footers_[row_group.file];
  ColumnSummary summary =
      summarize_chunk(footer.schema.leaves[column->first_leaf], footer.chunk(row_group.index, column->first_leaf));
  widen_bound(summary.min, fields_[field].type, pool);
  widen_bound(summary.max, fields_[field].type, pool);
  return summary;
}

void Table::open_file(size_t file, ReadContext& context) const {
  const FileInfo& expected = footers_[file]->file;
  if (context.file && context.file->info() == expected) return;
  context.file = file_system_->open(expected.path);
  context.truncates_nanoseconds = options_.truncates_nanoseconds;
  if (context.file->info() != expected) fail(ErrorCode::kIo, "File \"{}\" changed while the query ran", expected.path);
}

std::unique_ptr<ColumnReader> Table::make_reader(const RowGroup& row_group, size_t field, ReadContext& context) const {
  if (field == row_number_field_)
    return make_row_number_reader(static_cast<int64_t>(row_group.first_row), context.pool);
  const SchemaNode* column = stored_column(row_group.file, field);
  if (column == nullptr) return make_constant_reader(constant_of(row_group.file, field), context.pool);
  open_file(row_group.file, context);
  return std::make_unique<StoredReader>(context, *footers_[row_group.file], row_group.index, *column,
                                        fields_[field].type);
}

}  // namespace quern::parquet
