#include "quern/formats/memory/row_range_scan.h"

#include <algorithm>
#include <utility>

#include "quern/formats/memory/live_rows.h"

namespace quern {
namespace {

constexpr size_t kMorselsPerStep = 64;

struct RowRange final : Morsel {
  RowRange(uint64_t begin, uint64_t end) : begin(begin), end(end) {}

  uint64_t begin;
  uint64_t end;
};

class RowRangePlanner final : public MorselPlanner {
 public:
  RowRangePlanner(uint64_t begin, uint64_t end, size_t morsel_size)
      : begin_(begin), end_(end), morsel_size_(morsel_size) {}

  PlannerStep plan(MemoryPool&) override {
    PlannerStep step;
    while (begin_ < end_ && step.morsels.size() < kMorselsPerStep) {
      const uint64_t size = std::min<uint64_t>(end_ - begin_, morsel_size_);
      step.morsels.push_back(std::make_unique<RowRange>(begin_, begin_ + size));
      begin_ += size;
    }
    if (begin_ < end_) step.planners.push_back(std::make_unique<RowRangePlanner>(begin_, end_, morsel_size_));
    return step;
  }
  double weight() const override { return static_cast<double>(end_ - begin_) / static_cast<double>(morsel_size_); }

 private:
  uint64_t begin_;
  uint64_t end_;
  size_t morsel_size_;
};

class RowRangeReader final : public MorselReader {
 public:
  RowRangeReader(const RowRangeScan& scan, MemoryPool& pool) : scan_(scan), pool_(pool) {}

  void open(std::unique_ptr<Morsel> morsel) override {
    left_ = static_cast<const RowRange&>(*morsel);
    rows_ = {};
    next_row_ = 0;
  }

  std::optional<Batch> next() override {
    while (next_row_ == rows_.size) {
      rows_ = {};
      next_row_ = 0;
      if (left_.begin >= left_.end) return std::nullopt;
      rows_ = scan_.read(left_.begin, left_.end, pool_);
    }
    const size_t count = std::min(rows_.size - next_row_, scan_.request().batch_size);
    if (count == rows_.size) return std::exchange(rows_, {});
    Batch batch{count};
    for (const VectorPtr& column : rows_.columns)
      batch.columns.push_back(slice_chunk_column(column, next_row_, count, pool_));
    next_row_ += count;
    return batch;
  }

 private:
  const RowRangeScan& scan_;
  MemoryPool& pool_;
  RowRange left_{0, 0};
  Batch rows_;
  size_t next_row_ = 0;
};

}  // namespace

PlannerStep RowRangeScan::start(MemoryPool& pool) {
  return RowRangePlanner(0, num_rows_, request_.morsel_size).plan(pool);
}

std::unique_ptr<MorselReader> RowRangeScan::make_reader(MemoryPool& pool) {
  return std::make_unique<RowRangeReader>(*this, pool);
}

}  // namespace quern
