// optimizer/unnest/correlation.h: which parts of a dependent join's right side depend on the left row.
#pragma once

#include <map>
#include <set>

#include "quern/optimizer/plans.h"

namespace quern::optimizer {

class Correlation {
 public:
  /// `outer` are the left side's columns. Ask about the whole right side first: it defines the subplans.
  explicit Correlation(const Schema& outer) : outer_(ids_of(outer)) {}

  bool in(const Expr& expr) const { return reads_any(expr, outer_); }
  /// In the node or below it.
  bool in(const PlanPtr& plan);
  bool in_subplan(SubplanId id) const { return subplans_.contains(id); }
  const ColumnSet& outer() const { return outer_; }

  /// An inner join with correlated conditions as a filter of those over a join on the rest. Null for other nodes.
  PlanPtr lift_conditions(const PlanNode& plan) const;

 private:
  bool visit(const PlanPtr& plan);

  ColumnSet outer_;
  std::set<SubplanId> subplans_;
  std::map<PlanPtr, bool> nodes_;
};

}  // namespace quern::optimizer
