// exec/operators/filter.h: drops the rows that fail a predicate or a sideways filter.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/row_nodes.h"

namespace quern {

Stream lower_filter(const Filter& filter, const Demand& demand, Lowering& lowering);

/// Keeps the rows that pass the predicate, and the columns that are in `kept`.
void add_filter(Stream& stream, const PlanNode& node, const ExprPtr& predicate, const ColumnSet& kept);
/// For sources that do not apply sideways filters themselves. Filters on columns that the stream lacks are left out.
/// Unless they may rest, every row that fails one is dropped.
void add_sideways_filters(Stream& stream, const PlanNode& node, const std::vector<SidewaysFilter>& filters,
                          bool may_rest = true);

}  // namespace quern
