#include "quern/exec/operators/aggregate_sink.h"

#include <numeric>

#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Watches the ends of the batches for integer keys that never fall. It only guesses: ranges are measured later.
class RisingKeys {
 public:
  explicit RisingKeys(const Grouping& grouping) {
    for (size_t key = 0; key < grouping.num_keys && !grouping.keeps_order; ++key) {
      if (grouping.row_types[key].is_stored_as_integer()) keys_.push_back({key});
    }
  }

  struct Key {
    size_t position;
    std::optional<int128_t> at_cut;  // Its first value since the last cut.
    int128_t first = 0;              // Of the latest batch, as are the next two.
    int128_t last = 0;
    bool starts_anew = false;
  };

  bool empty() const { return keys_.empty(); }

  void observe(const Batch& rows) {
    std::erase_if(keys_, [&rows](Key& key) {
      const VectorPtr& column = load(rows.columns[key.position]);
      const Value first = column->value_at(0);
      const Value last = column->value_at(rows.size - 1);
      if (first.is_null() || last.is_null()) return true;
      key.first = first.as<int128_t>();
      if ((key.at_cut && key.first < key.last) || last.as<int128_t>() < key.first) return true;
      key.starts_anew = key.first > key.last;
      key.last = last.as<int128_t>();
      if (!key.at_cut) key.at_cut = key.first;
      return false;
    });
  }

  /// The key that has risen most between the last cut and the latest batch, if any has.
  const Key* leader() const {
    const auto rise = [](const Key& key) { return static_cast<uint128_t>(key.first) - *key.at_cut; };
    const auto best = std::max_element(keys_.begin(), keys_.end(),
                                       [&](const Key& left, const Key& right) { return rise(left) < rise(right); });
    return best != keys_.end() && rise(*best) > 0 ? &*best : nullptr;
  }

  /// Before the latest batch.
  void cut() {
    for (Key& key : keys_) key.at_cut = key.first;
  }

 private:
  std::vector<Key> keys_;
};

/// One driver's part of one grouping. Its limits follow the size of a batch, so small batches reach every path early.
class LocalGroups {
 public:
  LocalGroups(const Grouping& grouping, const OperatorContext& context)
      : grouping_(grouping),
        pool_(context.pool),
        batch_size_(context.options.batch_size),
        small_table_(64 * batch_size_),
        large_table_(small_table_ * std::max<size_t>(32 / context.options.threads, 2)),
        groups_{std::make_unique<Groups>(grouping, pool_)},
        rising_keys_(grouping),
        keeps_rows_(grouping.num_keys > 0 && groups_.table->keeps_rows()),
        next_review_(small_table_) {}

  void add(const Batch& rows, bool starts_morsel) {
    if (grouping_.is_merged) return groups_.chunks.push_back({{ShrunkBatch(rows, pool_)}});
    bypasses_ ? groups_.partitions->add_rows(rows) : add_to_table(rows, starts_morsel);
    if (groups_.partitions && !keeps_rows_) review_partitions(bypasses_ ? rows.size : 0);
  }

  DriverGroups finish() { return std::move(groups_); }

 private:
  Groups& table() const { return *groups_.table; }

  void add_to_table(const Batch& rows, bool starts_morsel) {
    if (!rising_keys_.empty()) follow_rising_keys(rows, starts_morsel);
    const size_t size_before = table().size();
    table().add_rows(rows);
    recent_rows_ += rows.size;
    recent_groups_ += table().size() - size_before;
    // States that keep their rows do not shrink, and partitions let all threads work out the results, in cache.
    if (keeps_rows_ && recent_rows_ >= small_table_) return flush_table(true);
    if (table().size() >= next_review_) review_table();
  }

  void follow_rising_keys(const Batch& rows, bool starts_morsel) {
    rising_keys_.observe(rows);
    if (rising_keys_.empty()) return take_back_chunks();
    const RisingKeys::Key* key = rising_keys_.leader();
    if (key == nullptr) return;
    // Other drivers have the range between two morsels. Elsewhere, a cut is best where it splits no group.
    const size_t min_size = starts_morsel ? batch_size_ / 8 : key->starts_anew ? 4 * batch_size_ : small_table_ / 2;
    const size_t size = table().size();
    if (size <= min_size) return;
    groups_.chunks.push_back(GroupChunk::of(table(), batch_size_, pool_));
    groups_.rising_key = key->position;
    rising_keys_.cut();
    clear_table(size);
  }

  /// The keys rose only for a while, so the rows to come may well belong to the groups that were set aside.
  void take_back_chunks() {
    size_t total = 0;
    for (const GroupChunk& chunk : groups_.chunks) total += chunk.size();
    if (total > max_dense_table()) return;
    for (const GroupChunk& chunk : std::exchange(groups_.chunks, {})) {
      for (const ShrunkBatch& batch : chunk.batches) table().add_states(batch.expand(pool_));
    }
    next_review_ = std::max(next_review_, table().size() + small_table_);
  }

  size_t max_dense_table() const { return 4 * large_table_; }

