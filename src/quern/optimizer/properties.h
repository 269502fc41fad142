// optimizer/properties.h: facts about plans that hold whatever the data. False always means "not known".
#pragma once

#include "quern/optimizer/plans.h"
#include "quern/plan/join_types.h"

namespace quern::optimizer {

/// Whether no two rows agree in all of `columns`. For no columns: whether there is at most one row.
bool is_unique_on(const PlanNode& plan, const ColumnSet& columns);
bool has_exactly_one_row(const PlanNode& plan);
/// Whether no left row can match two right rows.
bool matches_at_most_once(const Join& join);
/// Whether a second run costs no more than the first, and gives the same rows.
bool is_repeatable(const PlanNode& plan);

/// Whether it has a row even for no input.
bool has_empty_grouping_set(const Aggregate& aggregate);
/// The key columns that no grouping set replaces by NULL.
ColumnSet keys_in_every_set(const Aggregate& aggregate);
/// The columns that a window is partitioned by.
ColumnSet partition_columns(const Window& window);

struct ScanColumn {
  PlanPtr scan;
  ColumnId column = 0;
};
/// The scan that the column comes from, if dropping its rows that have some value drops just the plan's that have it.
std::optional<ScanColumn> trace_to_scan(const PlanPtr& plan, ColumnId column);

JoinConditions split_conditions(const Join& join);
/// The type that gives the same rows with the sides swapped.
std::optional<JoinType> flipped(JoinType type);
/// Requires that its type has such a twin. The columns and the rows may change their order.
Join flipped(Join join);

}  // namespace quern::optimizer
