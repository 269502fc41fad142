// optimizer/unnest/decorrelate.h: turns a plan that runs for each outer row into one that runs once for all of them.
//
// The outer columns that the plan reads are its parameters, and their distinct values its domain. The new plan has a
// column for each parameter; its rows for one member of the domain are those that the old plan gave for it. (Neumann
// and Kemper, "Unnesting Arbitrary Queries", 2015.) Where a filter equates every parameter with a value of the plan's
// own, those values stand in for the domain, which then need not be computed.
#pragma once

#include "quern/optimizer/plans.h"

namespace quern::optimizer {

struct Decorrelated {
  PlanPtr outer;  // Both give at least the columns that they gave before.
  PlanPtr inner;
  Exprs conditions;  // Pair each outer row with its inner rows.
  /// Set if the domain is needed. Both sides then read this subplan, and the caller must define it above them.
  PlanPtr shared;
  SubplanId shared_id = 0;
};

/// `inner` holds no dependent join.
Decorrelated decorrelate(PlanPtr outer, PlanPtr inner, const RuleContext& context);

struct OuterAggregate {
  Decorrelated sides;              // To be left-joined.
  std::vector<Assignment> values;  // The aggregate's columns, from those of that join.
};

/// For an aggregate without keys, whose row for no input is made up after the join.
OuterAggregate decorrelate_aggregate(PlanPtr outer, const Aggregate& inner, const RuleContext& context);

}  // namespace quern::optimizer
