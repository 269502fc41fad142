// formats/parquet/table.h: a set of Parquet files as one table, whose columns are matched by name.
//
// A column that a file lacks is NULL there, and one whose type differs is widened. Threads: immutable.
#pragma once

#include "quern/formats/column_reader.h"
#include "quern/formats/file_set.h"
#include "quern/formats/parquet/pages.h"
#include "quern/formats/pruning.h"

namespace quern::parquet {

struct TableOptions {
  bool binary_as_string = false;
  bool truncates_nanoseconds = false;
  bool has_row_numbers = false;
};

struct RowGroup {
  size_t file = 0;
  size_t index = 0;        ///< In the file.
  uint64_t first_row = 0;  ///< In the file.
  uint64_t num_rows = 0;
};

class Table {
 public:
  /// A path column gives way to a stored one of its name.
  Table(std::shared_ptr<const FileSystem> file_system, std::vector<FooterPtr> footers,
        std::vector<PathColumn> path_columns, TableOptions options);

  /// The stored columns, then file_row_number if asked for, then the path columns.
  const std::vector<Field>& fields() const { return fields_; }
  const std::vector<FooterPtr>& footers() const { return footers_; }
  /// Those that have rows, in table order.
  const std::vector<RowGroup>& row_groups() const { return row_groups_; }
  uint64_t num_rows() const { return num_rows_; }

  /// Null if the file does not store the field.
  const SchemaNode* stored_column(size_t file, size_t field) const;
  ColumnSummary summarize(const RowGroup& row_group, size_t field, MemoryPool& pool) const;

  /// Points the context at a file. Throws if that has changed since its footer was read.
  void open_file(size_t file, ReadContext& context) const;
  /// Opens the file in the context, which no reader of another file may still use. The reader's errors name the file
  /// and the place.
  std::unique_ptr<ColumnReader> make_reader(const RowGroup& row_group, size_t field, ReadContext& context) const;

 private:
  void match_columns();
  /// Of a field that the file does not store, other than the row number.
  Value constant_of(size_t file, size_t field) const;

  std::shared_ptr<const FileSystem> file_system_;
  std::vector<FooterPtr> footers_;
  TableOptions options_;
  std::vector<Field> fields_;
  std::vector<std::vector<const SchemaNode*>> stored_;  // By file and field. Later fields may be left off.
  std::optional<size_t> row_number_field_;
  size_t first_path_field_ = 0;
  std::vector<PathColumn> path_columns_;
  std::vector<RowGroup> row_groups_;
  uint64_t num_rows_ = 0;
};

}  // namespace quern::parquet
