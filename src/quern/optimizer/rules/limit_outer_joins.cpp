// Limit(count, offset) over a left join, perhaps sorted by left columns  =>  the same, with only the first
// count + offset rows of the left side.
//
// Sound because each left row gives at least one row, with the same sort keys. It runs before joins are ordered, so
// that the few rows are built, and filter the scans of the other side.
#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

constexpr double kLeastReduction = 4;

bool keeps_each_left_row(const Join& join) {
  return join.type == JoinType::kLeft || join.type == JoinType::kSingle || join.type == JoinType::kMark;
}

/// Null unless the limit gets below a join.
PlanPtr limit_below_join(const PlanPtr& plan, std::vector<SortKey> keys, uint64_t count, const RuleContext& context) {
  if (plan->as<With>()) {
    PlanPtr body = limit_below_join(plan->inputs[1], std::move(keys), count, context);
    return body ? plan->with_inputs({plan->inputs[0], std::move(body)}) : nullptr;
  }
  const auto* project = plan->as<Project>();
  const auto* join = plan->as<Join>();
  if (project == nullptr && (join == nullptr || !keeps_each_left_row(*join))) return nullptr;
  if (!keys.empty() && is_volatile(*plan)) return nullptr;  // nextval() would count the sorted rows instead.
  const PlanPtr& input = plan->inputs[0];
  const ColumnSet columns = ids_of(input->output);
  const Substitution definitions = project != nullptr ? definitions_of(project->assignments) : Substitution();
  for (SortKey& key : keys) {
    if (key.expr->is_volatile || !is_worth_substituting(*key.expr, definitions)) return nullptr;
    key.expr = substitute(key.expr, definitions);
    if (!reads_only(*key.expr, columns)) return nullptr;
  }
  std::vector<PlanPtr> inputs = plan->inputs;
  inputs[0] = limit_below_join(input, keys, count, context);
  if (!inputs[0]) {
    if (join == nullptr || context.estimator.rows(input) < kLeastReduction * static_cast<double>(count)) return nullptr;
    inputs[0] = make_limit(keys.empty() ? input : make_sort(input, std::move(keys)), count, 0);
  }
  return plan->with_inputs(std::move(inputs));
}

/// Looks for the sort, which projections may hide.
PlanPtr limit_rows_of(const PlanPtr& plan, uint64_t count, const RuleContext& context) {
  const auto* sort = plan->as<Sort>();
  if (sort == nullptr && !plan->as<Project>()) return limit_below_join(plan, {}, count, context);
  PlanPtr input = sort != nullptr ? limit_below_join(plan->input(), sort->keys, count, context)
                                  : limit_rows_of(plan->input(), count, context);
  return input ? plan->with_input(std::move(input)) : nullptr;
}

}  // namespace

PlanPtr limit_outer_joins(const PlanPtr& plan, const RuleContext& context) {
  const auto* limit = plan->as<Limit>();
  uint64_t count = 0;
  if (limit == nullptr || !limit->count || __builtin_add_overflow(*limit->count, limit->offset, &count)) return nullptr;
  PlanPtr input = limit_rows_of(plan->input(), count, context);
  return input ? plan->with_input(std::move(input)) : nullptr;
}

}  // namespace quern::optimizer
