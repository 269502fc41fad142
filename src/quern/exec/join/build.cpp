#include "quern/exec/join/build.h"

#include <numeric>

#include "quern/plan/column_types.h"
#include "quern/vector/vector_ops.h"

namespace quern {

size_t JoinBuildSpec::estimate_bytes(RowsSize size, std::span<const RowColumnFacts> facts) const {
  size_t bytes = size.bytes + JoinRows::estimate_bytes(size.num_rows, size.bytes) + (flags_rows ? size.num_rows : 0);
  for (const JoinTableSpec& table : tables) {
    bytes += JoinTable::estimate_bytes(table, facts, size.num_rows, size.bytes);
    if (skips_flagged) bytes += size.num_rows * sizeof(uint32_t);
  }
  return bytes;
}

class JoinBuild::Input final : public Sink {
 public:
  Input(JoinBuild& build, const OperatorContext& context)
      : build_(build), context_(context), store_(build.collector_.store_for(context.pool)) {}

  void consume(const Batch& batch) override {
    build_.collector_.add(store_, batch, build_.ask_capacity(context_.pool), context_);
  }

 private:
  JoinBuild& build_;
  const OperatorContext& context_;
  JoinCollector::Store& store_;
};

JoinBuild::JoinBuild(std::shared_ptr<const JoinBuildSpec> spec, size_t threads, size_t level, size_t granted_bytes,
                     std::vector<JoinFilterSpec> filters)
    : spec_(std::move(spec)),
      level_(level),
      granted_bytes_(granted_bytes),
      filters_(std::move(filters)),
      collector_(column_types(spec_->columns), spec_->partition_keys, level),
      steps_(threads) {}

std::unique_ptr<Sink> JoinBuild::make(const OperatorContext& context) {
  return std::make_unique<Input>(*this, context);
}

size_t JoinBuild::ask_capacity(MemoryPool& pool) const {
  return std::max(MemoryBudget(pool).keepable(), granted_bytes_);
}

/// Sets aside what the node lacks of so many bytes.
bool JoinBuild::reserve(size_t bytes, MemoryPool& pool) {
  const MemoryBudget budget(pool);
  const size_t held = budget.held();
  if (bytes <= held || granted_bytes_ == kKeepsAll) return true;
  std::optional<Reservation> reservation = budget.try_reserve(bytes - held);
  if (reservation) reservation_ = std::move(*reservation);
  return reservation || bytes <= granted_bytes_;
}

std::optional<Phase> JoinBuild::next_phase(const OperatorContext& context) {
  if (state_ == State::kDone) return std::nullopt;
  if (state_ == State::kCollecting) {
    if (std::optional<Phase> phase = collector_.continue_split(ask_capacity(context.pool))) return phase;
  }
  if (std::exchange(state_, State::kBuilding) == State::kCollecting) add_steps(context);
  if (std::optional<Phase> phase = steps_.next_phase(context)) return phase;
  end(context);
  return std::nullopt;
}

void JoinBuild::add_steps(const OperatorContext& context) {
  const EvalOptions& options = context.options.eval;
  size_ = collector_.size();
  facts_ = collector_.facts();
  capacity_ = ask_capacity(context.pool);
  const size_t bytes = estimate_bytes(size_);
  if (collector_.radix_bits() > 0 || bytes > capacity_ || !reserve(bytes, context.pool)) {
    collector_.split(capacity_, steps_, context.pool);
    steps_.then([this](MemoryPool& pool) { choose_kept(pool); });
  }
  steps_.then([this](MemoryPool& pool) { add_tables(pool); });
  steps_.then([this, &options](MemoryPool& pool) { add_filters(options, pool); });
}

void JoinBuild::choose_kept(MemoryPool& pool) {
  // The less of it fits, the less it gains by memory that the joins below and the sink above could use.
  const size_t needed = estimate_bytes(collector_.size());
  if (needed > capacity_) {
    const double share = std::max(0.5, static_cast<double>(capacity_) / static_cast<double>(needed));
    capacity_ = static_cast<size_t>(static_cast<double>(capacity_) * share);
  }
  // With an overflow it reserves its whole capacity, which the later builds will need.
  while (!reserve(std::min(needed, capacity_), pool)) capacity_ /= 2;
  collector_.keep_only(partitions_that_fit(), steps_);
  steps_.then([this](MemoryPool&) { group_overflow(); });
}

/// Those that are in memory come first, and then the small ones.
JoinCollector::Partitions JoinBuild::partitions_that_fit() const {
  JoinCollector::Partitions kept;
  if (size_.num_rows == 1) return kept.set();  // A later round would have to hold it too.
  // The nearest row can be told only when all have been seen.
  if (spec_->partition_keys.empty() && spec_->picks_nearest() && estimate_bytes(collector_.size()) > capacity_)
    return kept;
  std::vector<std::tuple<bool, size_t, size_t>> order;
  for (size_t partition = 0; partition < size_t{1} << collector_.radix_bits(); ++partition)
    order.emplace_back(collector_.is_written(partition), collector_.size(partition).bytes, partition);
  std::sort(order.begin(), order.end());
  RowsSize size;
  for (const auto& [is_written, bytes, partition] : order) {
    const RowsSize with_it = size + collector_.size(partition);
    if (estimate_bytes(with_it) > capacity_) continue;
    size = with_it;
    kept.set(partition);
  }
  return kept;
}

/// Small partitions share a part, so that the left rows are written in larger blocks and there are fewer rounds.
void JoinBuild::group_overflow() {
  std::vector<SpilledBatches>& parts = overflow_.parts;
  overflow_.radix_bits = collector_.radix_bits();
  for (size_t partition = 0; partition < size_t{1} << overflow_.radix_bits; ++partition) {
    SpilledBatches rows = collector_.take_written(partition);
    if (rows.empty()) {
      overflow_.part_of_partition.push_back(kNoRow);
      continue;
    }
    if (!parts.empty() && (spec_->partition_keys.empty() ||
                           estimate_bytes(RowsSize::of(parts.back()) + RowsSize::of(rows)) <= capacity_ / 2)) {
      parts.back().combine(std::move(rows));
    } else {
      parts.push_back(std::move(rows));
    }
    overflow_.part_of_partition.push_back(static_cast<uint32_t>(parts.size() - 1));
  }
}

void JoinBuild::add_tables(MemoryPool& pool) {
  rows_.emplace(spec_->columns, collector_.take_kept(pool), spec_->may_miss, pool);
  num_kept_ = rows_->size();
  if (spec_->flags_rows) flags_ = Buffer::zeroed(num_kept_, pool);
  for (const JoinTableSpec& table : spec_->tables) tables_.emplace_back(table, *rows_, steps_, pool);
}

void JoinBuild::add_filters(const EvalOptions& options, MemoryPool& pool) {
  if (overflow_.parts.empty()) reservation_ = {};
  if (filters_.empty()) return;
  const bool has_own_bitmap = overflow_.parts.empty() && spec_->tables.front().index.keys.size() == 1;
  const MemoryBudget budget(pool);
  publish_join_filters(filters_,
                       {*rows_, overflow_.parts, has_own_bitmap ? table(0).index().bitmap() : nullptr,
                        std::max(budget.room() / 3, budget.buffer_bytes())},
                       options, steps_, pool);
}

void JoinBuild::end(const OperatorContext& context) {
  state_ = State::kDone;
  if (num_kept_ > 0 || overflow_.parts.empty())
    context.count(fmt::format("build rows ({})", table(0).index().kind()), static_cast<int64_t>(num_kept_));
  bool needs_rows = false;
  for (size_t i = 0; i < tables_.size(); ++i) {
    needs_rows |= spec_->tables[i].need == JoinNeed::kRows || table(i).index().reads_rows();
    const bool skips = spec_->skips_flagged && table(i).has_groups();
    shortcuts_.push_back(skips ? Buffer::zeroed(num_kept_ * sizeof(uint32_t), context.pool) : Buffer());
  }
  if (!needs_rows) rows_.reset();
}

/// Reads first, so that threads can share the cache line of a row that matches often, and does so without a branch.
void JoinBuild::set_flags(Rows rows) const {
  constexpr size_t kStep = 256;
  uint8_t* flags = flags_.data();
  uint32_t unflagged[kStep];
  for (size_t begin = 0; begin < rows.size(); begin += kStep) {
    size_t count = 0;
    for (const uint32_t row : rows.subspan(begin, std::min(kStep, rows.size() - begin))) {
      unflagged[count] = row;
      count += std::atomic_ref(flags[row]).load(std::memory_order_relaxed) == 0;
    }
    for (const uint32_t row : Rows(unflagged, count)) std::atomic_ref(flags[row]).store(1, std::memory_order_relaxed);
  }
}

size_t JoinBuild::next_unflagged(size_t table, size_t begin, size_t end) const {
  const uint32_t* members = tables_[table].members();
  uint32_t* shortcuts = shortcuts_[table].as<uint32_t>();
  const auto shortcut = [&](size_t place) { return std::atomic_ref(shortcuts[place]); };
  const auto after = [&](size_t place) {
    return std::max<size_t>(place + 1, shortcut(place).load(std::memory_order_relaxed));
  };
  size_t found = begin;
  while (found < end && is_flagged(members[found])) found = after(found);
  for (size_t place = begin; place < found && after(place) < found;) {
    shortcut(std::exchange(place, after(place))).store(static_cast<uint32_t>(found), std::memory_order_relaxed);
  }
  return std::min(found, end);
}

}  // namespace quern
