#include "quern/exec/operators/aggregate_store.h"

#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {

void GroupStore::hand_over(DriverGroups groups) {
  const std::lock_guard lock(mutex_);
  state_types_ = groups.table->state_types();
  if (groups.table->size() > 0) tables_.push_back(std::move(groups.table));
  if (!groups.chunks.empty()) rising_key_ = groups.rising_key;
  std::move(groups.chunks.begin(), groups.chunks.end(), std::back_inserter(chunks_));
  if (groups.partitions) partitions_.push_back(std::move(groups.partitions));
  ranges_cover_all_ = partitions_.empty();
}

std::optional<Phase> GroupStore::next_phase(const OperatorContext& context) {
  if (grouping_.is_merged) return std::nullopt;
  if (step_ == Step::kTables) {
    step_ = Step::kChunks;
    if (ranges_cover_all_ && !chunks_.empty()) return chunk_tables();
    if (!ranges_cover_all_ || !can_merge_tables_in_turn()) return partition_tables();
    if (tables_.size() > 1) return merge_tables();
  }
  if (std::exchange(step_, Step::kDone) == Step::kChunks && !chunks_.empty()) return partition_overlaps();
  return std::nullopt;
}

/// Whether one thread would be done merging before all of them had partitioned and merged.
bool GroupStore::can_merge_tables_in_turn() const {
  constexpr size_t kFewGroups = size_t{1} << 16;
  constexpr size_t kFewTables = 4;
  size_t total = 0;
  size_t largest = 0;
  bool are_dense = true;
  for (const std::unique_ptr<Groups>& table : tables_) {
    total += table->size();
    largest = std::max(largest, table->size());
    are_dense &= table->is_dense() && !table->keeps_rows();
  }
  return total - largest <= std::max(kFewGroups, largest / 8) || (are_dense && tables_.size() <= kFewTables);
}

Phase GroupStore::merge_tables() {
  std::sort(tables_.begin(), tables_.end(),
            [](const auto& left, const auto& right) { return left->size() > right->size(); });
  return {1, [this](size_t, const OperatorContext& context) {
            for (; tables_.size() > 1; tables_.pop_back()) {
              tables_.back()->drop_index();
              tables_.back()->for_each_states(context.options.batch_size,
                                              [this](const Batch& states) { tables_[0]->add_states(states); });
            }
          }};
}

Phase GroupStore::chunk_tables() {
  const size_t first = chunks_.size();
  chunks_.resize(first + tables_.size());
  return {tables_.size(), [this, first](size_t job, const OperatorContext& context) {
            const std::unique_ptr<Groups> table = std::move(tables_[job]);
            chunks_[first + job] = GroupChunk::of(*table, context.options.batch_size, context.pool);
          }};
}

Phase GroupStore::partition_tables() {
  return {tables_.size(), [this](size_t job, const OperatorContext& context) {
            const std::unique_ptr<Groups> table = std::move(tables_[job]);
            table->drop_index();
            with_partitions(context.pool, [&](GroupPartitions& partitions) {
              table->for_each_states(context.options.batch_size,
                                     [&](const Batch& states) { partitions.add_states(states); });
            });
          }};
}

Phase GroupStore::partition_overlaps() {
  constexpr size_t kChunksInJob = 16;
  std::vector<Bounds> ranges;
  for (const GroupChunk& chunk : chunks_) {
    const std::optional<Bounds> range = chunk.bounds(rising_key_);
    ranges_cover_all_ &= range.has_value();
    ranges.push_back(range.value_or(Bounds{}));
  }
  auto kept = ranges_cover_all_ ? exclusive_parts(ranges) : std::vector<std::optional<Bounds>>(chunks_.size());
  return {ceil_div(chunks_.size(), kChunksInJob),
          [this, kept = std::move(kept)](size_t job, const OperatorContext& context) {
            with_partitions(context.pool, [&](GroupPartitions& partitions) {
              for (size_t i = job * kChunksInJob; i < std::min(chunks_.size(), (job + 1) * kChunksInJob); ++i) {
                keep_only(chunks_[i], kept[i], partitions, context.pool);
              }
            });
          }};
}

/// Moves the groups whose rising key is outside `kept` to `others`.
void GroupStore::keep_only(GroupChunk& chunk, std::optional<Bounds> kept, GroupPartitions& others,
                           MemoryPool& pool) const {
  for (ShrunkBatch& batch : std::exchange(chunk.batches, {})) {
    if (!kept) {
      others.add_states(batch.expand(pool));
      continue;
    }
    const auto is_kept = [&](int64_t key) { return key >= kept->min && key <= kept->max; };
    if (const Bounds bounds = *batch.bounds(rising_key_); is_kept(bounds.min) && is_kept(bounds.max)) {
      chunk.batches.push_back(std::move(batch));
      continue;
    }
    const Batch states = batch.expand(pool);
    const VectorPtr keys = as_bigint(states.columns[rising_key_], pool);
    PoolArray<uint32_t> rows = all_rows(states.size, pool);
    const uint32_t* middle =
        std::partition(rows.begin(), rows.end(), [&](uint32_t row) { return is_kept(keys->values<int64_t>()[row]); });
    const size_t num_kept = middle - rows.begin();
    if (num_kept > 0) chunk.batches.emplace_back(take(states, Rows(rows).first(num_kept), pool), pool);
    if (num_kept < states.size) others.add_states(take(states, Rows(rows).subspan(num_kept), pool));
  }
}

