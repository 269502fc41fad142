// TopN over a wide scan  =>  the same over the rows whose keys a TopN of the keys alone has found. That join's filters
// let the scan decode the other columns only in the few pages that hold such a row.
//
// Sound because both runs keep the same keys, and the join keeps the order of all rows that have them, so ties are
// settled as before.
#include <algorithm>

#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

constexpr double kMinTableRows = 500'000;
constexpr double kMaxKeptShare = 1e-3;  // Of the values of some key.
constexpr double kMinWidthRatio = 4;    // Of the columns that can wait, to the keys that are read twice.

/// The scan below a chain of projections, or null.
const Scan* scan_below(const PlanNode& plan) {
  return plan.as<Project>() ? scan_below(*plan.input()) : plan.as<Scan>();
}

}  // namespace

PlanPtr load_late(const PlanPtr& plan, const RuleContext& context) {
  const auto* top = plan->as<TopN>();
  const Scan* scan = top != nullptr ? scan_below(*top->input()) : nullptr;
  if (scan == nullptr || context.estimator.table_rows(plan) < kMinTableRows || !is_repeatable(*top->input()))
    return nullptr;

  Schema keys;
  ColumnSet scanned_keys;
  double most_values = 0;
  for (const SortKey& key : top->keys) {
    const bool has_filter = key.expr->is_column() && !key.expr->type.is_nested();
    const std::optional<ScanColumn> origin =
        has_filter ? trace_to_scan(top->input(), key.expr->column.id) : std::nullopt;
    if (key.expr->is_volatile) return nullptr;
    if (!origin || !scanned_keys.insert(origin->column).second) continue;
    keys.push_back(key.expr->column);
    most_values = std::max(most_values, context.estimator.column(top->input(), key.expr->column.id).distinct);
  }
  if (keys.empty() || static_cast<double>(top->count) > kMaxKeptShare * most_values) return nullptr;

  const PlanPtr first_keys = prune_columns(copy_with_new_ids(make_project(plan, pass_on(keys)), context.ids), context);
  const Scan* narrow = nullptr;
  for_each_node(*first_keys, [&](const PlanNode& node) { narrow = node.as<Scan>(); });
  if (width_of(scan->columns) - width_of(narrow->columns) < kMinWidthRatio * width_of(keys)) return nullptr;

  Exprs same_keys;
  for (size_t i = 0; i < keys.size(); ++i) {
    same_keys.push_back(
        context.factory.call(Role::kNotDistinct, {make_column(keys[i]), make_column(first_keys->output[i])}));
  }
  return plan->with_input(make_ordered_join(JoinType::kSemi, top->input(), first_keys, std::move(same_keys), true));
}

}  // namespace quern::optimizer
