// exec/aggregate/holdings.h: what one driver holds of one grouping, and the steps that move it along.
//
// Groups start in a table. From there they go into chunks (exec/aggregate/chunk.h) or partitions, and both of
// those can go to disk. Each step takes a millisecond or so. Threads: one at a time.
#pragma once

#include <memory>
#include <vector>

#include "quern/exec/aggregate/chunk.h"
#include "quern/exec/aggregate/partitions.h"
#include "quern/memory/memory_budget.h"

namespace quern {

/// The size up to which freeing a table, or what was stored, is not worth the small blocks. `num_holdings` share the
/// node's memory.
size_t negligible_bytes(const MemoryBudget& budget, size_t num_holdings);

class GroupHoldings {
 public:
  GroupHoldings(const Grouping& grouping, const Partitioning& partitioning, size_t batch_size, MemoryPool& pool);

  Groups& table() const { return *table_; }
  /// Gives the table away, and starts an empty one.
  std::unique_ptr<Groups> take_table();
  void swap_table(std::unique_ptr<Groups>& table) { table_.swap(table); }
  std::vector<GroupChunk>& chunks() { return chunks_; }
  bool has_partitions() const { return partitions_ != nullptr; }
  /// The first call makes them.
  GroupPartitions& partitions();

  /// Of the chunks and partitions in memory.
  size_t stored_bytes() const { return chunk_bytes_ + (partitions_ ? partitions_->resident_bytes() : 0); }
  /// Requires that stored_bytes() is not 0.
  void spill_some();

  void add_chunk(GroupChunk chunk);
  /// Sets the table aside as a chunk, unless it is empty.
  void cut_chunk();
  /// Requires that no chunk was spilled.
  void merge_chunks_into_table();
  /// Moves the groups of a chunk whose column `key` is outside `kept` to the partitions.
  void trim_chunk(size_t chunk, size_t key, std::optional<Bounds> kept);

  /// From this call until drain_some() has moved all of the table to the partitions, it must not be changed.
  void start_draining() { is_draining_ = !table_->is_empty(); }
  bool is_draining() const { return is_draining_; }
  void drain_some();

 private:
  const Grouping& grouping_;
  Partitioning partitioning_;
  size_t batch_size_;
  MemoryPool& pool_;
  std::unique_ptr<Groups> table_;
  bool is_draining_ = false;
  size_t num_drained_ = 0;
  std::vector<GroupChunk> chunks_;
  size_t chunk_bytes_ = 0;
  size_t first_resident_chunk_ = 0;  // Or an earlier one.
  std::unique_ptr<GroupPartitions> partitions_;
};

}  // namespace quern
