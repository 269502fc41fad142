#include "quern/formats/columnar/table.h"

#include <algorithm>

#include "quern/base/text.h"
#include "quern/formats/widening.h"

namespace quern::columnar {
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

/// Returns the file's number of rows.
uint64_t add_parts(const std::shared_ptr<const TableFile>& file, std::vector<Part>& parts) {
  const std::span<const uint64_t> sizes = file->contents->part_sizes();
  uint64_t first_row = 0;
  for (size_t index = 0; index < sizes.size(); first_row += sizes[index++]) {
    if (sizes[index] > 0) parts.push_back({file, index, first_row, sizes[index]});
  }
  return first_row;
}

}  // namespace

void rethrow_in_file(const Error& error, std::string_view format, const std::string& path, std::string_view place) {
  const ErrorCode code = error.code();
  if (code == ErrorCode::kIo || code == ErrorCode::kOutOfMemory || code == ErrorCode::kCancelled) throw error;
  fail(code, "Cannot read {} file \"{}\"{}{}: {}", format, path, place.empty() ? "" : ", ", place, error.message());
}

Table::Table(std::shared_ptr<const FileSystem> file_system, FileFormat format, std::vector<std::string> paths,
             Survey survey, std::vector<PathColumn> path_columns)
    : file_system_(std::move(file_system)),
      format_(std::move(format)),
      paths_(std::move(paths)),
      fields_(std::move(survey.fields)),
      stored_by_name_(std::move(survey.by_name)),
      num_stored_(fields_.size()),
      num_known_files_(survey.known.size()),
      estimated_rows_(survey.num_rows +
                      static_cast<double>(paths_.size() - survey.num_files) * std::max(survey.num_rows, 1.0)) {
  if (format_.binary_as_string) {
    for (Field& field : fields_) field.type = with_text_for_blobs(field.type);
  }
  add_other_columns(std::move(path_columns));
  std::shared_ptr<const TableFile> file;
  for (size_t number = 0; number < num_known_files_; ++number) {
    file = std::make_shared<TableFile>(place(number, survey.known[number], file.get()));
    num_known_rows_ += add_parts(file, known_parts_);
  }
}

void Table::add_other_columns(std::vector<PathColumn> path_columns) {
  const auto is_taken = [&](std::string_view name) {
    return std::any_of(fields_.begin(), fields_.end(),
                       [&](const Field& field) { return equals_ignoring_case(field.name, name); });
  };
  if (format_.has_row_numbers) {
    if (is_taken(kRowNumberName)) fail(ErrorCode::kBinder, "The files already have a column \"{}\"", kRowNumberName);
    fields_.push_back({kRowNumberName, TypeId::kBigInt});
  }
  first_path_field_ = fields_.size();
  for (PathColumn& column : path_columns) {
    if (is_taken(column.field.name)) continue;
    fields_.push_back(column.field);
    path_columns_.push_back(std::move(column));
  }
}

TableFile Table::place(size_t number, ColumnarFilePtr contents, const TableFile* previous) const {
  const std::vector<Field>& own = contents->fields();
  if (previous != nullptr && &previous->contents->fields() == &own) {
    return {number, std::move(contents), previous->columns};
  }
  const auto columns = std::make_shared<std::vector<std::optional<size_t>>>();
  for (size_t column = 0; column < own.size(); ++column) {
    const size_t field = stored_by_name_.at(ascii_lower(own[column].name));
    columns->resize(std::max(columns->size(), field + 1));
    (*columns)[field] = column;
  }
  return {number, std::move(contents), columns};
}

void Table::check_fit(const ColumnarFile& file) const {
  for (const Field& column : file.fields()) {
    const auto field = stored_by_name_.find(ascii_lower(column.name));
    if (field != stored_by_name_.end()) {
      const Type& type = fields_[field->second].type;
      if (wider_type(type, format_.binary_as_string ? with_text_for_blobs(column.type) : column.type) == type) continue;
    }
    fail(ErrorCode::kInvalidInput,
         "\"{}\" has a column \"{}\" of type {}, which the columns of \"{}\" cannot hold. Leave out union_by_name = "
         "false",
         file.info().path, column.name, column.type.to_string(), paths_.front());
  }
}

