// A semi, anti or mark join that tests `x < y`  =>  the same join to max(y), for each value of the other right columns
// that it reads. Likewise `>` with min(y). This is what ANY, ALL and EXISTS with an inequality become.
//
// Sound because some y of a group passes just if its extreme does. Where the answer can be NULL, the rows in which y is
// NULL are a group of their own, whose extreme is NULL.
#include <utility>

#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/plan/join_types.h"

namespace quern::optimizer {
namespace {

constexpr double kMinRows = 10'000;
constexpr double kMinRowsForEachGroup = 8;

/// The position of the right side's operand, if the test is an inequality between the sides.
std::optional<size_t> right_operand(const Expr& test, const Join& join) {
  if (!is_inequality(test.role())) return std::nullopt;
  const std::optional<JoinKey> sides =
      as_join_key(test.args[0], test.args[1], ids_of(join.left()->output), ids_of(join.right()->output));
  if (!sides || !is_safe(*sides->right) || sides->right->type.is_nested()) return std::nullopt;
  return sides->right == test.args[0] ? 0 : 1;
}

/// `test` is the membership, or else one of the conditions.
PlanPtr with_extremes(const Join& original, const ExprPtr& test, const RuleContext& context) {
  const std::optional<size_t> position = right_operand(*test, original);
  if (!position) return nullptr;
  const ExprPtr& operand = test->args[*position];
  ColumnSet read;
  for (const ExprPtr& condition : original.conditions) {
    if (condition != test) collect_columns(*condition, read);
  }
  std::vector<Assignment> keys;
  Substitution grouped;
  for (const Column& column : original.right()->output) {
    if (!read.contains(column.id)) continue;
    if (!equal_means_identical(column.type)) return nullptr;
    keys.push_back(assign(make_column(column), column.name, context.ids));
    grouped[column.id] = make_column(keys.back().column);
  }
  const double num_groups = context.estimator.groups(original.right(), exprs_of(keys));
  if (num_groups * kMinRowsForEachGroup > context.estimator.rows(original.right())) return nullptr;
  if (original.membership)
    keys.push_back(assign(context.factory.call(Role::kIsNull, {operand}), "is_null", context.ids));

  const Role role = *position == 1 ? test->role() : mirrored(test->role());
  AggregateCall extreme =
      make_aggregate_call(role == Role::kLess || role == Role::kLessEqual ? "max" : "min", {operand}, context);
  if (extreme.column.type != operand->type) return nullptr;
  Exprs args = test->args;
  args[*position] = make_column(extreme.column);
  Join join = original;
  join.edit_expressions(
      [&](ExprPtr& expr) { expr = expr == test ? with_args(test, args) : substitute(expr, grouped); });
  join.inputs[1] = make_aggregate(original.right(), std::move(keys), {std::move(extreme)});
  return make_plan(std::move(join));
}

}  // namespace

PlanPtr compare_with_extremes(const PlanPtr& plan, const RuleContext& context) {
  const auto* join = plan->as<Join>();
  if (join == nullptr || !only_tests_existence(join->type) || is_volatile(*join) ||
      context.estimator.rows(join->right()) < kMinRows)
    return nullptr;
  for (const ExprPtr& test : join->membership ? Exprs{join->membership} : join->conditions) {
    if (PlanPtr reduced = with_extremes(*join, test, context)) return reduced;
  }
  return nullptr;
}

}  // namespace quern::optimizer
