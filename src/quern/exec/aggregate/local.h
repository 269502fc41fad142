// exec/aggregate/local.h: decides where one driver's rows of one grouping go.
//
// It aggregates into a table of its own for as long as that pays. While a key keeps rising, it sets the table aside as
// a chunk now and then. It empties a table that has grown large into partitions, and sends rows straight there while
// they hardly ever meet a known group. Its limits follow the size of a batch, so small batches reach every path early.
// Threads: one at a time.
#pragma once

#include <memory>

#include "quern/exec/aggregate/rising_keys.h"
#include "quern/exec/aggregate/store.h"

namespace quern {

class LocalGroups {
 public:
  LocalGroups(const Grouping& grouping, const Partitioning& partitioning, const OperatorContext& context);

  GroupHoldings& holdings() const { return *holdings_; }
  /// Requires that the table is not being drained.
  void add(const Batch& rows, bool starts_morsel);
  /// Before the rows of another pipeline, whose keys may start anywhere.
  void resume();
  void hand_over(GroupStore& store) { store.hand_over(std::move(holdings_), rising_key_); }

  size_t freeable_table_bytes() const { return table().headroom() == 0 ? 0 : table().bytes(); }
  /// Sets the table aside as a chunk, or starts to drain it.
  void free_table();
  void spill_some();

 private:
  Groups& table() const { return holdings_->table(); }
  size_t max_dense_table() const { return 4 * large_table_; }

  void add_to_table(const Batch& rows, bool starts_morsel);
  bool keeps_rows_so_far() const;
  void follow_rising_keys(const Batch& rows, bool starts_morsel);
  void cut_chunk();
  void take_back_chunks();
  double hit_rate() const;
  void review_table();
  void flush_table(bool then_bypass);
  void restart_review();
  void review_partitions(size_t num_added);
  void merge_if_room(size_t partition);

  const Grouping& grouping_;
  MemoryPool& pool_;
  MemoryBudget budget_;
  size_t batch_size_;
  size_t small_table_;  // In groups: what is not worth a thought, and what a hashed table may grow to.
  size_t large_table_;
  size_t paying_table_;  // The most groups that this driver's rows are expected to repeat enough.
  std::unique_ptr<GroupHoldings> holdings_;
  RisingKeys rising_keys_;
  size_t rising_key_ = 0;  // Of the chunks.
  bool keeps_rows_;
  bool bypasses_ = false;
  bool trusts_table_ = false;        // Whether bypassed rows have shown that their groups fit.
  bool is_short_of_memory_ = false;  // For good. Partitions are then merged only in place of being spilled.

  size_t next_review_;  // In groups of the table.
  size_t recent_rows_ = 0;
  size_t recent_repeats_ = 0;
  size_t recent_groups_ = 0;
  double last_hit_rate_ = 0;

  size_t num_partitioned_ = 0;  // Rows and states.
  size_t next_sample_ = 0;
  size_t num_unmerged_ = 0;  // Partitions, of the round under way.
};

}  // namespace quern
