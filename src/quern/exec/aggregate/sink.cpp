#include "quern/exec/aggregate/sink.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "quern/exec/aggregate/local.h"

namespace quern {
namespace {

/// One driver's part of each grouping.
using Locals = std::vector<LocalGroups>;

bool drain_some(Locals& locals, const MemoryBudget& budget, size_t negligible) {
  for (LocalGroups& local : locals) {
    if (!local.holdings().is_draining()) continue;
    const bool must_spill = budget.is_tight() && local.holdings().stored_bytes() > negligible;
    must_spill ? local.spill_some() : local.holdings().drain_some();
    return true;
  }
  return false;
}

/// Takes a step towards freeing the largest table, or the most that was stored. False if all are negligible.
bool free_some(Locals& locals, size_t negligible) {
  const auto largest = [&locals](auto bytes_of) -> LocalGroups& {
    return *std::max_element(locals.begin(), locals.end(), [&](const LocalGroups& left, const LocalGroups& right) {
      return bytes_of(left) < bytes_of(right);
    });
  };
  LocalGroups& by_table = largest([](const LocalGroups& local) { return local.freeable_table_bytes(); });
  LocalGroups& by_stored = largest([](const LocalGroups& local) { return local.holdings().stored_bytes(); });
  const size_t table_bytes = by_table.freeable_table_bytes();
  const size_t stored_bytes = by_stored.holdings().stored_bytes();
  if (std::max(table_bytes, stored_bytes) <= negligible) return false;
  table_bytes > stored_bytes ? by_table.free_table() : by_stored.spill_some();
  return true;
}

/// What the drivers of a sink share.
class SharedGroupings {
 public:
  SharedGroupings(std::vector<GroupingInput> inputs, bool reads_own_node)
      : inputs_(std::move(inputs)), reads_own_node_(reads_own_node) {}

  const std::vector<GroupingInput>& inputs() const { return inputs_; }
  bool has_enough() const { return has_enough_.load(std::memory_order_relaxed); }
  void note_enough() { has_enough_ = true; }

  /// The parts of a driver that has finished, or else new ones.
  Locals adopt(const OperatorContext& context) {
    Locals locals = take_idle();
    for (LocalGroups& local : locals) local.resume();
    std::call_once(has_partitioning_, [&] {
      partitioning_ = Partitioning::for_memory(MemoryBudget(context.pool).allowance() / num_holdings(context));
    });
    for (size_t i = locals.size(); i < inputs_.size(); ++i)
      locals.emplace_back(inputs_[i].store->grouping(), partitioning_, context);
    return locals;
  }

  void leave(Locals locals) {
    const std::lock_guard lock(mutex_);
    idle_.insert(idle_.begin(), std::move(locals));
  }

  /// After the last driver.
  void hand_over() {
    for (Locals& locals : std::exchange(idle_, {})) {
      for (size_t i = 0; i < locals.size(); ++i) locals[i].hand_over(*inputs_[i].store);
    }
  }

  /// Takes a step of the work that a driver must do before its next batch. False if there is none.
  bool make_room(Locals& locals, const OperatorContext& context) {
    const MemoryBudget budget(context.pool);
    size_t headroom = 0;
    bool is_draining = false;
    for (const LocalGroups& local : locals) {
      headroom += context.options.threads * local.holdings().table().headroom();
      is_draining |= local.holdings().is_draining();
    }
    if (reads_own_node_) headroom += GroupStore::work_bytes(budget);
    if (!is_draining && budget.room() > headroom) return false;
    const size_t negligible = negligible_bytes(budget, num_holdings(context));
    return drain_some(locals, budget, negligible) || free_some_idle(budget, negligible) ||
           free_some(locals, negligible);
  }

 private:
  size_t num_holdings(const OperatorContext& context) const { return context.options.threads * inputs_.size(); }

  /// Empty if there is none.
  Locals take_idle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return {};
    Locals locals = std::move(idle_.back());
    idle_.pop_back();
    return locals;
  }

