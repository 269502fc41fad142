#include "quern/exec/aggregate/merger.h"

#include <bit>

#include "quern/exec/run_jobs.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kFewGroups = 16;

/// Tells the rows of one group from the others.
class KeyMatcher {
 public:
  /// `key` has one row.
  KeyMatcher(Columns key, MemoryPool& pool) : pool_(pool) {
    const uint32_t row = 0;
    for (const VectorPtr& column : key) key_.emplace_back(column->type(), pool).append(column, {&row, 1});
  }

  /// The rows that have the key, and then the others.
  std::pair<PoolArray<uint32_t>, PoolArray<uint32_t>> divide(const Batch& batch) const {
    PoolArray<uint32_t> own = all_rows(batch.size, pool_);
    PoolArray<uint32_t> others(pool_);
    PoolArray<uint8_t> differs(pool_);
    differs.assign(batch.size, 0);
    const PoolArray<uint32_t> slots = all_in_one_group(batch.size, pool_);
    for (size_t i = 0; i < key_.size(); ++i)
      key_[i].mark_differences(DecodedVector(batch.columns[i], pool_), own, slots.data(), differs.data());
    if (std::memchr(differs.data(), 1, batch.size) != nullptr) {
      PoolArray<uint64_t> words(pool_, bits::num_words(batch.size));
      bits::from_bytes(differs.data(), batch.size, words.data());
      others.resize(batch.size);
      others.resize(bits::to_positions(words.data(), batch.size, others.data()));
      for (uint64_t& word : words) word = ~word;
      own.resize(bits::to_positions(words.data(), batch.size, own.data()));
    }
    return {std::move(own), std::move(others)};
  }

 private:
  MemoryPool& pool_;
  std::vector<ValueSlots> key_;
};

/// A row with the hash that most rows have, if any has a majority. This is the vote of Boyer and Moore.
size_t majority_row(std::span<const uint64_t> hashes) {
  size_t candidate = 0;
  size_t lead = 0;
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (lead == 0) candidate = row;
    hashes[row] == hashes[candidate] ? ++lead : --lead;
  }
  return candidate;
}

}  // namespace

GroupMerger::GroupMerger(const Grouping& grouping, size_t work_bytes, const OperatorContext& context)
    : grouping_(grouping),
      work_bytes_(work_bytes),
      batch_size_(context.options.batch_size),
      context_(context),
      pool_(context.pool),
      table_(std::make_unique<Groups>(grouping, pool_)) {}

std::optional<Batch> GroupMerger::next() {
  if (num_given_) return give_some();
  if (pieces_) {
    split_some();
  } else if (current_) {
    merge_some();
  } else if (!waiting_.empty()) {
    return open_next_part();
  } else {
    return std::nullopt;
  }
  return Batch{};
}

/// Keys whose hashes are equal never come apart.
bool GroupMerger::can_split() const {
  constexpr int kMaxLevel = 16;
  return current_->level < kMaxLevel;
}

Batch GroupMerger::open_next_part() {
  current_ = std::move(waiting_.back());
  waiting_.pop_back();
  if (!table_->is_holistic() || grouping_.gives_states || !can_split()) return {};
  const size_t needed_bytes = current_->part.bytes_to_merge();
  const bool fits = needed_bytes <= work_bytes_;
  const bool is_long = current_->part.size() / batch_size_ >= table_->batches_worth_passes().value_or(SIZE_MAX);
  if (fits && !is_long && !current_->may_be_large) return {};
  const std::optional<Batch> key = find_dominant_key();
  if (key || !fits) start_splitting(needed_bytes);
  return key ? finish_large_group(*key) : Batch{};
}

void GroupMerger::merge_some() {
  GroupPart& part = current_->part;
  if (!part.take_some(pool_, [this](const GroupBatch& batch) { table_->add(batch); })) {
    current_.reset();
    num_given_ = 0;
    return;
  }
  const bool may_have_large_groups = table_->is_holistic() && part.bytes_to_merge() > work_bytes_ / 8;
  if (table_->is_holistic() && grouping_.gives_states) {
    if (table_->bytes() > work_bytes_ / 10) num_given_ = 0;  // Whoever reads the states merges them.
  } else if (table_->bytes() > work_bytes_ / 2 && (table_->size() > kFewGroups || may_have_large_groups) &&
             can_split()) {
    start_splitting(2 * table_->bytes() * ceil_div(part.size(), part.num_taken()));
  }
}

Batch GroupMerger::give_some() {
  const size_t count = table_->is_empty() ? 0 : std::min(batch_size_, table_->size() - *num_given_);
  if (count > 0) return table_->output(std::exchange(*num_given_, *num_given_ + count), count);
  num_given_.reset();
  if (table_->bytes() > work_bytes_ / 4) {
    table_ = std::make_unique<Groups>(grouping_, pool_);
  } else {
    table_->clear(table_->size());  // Partitions are of much the same size.
  }
  return {};
}