Table Table::with_struct_fields(const std::vector<FieldPath>& paths) const {
  Table table = *this;
  const size_t first_struct_field = fields_.size() - struct_fields_.size();
  for (const FieldPath& path : paths) {
    Field field = fields_[path.front()];
    FieldPath whole =
        path.front() < first_struct_field ? FieldPath{path.front()} : struct_fields_[path.front() - first_struct_field];
    for (const size_t position : std::span(path).subspan(1)) {
      const Field inner = field.type.fields()[position];
      field = {field.name + "." + inner.name, inner.type};
      whole.push_back(position);
    }
    table.fields_.push_back(std::move(field));
    table.struct_fields_.push_back(std::move(whole));
  }
  return table;
}

std::vector<Part> Table::open_parts(size_t file) const {
  if (!may_have_parts(file)) return {};
  ColumnarFilePtr contents = open_file(format_, paths_[file]);
  const TableFile* first = known_parts_.empty() ? nullptr : known_parts_.front().file.get();
  if (first == nullptr || &first->contents->fields() != &contents->fields()) check_fit(*contents);
  std::vector<Part> parts;
  add_parts(std::make_shared<TableFile>(place(file, std::move(contents), first)), parts);
  std::erase_if(parts, [&](const Part& part) { return !has_part(file, part.index); });
  return parts;
}

std::optional<StoredColumn> Table::stored_column(const TableFile& file, size_t field) const {
  const size_t first_struct_field = fields_.size() - struct_fields_.size();
  const std::span<const size_t> path =
      field < first_struct_field ? std::span<const size_t>(&field, 1) : struct_fields_[field - first_struct_field];
  const std::optional<size_t> column =
      path.front() < file.columns->size() ? (*file.columns)[path.front()] : std::nullopt;
  if (!column) return std::nullopt;
  StoredColumn stored{{*column}, &file.contents->fields()[*column]};
  const Field* wanted = &fields_[path.front()];
  for (const size_t position : path.subspan(1)) {
    if (stored.field->type != TypeId::kStruct) return std::nullopt;
    wanted = &wanted->type.fields()[position];
    const std::span<const Field> own = stored.field->type.fields();
    const std::optional<size_t> found = find_field(own, wanted->name, position);
    if (!found) return std::nullopt;
    stored.path.fields.push_back(*found);
    stored.field = &own[*found];
  }
  if (stored.field->type == TypeId::kNull) return std::nullopt;
  return stored;
}

Value Table::constant_of(size_t file, size_t field) const {
  return is_path_field(field) ? path_columns_[field - first_path_field_].values[file]
                              : Value::null(fields_[field].type);
}

ColumnSummary Table::summarize_path(size_t file, size_t field) const {
  return is_path_field(field) ? ColumnSummary::of_constant(constant_of(file, field)) : ColumnSummary();
}

ColumnSummary Table::summarize(const Part& part, size_t field, MemoryPool& pool) const {
  if (is_row_number(field)) {
    const auto first = static_cast<int64_t>(part.first_row);
    return {Value::bigint(first), Value::bigint(first + static_cast<int64_t>(part.num_rows) - 1), false};
  }
  const std::optional<StoredColumn> column = stored_column(*part.file, field);
  if (!column) return ColumnSummary::of_constant(constant_of(part.file->number, field));
  ColumnSummary summary = part.contents().summarize(part.index, column->path);
  widen_bounds(summary, field, pool);
  return summary;
}

bool Table::may_pass(const Part& part, const ScanFilters& filters, MemoryPool& pool) const {
  return filters.prune([&](size_t column) { return summarize(part, filters.field_of(column), pool); }).has_value();
}

bool Table::path_may_pass(size_t file, const ScanFilters& filters) const {
  return filters.prune([&](size_t column) { return summarize_path(file, filters.field_of(column)); }).has_value();
}

void Table::widen_bounds(ColumnSummary& summary, size_t field, MemoryPool& pool) const {
  widen_bound(summary.min, fields_[field].type, pool);
  widen_bound(summary.max, fields_[field].type, pool);
}

std::shared_ptr<const File> Table::open(const TableFile& file) const {
  const FileInfo& expected = file.contents->info();
  std::shared_ptr<const File> opened = file_system_->open(expected.path);
  if (opened->info() != expected) fail(ErrorCode::kIo, "File \"{}\" changed while the query ran", expected.path);
  return opened;
}

}  // namespace quern::columnar
