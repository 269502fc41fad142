// exec/operators/join_probe.h: the operators that stream a join's left side past its build, and that give the build's
// rows which did, or did not, find a match.
#pragma once

#include "quern/exec/operators/join_matcher.h"
#include "quern/exec/operators/join_sideways.h"

namespace quern {

/// For a row without a match, IN or ANY is NULL if a pair exists for which the test is NULL.
struct UnknownRules {
  /// A left row is doubtful if one of these is NULL. With none, every row is.
  std::vector<ExprPtr> probe_operands;
  MatchRule for_doubtful;               // Pairs those with any right row.
  std::optional<MatchRule> for_others;  // Pairs the others with the right rows that have a NULL operand.
};

struct JoinProbeSpec {
  JoinType type = JoinType::kInner;
  Schema input;
  MatchRule rule;
  std::optional<UnknownRules> unknown;
  PairColumns output;  // A mark follows these.
  std::shared_ptr<const JoinBuild> build;
};

std::shared_ptr<TransformFactory> make_join_probe(std::shared_ptr<const JoinProbeSpec> spec);
/// For after the probe: the flagged rows for a right semi join, and else the others, with NULLs for the left columns.
std::shared_ptr<SourceFactory> make_join_remainder(std::shared_ptr<const JoinProbeSpec> spec);

}  // namespace quern
