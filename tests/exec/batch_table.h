// A table of prepared batches, each a morsel behind a planner of its own, for tests that run plans without SQL.
#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "quern/connector/table_scan.h"
#include "quern/connector/table_source.h"

namespace quern::test {

class BatchTable final : public TableSource {
 public:
  /// `batch_at` is called when a morsel is read. No planner runs before `pending_read` is ready.
  BatchTable(std::vector<Field> fields, size_t num_batches, std::function<Batch(size_t)> batch_at,
             Future pending_read = {})
      : fields_(std::move(fields)),
        num_batches_(num_batches),
        batch_at_(std::move(batch_at)),
        pending_read_(std::move(pending_read)) {}

  std::string name() const override { return "batches"; }
  const std::vector<Field>& fields() const override { return fields_; }
  std::unique_ptr<TableScan> scan(ScanRequest request) const override {
    return std::make_unique<Reading>(*this, std::move(request.fields));
  }

 private:
  struct Part final : Morsel, MorselPlanner {
    Part(size_t number, size_t end) : number(number), end(end) {}
    PlannerStep plan(MemoryPool&) override {
      PlannerStep step;
      if (number == end) return step;
      step.morsels.push_back(std::make_unique<Part>(number, end));
      step.planners.push_back(std::make_unique<Part>(number + 1, end));
      return step;
    }
    size_t number;
    size_t end;
  };

  struct Reading final : TableScan, MorselReader {
    Reading(const BatchTable& table, std::vector<size_t> fields) : table(table), fields(std::move(fields)) {}
    PlannerStep start(MemoryPool&) override {
      PlannerStep step{.pending_read = table.pending_read_};
      step.planners.push_back(std::make_unique<Part>(0, table.num_batches_));
      return step;
    }
    std::unique_ptr<MorselReader> make_reader(MemoryPool&) override { return std::make_unique<Reading>(table, fields); }
    void open(std::unique_ptr<Morsel> morsel) override { number = static_cast<Part&>(*morsel).number; }
    std::optional<Batch> next() override {
      if (!number) return std::nullopt;
      const Batch whole = table.batch_at_(*number);
      number.reset();
      Batch batch{whole.size, {}};
      for (const size_t field : fields) batch.columns.push_back(whole.columns[field]);
      return batch;
    }
    const BatchTable& table;
    std::vector<size_t> fields;
    std::optional<size_t> number;
  };

  std::vector<Field> fields_;
  size_t num_batches_;
  std::function<Batch(size_t)> batch_at_;
  Future pending_read_;
};

}  // namespace quern::test
