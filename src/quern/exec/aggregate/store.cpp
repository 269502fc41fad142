#include "quern/exec/aggregate/store.h"

#include "quern/exec/aggregate/merger.h"

namespace quern {

void GroupStore::hand_over(std::unique_ptr<GroupHoldings> holdings, size_t rising_key) {
  if (!holdings->chunks().empty()) rising_key_ = rising_key;
  shares_.push_back({std::move(holdings)});
}

std::optional<Phase> GroupStore::next_phase(const OperatorContext& context) {
  if (step_ == Step::kStart) {
    choose_first_step(MemoryBudget(context.pool));
    if (step_ == Step::kDone && !shares_.empty()) return merge_tables();
  }
  while (unfinished_.empty() && step_ != Step::kDone) begin(static_cast<Step>(static_cast<int>(step_) + 1));
  return step_ == Step::kDone ? std::nullopt : std::optional(advance_shares());
}

void GroupStore::choose_first_step(const MemoryBudget& budget) {
  bool has_chunks = false;
  bool has_partitions = false;
  for (const Share& share : shares_) {
    has_chunks |= !share.holdings->chunks().empty();
    has_partitions |= share.holdings->has_partitions() || share.holdings->is_draining();
  }
  if (grouping_.is_merged) return begin(Step::kSpill);
  if (has_chunks && !has_partitions) return begin(Step::kCutTables);
  begin(has_partitions || !can_merge_tables_in_turn(budget) ? Step::kPartition : Step::kDone);
}

/// Whether there is room for one table, and one thread would be done merging before all had partitioned and merged.
bool GroupStore::can_merge_tables_in_turn(const MemoryBudget& budget) const {
  constexpr size_t kFewGroups = size_t{1} << 16;
  constexpr size_t kFewTables = 4;
  size_t total = 0;
  size_t largest = 0;
  size_t headroom = 0;
  bool are_dense = true;
  bool is_holistic = false;
  for (const Share& share : shares_) {
    const Groups& table = share.holdings->table();
    total += table.size();
    largest = std::max(largest, table.size());
    headroom += table.headroom();
    are_dense &= table.is_dense() && !table.keeps_rows();
    is_holistic = table.is_holistic();
  }
  const bool fits = budget.held() + (is_holistic ? headroom : 0) <= budget.keepable() &&
                    (shares_.size() == 1 || headroom <= budget.room());
  if (!fits && headroom > negligible_bytes(budget, 1)) return false;
  return total - largest <= std::max(kFewGroups, largest / 8) || (are_dense && shares_.size() <= kFewTables);
}

Phase GroupStore::merge_tables() {
  std::sort(shares_.begin(), shares_.end(), [](const Share& left, const Share& right) {
    return left.holdings->table().size() > right.holdings->table().size();
  });
  table_ = shares_.front().holdings->take_table();
  shares_.erase(shares_.begin());
  return {shares_.empty() ? 0U : 1U, [this](size_t, const OperatorContext& context) {
            for (; !shares_.empty(); shares_.pop_back()) {
              Groups& other = shares_.back().holdings->table();
              other.drop_index();
              other.for_each_states(context.options.batch_size, [this](Batch states) {
                table_->add({std::move(states), true});
              });
            }
          }};
}

void GroupStore::begin(Step step) {
  if (step == Step::kPartition) {
    for (Share& share : shares_) {
      share.kept.resize(share.holdings->chunks().size());
      share.holdings->start_draining();
    }
    if (step_ == Step::kCutTables) find_kept_ranges();
  }
  step_ = step;
  if (step == Step::kDone) return;
  for (Share& share : shares_) unfinished_.push_back(&share);
}

/// Requires that all groups are in chunks. Nothing is kept if the range of one is not known.
void GroupStore::find_kept_ranges() {
  std::vector<Bounds> ranges;
  for (const Share& share : shares_) {
    for (const GroupChunk& chunk : share.holdings->chunks()) {
      const std::optional<Bounds> range = chunk.bounds(rising_key_);
      if (!range) return;
      ranges.push_back(*range);
    }
  }
  const std::vector<std::optional<Bounds>> parts = exclusive_parts(ranges);
  auto next = parts.begin();
  for (Share& share : shares_) {
    for (std::optional<Bounds>& kept : share.kept) kept = *next++;
  }
}

/// Each job works on a share that no other has, for a moment. What is left is for the next phase.
Phase GroupStore::advance_shares() {
  constexpr size_t kJobsForEachShare = 256;
  constexpr int kStepsInJob = 4;
  return {unfinished_.size() == 1 ? 1 : kJobsForEachShare * unfinished_.size(),
          [this](size_t, const OperatorContext& context) {
            std::unique_lock lock(mutex_);
            if (unfinished_.empty()) return;
            Share* share = unfinished_.back();
            unfinished_.pop_back();
            lock.unlock();
            for (int step = 0; step < kStepsInJob; ++step) {
              if (!advance(*share, MemoryBudget(context.pool))) return;
            }
            lock.lock();
            unfinished_.insert(unfinished_.begin(), share);
          }};
}

bool GroupStore::advance(Share& share, const MemoryBudget& budget) const {
  GroupHoldings& holdings = *share.holdings;
  const size_t keepable = budget.keepable() / (grouping_.feeds_own_node ? 2 : 1);
  const bool is_too_much = step_ == Step::kSpill ? budget.held() > keepable : budget.is_tight();
  if (is_too_much && holdings.stored_bytes() > negligible_bytes(budget, shares_.size())) {
    holdings.spill_some();
    return true;
  }
  if (step_ == Step::kCutTables) {
    holdings.cut_chunk();
    holdings.take_table();
  }
  return step_ == Step::kPartition && advance_partitioning(share);
}

bool GroupStore::advance_partitioning(Share& share) const {
  if (share.holdings->is_draining()) {
    share.holdings->drain_some();
    return true;
  }
  if (share.num_trimmed == share.kept.size()) {
    if (share.holdings->has_partitions()) share.holdings->partitions().flush();
    return false;
  }
  share.holdings->trim_chunk(share.num_trimmed, rising_key_, share.kept[share.num_trimmed]);
  ++share.num_trimmed;
  return true;
}

size_t GroupStore::sum_over_partitions(size_t (GroupPartitions::*measure)(size_t) const, size_t partition) const {
  size_t total = 0;
  for (const Share& share : shares_) {
    if (share.holdings->has_partitions()) total += (share.holdings->partitions().*measure)(partition);
  }
  return total;
}

void GroupStore::add_pieces(Piece::Of of, size_t count, size_t min_rows, const std::function<size_t(size_t)>& rows_of) {
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    size_t num_rows = 0;
    while (end < count && num_rows < min_rows) num_rows += rows_of(end++);
    if (num_rows > 0) pieces_.push_back({of, begin, end});
  }
}

