// exec/join/collector.h: holds the rows of a join's right side, and writes out the partitions that do not
// fit.
//
// Rows are not partitioned until they outgrow the capacity, so a build that fits pays nothing for it. From then on the
// largest partition is given up each time that they outgrow it again.
// Threads: add() may run side by side, and so may the jobs of a phase. The rest is for one thread, afterwards.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <map>
#include <mutex>

#include "quern/exec/first_failure.h"
#include "quern/exec/join/steps.h"
#include "quern/exec/spill/row_collection.h"
#include "quern/vector/spilled_batches.h"

namespace quern {

/// Sets a hash for each row, whose highest bits are its partition. Those of different levels are independent.
void hash_for_partitions(const Batch& keys, size_t level, uint64_t* hashes, MemoryPool& pool);

/// Some rows, and about what they take in a row collection.
struct RowsSize {
  size_t num_rows = 0;
  size_t bytes = 0;

  static RowsSize of_block(const SpilledBatches& rows, size_t block);
  static RowsSize of(const SpilledBatches& rows);
  RowsSize operator+(const RowsSize& other) const { return {num_rows + other.num_rows, bytes + other.bytes}; }
};

class JoinCollector {
 public:
  static constexpr int kMaxRadixBits = 6;
  using Partitions = std::bitset<size_t{1} << kMaxRadixBits>;

  /// Without keys, batches are dealt out to the partitions in turn.
  JoinCollector(const std::vector<Type>& types, std::vector<size_t> key_columns, size_t level);

  /// The rows that came from one driver.
  struct Store {
    Store(const RowLayoutPtr& layout, MemoryPool& pool) : rows(layout, pool) {}

    std::mutex mutex;
    FirstFailure failure;
    RowCollection rows;
    size_t reported_bytes = 0;             // Its share of unsplit_bytes_.
    std::optional<RowCollection> unsplit;  // What `unsplit_pages` came from.
    std::vector<RowPage> unsplit_pages;    // The next is last.
    size_t unsplit_row_bytes = 0;
    std::vector<SpilledBatches> written;  // By partition, once it is split.
    std::vector<size_t> counted_bytes;    // Its share of partition_bytes_.
  };

  /// Where the driver with this pool adds its rows.
  Store& store_for(MemoryPool& pool);
  void add(Store& own, const Batch& batch, size_t capacity, const OperatorContext& context);

  /// Once rows are being partitioned: a few milliseconds more of that, or nullopt if it is done. All below need that.
  std::optional<Phase> continue_split(size_t capacity);

  /// Of all rows, wherever they are.
  RowsSize size() const;
  std::vector<RowColumnFacts> facts() const;
  /// 0 until the rows are partitioned.
  int radix_bits() const { return radix_bits_; }

  /// Adds the steps that partition all rows. The calls below need those, but for take_kept().
  void split(size_t capacity, JoinSteps& steps, MemoryPool& pool);
  RowsSize size(size_t partition) const;
  bool is_written(size_t partition) const { return Partitions(written_).test(partition); }
  /// Adds the steps that leave just these partitions in memory, reading back any that were written.
  void keep_only(Partitions kept, JoinSteps& steps);
  RowCollection take_kept(MemoryPool& pool);
  SpilledBatches take_written(size_t partition);

 private:
  std::vector<Store*> all_stores();
  void for_each_store(JoinSteps& steps, std::function<void(Store&, const OperatorContext&)> run);
  /// Returns whether the other stores now have rows to partition or to write.
  bool add_to(Store& own, const Batch& batch, size_t capacity, const OperatorContext& context);
  void choose_radix_bits(MemoryPool& pool);
  /// Partitions about `max_bytes` of its earlier rows.
  void split(Store& store, size_t capacity, size_t max_bytes, const OperatorContext& context);
  void append(Store& store, const Batch& batch, MemoryPool& pool);
  void count_bytes(Store& store);
  bool give_up_partitions(size_t capacity);
  void write_if_due(Store& store, const OperatorContext& context);
  void write_given_up(Store& store, const OperatorContext& context);
  void write(Store& store, size_t partition, const OperatorContext& context);

  RowLayoutPtr layout_;
  std::vector<size_t> key_columns_;
  size_t level_;
  std::mutex mutex_;  // For stores_, and for changing radix_bits_ and written_.
  std::map<const MemoryPool*, Store> stores_;
  std::atomic<size_t> unsplit_bytes_ = 0;
  std::atomic<int> radix_bits_ = 0;
  std::atomic<uint64_t> written_ = 0;
  std::array<std::atomic<size_t>, size_t{1} << kMaxRadixBits> partition_bytes_{};  // In memory.
  std::atomic<uint64_t> num_dealt_ = 0;
};

}  // namespace quern
