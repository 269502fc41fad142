// Window(aggregates OVER (PARTITION BY keys))  =>  the input, computed once, joined to its own GROUP BY keys.
//
// Sound because the frame of each row is its whole group, and each row meets exactly that group. It spares the sort.
// A window without keys keeps the order of its rows, which a join may not, so exec/window/totals.h computes that.
#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/plan/whole_partitions.h"

namespace quern::optimizer {
namespace {

/// Fewer rows are sorted before two more pipelines have started.
constexpr double kMinRows = 10'000;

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
  const PlanPtr stored = copy_with_new_ids(rows, context.ids);
  const Schema grouped = with_new_ids(columns, context.ids);
  const SubplanId id = new_subplan_id(context.ids);
  context.estimator.define(id, stored);

  std::vector<Assignment> group_keys;
  Exprs conditions;
  for (const ExprPtr& key : keys) {
    group_keys.push_back(assign(key, "partition", context.ids));
    conditions.push_back(context.factory.call(Role::kNotDistinct, {key, make_column(group_keys.back().column)}));
  }
  std::vector<AggregateCall> calls;
  for (const WindowCall& call : window->calls) calls.push_back(call.call);
  Substitution to_grouped;
  for (size_t i = 0; i < columns.size(); ++i) to_grouped[columns[i].id] = make_column(grouped[i]);
  const auto read = [&](const Schema& as) { return make_shared_read(id, as, first_positions(as.size())); };
  const PlanPtr groups = substitute(make_aggregate(read(grouped), std::move(group_keys), std::move(calls)), to_grouped);
  const PlanPtr joined = make_join(JoinType::kLeft, read(columns), groups, std::move(conditions));
  return make_with(id, "partitions", stored, keep_columns(joined, plan->output));
}

}  // namespace quern::optimizer