size_t GroupStore::start(const OperatorContext& context) {
  size_t num_partitions = 0;
  for (const Share& share : shares_) {
    for (GroupChunk& chunk : share.holdings->chunks()) chunks_.push_back(&chunk);
    if (share.holdings->has_partitions()) num_partitions = share.holdings->partitions().count();
  }
  if (!table_ && num_partitions == 0 && grouping_.num_keys == 0)
    table_ = std::make_unique<Groups>(grouping_, context.pool);
  const size_t morsel_size = std::max<size_t>(context.options.morsel_size / 4, 1);
  if (table_) {
    table_->drop_index();
    locks_table_ = table_->size() > morsel_size && !table_->prepare_for_many_readers();
    for (size_t begin = 0, size = table_->size(); begin < size; begin += morsel_size) {
      pieces_.push_back({Piece::Of::kTable, begin, std::min(size, begin + morsel_size)});
    }
  }
  add_pieces(Piece::Of::kChunks, chunks_.size(), morsel_size, [this](size_t chunk) { return chunks_[chunk]->size(); });
  if (num_partitions > 0) plan_merging(num_partitions, context);
  return pieces_.size();
}

void GroupStore::plan_merging(size_t num_partitions, const OperatorContext& context) {
  constexpr size_t kMinPieceRows = 8192;
  constexpr size_t kMinBytesForEachRowOfBatch = 512;
  const size_t num_before = pieces_.size();
  add_pieces(Piece::Of::kPartitions, num_partitions,
             std::clamp<size_t>(context.options.morsel_size / 4, 1, kMinPieceRows),
             [this](size_t partition) { return sum_over_partitions(&GroupPartitions::size, partition); });
  size_t largest = 0;
  for (size_t partition = 0; partition < num_partitions; ++partition)
    largest = std::max(largest, sum_over_partitions(&GroupPartitions::bytes_to_merge, partition));

  const MemoryBudget budget(context.pool);
  const size_t num_readers = std::clamp<size_t>(pieces_.size() - num_before, 1, context.options.threads);
  reader_bytes_ = std::max(std::min(work_bytes(budget), budget.room() + budget.buffer_bytes()) / num_readers,
                           kMinBytesForEachRowOfBatch * context.options.batch_size);
  if (grouping_.feeds_own_node) return;  // Whose sink leaves room.
  reserved_bytes_ = num_readers * std::min(reader_bytes_, largest);
  renew_reservation(budget);
}

