// exec/join/build.h: collects rows of the right side of a join, and then makes tables and sideways filters.
//
// The tables cover the rows that fit. The others are its overflow, which later builds take up (exec/join/rounds.h).
// Threads: once its phases have run it is immutable, but for the flags, which any thread may set.
#pragma once

#include <deque>

#include "quern/exec/join/collector.h"
#include "quern/exec/join/filters.h"
#include "quern/exec/join/table.h"
#include "quern/memory/memory_budget.h"

namespace quern {

struct JoinBuildSpec {
  Schema columns;  // Of its input, all of which are stored.
  std::vector<JoinTableSpec> tables;
  std::vector<size_t> partition_keys;  // Columns in which any two rows that matter to one left row are equal.
  bool flags_rows = false;             // Whether to note the rows that have matched.
  bool may_miss = false;               // Whether left rows without a match get NULLs for its columns.
  bool skips_flagged = false;          // Whether next_unflagged() will be asked.

  bool picks_nearest() const { return tables.front().order.nearest_only; }
  /// The most that a build of such rows takes, with its tables.
  size_t estimate_bytes(RowsSize size, std::span<const RowColumnFacts> facts) const;
};

/// The rows that a build has written out.
struct JoinOverflow {
  /// Each has whole partitions, and is meant to be built by itself. Without partition keys there is at most one.
  std::vector<SpilledBatches> parts;
  std::vector<uint32_t> part_of_partition;  // kNoRow for those that were kept.
  int radix_bits = 0;
};

class JoinBuild final : public SinkFactory {
 public:
  static constexpr size_t kKeepsAll = ~size_t{0};

  /// `level` says how often its rows have been partitioned before. It keeps `granted_bytes` whatever the budget says.
  /// The filters are made from all rows, by the keys and bounds of the first table.
  JoinBuild(std::shared_ptr<const JoinBuildSpec> spec, size_t threads, size_t level, size_t granted_bytes,
            std::vector<JoinFilterSpec> filters = {});

  std::unique_ptr<Sink> make(const OperatorContext& context) override;
  std::optional<Phase> next_phase(const OperatorContext& context) override;

  const JoinBuildSpec& spec() const { return *spec_; }
  size_t level() const { return level_; }
  /// Of all rows that it was given.
  RowsSize size() const { return size_; }
  const std::vector<RowColumnFacts>& facts() const { return facts_; }
  /// What it allowed itself.
  size_t capacity() const { return capacity_; }
  const JoinOverflow& overflow() const { return overflow_; }
  std::vector<SpilledBatches> take_overflow() { return std::exchange(overflow_.parts, {}); }

  size_t num_kept() const { return num_kept_; }
  const JoinTable& table(size_t index) const { return tables_[index]; }
  /// Requires a table that needs rows.
  const JoinRows& rows() const { return *rows_; }

  bool is_flagged(size_t row) const { return flag(row).load(std::memory_order_relaxed) != 0; }
  void set_flags(Rows rows) const;
  /// The first place from `begin` in a table's members whose row has no flag, or `end`. It remembers its way, so that a
  /// run of flagged rows is not walked again.
  size_t next_unflagged(size_t table, size_t begin, size_t end) const;
  /// A byte for each row, for when no more are set.
  const uint8_t* flags() const { return flags_.data(); }

 private:
  class Input;

  std::atomic_ref<uint8_t> flag(size_t row) const { return std::atomic_ref(flags_.data()[row]); }
  size_t ask_capacity(MemoryPool& pool) const;
  size_t estimate_bytes(RowsSize size) const { return spec_->estimate_bytes(size, facts_); }
  bool reserve(size_t bytes, MemoryPool& pool);
  void add_steps(const OperatorContext& context);
  void choose_kept(MemoryPool& pool);
  JoinCollector::Partitions partitions_that_fit() const;
  void group_overflow();
  void add_tables(MemoryPool& pool);
  void add_filters(const EvalOptions& options, MemoryPool& pool);
  void end(const OperatorContext& context);

  std::shared_ptr<const JoinBuildSpec> spec_;
  size_t level_;
  size_t granted_bytes_;
  std::vector<JoinFilterSpec> filters_;
  JoinCollector collector_;
  JoinSteps steps_;
  enum class State : uint8_t { kCollecting, kBuilding, kDone } state_ = State::kCollecting;

  RowsSize size_;
  std::vector<RowColumnFacts> facts_;
  size_t capacity_ = 0;
  Reservation reservation_;
  JoinOverflow overflow_;
  size_t num_kept_ = 0;
  std::optional<JoinRows> rows_;
  std::deque<JoinTable> tables_;
  Buffer flags_;
  std::vector<Buffer> shortcuts_;  // For each table and place: 0, or a later one before which all rows are flagged.
};

}  // namespace quern
