// exec/operators/join_build.h: collects the right side of a join, and then makes its tables and sideways filters.
//
// Threads: once its phases have run it is immutable, but for the flags, which any thread may set.
#pragma once

#include <mutex>

#include "quern/exec/hash/join_filters.h"
#include "quern/exec/hash/join_table.h"
#include "quern/exec/operator.h"

namespace quern {

struct JoinBuildSpec {
  Schema columns;  // Of its input, all of which are stored.
  std::vector<JoinTableSpec> tables;
  std::vector<JoinFilterSpec> filters;  // From the keys and bounds of the first table.
  bool flags_rows = false;              // Whether to note the rows that have matched.
  bool skips_flagged = false;           // Whether next_unflagged() will be asked.
};

class JoinBuild final : public SinkFactory {
 public:
  JoinBuild(JoinBuildSpec spec, size_t threads);

  std::unique_ptr<Sink> make(const OperatorContext& context) override;
  std::optional<Phase> next_phase(const OperatorContext& context) override;

  const JoinBuildSpec& spec() const { return spec_; }
  const JoinTable& table(size_t index) const { return tables_[index]; }
  /// Requires a table that needs rows.
  const JoinRows& rows() const { return *rows_; }

  bool is_flagged(size_t row) const { return flag(row).load(std::memory_order_relaxed) != 0; }
  /// Reads first, so that threads can share the cache line of a row that matches often.
  void set_flag(size_t row) const {
    if (!is_flagged(row)) flag(row).store(1, std::memory_order_relaxed);
  }
  /// The first place from `begin` in the first table's members whose row has no flag, or `end`. It remembers its way,
  /// so that a run of flagged rows is not walked again.
  size_t next_unflagged(size_t begin, size_t end) const;
  /// A byte for each row, for when no more are set.
  const uint8_t* flags() const { return flags_.data(); }

 private:
  class Collector;

  std::atomic_ref<uint8_t> flag(size_t row) const { return std::atomic_ref(flags_.data()[row]); }
  void add_steps(const OperatorContext& context);

  JoinBuildSpec spec_;
  RowLayoutPtr layout_;
  std::mutex mutex_;
  std::optional<RowCollection> collected_;
  JoinSteps steps_;
  std::optional<JoinRows> rows_;
  std::deque<JoinTable> tables_;
  Buffer flags_;
  Buffer shortcuts_;  // For each place: 0, or a later one before which all rows are flagged.
};

}  // namespace quern
