#include "quern/formats/parquet/scan.h"

#include <algorithm>
#include <atomic>

#include "quern/formats/filtered_reader.h"

namespace quern::parquet {
namespace {

/// Each piece of a row group decodes the dictionaries anew, so groups are cut only when they are far above a morsel.
constexpr size_t kMaxMorselsPerPiece = 16;
constexpr size_t kRowGroupsPerStep = 64;

struct RowGroupMorsel final : Morsel {
  RowGroupMorsel(size_t group, uint64_t first, uint64_t last) : row_group(group), begin(first), end(last) {}

  size_t row_group;
  uint64_t begin;
  uint64_t end;
};

class Scan final : public TableScan {
 public:
  Scan(const Table& table, ScanRequest request)
      : table_(table), request_(std::move(request)), filters_(request_), is_read_(table.row_groups().size()) {}

  PlannerStep start(MemoryPool& pool) override { return plan(0, table_.num_rows(), pool); }
  std::unique_ptr<MorselReader> make_reader(MemoryPool& pool) override;

  std::map<std::string, int64_t> counters() const override {
    std::vector<bool> is_file_read(table_.footers().size());
    int64_t num_read = 0;
    for (size_t i = 0; i < is_read_.size(); ++i) {
      if (!is_read_[i]) continue;
      ++num_read;
      is_file_read[table_.row_groups()[i].file] = true;
    }
    return {{"row groups read", num_read},
            {"row groups skipped", static_cast<int64_t>(is_read_.size()) - num_read},
            {"files skipped", std::count(is_file_read.begin(), is_file_read.end(), false)},
            {"bytes read", bytes_read_}};
  }

 private:
  class Planner;
  class Reader;

  std::optional<std::vector<bool>> prune(size_t row_group, MemoryPool& pool) const {
    return filters_.prune(
        [&](size_t column) { return table_.summarize(table_.row_groups()[row_group], request_.fields[column], pool); });
  }

  /// Plans some row groups from `first` on. Those and all later ones have `rows_left` rows.
  PlannerStep plan(size_t first, uint64_t rows_left, MemoryPool& pool);

  /// Pieces shrink toward the end of the table, so that the workers finish together.
  void add_morsels(size_t row_group, uint64_t rows_left, PlannerStep& step) const {
    const uint64_t num_rows = table_.row_groups()[row_group].num_rows;
    const uint64_t least = std::max(request_.morsel_size, num_rows / 4096);
    for (uint64_t begin = 0; begin < num_rows;) {
      const uint64_t share = request_.num_workers > 1 ? (rows_left - begin) / (2 * request_.num_workers) : num_rows;
      const uint64_t size = std::clamp<uint64_t>(share, least, least * kMaxMorselsPerPiece);
      const uint64_t end = num_rows - begin < size + size / 2 ? num_rows : begin + size;
      step.morsels.push_back(std::make_unique<RowGroupMorsel>(row_group, begin, end));
      begin = end;
    }
  }

  const Table& table_;
  ScanRequest request_;
  ScanFilters filters_;
  std::vector<std::atomic<bool>> is_read_;
  std::atomic<int64_t> bytes_read_{0};
};

class Scan::Planner final : public MorselPlanner {
 public:
  Planner(Scan& scan, size_t first, uint64_t rows_left) : scan_(scan), first_(first), rows_left_(rows_left) {}
  PlannerStep plan(MemoryPool& pool) override { return scan_.plan(first_, rows_left_, pool); }

 private:
  Scan& scan_;
  size_t first_;
  uint64_t rows_left_;
};

class Scan::Reader final : public MorselReader {
 public:
  Reader(Scan& scan, MemoryPool& pool)
      : scan_(scan),
        context_(pool),
        rows_(
            scan.request_, scan.filters_, [this](size_t column) -> ColumnReader& { return reader_of(column); }, pool) {}

  void open(std::unique_ptr<Morsel> opaque) override {
    const auto& morsel = static_cast<const RowGroupMorsel&>(*opaque);
    // Dynamic filters may have tightened since the morsel was planned.
    std::optional<std::vector<bool>> needs_test = scan_.prune(morsel.row_group, context_.pool);
    if (!needs_test) return rows_.open(0, 0, {});
    // A later piece of the same row group goes on with the dictionaries and pages at hand.
    if (morsel.row_group != row_group_ || morsel.begin < end_) columns_.clear();
    columns_.resize(scan_.request_.columns.size());
    row_group_ = morsel.row_group;
    end_ = morsel.end;
    scan_.is_read_[row_group_] = true;
    rows_.open(morsel.begin, morsel.end, std::move(*needs_test));
  }

  std::optional<Batch> next() override {
    std::optional<Batch> batch = rows_.next();
    if (context_.bytes_read > 0) scan_.bytes_read_ += std::exchange(context_.bytes_read, 0);
    return batch;
  }

 private:
  ColumnReader& reader_of(size_t column) {
    const Table& table = scan_.table_;
    std::unique_ptr<ColumnReader>& reader = columns_[column];
    if (!reader) reader = table.make_reader(table.row_groups()[row_group_], scan_.request_.fields[column], context_);
    return *reader;
  }

  Scan& scan_;
  ReadContext context_;
  size_t row_group_ = 0;
  uint64_t end_ = 0;
  std::vector<std::unique_ptr<ColumnReader>> columns_;
  FilteredReader rows_;
};

PlannerStep Scan::plan(size_t first, uint64_t rows_left, MemoryPool& pool) {
  const std::vector<RowGroup>& row_groups = table_.row_groups();
  const size_t end = std::min(row_groups.size(), first + kRowGroupsPerStep);
  std::vector<size_t> kept;
  for (size_t i = first; i < end; ++i) {
    if (prune(i, pool)) {
      kept.push_back(i);
    } else {
      rows_left -= row_groups[i].num_rows;
    }
  }
  PlannerStep step;
  for (const size_t row_group : kept) {
    add_morsels(row_group, rows_left, step);
    rows_left -= row_groups[row_group].num_rows;
  }
  if (end < row_groups.size()) step.planners.push_back(std::make_unique<Planner>(*this, end, rows_left));
  return step;
}

std::unique_ptr<MorselReader> Scan::make_reader(MemoryPool& pool) { return std::make_unique<Reader>(*this, pool); }

}  // namespace

std::unique_ptr<TableScan> make_scan(const Table& table, ScanRequest request) {
  return std::make_unique<Scan>(table, std::move(request));
}

}  // namespace quern::parquet
