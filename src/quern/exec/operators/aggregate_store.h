// exec/operators/aggregate_store.h: what the drivers of one grouping leave behind, and the source that merges it.
//
// They leave tables, chunks (exec/operators/aggregate_chunk.h) and rows or states in radix partitions. The phases bring
//   that into pieces that share no group: one table; or chunks, with their overlaps in partitions; or partitions alone.
//   The pieces are the source's morsels, and each is freed when it has been read.
// Threads: hand_over() may be called from any thread; the rest is as exec/operator.h says.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "quern/exec/operator.h"
#include "quern/exec/operators/aggregate_chunk.h"
#include "quern/exec/operators/aggregate_groups.h"
#include "quern/exec/operators/aggregate_partitions.h"

namespace quern {

/// All but the table may be absent.
struct DriverGroups {
  std::unique_ptr<Groups> table;
  std::vector<GroupChunk> chunks;
  size_t rising_key = 0;  // Of the chunks.
  std::unique_ptr<GroupPartitions> partitions;
};

class GroupStore final : public SourceFactory {
 public:
  explicit GroupStore(Grouping grouping) : grouping_(std::move(grouping)) {}

  const Grouping& grouping() const { return grouping_; }
  void hand_over(DriverGroups groups);
  /// As SinkFactory::next_phase.
  std::optional<Phase> next_phase(const OperatorContext& context);

  size_t start(const OperatorContext& context) override;
  std::unique_ptr<Source> make(const OperatorContext& context) override;

 private:
  class Reader;
  /// Groups of the one table, chunks or partitions.
  struct Piece {
    enum class Of : uint8_t { kTable, kChunks, kPartitions } of;
    size_t begin;
    size_t end;
  };
  enum class Step : uint8_t { kTables, kChunks, kDone };

  bool can_merge_tables_in_turn() const;
  Phase merge_tables();
  Phase chunk_tables();
  Phase partition_tables();
  Phase partition_overlaps();
  void keep_only(GroupChunk& chunk, std::optional<Bounds> kept, GroupPartitions& others, MemoryPool& pool) const;
  /// Lends the job partitions that no other job is using.
  void with_partitions(MemoryPool& pool, const std::function<void(GroupPartitions&)>& job);
  size_t partition_size(size_t partition) const;
  void add_pieces(Piece::Of of, size_t count, size_t min_rows, const std::function<size_t(size_t)>& rows_of);

  const Grouping grouping_;
  std::mutex mutex_;
  Step step_ = Step::kTables;
  std::vector<Type> state_types_;
  std::vector<std::unique_ptr<Groups>> tables_;
  std::vector<GroupChunk> chunks_;
  size_t rising_key_ = 0;
  bool ranges_cover_all_ = true;  // False once some groups are in partitions, whose ranges are not known.
  std::vector<std::unique_ptr<GroupPartitions>> partitions_;
  std::vector<Piece> pieces_;
  std::atomic<size_t> next_piece_{0};
};

}  // namespace quern
