#include "quern/optimizer/unnest/correlation.h"

namespace quern::optimizer {

bool Correlation::in(const PlanPtr& plan) {
  const auto found = nodes_.find(plan);
  return found != nodes_.end() ? found->second : visit(plan);
}

bool Correlation::visit(const PlanPtr& plan) {
  const auto* with = plan->as<With>();
  const auto* read = plan->as<SharedRead>();
  bool found =
      read != nullptr ? in_subplan(read->id) : any_expression(*plan, [&](const Expr& expr) { return in(expr); });
  for (size_t i = 0; i < plan->inputs.size(); ++i) {
    if (!visit(plan->inputs[i])) continue;
    found = true;
    if (with != nullptr && i == 0) subplans_.insert(with->id);
  }
  const auto* recursive = plan->as<Recursive>();
  if (found && recursive != nullptr && subplans_.insert(recursive->id).second) visit(plan->inputs[1]);
  return nodes_[plan] = found;
}

PlanPtr Correlation::lift_conditions(const PlanNode& plan) const {
  const auto* join = plan.as<Join>();
  if (join == nullptr || join->type != JoinType::kInner) return nullptr;
  if (!any_expression(plan, [&](const Expr& expr) { return in(expr); })) return nullptr;
  Exprs kept;
  Exprs lifted;
  for (const ExprPtr& condition : join->conditions) {
    (in(*condition) || condition->can_fail ? lifted : kept).push_back(condition);
  }
  return add_filter(make_join(JoinType::kInner, join->left(), join->right(), std::move(kept)), std::move(lifted));
}

}  // namespace quern::optimizer
