#include "quern/formats/memory/row_range_scan.h"

#include <algorithm>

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

 private:
  uint64_t begin_;
  uint64_t end_;
  size_t morsel_size_;
};

class RowRangeReader final : public MorselReader {
 public:
  RowRangeReader(const RowRangeScan& scan, MemoryPool& pool) : scan_(scan), pool_(pool) {}

  void open(std::unique_ptr<Morsel> morsel) override { left_ = static_cast<const RowRange&>(*morsel); }

  std::optional<Batch> next() override {
    while (left_.begin < left_.end) {
      Batch batch = scan_.read(left_.begin, left_.end, pool_);
      if (batch.size > 0) return batch;
    }
    return std::nullopt;
  }

 private:
  const RowRangeScan& scan_;
  MemoryPool& pool_;
  RowRange left_{0, 0};
};

}  // namespace

PlannerStep RowRangeScan::start(MemoryPool& pool) {
  return RowRangePlanner(0, num_rows_, request_.morsel_size).plan(pool);
}

std::unique_ptr<MorselReader> RowRangeScan::make_reader(MemoryPool& pool) {
  return std::make_unique<RowRangeReader>(*this, pool);
}

}  // namespace quern
