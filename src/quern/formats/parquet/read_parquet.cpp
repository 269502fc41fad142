#include "quern/formats/parquet/read_parquet.h"

#include "quern/formats/parquet/estimates.h"
#include "quern/formats/parquet/scan.h"
#include "quern/formats/reader_options.h"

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

}  // namespace

TableSourcePtr read_parquet(const TableFunctionArgs& args, const std::shared_ptr<const FileSystem>& file_system,
                            FooterCache& footers, const MemoryPoolPtr& pool) {
  const ReaderOptions given("read_parquet", args, {"binary_as_string", "file_row_number", "truncate_nanoseconds"});
  const TableOptions options{.binary_as_string = given.flag("binary_as_string").value_or(false),
                             .truncates_nanoseconds = given.flag("truncate_nanoseconds").value_or(false),
                             .has_row_numbers = given.flag("file_row_number").value_or(false)};
  const std::vector<std::string> paths = find_files(*file_system, given.patterns(), ".parquet");
  std::vector<FooterPtr> files;
  for (const std::string& path : paths) {
    files.push_back(footers.get(*file_system->open(path)));
    for (const SchemaNode& column : files.back()->schema.columns) given.check_filename_is_free(column.name);
  }
  return std::make_shared<Source>(given.table_name(),
                                  Table(file_system, std::move(files), given.path_columns(paths), options), pool);
}

}  // namespace quern::parquet
