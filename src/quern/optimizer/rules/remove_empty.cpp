// Replaces what can give no rows by an empty table, and drops the empty inputs of a union.
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

bool gives_no_rows(const PlanNode& plan) {
  if (const auto* join = plan.as<Join>()) {
    return (is_empty(*join->left()) && !keeps_unmatched(join->type, 1)) ||
           (is_empty(*join->right()) && !keeps_unmatched(join->type, 0));
  }
  if (const auto* aggregate = plan.as<Aggregate>())
    return is_empty(*plan.input()) && !has_empty_grouping_set(*aggregate);
  if (const auto* limit = plan.as<Limit>()) return limit->count == 0 || is_empty(*plan.input());
  const bool needs_rows = plan.as<Filter>() || plan.as<Project>() || plan.as<Sort>() || plan.as<TopN>() ||
                          plan.as<Window>() || plan.as<Unnest>() || plan.as<With>();
  return needs_rows && is_empty(*plan.inputs.back());
}

}  // namespace

PlanPtr remove_empty(const PlanPtr& plan, const RuleContext&) {
  if (!plan->as<UnionAll>()) return gives_no_rows(*plan) ? make_empty(plan->output) : nullptr;
  std::vector<PlanPtr> inputs = plan->inputs;
  std::erase_if(inputs, [](const PlanPtr& input) { return is_empty(*input); });
  if (inputs.empty()) return make_empty(plan->output);
  return inputs.size() == 1 ? rename_columns(inputs.front(), plan->output) : replace_inputs(plan, std::move(inputs));
}

}  // namespace quern::optimizer
