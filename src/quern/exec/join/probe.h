// exec/join/probe.h: the operators that stream a join's left side past a build, and that give the build's
// rows which did, or did not, find a match.
#pragma once

#include "quern/exec/join/matcher.h"
#include "quern/exec/join/sideways.h"

namespace quern {

/// For a row without a match, IN or ANY is NULL if a pair exists for which the test is NULL.
struct UnknownRules {
  /// A left row is doubtful if one of these is NULL. With none, every row is.
  std::vector<ExprPtr> probe_operands;
  MatchRules for_doubtful;  // Pairs those with any right row.
  MatchRules for_others;    // Pairs the others with the right rows that have a NULL operand. May be empty.
};

struct JoinProbeSpec {
  JoinType type = JoinType::kInner;
  Schema input;
  MatchRules rules;
  std::optional<UnknownRules> unknown;
  PairColumns output;  // A mark follows these.
  std::shared_ptr<const JoinBuildSpec> build;
  std::vector<ExprPtr> partition_keys;    // The left operands of the build's.
  bool is_partitioned_by_member = false;  // Whether that is the equality of an IN, which has no other condition.
  bool keeps_order = false;
};

/// Where a build stands among those that the same left rows meet in turn.
struct JoinSlice {
  bool is_one_of_several = false;
  bool is_last = true;
  /// An as-of join goes over its slices twice. The first time, it only finds each left row's nearest value.
  bool is_survey = false;
};

/// Whether what one slice finds for a left row matters to the next. If so, a probe of a slice that is not the last
/// hands on the rows that are still open, with what it knows of them in one more column, if it needs that.
bool carries_rows(const JoinProbeSpec& spec);

struct ProbeTarget {
  const JoinBuild& build;
  JoinSlice slice;
  /// Set if the build is a part of those of an IN, partitioned by the member: whether any part has a NULL.
  std::optional<bool> has_null_member;
  std::function<void(const Batch&)> carry;
};

/// The spec and the build must outlive these.
std::unique_ptr<Transform> make_join_probe(const JoinProbeSpec& spec, ProbeTarget target,
                                           const OperatorContext& context);
/// For after the probe: the flagged rows for a right semi join, and else the others, with NULLs for the left columns.
std::shared_ptr<SourceFactory> make_join_remainder(const JoinProbeSpec& spec, const JoinBuild& build);

}  // namespace quern