/// Keeps the operators that follow from taking what merging needs, but lets them have what the pieces have freed.
void GroupStore::renew_reservation(const MemoryBudget& budget) {
  if (reserved_bytes_ == 0) return;
  const std::lock_guard lock(mutex_);
  reservation_.reset();
  reservation_ = budget.try_reserve(std::min(reserved_bytes_, budget.room()));
}

std::optional<double> GroupStore::progress() const {
  return std::min(static_cast<double>(next_piece_) / static_cast<double>(std::max<size_t>(pieces_.size(), 1)), 1.0);
}

class GroupStore::Reader final : public Source {
 public:
  Reader(GroupStore& store, const OperatorContext& context)
      : store_(store), context_(context), batch_size_(context.options.batch_size) {}

  Claim claim() override {
    const size_t number = store_.next_piece_.fetch_add(1, std::memory_order_relaxed);
    if (number >= store_.pieces_.size()) return Claim::finished();
    piece_ = store_.pieces_[number];
    position_ = 0;
    if (piece_.of == Piece::Of::kPartitions) start_merging();
    return Claim::morsel(number);
  }

  std::optional<Batch> next() override {
    switch (piece_.of) {
      case Piece::Of::kTable:
        return next_of_table();
      case Piece::Of::kChunks:
        return next_of_chunks();
      case Piece::Of::kPartitions:
        return merger_->next();
    }
    QUERN_UNREACHABLE();
  }

 private:
  std::optional<Batch> next_of_table() {
    const size_t count = std::min(batch_size_, piece_.end - piece_.begin);
    if (count == 0) return std::nullopt;
    const auto read = [&] { return store_.table_->output(std::exchange(piece_.begin, piece_.begin + count), count); };
    if (!store_.locks_table_) return read();
    const std::lock_guard lock(store_.mutex_);
    return store_.read_failure_.guard(read);
  }

  std::optional<Batch> next_of_chunks() {
    if (!finisher_) finisher_.emplace(store_.grouping_, context_.pool);
    for (; piece_.begin < piece_.end; ++piece_.begin, position_ = 0) {
      std::vector<ShrunkBatch>& batches = store_.chunks_[piece_.begin]->batches;
      if (position_ < batches.size()) return finisher_->output_of_distinct(batches[position_++].expand(context_.pool));
      batches = {};
    }
    return std::nullopt;
  }

  void start_merging() {
    GroupPart part;
    for (const Share& share : store_.shares_) {
      if (!share.holdings->has_partitions()) continue;
      for (size_t partition = piece_.begin; partition < piece_.end; ++partition)
        share.holdings->partitions().take(partition, part);
    }
    if (!merger_) merger_.emplace(store_.grouping_, store_.reader_bytes_, context_);
    merger_->start(std::move(part));
    store_.renew_reservation(MemoryBudget(context_.pool));
  }

  GroupStore& store_;
  const OperatorContext& context_;
  size_t batch_size_;
  Piece piece_{};
  size_t position_ = 0;             // Among the batches of a chunk.
  std::optional<Groups> finisher_;  // Of chunks.
  std::optional<GroupMerger> merger_;
};

std::unique_ptr<Source> GroupStore::make(const OperatorContext& context) {
  return std::make_unique<Reader>(*this, context);
}

}  // namespace quern