  bool free_some_idle(const MemoryBudget& budget, size_t negligible) {
    Locals locals = take_idle();
    if (locals.empty()) return false;
    const bool has_freed = drain_some(locals, budget, negligible) || free_some(locals, negligible);
    leave(std::move(locals));
    return has_freed;
  }

  std::vector<GroupingInput> inputs_;
  bool reads_own_node_;
  std::atomic<bool> has_enough_{false};
  std::once_flag has_partitioning_;
  Partitioning partitioning_;
  std::mutex mutex_;
  std::vector<Locals> idle_;
};

class AggregateSink final : public Sink {
 public:
  AggregateSink(SharedGroupings& shared, const OperatorContext& context)
      : shared_(shared), inputs_(shared.inputs()), context_(context), locals_(shared.adopt(context)) {
    while (drain_some(locals_, MemoryBudget(context.pool), 0)) context.check_cancelled();
  }

  void begin_morsel(uint64_t sequence) override {
    constexpr int kRowBits = 36;
    next_ordinal_ = sequence << kRowBits;
    starts_morsel_ = true;
  }

  void consume(const Batch& batch) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      Batch rows{batch.size};
      for (const size_t position : inputs_[i].columns) {
        rows.columns.push_back(position == GroupingInput::kOrdinal ? ordinals(batch.size) : batch.columns[position]);
      }
      locals_[i].add(rows, starts_morsel_);
      if (locals_[i].holdings().table().size() >= inputs_[i].store->grouping().enough_groups) shared_.note_enough();
    }
    next_ordinal_ += batch.size;
    starts_morsel_ = false;
  }

  /// The driver asks again at once, but may yield between the steps.
  std::optional<Future> blocked() override {
    return shared_.make_room(locals_, context_) ? std::optional(Future()) : std::nullopt;
  }

  void finish() override { shared_.leave(std::move(locals_)); }

 private:
  VectorPtr ordinals(size_t count) const {
    MutableVectorPtr ordinals = Vector::flat(TypeId::kUBigInt, count, context_.pool);
    std::iota(ordinals->mutable_values<uint64_t>(), ordinals->mutable_values<uint64_t>() + count, next_ordinal_);
    return ordinals;
  }

  SharedGroupings& shared_;
  const std::vector<GroupingInput>& inputs_;
  const OperatorContext& context_;
  Locals locals_;
  uint64_t next_ordinal_ = 0;
  bool starts_morsel_ = true;
};

class AggregateSinkFactory final : public SinkFactory {
 public:
  AggregateSinkFactory(std::vector<GroupingInput> inputs, bool reads_own_node)
      : shared_(std::move(inputs), reads_own_node) {}

  std::unique_ptr<Sink> make(const OperatorContext& context) override {
    return std::make_unique<AggregateSink>(shared_, context);
  }

  bool is_satisfied() const override { return shared_.has_enough(); }

  /// The next phase of every grouping, side by side.
  std::optional<Phase> next_phase(const OperatorContext& context) override {
    shared_.hand_over();
    for (bool has_more = true; has_more;) {
      has_more = false;
      std::vector<Phase> phases;
      size_t num_jobs = 0;
      for (const GroupingInput& input : shared_.inputs()) {
        std::optional<Phase> phase = input.store->next_phase(context);
        if (!phase) continue;
        has_more = true;
        num_jobs += phase->num_jobs;
        phases.push_back(std::move(*phase));
      }
      if (num_jobs == 0) continue;
      return Phase{num_jobs, [phases = std::move(phases)](size_t job, const OperatorContext& job_context) {
                     auto phase = phases.begin();
                     for (; job >= phase->num_jobs; ++phase) job -= phase->num_jobs;
                     phase->run(job, job_context);
                   }};
    }
    return std::nullopt;
  }

 private:
  SharedGroupings shared_;
};

}  // namespace

std::shared_ptr<SinkFactory> make_aggregate_sink(std::vector<GroupingInput> inputs, bool reads_own_node) {
  return std::make_shared<AggregateSinkFactory>(std::move(inputs), reads_own_node);
}

}  // namespace quern
