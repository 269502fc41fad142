// exec/aggregate/store.h: what the drivers of one grouping leave behind, and the source that merges it.
//
// They leave holdings (exec/aggregate/holdings.h). The phases bring those into pieces that share no group:
//   one table; or chunks, with their overlaps in partitions; or partitions alone. Then they spill what the node may not
//   keep. The pieces are the source's morsels. Each is merged when it is claimed, and freed when it has been read.
// Threads: as exec/operator.h says.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "quern/exec/aggregate/holdings.h"
#include "quern/exec/first_failure.h"
#include "quern/exec/operator.h"

namespace quern {

class GroupStore final : public SourceFactory {
 public:
  explicit GroupStore(Grouping grouping) : grouping_(std::move(grouping)) {}

  /// The share of its node's memory that the source may use to merge.
  static size_t work_bytes(const MemoryBudget& budget) { return budget.allowance() / 3; }

  const Grouping& grouping() const { return grouping_; }
  /// Before the phases. The chunks, if there are any, were cut by `rising_key`.
  void hand_over(std::unique_ptr<GroupHoldings> holdings, size_t rising_key);
  /// As SinkFactory::next_phase.
  std::optional<Phase> next_phase(const OperatorContext& context);

  size_t start(const OperatorContext& context) override;
  std::unique_ptr<Source> make(const OperatorContext& context) override;
  std::optional<double> progress() const override;
  void finish(const OperatorContext& context) override { reservation_.reset(); }

 private:
  class Reader;
  /// Groups of the one table, chunks or partitions.
  struct Piece {
    enum class Of : uint8_t { kTable, kChunks, kPartitions } of;
    size_t begin;
    size_t end;
  };
  enum class Step : uint8_t { kStart, kCutTables, kPartition, kSpill, kDone };
  /// One driver's holdings, and how far the current step has come with them.
  struct Share {
    std::unique_ptr<GroupHoldings> holdings;
    std::vector<std::optional<Bounds>> kept;  // For each chunk, the range that no other has.
    size_t num_trimmed = 0;
  };

  void choose_first_step(const MemoryBudget& budget);
  bool can_merge_tables_in_turn(const MemoryBudget& budget) const;
  Phase merge_tables();
  void begin(Step step);
  void find_kept_ranges();
  Phase advance_shares();
  /// False if the current step is done with the share.
  bool advance(Share& share, const MemoryBudget& budget) const;
  bool advance_partitioning(Share& share) const;

  size_t sum_over_partitions(size_t (GroupPartitions::*measure)(size_t) const, size_t partition) const;
  void add_pieces(Piece::Of of, size_t count, size_t min_rows, const std::function<size_t(size_t)>& rows_of);
  void plan_merging(size_t num_partitions, const OperatorContext& context);
  void renew_reservation(const MemoryBudget& budget);

  const Grouping grouping_;
  std::mutex mutex_;
  Step step_ = Step::kStart;
  std::vector<Share> shares_;
  std::vector<Share*> unfinished_;  // In the current step, less those that a job is working on.
  size_t rising_key_ = 0;

  std::unique_ptr<Groups> table_;
  bool locks_table_ = false;  // Whether several read it, and its accumulators do not allow that.
  FirstFailure read_failure_;
  std::vector<GroupChunk*> chunks_;
  std::vector<Piece> pieces_;
  std::atomic<size_t> next_piece_{0};
  size_t reader_bytes_ = 0;    // What each reader may use.
  size_t reserved_bytes_ = 0;  // What all of them are expected to.
  std::optional<Reservation> reservation_;
};

}  // namespace quern
