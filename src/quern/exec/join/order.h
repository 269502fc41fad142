// exec/join/order.h: answers inequalities between the sides of a join without trying every pair.
//
// The rows of each group are sorted by one operand of the build, so each bound on it is a binary search. A bound on a
// second operand, as in `x BETWEEN low AND high`, is answered by a tree of maxima that skips the rows that fail it, or
// by another search if it rises with the first. So a probe row costs a logarithm for each of its matches. A search is
// exact, but what the tree passes must still be tested. Threads: immutable once the steps of its build have run.
#pragma once

#include <atomic>

#include "quern/exec/join/codes.h"
#include "quern/exec/join/rows.h"
#include "quern/exec/join/steps.h"

namespace quern {

/// `build` < `probe`, or <=, > or >=.
struct JoinBound {
  ExprPtr build;
  Role comparison = Role::kLess;
  ExprPtr probe;

  bool is_upper() const { return comparison == Role::kLess || comparison == Role::kLessEqual; }
  bool is_strict() const { return comparison == Role::kLess || comparison == Role::kGreater; }
};

struct JoinOrderSpec {
  std::vector<JoinBound> bounds;  // The first `num_sorted` have one build operand, and at most one follows.
  size_t num_sorted = 0;
  /// Whether only the row nearest to the one bound is wanted. The answer is then exact.
  bool nearest_only = false;

  /// Picks the bounds that narrow the most.
  static JoinOrderSpec choose(std::vector<JoinBound> bounds);
};

/// The places in a table's members that may match one probe row.
struct Candidates {
  uint32_t probe_row = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

class JoinOrder {
 public:
  /// Adds the steps that sort `members` within each group. `spec`, `starts` and `members` must outlive it.
  JoinOrder(const JoinOrderSpec& spec, const JoinRows& rows, Rows starts, std::span<uint32_t> members, JoinSteps& steps,
            MemoryPool& pool);

  /// The most that it takes while it is built, for rows that take `row_bytes` in all.
  static size_t estimate_bytes(const JoinOrderSpec& spec, size_t num_rows, size_t row_bytes);

  /// False if an operand failed on some row. That row may never be paired, so the error is the conditions' to raise.
  bool is_usable() const { return !has_failed_; }
  bool has_tree() const { return !tree_.empty(); }

  /// Narrows whole groups by the probe's operands, one column for each bound. If there is a tree, also writes what
  /// next_passing() needs for each probe row.
  void narrow(const Batch& operands, std::span<Candidates> candidates, uint64_t* thresholds, MemoryPool& pool) const;
  /// The first place from `begin` that passes the last bound, or one at or past `end`.
  size_t next_passing(size_t begin, size_t end, uint64_t threshold) const;

 private:
  /// One operand of the build, for each row.
  struct Operand {
    std::optional<OrderCoder> coder;
    PoolArray<uint64_t> codes;
    PoolArray<uint8_t> is_null;
  };

  void compute(const ExprPtr& expr, Operand& operand, const JoinRows& rows, JoinSteps& steps, MemoryPool& pool);
  void sort_groups(JoinSteps& steps);
  std::span<uint32_t> put_nulls_first(const uint32_t* start);
  void sort_large_group(std::span<uint32_t> members, JoinSteps& steps, MemoryPool& pool);
  void list_entries(Rows members, SortEntry* entries) const;
  void place_entries(const SortEntry* entries, std::span<uint32_t> members);
  void order_second(JoinSteps& steps, MemoryPool& pool);
  void plant_tree(JoinSteps& steps, MemoryPool& pool);
  static void search(const JoinBound& bound, const uint64_t* sorted, const uint64_t* codes,
                     std::span<Candidates> candidates);

  const JoinOrderSpec& spec_;
  Rows starts_;
  std::span<uint32_t> members_;
  RowReader code_reader_;  // Takes a code for a row of one column, so that the codes can be sorted as rows are.
  SortKeys code_keys_;
  std::mutex mutex_;
  std::vector<std::span<uint32_t>> large_groups_;
  Operand sorted_;
  Operand second_;
  PoolArray<uint64_t> codes_;         // Of the sorted operand, for each place.
  PoolArray<uint32_t> first_value_;   // For the first place of each group: that of its first row without a NULL.
  PoolArray<uint64_t> second_codes_;  // The same of the second operand, if those rise too. Otherwise there is a tree.
  std::atomic<bool> second_falls_ = false;
  std::vector<PoolArray<uint64_t>> tree_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace quern