void GroupStore::with_partitions(MemoryPool& pool, const std::function<void(GroupPartitions&)>& job) {
  std::unique_ptr<GroupPartitions> partitions;
  if (const std::lock_guard lock(mutex_); !partitions_.empty()) {
    partitions = std::move(partitions_.back());
    partitions_.pop_back();
  }
  if (!partitions) partitions = std::make_unique<GroupPartitions>(grouping_, state_types_, pool);
  job(*partitions);
  const std::lock_guard lock(mutex_);
  partitions_.push_back(std::move(partitions));
}

size_t GroupStore::partition_size(size_t partition) const {
  size_t size = 0;
  for (const std::unique_ptr<GroupPartitions>& partitions : partitions_) size += partitions->size(partition);
  return size;
}

void GroupStore::add_pieces(Piece::Of of, size_t count, size_t min_rows, const std::function<size_t(size_t)>& rows_of) {
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    size_t num_rows = 0;
    while (end < count && num_rows < min_rows) num_rows += rows_of(end++);
    if (num_rows > 0) pieces_.push_back({of, begin, end});
  }
}

size_t GroupStore::start(const OperatorContext& context) {
  constexpr size_t kMinPartitionRows = 8192;
  std::erase(tables_, nullptr);
  if (tables_.empty() && grouping_.num_keys == 0) tables_.push_back(std::make_unique<Groups>(grouping_, context.pool));
  const size_t morsel_size = std::max<size_t>(context.options.morsel_size / 4, 1);
  if (!tables_.empty()) {
    tables_[0]->drop_index();
    for (size_t begin = 0, size = tables_[0]->size(); begin < size; begin += morsel_size) {
      pieces_.push_back({Piece::Of::kTable, begin, std::min(size, begin + morsel_size)});
    }
  }
  add_pieces(Piece::Of::kChunks, chunks_.size(), morsel_size, [this](size_t chunk) { return chunks_[chunk].size(); });
  add_pieces(Piece::Of::kPartitions, GroupPartitions::kCount, std::min(morsel_size, kMinPartitionRows),
             [this](size_t partition) { return partition_size(partition); });
  return pieces_.size();
}

class GroupStore::Reader final : public Source {
 public:
  Reader(GroupStore& store, const OperatorContext& context)
      : store_(store), batch_size_(context.options.batch_size), pool_(context.pool), groups_(store.grouping_, pool_) {}

  Claim claim() override {
    const size_t number = store_.next_piece_.fetch_add(1, std::memory_order_relaxed);
    if (number >= store_.pieces_.size()) return Claim::finished();
    piece_ = store_.pieces_[number];
    position_ = 0;
    pages_.clear();
    if (piece_.of != Piece::Of::kTable) groups_.clear(groups_.size());  // Partitions are of much the same size.
    if (piece_.of == Piece::Of::kPartitions) take_pages();
    return Claim::morsel(number);
  }

  std::optional<Batch> next() override {
    switch (piece_.of) {
      case Piece::Of::kTable:
        return next_of_table();
      case Piece::Of::kChunks:
        return next_of_chunks();
      case Piece::Of::kPartitions:
        return next_of_partitions();
    }
    QUERN_UNREACHABLE();
  }

 private:
  std::optional<Batch> next_of_table() {
    const size_t count = std::min(batch_size_, piece_.end - piece_.begin);
    if (count == 0) return std::nullopt;
    const std::lock_guard lock(store_.mutex_);
    return store_.tables_[0]->output(std::exchange(piece_.begin, piece_.begin + count), count);
  }

  std::optional<Batch> next_of_chunks() {
    for (; piece_.begin < piece_.end; ++piece_.begin, position_ = 0) {
      std::vector<ShrunkBatch>& batches = store_.chunks_[piece_.begin].batches;
      if (position_ < batches.size()) return groups_.output_of_distinct(batches[position_++].expand(pool_));
      batches.clear();
    }
    return std::nullopt;
  }

  void take_pages() {
    for (const std::unique_ptr<GroupPartitions>& partitions : store_.partitions_) {
      for (size_t partition = piece_.begin; partition < piece_.end; ++partition) partitions->take(partition, pages_);
    }
  }

  /// Merges a page for each call, so that the driver can yield, and then gives the groups.
  std::optional<Batch> next_of_partitions() {
    if (!pages_.empty()) {
      pages_.front().add_to(groups_, batch_size_, pool_);
      pages_.pop_front();
      return Batch{};
    }
    const size_t count = std::min(batch_size_, groups_.size() - position_);
    if (count == 0) return std::nullopt;
    return groups_.output(std::exchange(position_, position_ + count), count);
  }

  GroupStore& store_;
  size_t batch_size_;
  MemoryPool& pool_;
  Groups groups_;
  Piece piece_{};
  size_t position_ = 0;  // Among the batches of a chunk, or the merged groups.
  std::deque<GroupPage> pages_;
};

std::unique_ptr<Source> GroupStore::make(const OperatorContext& context) {
  return std::make_unique<Reader>(*this, context);
}

}  // namespace quern
