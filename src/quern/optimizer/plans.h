// optimizer/plans.h: walks, copies and builds plans.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "quern/base/positions.h"
#include "quern/optimizer/expressions.h"
#include "quern/optimizer/rule_context.h"
#include "quern/plan/aggregate_nodes.h"
#include "quern/plan/join_nodes.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/walk.h"

namespace quern::optimizer {

using PlanRewriter = std::function<PlanPtr(const PlanPtr&)>;

/// These give the node itself if nothing changes.
PlanPtr replace_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs);
PlanPtr map_inputs(const PlanPtr& plan, const PlanRewriter& rewrite);
/// In the node's own expressions.
PlanPtr substitute(const PlanPtr& plan, const Substitution& substitution);
/// `rewrite` sees each node after its inputs, and returns a replacement or null.
PlanPtr rewrite_bottom_up(const PlanPtr& plan, const PlanRewriter& rewrite);

/// Among the node's own expressions.
bool any_expression(const PlanNode& node, const std::function<bool(const Expr&)>& test);
bool is_volatile(const PlanNode& node);

bool has_column(const Schema& schema, ColumnId id);
/// These two require that the column is there.
const Column& column_in(const Schema& schema, ColumnId id);
size_t field_of(const Scan& scan, ColumnId id);

Exprs exprs_of(const std::vector<Assignment>& assignments);
/// The column of the input that `id` merely repeats, if one of the assignments does so.
std::optional<ColumnId> column_below(const std::vector<Assignment>& assignments, ColumnId id);

/// The same plan, with new ids for the columns and subplans that it defines.
PlanPtr copy_with_new_ids(const PlanPtr& plan, ColumnIds& ids);
/// The same for a plan that is not used again, so that the definitions of its subplans need no copies.
PlanPtr give_up_ids(const PlanPtr& plan, ColumnIds& ids);
Schema with_new_ids(Schema columns, ColumnIds& ids);
SubplanId new_subplan_id(ColumnIds& ids);

/// These give the input itself where they would change nothing.
PlanPtr add_filter(PlanPtr input, Exprs conditions);
PlanPtr add_columns(PlanPtr input, const std::vector<Assignment>& assignments);
PlanPtr keep_columns(PlanPtr input, const Schema& columns);
/// Gives the input's columns, by position, the ids of `columns`.
PlanPtr rename_columns(PlanPtr input, const Schema& columns);

PlanPtr make_empty(Schema columns);
bool is_empty(const PlanNode& plan);
PlanPtr make_with(SubplanId id, std::string label, PlanPtr definition, PlanPtr body);
PlanPtr make_shared_read(SubplanId id, Schema columns, std::vector<size_t> positions);

/// A new column for the expression.
Assignment assign(ExprPtr expr, std::string name, ColumnIds& ids);
AggregateCall make_aggregate_call(std::string_view function, Exprs args, const RuleContext& context);

/// Adds the call unless an equal one is there, and returns the column of whichever computes it.
Column add_aggregate(std::vector<AggregateCall>& calls, AggregateCall call);

}  // namespace quern::optimizer
