#include "quern/formats/columnar/source.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "quern/connector/distant_source.h"
#include "quern/connector/parted_source.h"
#include "quern/connector/pooled_source.h"
#include "quern/formats/columnar/estimates.h"
#include "quern/formats/columnar/exact_summary.h"
#include "quern/formats/columnar/head_start.h"
#include "quern/formats/columnar/promising_part.h"
#include "quern/formats/columnar/scan.h"

namespace quern::columnar {
namespace {

class Source final : public PartedSource,
                     public DivisibleSource,
                     public DistantSource,
                     public RankedSource,
                     public PooledSource,
                     public SummarizedSource {
 public:
  Source(std::string name, Table table, MemoryPoolPtr pool)
      : name_(std::move(name)), pool_(std::move(pool)), table_(std::move(table)) {}

  std::string name() const override { return name_; }
  const std::vector<Field>& fields() const override { return table_.fields(); }
  std::optional<double> estimated_rows() const override { return table_.estimated_rows(); }

  ColumnStatistics statistics(size_t field) const override {
    const std::lock_guard lock(mutex_);
    auto known = statistics_.find(field);
    if (known == statistics_.end())
      known = statistics_.emplace(field, estimate_column(table_, field, may_read_, *pool_)).first;
    return known->second;
  }

  std::optional<Batch> sample(const std::vector<size_t>& fields, size_t num_rows, MemoryPool& pool) const override {
    return sample_rows(table_, fields, num_rows, pool);
  }

  void settle(TableFunctionArgs& args) const override { args.files = table_.paths(); }
  bool applies_filters() const override { return true; }
  std::unique_ptr<TableScan> scan(ScanRequest request) const override {
    if (table_.is_remote()) {
      const std::lock_guard lock(mutex_);
      head_start_.give_up_skipped(table_, request, *pool_);
    }
    return make_scan(table_, std::move(request), may_stop_early_);
  }

  TableSourcePtr with_struct_fields(const std::vector<FieldPath>& paths) const override {
    if (!table_.format().reads_struct_fields) return nullptr;
    return std::make_shared<Source>(name_, table_.with_struct_fields(paths), pool_);
  }

  std::vector<SourceSplit> splits(const ScanRequest& request, MemoryPool& pool) const override {
    return table_.splits(request, pool);
  }
  std::vector<SplitRange> ranges(const std::vector<SourceSplit>& splits, size_t field,
                                 MemoryPool& pool) const override {
    return table_.ranges(splits, field, pool);
  }
  TableSourcePtr between(uint64_t begin, uint64_t end) const override {
    return std::make_shared<Source>(name_, table_.between(begin, end), pool_);
  }
  uint64_t fingerprint(uint64_t begin, uint64_t end) const override { return table_.fingerprint(begin, end); }

  TableSourcePtr most_promising(const ScanRequest& request, const WantedEnd& end, MemoryPool& pool) const override {
    std::optional<Table> part = most_promising_part(table_, request, end, pool);
    return part ? std::make_shared<Source>(name_, std::move(*part), pool_) : nullptr;
  }

  std::optional<uint64_t> exact_rows() const override {
    return table_.num_known_files() == table_.num_files() ? std::optional(table_.num_known_rows()) : std::nullopt;
  }
  ExactSummary exact_summary(size_t field) const override { return summarize_exactly(table_, field); }
  void check_unchanged() const override {
    const TableFile* checked = nullptr;
    for (const Part& part : table_.known_parts()) {
      if (std::exchange(checked, part.file.get()) != part.file.get()) table_.open(*part.file);
    }
  }

  bool is_distant() const override { return table_.is_remote(); }

  void fetch_samples(const std::vector<size_t>& fields, size_t max_bytes) const override {
    const std::lock_guard lock(mutex_);
    if (table_.is_remote()) head_start_.fetch_samples(table_, fields, max_bytes, *pool_);
    may_read_ = true;
  }

  void expect_early_stop() const override { may_stop_early_ = true; }

  size_t fetch_start(const ScanRequest& request, size_t max_bytes) const override {
    const std::lock_guard lock(mutex_);
    return table_.is_remote() && !may_stop_early_ ? head_start_.fetch_start(table_, request, max_bytes, *pool_) : 0;
  }

 private:
  std::string name_;
  MemoryPoolPtr pool_;
  Table table_;
  mutable std::mutex mutex_;
  mutable bool may_read_ = !table_.is_remote();  // For statistics.
  mutable std::atomic<bool> may_stop_early_{false};
  mutable HeadStart head_start_;
  mutable std::map<size_t, ColumnStatistics> statistics_;
};

}  // namespace

std::vector<std::string> common_options() { return {"binary_as_string", "file_row_number", "truncate_nanoseconds"}; }

TableSourcePtr make_source(const ReaderOptions& options, FileFormat format, const FileAccess& access) {
  format.binary_as_string = options.flag("binary_as_string").value_or(false);
  format.has_row_numbers = options.flag("file_row_number").value_or(false);
  std::vector<std::string> paths = options.files(*access.file_system, format.extension);
  const size_t num_surveyed = options.flag("union_by_name").value_or(true) ? paths.size() : 1;
  access.file_system->advise_ends(std::span(paths).first(num_surveyed));
  Survey survey =
      survey_files(format, std::span(paths).first(num_surveyed), access.pool->limit() / 16, access.run_jobs);
  std::vector<PathColumn> path_columns = options.path_columns(paths);
  Table table(access.file_system, std::move(format), std::move(paths), std::move(survey), std::move(path_columns));
  for (const Field& field : table.stored_fields()) options.check_filename_is_free(field.name);
  return std::make_shared<Source>(options.table_name(), std::move(table), access.pool);
}

}  // namespace quern::columnar
