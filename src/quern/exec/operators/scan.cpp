#include "quern/exec/operators/scan.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "quern/connector/table_scan.h"
#include "quern/exec/operators/filter.h"

namespace quern {
namespace {

/// Morsels leave in table order. A driver that finds none at the front runs a planner, even a later one.
class ScanQueue final : public SourceFactory {
 public:
  ScanQueue(TableSourcePtr source, ScanRequest request) : source_(std::move(source)), request_(std::move(request)) {}

  size_t start(const OperatorContext& context) override {
    const size_t num_workers = request_.num_workers;
    look_ahead_ = 2 * num_workers;
    scan_ = source_->scan(std::move(request_));
    PlannerStep step = scan_->start(context.pool);
    const size_t num_drivers = step.planners.empty() ? step.morsels.size() : num_workers;
    insert(entries_.end(), std::move(step));
    return num_drivers;
  }

  std::unique_ptr<Source> make(const OperatorContext& context) override {
    return std::make_unique<Reader>(*this, context.pool);
  }

  void finish(const OperatorContext& context) override {
    for (const auto& [name, amount] : scan_->counters()) context.count(name, amount);
  }

 private:
  /// A morsel, a planner, or with neither, the place of a planner that is running.
  struct Entry {
    std::unique_ptr<Morsel> morsel;
    std::unique_ptr<MorselPlanner> planner;
    Future pending_read;
  };

  class Reader final : public Source {
   public:
    Reader(ScanQueue& queue, MemoryPool& pool) : queue_(queue), pool_(pool), reader_(queue.scan_->make_reader(pool)) {}
    Claim claim() override { return queue_.claim(*reader_, pool_); }
    std::optional<Batch> next() override { return reader_->next(); }

   private:
    ScanQueue& queue_;
    MemoryPool& pool_;
    std::unique_ptr<MorselReader> reader_;
  };

  void insert(std::list<Entry>::iterator before, PlannerStep step) {
    for (auto& morsel : step.morsels) entries_.insert(before, {.morsel = std::move(morsel)});
    for (auto& planner : step.planners)
      entries_.insert(before, {.planner = std::move(planner), .pending_read = step.pending_read});
  }

  Claim claim(MorselReader& reader, MemoryPool& pool) {
    std::unique_lock lock(mutex_);
    if (entries_.empty()) return Claim::finished();
    if (std::unique_ptr<Morsel> morsel = std::move(entries_.front().morsel)) {
      entries_.pop_front();
      const uint64_t sequence = next_sequence_++;
      lock.unlock();
      reader.open(std::move(morsel));
      return Claim::morsel(sequence);
    }
    auto entry = entries_.begin();
    for (size_t i = 0; i < look_ahead_ && entry != entries_.end(); ++i, ++entry) {
      if (entry->planner && entry->pending_read.is_ready()) return run_planner(entry, lock, pool);
    }
    return Claim::blocked(entries_.front().planner ? entries_.front().pending_read : changed_.future());
  }

  Claim run_planner(std::list<Entry>::iterator entry, std::unique_lock<std::mutex>& lock, MemoryPool& pool) {
    const std::unique_ptr<MorselPlanner> planner = std::move(entry->planner);
    lock.unlock();
    PlannerStep step = planner->plan(pool);
    lock.lock();
    insert(entries_.erase(entry), std::move(step));
    const Promise changed = std::exchange(changed_, Promise());
    lock.unlock();
    changed.fulfil();
    return Claim::blocked(Future());  // Ready at once, but the driver gets its chance to yield or stop.
  }

  TableSourcePtr source_;
  ScanRequest request_;
  std::unique_ptr<TableScan> scan_;
  size_t look_ahead_ = 0;

  std::mutex mutex_;
  std::list<Entry> entries_;
  uint64_t next_sequence_ = 0;
  Promise changed_;
};

}  // namespace

Stream lower_scan(const Scan& scan, const Demand& demand, Lowering& lowering) {
  const ExecOptions& options = lowering.options();
  ScanRequest request{.filters = scan.filters,
                      .sideways_filters = demand.filters,
                      .eval = options.eval,
                      .batch_size = options.batch_size,
                      .morsel_size = options.morsel_size,
                      .num_workers = options.threads};
  ColumnSet tested = scan.columns_read();
  for (const SidewaysFilter& filter : demand.filters) tested.insert(filter.column);
  const auto add_columns = [&](auto&& is_wanted) {
    for (size_t i = 0; i < scan.columns.size(); ++i) {
      if (!is_wanted(scan.columns[i].id)) continue;
      request.columns.push_back(scan.columns[i]);
      request.fields.push_back(scan.fields[i]);
    }
  };
  add_columns([&](ColumnId id) { return demand.columns.contains(id); });
  request.num_delivered = request.columns.size();
  add_columns([&](ColumnId id) { return !demand.columns.contains(id) && tested.contains(id); });

  const bool applies_filters = scan.source->applies_filters();
  if (!applies_filters) request.num_delivered = request.columns.size();
  Schema delivered = request.columns;
  delivered.resize(request.num_delivered);
  Stream stream =
      Stream::from(scan, std::make_shared<ScanQueue>(scan.source, std::move(request)), std::move(delivered));
  if (!applies_filters) {
    if (!scan.filters.empty()) add_filter(stream, scan, make_and(scan.filters), demand.columns);
    add_sideways_filters(stream, scan, demand.filters);
  }
  return stream;
}

}  // namespace quern