void GroupMerger::start_splitting(size_t needed_bytes) {
  Partitioning partitioning = Partitioning::for_memory(work_bytes_);
  partitioning.radix_bits =
      std::min(partitioning.radix_bits, static_cast<int>(std::bit_width(2 * needed_bytes / work_bytes_)));
  partitioning.level = current_->level + 1;
  had_large_groups_ = !table_->is_empty() && table_->size() <= kFewGroups;
  pieces_.emplace(grouping_, partitioning, batch_size_, pool_);
  pieces_->swap_table(table_);
  pieces_->start_draining();
  context_.count("partitions split", 1);
}

void GroupMerger::split_some() {
  // Pieces wait while those of deeper levels are made, so each level keeps half as much as the one before.
  const size_t keepable = work_bytes_ / 4 >> (current_ ? 0 : pieces_->partitions().level());
  if (pieces_->stored_bytes() > keepable) return pieces_->spill_some();
  if (pieces_->is_draining()) return pieces_->drain_some();
  if (!current_) return end_splitting();
  if (!current_->part.take_some(pool_, [this](const GroupBatch& batch) { pieces_->partitions().add(batch); }))
    current_.reset();
}

void GroupMerger::end_splitting() {
  GroupPartitions& partitions = pieces_->partitions();
  partitions.flush();
  for (size_t partition = 0; partition < partitions.count(); ++partition) {
    if (partitions.size(partition) == 0) continue;
    partitions.take(partition, waiting_.emplace_back(Waiting{{}, partitions.level(), had_large_groups_}).part);
  }
  pieces_.reset();
}

/// The key of most rows of a sample, as one row.
std::optional<Batch> GroupMerger::find_dominant_key() const {
  if (grouping_.num_keys == 0) return Batch{1};
  Batch keys = current_->part.read_sample(pool_);
  keys.columns.resize(grouping_.num_keys);
  PoolArray<uint64_t> hashes(pool_, keys.size);
  hash_keys(keys.columns, hashes.data(), pool_);
  const Batch key = slice(keys, majority_row(hashes), 1, pool_);
  const auto [own, others] = KeyMatcher(key.columns, pool_).divide(keys);
  return own.size() > others.size() ? std::optional(key) : std::nullopt;
}

/// The first full pass also moves the other groups to the pieces. Where there are none, idle workers share the passes.
Batch GroupMerger::finish_large_group(const Batch& key) {
  const KeyMatcher matcher(key.columns, pool_);
  bool is_first_pass = grouping_.num_keys > 0;
  bool has_others = false;
  const auto set_aside = [&](const GroupBatch& batch) {
    has_others = true;
    pieces_->partitions().add(batch);
    while (pieces_->stored_bytes() > work_bytes_ / 4) pieces_->spill_some();
  };
  const auto read = [&](Pass pass, const GroupVisitor& visit) {
    const bool sets_aside = is_first_pass && !pass.may_skip;
    const bool may_have_others = is_first_pass || has_others;
    if (may_have_others && sets_aside) {
      pass = {};
    } else if (may_have_others) {
      std::fill_n(pass.row_columns.begin(), grouping_.num_keys, true);
      std::fill_n(pass.state_columns.begin(), grouping_.num_keys, true);
    }
    const MemoryPoolPtr own_pool = pass.share ? pool_.add_child("Aggregate") : nullptr;
    current_->part.read_all(own_pool ? *own_pool : pool_, pass, [&](const GroupBatch& batch) {
      context_.check_cancelled();
      if (!may_have_others) return visit(batch);
      const auto [own, others] = matcher.divide(batch.columns);
      if (others.empty()) return visit(batch);
      if (sets_aside) set_aside({take(batch.columns, others, pool_), batch.holds_states});
      if (!own.empty()) visit({take(batch.columns, own, pool_), batch.holds_states});
    });
    if (sets_aside) is_first_pass = false;
  };
  Scheduler* const scheduler = context_.options.scheduler;
  const bool has_shares = grouping_.num_keys == 0 && context_.options.threads > 1 && scheduler != nullptr;
  const RunJobs run = [scheduler](size_t count, const auto& job) { run_jobs(*scheduler, count, job); };
  Batch output = Groups(grouping_, pool_)
                     .output_of_large(key, read, has_shares ? current_->part.num_shares() : 0, run, work_bytes_);
  if (is_first_pass) read({}, [](const GroupBatch&) {});  // No call needed all rows.
  current_.reset();
  context_.count("large groups", 1);
  return output;
}

}  // namespace quern
