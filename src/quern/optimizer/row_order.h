// optimizer/row_order.h: where the order of rows matters, and how it is brought back.
#pragma once

#include "quern/optimizer/plans.h"

namespace quern::optimizer {

/// Whether the node's values, and not just their order, depend on the order of its input.
bool observes_order(const PlanNode& node);
/// Whether the node's order follows from that of its inputs.
bool passes_order_on(const PlanNode& node);

/// A join that gives its rows in the order of its left side if `keeps_order`.
PlanPtr make_ordered_join(JoinType type, PlanPtr left, PlanPtr right, Exprs conditions, bool keeps_order);

/// The input, with each row's position as a last column.
PlanPtr number_rows(PlanPtr input, const RuleContext& context);
/// Sorts a plan that was made from such rows by their positions.
PlanPtr restore_order(PlanPtr plan, const PlanNode& numbered);

}  // namespace quern::optimizer
