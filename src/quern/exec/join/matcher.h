// exec/join/matcher.h: finds the pairs of a probe batch and one table of a build that match.
//
// Each call does a bounded amount of work, however many rows a key has. Threads: one for each driver.
#pragma once

#include "quern/exec/join/columns.h"
#include "quern/expr/evaluator.h"

namespace quern {

enum class MatchGoal : uint8_t {
  kAllPairs,
  kProbeRows,  // Only which probe rows have a match, so a row's search ends at its first.
  kBuildRows,  // Only the build's flags.
};

struct MatchRule {
  size_t table = 0;
  MatchGoal goal = MatchGoal::kAllPairs;
  bool notes_matches = true;  // Whether JoinMatcher::matched() will be asked.
  std::vector<ExprPtr> probe_keys;
  ExprPtr residual;  // If given, it is TRUE for a pair that matches.
  ExprPtr unknown;   // If given, it is NULL for a pair that matches.
};

/// Two rows match if they do by any of these. Where all pairs are wanted, no pair passes two.
using MatchRules = std::vector<MatchRule>;

/// Two arrays of uint32_t, in the order of the probe rows. `build` is absent if the table needs no rows.
struct JoinPairs {
  Buffer probe;
  Buffer build;
  size_t size = 0;
};

/// Drops some of the pairs that have passed a rule, before they count as matches.
using PairSieve = std::function<void(JoinPairs&)>;

class JoinMatcher {
 public:
  JoinMatcher(const MatchRule& rule, const JoinBuild& build, const Schema& probe, const OperatorContext& context);

  const JoinTable& table() const { return table_; }

  /// `probe` must stay valid until is_done(). `wanted`, if given, has a bit for each row that is to be matched.
  void start(const Batch& probe, const uint64_t* wanted = nullptr);
  bool is_done() const { return first_pairs_.size == 0 && candidates_.empty(); }
  /// Some more pairs, perhaps none. It sets the flags of their build rows, if the build has flags. Requires !is_done().
  JoinPairs next(const PairSieve& sieve);
  /// A bit for each probe row that has a match. Requires is_done(); the caller may change the bits.
  uint64_t* matched();

 private:
  const JoinOrderSpec& order_spec() const { return build_.spec().tables[rule_.table].order; }
  void look_up(const Batch& keys, uint32_t* found);
  bool look_up_by_entry(const Vector& key, uint32_t* found);
  void start_from_bitmap(const Batch& keys, const uint64_t* wanted);
  void start_groups(const JoinPairs& groups);
  void narrow_candidates();
  JoinPairs expand();
  void add_short_runs(JoinPairs& pairs, size_t capacity);
  size_t list_members(Candidates& candidates, size_t limit, uint32_t* numbers) const;
  void test(JoinPairs& pairs);
  Batch pair_batch(const JoinPairs& pairs);

  const MatchRule& rule_;
  const JoinBuild& build_;
  const JoinTable& table_;
  MemoryPool& pool_;
  size_t batch_size_;
  Evaluator keys_;
  std::optional<Evaluator> bounds_;
  PairColumns tested_;
  std::optional<Predicate> residual_;
  std::optional<Predicate> residual_if_narrowed_;  // Without the bounds that a search has settled.
  std::optional<Evaluator> unknown_;

  // What was found for the entries of the latest dictionary key.
  VectorPtr dictionary_;
  size_t dictionary_rows_ = 0;
  PoolArray<uint32_t> found_for_entry_;

  const Batch* probe_ = nullptr;
  JoinPairs first_pairs_;  // All there are, if the table has no groups.
  PoolArray<Candidates> candidates_;
  bool is_narrowed_ = false;
  size_t cursor_ = 0;
  size_t num_unfinished_ = 0;       // The candidates, moved to the front, that the next sweep takes up again.
  size_t quota_ = 0;                // The pairs that a probe row gets in this sweep.
  PoolArray<uint64_t> thresholds_;  // Empty unless the order's tree is in use.
  PoolArray<uint8_t> has_match_;    // Empty if matched_ is already set.
  PoolArray<uint64_t> matched_;
};

/// A matcher for each of some rules, one after another. The calls mean the same.
class JoinSearch {
 public:
  JoinSearch(const MatchRules& rules, const JoinBuild& build, const Schema& probe, const OperatorContext& context);

  /// Whether its tables have no rows.
  bool is_futile() const;
  /// `wanted` too must stay valid until is_done().
  void start(const Batch& probe, const uint64_t* wanted = nullptr);
  bool is_done() const { return matchers_[current_]->is_done(); }
  JoinPairs next(const PairSieve& sieve = nullptr);
  /// Once for each batch.
  uint64_t* matched();

 private:
  void skip_finished();

  std::vector<std::unique_ptr<JoinMatcher>> matchers_;
  size_t current_ = 0;
  const Batch* probe_ = nullptr;
  const uint64_t* wanted_ = nullptr;
};

/// Keeps the pairs for which keep(index) holds, without a branch.
template <typename Keep>
void keep_pairs(JoinPairs& pairs, Keep keep) {
  uint32_t* probe = pairs.probe.as<uint32_t>();
  uint32_t* build = pairs.build.as<uint32_t>();
  size_t num_kept = 0;
  for (size_t i = 0, size = pairs.size; i < size; ++i) {
    const bool is_kept = keep(i);
    probe[num_kept] = probe[i];
    build[num_kept] = build[i];
    num_kept += is_kept;
  }
  pairs.size = num_kept;
}

}  // namespace quern
