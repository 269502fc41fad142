// exec/operators/seen_rows.h: the rows that a recursive UNION has given, across its rounds.
//
// The latest are in a hash table. Past the node's budget they move to partitions on disk, and a round then reads back
// only the partitions that its rows fall in.
#pragma once

#include <optional>
#include <vector>

#include "quern/exec/hash/group_table.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/vector/spilled_batches.h"

namespace quern {

class SeenRows {
 public:
  SeenRows(std::vector<Type> types, size_t batch_size, MemoryPool& pool);

  /// The rows that were not seen before reach `fresh` once: now, or at the next settle(). `batch` is not lazy.
  void add(const Batch& batch, StoredBatches& fresh);
  void settle(StoredBatches& fresh);

 private:
  size_t affordable_bytes() const;
  PoolArray<uint64_t> hashes_of(const Batch& batch) const;
  template <typename Visit>
  void for_each_unwritten(size_t first_id, Visit visit);
  void find_written();
  void mark_written(const Batch& earlier, std::span<const uint64_t> wanted_hashes);
  void move_to_disk();

  const std::vector<Type> types_;
  const size_t batch_size_;
  MemoryPool& pool_;
  const MemoryPoolPtr table_pool_;  // Which measures the table.
  std::optional<GroupTable> table_;
  size_t num_settled_ = 0;
  PoolArray<uint8_t> is_written_;  // By id: whether the row is in a partition already.
  std::vector<SpilledBatches> partitions_;
};

}  // namespace quern
