// formats/columnar/table.h: a set of columnar files as one table, whose columns are matched by name.
//
// A column that a file lacks is NULL there, and one whose type differs is widened. The first files are known from the
// start; any others are opened on demand, and must fit the columns. Threads: immutable.
#pragma once

#include <unordered_map>

#include "quern/connector/divisible_source.h"
#include "quern/connector/parted_source.h"
#include "quern/formats/columnar/survey.h"
#include "quern/formats/file_set.h"
#include "quern/formats/scan_filters.h"

namespace quern::columnar {

struct TableFile {
  size_t number = 0;
  ColumnarFilePtr contents;
  /// The file's column for each stored field of the table. Later fields may be left off.
  std::shared_ptr<const std::vector<std::optional<size_t>>> columns;
};

struct Part {
  std::shared_ptr<const TableFile> file;
  size_t index = 0;        ///< In the file.
  uint64_t first_row = 0;  ///< In the file.
  uint64_t num_rows = 0;

  const ColumnarFile& contents() const { return *file->contents; }
};

struct StoredColumn {
  ColumnPath path;
  const Field* field = nullptr;  ///< The file's.
};

class Table {
 public:
  /// The survey is of the first paths. A path column gives way to a stored one of its name.
  Table(std::shared_ptr<const FileSystem> file_system, FileFormat format, std::vector<std::string> paths, Survey survey,
        std::vector<PathColumn> path_columns);
  Table with_struct_fields(const std::vector<FieldPath>& paths) const;

  const FileFormat& format() const { return format_; }
  /// The stored columns, then file_row_number if asked for, the path columns, and the fields from inside structs.
  const std::vector<Field>& fields() const { return fields_; }
  std::span<const Field> stored_fields() const { return std::span(fields_).first(num_stored_); }
  bool is_row_number(size_t field) const { return format_.has_row_numbers && field == num_stored_; }
  bool is_path_field(size_t field) const { return field - first_path_field_ < path_columns_.size(); }
  bool is_remote() const { return is_remote_; }

  const std::vector<std::string>& paths() const { return paths_; }
  size_t num_files() const { return paths_.size(); }
  size_t num_known_files() const { return num_known_files_; }
  /// Those that have rows, in table order.
  const std::vector<Part>& known_parts() const { return known_parts_; }
  uint64_t num_known_rows() const { return num_known_rows_; }
  double estimated_rows() const { return estimated_rows_; }
  /// Reads the footer of a file that is not known.
  std::vector<Part> open_parts(size_t file) const;

  /// Nullopt if the file does not store the field.
  std::optional<StoredColumn> stored_column(const TableFile& file, size_t field) const;
  /// Of a field that the file does not store, other than the row number.
  Value constant_of(size_t file, size_t field) const;
  /// What its path alone tells of a file.
  ColumnSummary summarize_path(size_t file, size_t field) const;
  ColumnSummary summarize(const Part& part, size_t field, MemoryPool& pool) const;
  /// Whether the summaries leave it open that a row passes.
  bool may_pass(const Part& part, const ScanFilters& filters, MemoryPool& pool) const;
  bool path_may_pass(size_t file, const ScanFilters& filters) const;
  /// From a file's type to the field's.
  void widen_bounds(ColumnSummary& summary, size_t field, MemoryPool& pool) const;

  /// Throws if the file has changed since its footer was read.
  std::shared_ptr<const File> open(const TableFile& file) const;

  // As DivisibleSource has them, in splits.cpp. A split is a known part, or a file that is not known.
  std::vector<SourceSplit> splits(const ScanRequest& request, MemoryPool& pool) const;
  std::vector<SplitRange> ranges(const std::vector<SourceSplit>& splits, size_t field, MemoryPool& pool) const;
  Table between(uint64_t begin, uint64_t end) const;
  /// The table of one known part.
  Table only(const Part& part) const;
  uint64_t fingerprint(uint64_t begin, uint64_t end) const;

 private:
  void add_other_columns(std::vector<PathColumn> path_columns);
  /// Throws unless the table's columns hold all of the file's.
  void check_fit(const ColumnarFile& file) const;
  TableFile place(size_t number, ColumnarFilePtr contents, const TableFile* previous) const;
  bool has_part(size_t file, size_t index) const;
  bool may_have_parts(size_t file) const;

  std::shared_ptr<const FileSystem> file_system_;
  FileFormat format_;
  std::vector<std::string> paths_;
  bool is_remote_ = file_system_->is_remote(paths_.front());
  std::vector<Field> fields_;
  std::unordered_map<std::string, size_t> stored_by_name_;  // In lower case.
  size_t num_stored_ = 0;
  size_t first_path_field_ = 0;
  std::vector<PathColumn> path_columns_;
  std::vector<FieldPath> struct_fields_;  // Behind the last fields.
  size_t num_known_files_ = 0;
  std::vector<Part> known_parts_;
  uint64_t num_known_rows_ = 0;
  double estimated_rows_ = 0;
  uint64_t begin_ = 0;  // The positions of its splits.
  uint64_t end_ = UINT64_MAX;
};

}  // namespace quern::columnar
