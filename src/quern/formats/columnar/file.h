// formats/columnar/file.h: what a columnar format implements. columnar/source.h makes a table of a set of its files.
//
// A file is a row of parts (row groups, stripes, record batches), each of which stores its columns apart. Values and
// summaries are in the file's own types. Errors need not name the file, part or column, since the caller adds those.
// Threads: a file is immutable; a part reader is one driver's.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "quern/connector/summarized_source.h"
#include "quern/formats/column_reader.h"
#include "quern/formats/columnar/read_context.h"
#include "quern/formats/pruning.h"

namespace quern::columnar {

/// A column of a file, or with FileFormat::reads_struct_fields, also a field inside its structs.
struct ColumnPath {
  size_t column = 0;
  std::vector<size_t> fields;  ///< A position in each struct on the way.
};

/// What reading a column of a part takes. Each member may be left at zero if it is not known.
struct ColumnSize {
  ByteRange stored;  ///< Lies in the file.
  uint64_t decoded_bytes = 0;
};

struct PageSummary {
  uint64_t first_row = 0;  ///< In the part.
  ColumnSummary summary;
};

/// Lifetime: its column readers must not outlive it, nor it the file and the context.
class PartReader {
 public:
  virtual ~PartReader() = default;

  virtual std::unique_ptr<ColumnReader> make_reader(const ColumnPath& column) = 0;
  /// For finer pruning: stretches that cover the part, from row 0 on. None if there is no index.
  virtual std::vector<PageSummary> summarize_pages(const ColumnPath& column) { return {}; }
  /// False only if no row equals the value. Asked only where ColumnarFile::has_bloom_filter().
  virtual bool may_contain(const ColumnPath& column, const Value& value) { return true; }
};

class ColumnarFile {
 public:
  virtual ~ColumnarFile() = default;

  /// As it was when its footer was read.
  virtual const FileInfo& info() const = 0;
  /// Their names differ in more than case. Files that share the very vector are matched to the table only once.
  virtual const std::vector<Field>& fields() const = 0;
  /// In rows; may be 0.
  virtual std::span<const uint64_t> part_sizes() const = 0;
  /// What keeping it takes, roughly. Files that are too large to keep are opened again by the scan.
  virtual size_t memory_bytes() const { return 0; }

  // These do no I/O.
  /// Whether a reader can start in the middle of the part at a small cost.
  virtual bool splits_part(size_t part) const { return true; }
  virtual ColumnSummary summarize(size_t part, const ColumnPath& column) const { return {}; }
  virtual ExactSummary summarize_exactly(size_t part, const ColumnPath& column) const { return {}; }
  virtual ColumnSize size_of(size_t part, const ColumnPath& column) const { return {}; }
  virtual bool has_page_index(size_t part, const ColumnPath& column) const { return false; }
  virtual bool has_bloom_filter(size_t part, const ColumnPath& column) const { return false; }

  // For estimates. `open` points the context at the file, for a format that must read.
  virtual std::optional<uint64_t> count_nulls(size_t part, const ColumnPath& column) const { return std::nullopt; }
  virtual std::optional<uint64_t> count_distinct(size_t part, const ColumnPath& column,
                                                 const std::function<ReadContext&()>& open) const {
    return std::nullopt;
  }

  /// The context has this file open.
  virtual std::unique_ptr<PartReader> open_part(size_t part, ReadContext& context) const = 0;
};
using ColumnarFilePtr = std::shared_ptr<const ColumnarFile>;

struct FileFormat {
  std::string name;       ///< For messages, such as "Parquet".
  std::string part_name;  ///< Such as "row group".
  std::string extension;  ///< Of the files that a folder stands for, such as ".parquet".
  /// Reads a file's footer. Called on any thread, side by side, and for as long as the source lives.
  std::function<ColumnarFilePtr(const std::string& path)> open;
  bool reads_struct_fields = false;
  // make_source sets these two from the options.
  bool binary_as_string = false;
  bool has_row_numbers = false;  ///< Adds the column file_row_number.
};

/// Throws `error` again. If it is about the file's contents, it names the file and `place`, which may be empty.
[[noreturn]] void rethrow_in_file(const Error& error, std::string_view format, const std::string& path,
                                  std::string_view place);

}  // namespace quern::columnar
