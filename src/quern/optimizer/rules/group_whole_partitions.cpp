// Window(aggregates OVER (PARTITION BY keys))  =>  the input, joined to its own GROUP BY keys.
//
// Sound because the frame of each row is its whole group, and each row meets exactly that group. It spares the sort.
// The input is computed once and kept, unless it is a table that is kept already.
// A window without keys keeps the order of its rows, which a join may not, so exec/window/totals.h computes that.
#include "quern/connector/resident_source.h"
#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/whole_partitions.h"

namespace quern::optimizer {
namespace {

/// Fewer rows are sorted before two more pipelines have started.
constexpr double kMinRows = 10'000;

bool is_resident(const PlanNode& rows) {
  const auto* scan = rows.as<Scan>();
  return scan != nullptr && scan->filters.empty() && dynamic_cast<const ResidentSource*>(scan->source.get()) != nullptr;
}

}  // namespace

PlanPtr group_whole_partitions(const PlanPtr& plan, const RuleContext& context) {
  const auto* window = plan->as<Window>();
  if (window == nullptr || window->partition_by.empty() || !aggregates_whole_partitions(*window)) return nullptr;
  if (context.estimator.rows(plan->input()) < kMinRows) return nullptr;

  std::vector<Assignment> computed_keys;
  Exprs keys;
  for (const ExprPtr& key : window->partition_by) {
    if (!key->is_column()) computed_keys.push_back(assign(key, "partition", context.ids));
    keys.push_back(key->is_column() ? key : make_column(computed_keys.back().column));
  }
  const PlanPtr rows = add_columns(plan->input(), computed_keys);
  const Schema& columns = rows->output;

  std::vector<Assignment> group_keys;
  Exprs conditions;
  for (const ExprPtr& key : keys) {
    group_keys.push_back(assign(key, "partition", context.ids));
    conditions.push_back(context.factory.call(Role::kNotDistinct, {key, make_column(group_keys.back().column)}));
  }
  std::vector<AggregateCall> calls;
  for (const WindowCall& call : window->calls) calls.push_back(call.call);
  const auto join_groups = [&](const PlanPtr& all_rows, const PlanPtr& grouped_rows) {
    Substitution to_grouped;
    for (size_t i = 0; i < columns.size(); ++i) to_grouped[columns[i].id] = make_column(grouped_rows->output[i]);
    const PlanPtr groups = substitute(make_aggregate(grouped_rows, group_keys, calls), to_grouped);
    return keep_columns(make_join(JoinType::kLeft, all_rows, groups, conditions), plan->output);
  };

  const PlanPtr copy = copy_with_new_ids(rows, context.ids);
  if (is_resident(*rows)) return join_groups(rows, copy);
  const SubplanId id = new_subplan_id(context.ids);
  context.estimator.define(id, copy);
  const auto read = [&](const Schema& as) { return make_shared_read(id, as, first_positions(as.size())); };
  return make_with(id, "partitions", copy, join_groups(read(columns), read(with_new_ids(columns, context.ids))));
}

}  // namespace quern::optimizer
