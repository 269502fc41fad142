#include "quern/exec/aggregate/local.h"

#include <algorithm>

namespace quern {
namespace {

/// What several drivers have grouped is grouped once more, so a table that hardly shrinks its rows is wasted work.
size_t groups_that_pay(const Grouping& grouping, size_t threads, size_t most) {
  constexpr double kMinRowsForEachGroup = 2;
  if (threads == 1 || !grouping.expected_rows) return most;
  const double own_rows = *grouping.expected_rows / static_cast<double>(threads);
  return static_cast<size_t>(std::min(own_rows / kMinRowsForEachGroup, static_cast<double>(most)));
}

}  // namespace

LocalGroups::LocalGroups(const Grouping& grouping, const Partitioning& partitioning, const OperatorContext& context)
    : grouping_(grouping),
      pool_(context.pool),
      budget_(pool_),
      batch_size_(context.options.batch_size),
      small_table_(64 * batch_size_),
      large_table_(small_table_ * std::max<size_t>(32 / context.options.threads, 2)),
      paying_table_(groups_that_pay(grouping, context.options.threads, large_table_)),
      holdings_(std::make_unique<GroupHoldings>(grouping, partitioning, batch_size_, pool_)),
      rising_keys_(grouping),
      keeps_rows_(grouping.num_keys > 0 ? table().keeps_rows() : table().batches_worth_passes().has_value()),
      next_review_(small_table_) {}

void LocalGroups::add(const Batch& rows, bool starts_morsel) {
  if (grouping_.is_merged) return holdings_->add_chunk({{ShrunkBatch(rows, pool_)}});
  bypasses_ ? holdings_->partitions().add({rows}) : add_to_table(rows, starts_morsel);
  if (holdings_->has_partitions() && !holdings_->is_draining() && !keeps_rows_ && !is_short_of_memory_)
    review_partitions(bypasses_ ? rows.size : 0);
}

void LocalGroups::resume() {
  if (!holdings_->chunks().empty() && !holdings_->is_draining()) cut_chunk();
  rising_keys_ = RisingKeys(grouping_);
}

void LocalGroups::spill_some() {
  is_short_of_memory_ = true;
  holdings_->spill_some();
}

void LocalGroups::free_table() {
  const RisingKeys::Key* key = rising_keys_.leader();
  const bool may_rise = key != nullptr || (!rising_keys_.empty() && table().size() <= batch_size_);
  if (may_rise && !table().is_holistic()) {
    if (key != nullptr) rising_key_ = key->position;
    cut_chunk();
    holdings_->take_table();
    return;
  }
  is_short_of_memory_ = true;
  flush_table(table().is_holistic() || (hit_rate() < 0.5 && !grouping_.keeps_order));
}

void LocalGroups::add_to_table(const Batch& rows, bool starts_morsel) {
  if (!rising_keys_.empty()) follow_rising_keys(rows, starts_morsel);
  const size_t size_before = table().size();
  table().add({rows});
  recent_rows_ += rows.size;
  recent_repeats_ += table().num_repeats();
  recent_groups_ += table().size() - size_before;
  // States that keep their rows do not shrink, and partitions let all threads work out the results, in cache.
  if (recent_rows_ >= small_table_ / 8 && (keeps_rows_ || keeps_rows_so_far())) return flush_table(true);
  if (table().size() >= next_review_) review_table();
}

/// That may change, so review_partitions() can bring the rows back to the table.
bool LocalGroups::keeps_rows_so_far() const {
  return grouping_.num_keys > 0 && !grouping_.keeps_order && !trusts_table_ && rising_keys_.empty() &&
         table().keeps_rows();
}

void LocalGroups::follow_rising_keys(const Batch& rows, bool starts_morsel) {
  rising_keys_.observe(rows);
  if (rising_keys_.empty()) return take_back_chunks();
  const RisingKeys::Key* key = rising_keys_.leader();
  if (key == nullptr) return;
  // Other drivers have the range between two morsels. Elsewhere, a cut is best where it splits no group.
  const size_t min_size = starts_morsel ? batch_size_ / 8 : key->starts_anew ? 4 * batch_size_ : small_table_ / 2;
  if (table().size() <= min_size) return;
  rising_key_ = key->position;
  cut_chunk();
}

void LocalGroups::cut_chunk() {
  holdings_->cut_chunk();
  rising_keys_.cut();
  restart_review();
}

/// The keys rose only for a while, so the rows to come may well belong to the groups that were set aside.
void LocalGroups::take_back_chunks() {
  constexpr size_t kGrowthInTable = 64;  // At most, with its headroom: a chunk may have a few bytes for each group.
  size_t total = 0;
  for (const GroupChunk& chunk : holdings_->chunks()) total += chunk.size();
  if (total > max_dense_table() || is_short_of_memory_ || kGrowthInTable * holdings_->stored_bytes() > budget_.room())
    return;
  holdings_->merge_chunks_into_table();
  next_review_ = std::max(next_review_, table().size() + small_table_);
}

/// The share of recent rows that met a known group.
double LocalGroups::hit_rate() const {
  return recent_rows_ == 0 ? last_hit_rate_
                           : 1 - static_cast<double>(recent_groups_) / static_cast<double>(recent_rows_);
}

void LocalGroups::review_table() {
  const size_t size = table().size();
  const size_t limit = table().is_dense() ? max_dense_table() : large_table_;
  last_hit_rate_ = hit_rate();
  // If keys come at random, the share of searches that meet a known group is the share of the groups that is known.
  const double known_share =
      1 - static_cast<double>(recent_groups_) / static_cast<double>(recent_rows_ - recent_repeats_);
  // Only bypassed rows can show that the estimate was wrong.
  const size_t most_groups = last_hit_rate_ < 0.5 ? paying_table_ : limit;
  const bool will_fit =
      trusts_table_ || table().is_dense() || static_cast<double>(size) < known_share * static_cast<double>(most_groups);
  recent_rows_ = recent_repeats_ = recent_groups_ = 0;
  next_review_ = size + size / 2;
  if (size >= limit || !(will_fit || grouping_.keeps_order))
    flush_table(last_hit_rate_ < 0.5 && !grouping_.keeps_order);
}

void LocalGroups::flush_table(bool then_bypass) {
  num_partitioned_ += table().size();
  holdings_->start_draining();
  restart_review();
  trusts_table_ = false;
  bypasses_ = then_bypass;
}

void LocalGroups::restart_review() {
  recent_rows_ = recent_repeats_ = recent_groups_ = 0;
  next_review_ = small_table_;
}

/// Now and then, merges the first partition, which tells how many groups there are. If they repeat and fit a table,
/// it goes back to that. If they repeat often, it merges the other partitions too, one for each batch.
void LocalGroups::review_partitions(size_t num_added) {
  GroupPartitions& partitions = holdings_->partitions();
  num_partitioned_ += num_added;
  if (num_unmerged_ > 0) return merge_if_room(num_unmerged_--);
  if (num_partitioned_ < std::max(next_sample_, 4 * small_table_)) return;

  partitions.flush();
  merge_if_room(0);
  const size_t num_groups = partitions.size(0) * partitions.count();
  if (bypasses_ && num_groups < std::min(large_table_, num_partitioned_ / 2)) {
    bypasses_ = false;
    trusts_table_ = true;
  } else if (num_groups < num_partitioned_ / 4) {
    num_unmerged_ = partitions.count() - 1;
    num_partitioned_ = num_groups;
  }
  next_sample_ = num_partitioned_ + num_partitioned_ / 2;
}

void LocalGroups::merge_if_room(size_t partition) {
  GroupPartitions& partitions = holdings_->partitions();
  if (2 * partitions.bytes_to_merge(partition) <= budget_.room()) partitions.merge(partition);
}

}  // namespace quern
