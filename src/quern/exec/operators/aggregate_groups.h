// exec/operators/aggregate_groups.h: what one grouping computes, and a table of its groups with their accumulators.
//
// Three layouts of batch occur, each with the keys first: rows (then what the calls read), states (then the states of
// each call) and results (then a value for each call).
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "quern/exec/hash/group_table.h"
#include "quern/vector/value.h"

namespace quern {

struct GroupingCall {
  /// A position in the rows, or a constant.
  using Operand = std::variant<size_t, Value>;

  std::function<std::unique_ptr<Accumulator>(MemoryPool&)> make_accumulator;
  std::vector<Operand> operands;
  std::optional<size_t> filter;  // The position of a BOOLEAN.
  bool takes_states = false;     // Whether the operands are states to merge rather than arguments.
};

struct Grouping {
  std::vector<Type> row_types;
  size_t num_keys = 0;
  std::vector<GroupingCall> calls;
  bool gives_states = false;  // In place of results.
  bool is_merged = false;     // Whether the rows are its own states, each group once, and need only be kept.
  bool keeps_order = false;   // Whether the rows of one driver must reach their group in order.
};

/// Threads: one at a time. Lifetime: the grouping outlives it.
class Groups {
 public:
  Groups(const Grouping& grouping, MemoryPool& pool);

  size_t size() const { return table_.size(); }
  /// Whether groups are found without hashing.
  bool is_dense() const;
  bool keeps_rows() const;
  const std::vector<Type>& state_types() const { return state_types_; }

  /// Both require at least one row.
  void add_rows(const Batch& rows);
  void add_states(const Batch& states);

  Batch states(size_t begin, size_t count);
  /// States or results, as the grouping says.
  Batch output(size_t begin, size_t count);
  /// Calls `visit` with the states of all groups, in batches of at most `batch_size`.
  void for_each_states(size_t batch_size, const std::function<void(Batch)>& visit);
  /// The output for states of which no two have the same keys. Requires that there are no groups.
  Batch output_of_distinct(Batch states);

  void clear(size_t expected_size = 0);
  /// When nothing more will be added.
  void drop_index() { table_.drop_index(); }

 private:
  struct Call {
    const GroupingCall& spec;
    std::unique_ptr<Accumulator> accumulator;
    std::vector<VectorPtr> constants;  // For each operand, one row of it or null.
    size_t first_state;
    size_t num_states;
  };

  RowGroups find_groups(const Batch& batch);
  void feed(const Call& call, RowGroups groups, Columns columns);
  void merge(const RowGroups& groups, const Batch& states);

  const Grouping& grouping_;
  MemoryPool& pool_;
  GroupTable table_;
  std::vector<Call> calls_;
  std::vector<Type> state_types_;
  std::vector<size_t> shared_numbers_;  // Positions of numbers that several calls read, and so are decoded first.
};

}  // namespace quern
