// exec/operators/aggregate_partitions.h: rows and states of a grouping, spread over partitions by their keys' hashes.
//
// Threads: one adds. Several may take different partitions side by side.
#pragma once

#include <deque>

#include "quern/exec/operators/aggregate_groups.h"
#include "quern/exec/spill/row_collection.h"

namespace quern {

struct GroupPage {
  RowPage rows;
  std::shared_ptr<const RowReader> reader;
  bool holds_states = false;

  void add_to(Groups& groups, size_t batch_size, MemoryPool& pool) const;
};

class GroupPartitions {
 public:
  static constexpr int kRadixBits = 8;
  static constexpr size_t kCount = size_t{1} << kRadixBits;

  GroupPartitions(const Grouping& grouping, const std::vector<Type>& state_types, MemoryPool& pool);

  size_t size(size_t partition) const { return states_.size(partition) + rows_.size(partition); }
  void add_rows(const Batch& rows) { add(rows, rows_); }
  void add_states(const Batch& states) { add(states, states_); }

  /// Moves a partition's pages to the end of `pages`: its states, then its rows, each in the order added.
  void take(size_t partition, std::deque<GroupPage>& pages);
  /// Leaves one state for each group of a partition. `scratch` is cleared first.
  void merge(size_t partition, Groups& scratch, size_t batch_size);

 private:
  void add(const Batch& batch, RowCollection& collection);

  size_t num_keys_;
  MemoryPool& pool_;
  RowCollection states_;
  RowCollection rows_;
  PoolArray<uint64_t> hashes_;
};

}  // namespace quern
