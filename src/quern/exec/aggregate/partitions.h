// exec/aggregate/partitions.h: rows and states of a grouping, spread over partitions by their keys' hashes.
//
// A partition's states come before its rows. Each of the two keep the order in which they were added.
// Without keys, batches of numbers are borrowed in place of being copied while memory is ample.
// Threads: one adds and spills. Several may take different partitions side by side.
#pragma once

#include <vector>

#include "quern/base/backoff.h"
#include "quern/exec/aggregate/groups.h"
#include "quern/vector/partitioned_batches.h"

namespace quern {

/// What was taken from some partitions. It has all there is of its groups.
class GroupPart {
 public:
  /// Rows and states.
  size_t size() const { return size_; }
  size_t num_taken() const { return num_taken_; }
  /// For Pass::share. Each comes from one driver.
  size_t num_shares() const { return runs_.size(); }
  /// About what it takes to merge it and give its output.
  size_t bytes_to_merge() const { return bytes_to_merge_; }

  /// Gives the next few batches to `visit`, and frees them. False at the end.
  bool take_some(MemoryPool& pool, const GroupVisitor& visit);
  /// These require that nothing was taken, and free nothing. The second gives a batch from the middle.
  void read_all(MemoryPool& pool, const Pass& pass, const GroupVisitor& visit) const;
  Batch read_sample(MemoryPool& pool) const;

 private:
  friend class GroupPartitions;

  struct Run {
    PartitionRows rows;
    bool holds_states;
    std::vector<Batch> borrowed;  // More rows.
  };

  std::vector<Run> runs_;
  size_t size_ = 0;
  size_t bytes_to_merge_ = 0;
  size_t num_taken_ = 0;
  size_t next_run_ = 0;
};

struct Partitioning {
  int radix_bits = 0;
  size_t buffer_bytes = 0;
  int level = 0;  // Partitions of each level use other bits of the hashes.

  /// As many partitions as suit a holder of that much memory.
  static Partitioning for_memory(size_t bytes);
};

class GroupPartitions {
 public:
  /// `groups` is any table of the grouping.
  GroupPartitions(const Groups& groups, const Partitioning& partitioning, size_t batch_size, MemoryPool& pool);

  int level() const { return level_; }
  size_t count() const { return rows_.num_partitions(); }
  /// Until partitions are taken.
  size_t resident_bytes() const { return states_.resident_bytes() + rows_.resident_bytes() + borrowed_bytes_; }

  void add(const GroupBatch& batch);
  /// Frees a megabyte or so, or all there is, from the next partitions in turn. It merges those in place of writing
  /// them for as long as that halves them.
  void spill_some();

  /// The rest see what was added up to the latest flush.
  void flush();
  /// Rows and states, on disk too.
  size_t size(size_t partition) const {
    return states_[partition].num_rows() + rows_[partition].num_rows() + num_borrowed_;
  }
  size_t bytes_to_merge(size_t partition) const;
  /// Moves a partition to the end of `part`.
  void take(size_t partition, GroupPart& part);
  /// Leaves one state in memory for each group that a partition has there.
  void merge(size_t partition);

 private:
  size_t resident_bytes(size_t partition) const;
  size_t bytes_to_merge(const PartitionRows& rows, bool holds_states) const;
  void add_run(PartitionRows rows, bool holds_states, GroupPart& part) const;
  void append(const Batch& batch, PartitionedBatches& shelf);
  bool borrow(const Batch& rows);
  void copy_borrowed(size_t bytes);
  bool shrinks_by_merging(size_t partition);

  const Grouping& grouping_;
  int level_;
  size_t batch_size_;
  MemoryPool& pool_;
  PartitionedBatches states_;
  PartitionedBatches rows_;
  std::vector<Batch> borrowed_;
  size_t num_borrowed_ = 0;
  size_t borrowed_bytes_ = 0;
  Groups scratch_;
  size_t next_to_spill_ = 0;
  Backoff merging_{64};  // In spills.
};

}  // namespace quern