  void review_table() {
    const size_t size = table().size();
    const size_t limit = table().is_dense() ? max_dense_table() : large_table_;
    // If keys come at random, the share of rows that meet a known group is the share of the groups that are known.
    const double hit_rate = 1 - static_cast<double>(recent_groups_) / static_cast<double>(recent_rows_);
    const bool will_fit =
        trusts_table_ || table().is_dense() || static_cast<double>(size) < hit_rate * static_cast<double>(limit);
    recent_rows_ = recent_groups_ = 0;
    next_review_ = size + size / 2;
    if (size >= limit || !(will_fit || grouping_.keeps_order)) flush_table(hit_rate < 0.5 && !grouping_.keeps_order);
  }

  void flush_table(bool then_bypass) {
    if (!groups_.partitions)
      groups_.partitions = std::make_unique<GroupPartitions>(grouping_, table().state_types(), pool_);
    table().for_each_states(batch_size_, [this](const Batch& states) { groups_.partitions->add_states(states); });
    num_partitioned_ += table().size();
    groups_.table = std::make_unique<Groups>(grouping_, pool_);
    clear_table(0);
    trusts_table_ = false;
    bypasses_ = then_bypass;
  }

  void clear_table(size_t expected_size) {
    table().clear(expected_size);
    recent_rows_ = recent_groups_ = 0;
    next_review_ = small_table_;
  }

  /// Now and then, merges the first partition, which tells how many groups there are. If they repeat and fit a table,
  /// it goes back to that. If they repeat often, it merges the other partitions too, one for each batch.
  void review_partitions(size_t num_added) {
    GroupPartitions& partitions = *groups_.partitions;
    num_partitioned_ += num_added;
    if (!scratch_) scratch_ = std::make_unique<Groups>(grouping_, pool_);
    if (num_unmerged_ > 0) return partitions.merge(num_unmerged_--, *scratch_, batch_size_);
    if (num_partitioned_ < std::max(next_sample_, 4 * small_table_)) return;

    partitions.merge(0, *scratch_, batch_size_);
    const size_t num_groups = partitions.size(0) * GroupPartitions::kCount;
    if (bypasses_ && num_groups < std::min(large_table_, num_partitioned_ / 2)) {
      bypasses_ = false;
      trusts_table_ = true;
    } else if (num_groups < num_partitioned_ / 4) {
      num_unmerged_ = GroupPartitions::kCount - 1;
      num_partitioned_ = num_groups;
    }
    next_sample_ = num_partitioned_ + num_partitioned_ / 2;
  }

  const Grouping& grouping_;
  MemoryPool& pool_;
  size_t batch_size_;
  size_t small_table_;  // In groups: what is not worth a thought, and what a hashed table may grow to.
  size_t large_table_;
  DriverGroups groups_;
  RisingKeys rising_keys_;
  bool keeps_rows_;
  bool bypasses_ = false;
  bool trusts_table_ = false;  // Whether bypassed rows have shown that their groups fit.

  size_t next_review_;  // In groups of the table.
  size_t recent_rows_ = 0;
  size_t recent_groups_ = 0;

  size_t num_partitioned_ = 0;  // Rows and states.
  size_t next_sample_ = 0;
  size_t num_unmerged_ = 0;  // Partitions, of the round under way.
  std::unique_ptr<Groups> scratch_;
};

class AggregateSink final : public Sink {
 public:
  AggregateSink(const std::vector<GroupingInput>& inputs, const OperatorContext& context)
      : inputs_(inputs), pool_(context.pool) {
    for (const GroupingInput& input : inputs) locals_.emplace_back(input.store->grouping(), context);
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
    }
    next_ordinal_ += batch.size;
    starts_morsel_ = false;
  }

  void finish() override {
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].store->hand_over(locals_[i].finish());
  }

 private:
  VectorPtr ordinals(size_t count) const {
    MutableVectorPtr ordinals = Vector::flat(TypeId::kUBigInt, count, pool_);
    std::iota(ordinals->mutable_values<uint64_t>(), ordinals->mutable_values<uint64_t>() + count, next_ordinal_);
    return ordinals;
  }

  const std::vector<GroupingInput>& inputs_;
  MemoryPool& pool_;
  std::vector<LocalGroups> locals_;
  uint64_t next_ordinal_ = 0;
  bool starts_morsel_ = true;
};

class AggregateSinkFactory final : public SinkFactory {
 public:
  explicit AggregateSinkFactory(std::vector<GroupingInput> inputs) : inputs_(std::move(inputs)) {}

  std::unique_ptr<Sink> make(const OperatorContext& context) override {
    return std::make_unique<AggregateSink>(inputs_, context);
  }

  /// The next phase of every grouping, side by side.
  std::optional<Phase> next_phase(const OperatorContext& context) override {
    for (bool has_more = true; has_more;) {
      has_more = false;
      std::vector<Phase> phases;
      size_t num_jobs = 0;
      for (const GroupingInput& input : inputs_) {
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
  std::vector<GroupingInput> inputs_;
};

}  // namespace

std::shared_ptr<SinkFactory> make_aggregate_sink(std::vector<GroupingInput> inputs) {
  return std::make_shared<AggregateSinkFactory>(std::move(inputs));
}

}  // namespace quern
