// Gives a join the simplest type that means the same, and turns those that favour their right side around, so that
// other rules meet fewer kinds.
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {

PlanPtr simplify_joins(const PlanPtr& plan, const RuleContext&) {
  const auto* original = plan->as<Join>();
  if (original == nullptr || original->type == JoinType::kInner || original->is_dependent) return nullptr;
  Join join = *original;
  if (favours_right(join.type)) return keep_columns(make_plan(flipped(std::move(join))), plan->output);
  if (join.type == JoinType::kSingle && matches_at_most_once(join)) join.type = JoinType::kLeft;
  if (join.type == JoinType::kSingle && join.conditions.empty() && !has_exactly_one_row(*join.left())) {
    // Checked once, the one row can be joined wherever it serves best.
    join.inputs[1] = make_join(JoinType::kSingle, make_values({}, {{}}), join.right(), {});
    join.type = JoinType::kInner;
  }
  if (join.type == JoinType::kLeft && join.conditions.empty() && has_exactly_one_row(*join.right())) {
    join.type = JoinType::kInner;
  }
  const bool any_row_does = only_tests_existence(join.type) && join.conditions.empty() && !join.membership;
  if (any_row_does && !is_unique_on(*join.right(), {})) {
    join.inputs[1] = make_limit(join.right(), 1, 0);
  } else if (join.type == original->type) {
    return nullptr;
  }
  return make_plan(std::move(join));
}

}  // namespace quern::optimizer
