// exec/aggregate/groups.h: what one grouping computes, and a table of its groups with their accumulators.
//
// Three layouts of batch occur, each with the keys first: rows (then what the calls read), states (then the states of
// each call) and results (then a value for each call).
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "quern/base/backoff.h"
#include "quern/exec/hash/group_table.h"
#include "quern/expr/state/holistic.h"
#include "quern/expr/state/repeatable.h"
#include "quern/vector/value.h"

namespace quern {

struct GroupingCall {
  /// A position in the rows, or a constant.
  using Operand = std::variant<size_t, Value>;

  std::function<std::unique_ptr<Accumulator>(MemoryPool&)> make_accumulator;
  std::vector<Operand> operands;
  std::optional<size_t> filter;  // The position of a BOOLEAN.
  bool takes_states = false;     // Whether the operands are states to merge rather than arguments.
  bool ignores_duplicates = false;
};

struct Grouping {
  std::vector<Type> row_types;
  size_t num_keys = 0;
  std::vector<GroupingCall> calls;
  bool gives_states = false;            // In place of results. If a call is holistic, a group may come several times.
  bool is_merged = false;               // Whether the rows are its own states, each group once, and need only be kept.
  bool keeps_order = false;             // Whether the rows of one driver must reach their group in order.
  bool feeds_own_node = false;          // Whether its output goes to another grouping of the same plan node.
  bool may_borrow = false;              // Whether its rows may be kept as they come: see connector/pooled_source.h.
  uint64_t enough_groups = UINT64_MAX;  // Once there are so many, no more rows are needed.
  std::optional<double> expected_rows;
};

struct GroupBatch {
  Batch columns;
  bool holds_states = false;  // Rather than rows.
};
using GroupVisitor = std::function<void(const GroupBatch&)>;

/// What one pass over a group needs.
struct Pass {
  std::vector<bool> row_columns;  // Whether each is read. Empty stands for all, and the others may be NULL.
  std::vector<bool> state_columns;
  bool may_skip = false;        // Whether an evenly spread share of the rows will do.
  std::optional<size_t> share;  // The only one to read. Passes over different shares may run side by side.
};
/// Each call gives the rows and states of one group.
using GroupStream = std::function<void(const Pass&, const GroupVisitor&)>;

/// Threads: one at a time. Lifetime: the grouping outlives it.
class Groups {
 public:
  Groups(const Grouping& grouping, MemoryPool& pool);
  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;
  ~Groups() { own_pool_->stop_caching(); }

  const Grouping& grouping() const { return grouping_; }
  /// Without keys, there is one group even if nothing was added.
  size_t size() const { return table_.size(); }
  bool is_empty() const { return is_empty_; }
  /// What it has grown by since it was last cleared.
  size_t bytes() const;
  /// What it may need on top of that, to grow or to give its states. It is 0 if spilling would gain nothing.
  size_t headroom() const;
  /// Whether some call is (expr/state/holistic.h).
  bool is_holistic() const { return is_holistic_; }
  /// From how many batches on a group that fits should still go to output_of_large(), if ever.
  std::optional<size_t> batches_worth_passes() const;
  /// Whether groups are found without hashing.
  bool is_dense() const;
  bool keeps_rows() const;
  const std::vector<Type>& state_types() const { return state_types_; }

  /// Requires at least one row.
  void add(const GroupBatch& batch);
  /// As GroupTable::num_repeats.
  size_t num_repeats() const { return table_.num_repeats(); }

  Batch states(size_t begin, size_t count);
  /// States or results, as the grouping says.
  Batch output(size_t begin, size_t count);
  /// Whether several threads may call output() at once from now on. Requires that nothing more is added.
  bool prepare_for_many_readers();
  /// Calls `visit` with the states of all groups, in batches of at most `batch_size`.
  void for_each_states(size_t batch_size, const std::function<void(Batch)>& visit);
  /// The output for states of which no two have the same keys. Requires that there are no groups.
  Batch output_of_distinct(Batch states);
  /// The results of one group that need not fit in memory. Requires that there are no groups, and that `key` has one
  /// row. If the stream has shares, `run_jobs` reads them.
  Batch output_of_large(Batch key, const GroupStream& read, size_t num_shares, const RunJobs& run_jobs,
                        size_t work_bytes);
  /// Visits states that merge to the same effect, but in which no holistic call has more than `max_elements`.
  void cut_long_states(const Batch& states, size_t max_elements, const std::function<void(const Batch&)>& visit);

  void clear(size_t expected_size = 0);
  /// When nothing more will be added.
  void drop_index() { table_.drop_index(); }

 private:
  struct Call {
    const GroupingCall& spec;
    std::unique_ptr<Accumulator> accumulator;
    Holistic* holistic;                // The same, or null.
    Repeatable* repeatable;            // Likewise.
    std::vector<VectorPtr> constants;  // For each operand, one row of it or null.
    size_t first_state;
    size_t num_states;
  };

  RowGroups find_groups(const Batch& batch);
  /// Adds one row for each run of equal rows. False if the runs are not plain to see, or too short for that to pay.
  bool add_runs(const Batch& rows);
  /// Calls use(groups, operands, are_states) with what a call takes from a batch, if anything.
  template <typename Use>
  void with_operands(const Call& call, RowGroups groups, Columns columns, bool holds_states, Use use);
  void feed(const Call& call, const RowGroups& groups, Columns columns, bool holds_states);
  /// The columns of a holistic call, or with null, those of all other calls.
  Pass columns_of(const Holistic* holistic) const;
  ElementStream elements_for(const Call& call, const GroupStream& read, bool may_skip,
                             std::optional<size_t> share = std::nullopt);
  Batch piece_of_states(const Batch& states, size_t begin, size_t max_elements);

  const Grouping& grouping_;
  MemoryPoolPtr own_pool_;  // Which measures it.
  MemoryPool& pool_;
  GroupTable table_;
  std::vector<Call> calls_;
  std::vector<Type> state_types_;
  std::vector<size_t> shared_numbers_;  // Positions of numbers that several calls read, and so are decoded first.
  size_t num_counting_ = 0;             // Counts and averages, which can share one count of the rows.
  bool is_holistic_ = false;
  bool takes_runs_ = true;
  Backoff runs_{32};  // In batches.
  bool is_empty_ = true;
  mutable size_t bytes_when_empty_ = 0;
};

}  // namespace quern
