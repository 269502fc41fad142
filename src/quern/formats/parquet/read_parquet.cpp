#include "quern/formats/parquet/read_parquet.h"

#include <algorithm>

#include "quern/base/text.h"
#include "quern/formats/parquet/estimates.h"
#include "quern/formats/parquet/scan.h"
#include "quern/formats/utf8.h"

namespace quern::parquet {
namespace {

class Source final : public TableSource {
 public:
  Source(std::string name, Table table, MemoryPoolPtr pool)
      : name_(std::move(name)), pool_(std::move(pool)), table_(std::move(table)) {}

  std::string name() const override { return name_; }
  const std::vector<Field>& fields() const override { return table_.fields(); }
  std::optional<double> estimated_rows() const override { return table_.num_rows(); }

  ColumnStatistics statistics(size_t field) const override {
    const std::lock_guard lock(mutex_);
    auto known = statistics_.find(field);
    if (known == statistics_.end()) known = statistics_.emplace(field, estimate_column(table_, field, *pool_)).first;
    return known->second;
  }

  std::optional<Batch> sample(const std::vector<size_t>& fields, size_t num_rows, MemoryPool& pool) const override {
    return sample_rows(table_, fields, num_rows, pool);
  }

  bool applies_filters() const override { return true; }
  std::unique_ptr<TableScan> scan(ScanRequest request) const override { return make_scan(table_, std::move(request)); }

 private:
  std::string name_;
  MemoryPoolPtr pool_;
  Table table_;
  mutable std::mutex mutex_;
  mutable std::map<size_t, ColumnStatistics> statistics_;
};

void check_option_names(const TableFunctionArgs& args) {
  const std::vector<std::string> known{"binary_as_string",  "file_row_number",     "filename",
                                       "hive_partitioning", "hive_types_autocast", "truncate_nanoseconds",
                                       "union_by_name"};
  for (const auto& [name, value] : args.named) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    fail(ErrorCode::kBinder, "read_parquet has no option \"{}\".{}", name, did_you_mean(name, known));
  }
}

std::optional<bool> flag(const TableFunctionArgs& args, const std::string& name) {
  const auto option = args.named.find(name);
  if (option == args.named.end()) return std::nullopt;
  const Value& value = option->second;
  if (value.is_null() || (value.type() != TypeId::kBoolean && !value.type().is_integer())) {
    fail(ErrorCode::kBinder, "The option {} of read_parquet takes true or false, not {}", name, value.to_string());
  }
  return value.as<bool>();
}

/// The option is true, or the name that the column is to have.
std::optional<std::string> filename_column_name(const TableFunctionArgs& args) {
  const auto option = args.named.find("filename");
  if (option != args.named.end() && option->second.type() == TypeId::kVarchar && !option->second.is_null()) {
    return option->second.bytes();
  }
  return flag(args, "filename").value_or(false) ? std::optional<std::string>("filename") : std::nullopt;
}

PathColumn make_filename_column(const std::string& name, const std::vector<FooterPtr>& footers) {
  PathColumn column{{name, TypeId::kVarchar}};
  for (const FooterPtr& footer : footers) {
    const std::string& path = footer->file.path;
    for (const SchemaNode& stored : footer->schema.columns) {
      if (!equals_ignoring_case(stored.name, name)) continue;
      fail(ErrorCode::kBinder, "\"{}\" already has a column \"{}\". Pick another name with filename = 'name'", path,
           name);
    }
    if (!is_utf8(path)) fail(ErrorCode::kInvalidInput, "The path \"{}\" is not valid UTF-8", path);
    column.values.push_back(Value::varchar(path));
  }
  return column;
}

std::vector<PathColumn> partition_columns(const TableFunctionArgs& args, const std::vector<std::string>& paths) {
  const std::optional<bool> is_wanted = flag(args, "hive_partitioning");
  if (is_wanted == false) return {};
  std::optional<std::vector<PathColumn>> columns =
      hive_columns(paths, flag(args, "hive_types_autocast").value_or(true));
  if (columns) return std::move(*columns);
  if (is_wanted)
    fail(ErrorCode::kInvalidInput, "The files beside \"{}\" do not all have the same partition keys", paths[0]);
  return {};
}

}  // namespace

TableSourcePtr read_parquet(const TableFunctionArgs& args, const std::shared_ptr<const FileSystem>& file_system,
                            FooterCache& footers, const MemoryPoolPtr& pool) {
  if (args.positional.size() != 1) fail(ErrorCode::kBinder, "read_parquet takes one path or one list of paths");
  check_option_names(args);
  flag(args, "union_by_name");  // Columns are always matched by name.
  const TableOptions options{.binary_as_string = flag(args, "binary_as_string").value_or(false),
                             .truncates_nanoseconds = flag(args, "truncate_nanoseconds").value_or(false),
                             .has_row_numbers = flag(args, "file_row_number").value_or(false)};
  const std::vector<std::string> patterns = patterns_of(args.positional.front(), "read_parquet");
  const std::vector<std::string> paths = find_files(*file_system, patterns, ".parquet");
  std::vector<FooterPtr> files;
  for (const std::string& path : paths) files.push_back(footers.get(*file_system->open(path)));

  std::vector<PathColumn> path_columns = partition_columns(args, paths);
  if (const std::optional<std::string> name = filename_column_name(args)) {
    path_columns.insert(path_columns.begin(), make_filename_column(*name, files));
  }
  return std::make_shared<Source>(patterns.front() + (patterns.size() > 1 ? ", ..." : ""),
                                  Table(file_system, std::move(files), std::move(path_columns), options), pool);
}

}  // namespace quern::parquet
