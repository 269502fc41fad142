// Limit(count, offset) over a left join, perhaps sorted by left columns  =>  the same, with only the first
// count + offset rows of the left side.
//
// Sound because each left row gives at least one row, with the same sort keys. It runs before joins are ordered, so
// that the few rows are built, and filter the scans of the other side. So that the pages of one query neither overlap
// nor leave rows out, the join's rows are put in the order of its left side, and no choice here depends on the offset.
#include <algorithm>
#include <utility>

#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

constexpr double kLeastReduction = 4;

struct Page {
  double size;
  uint64_t end;
};

bool keeps_each_left_row(const Join& join) {
  return join.type == JoinType::kLeft || join.type == JoinType::kSingle || join.type == JoinType::kMark;
}

/// Whether the matches of a page of left rows would cost more than a plain join, which stops when it has enough.
bool has_many_matches(const PlanPtr& join, Page page, Estimator& estimator) {
  const double matches = estimator.rows(join) / std::max(estimator.rows(join->inputs[0]), 1.0);
  return page.size * (matches - 1) > kLeastReduction * estimator.rows(join->inputs[1]);
}

/// The plan's rows up to the end of the page, in the order of the keys. Null unless the limit gets below a join.
PlanPtr limit_below_join(const PlanPtr& plan, std::vector<SortKey> keys, Page page, const RuleContext& context) {
  if (plan->as<With>()) {
    PlanPtr body = limit_below_join(plan->inputs[1], std::move(keys), page, context);
    return body ? plan->with_inputs({plan->inputs[0], std::move(body)}) : nullptr;
  }
  const auto* project = plan->as<Project>();
  const auto* join = plan->as<Join>();
  if (project == nullptr && (join == nullptr || !keeps_each_left_row(*join))) return nullptr;
  if (!keys.empty() && is_volatile(*plan)) return nullptr;  // nextval() would count the sorted rows instead.
  if (keys.empty() && join != nullptr && has_many_matches(plan, page, context.estimator)) return nullptr;
  const PlanPtr& input = plan->inputs[0];
  const ColumnSet columns = ids_of(input->output);
  const Substitution definitions = project != nullptr ? definitions_of(project->assignments) : Substitution();
  for (SortKey& key : keys) {
    if (key.expr->is_volatile || !is_worth_substituting(*key.expr, definitions)) return nullptr;
    key.expr = substitute(key.expr, definitions);
    if (!reads_only(*key.expr, columns)) return nullptr;
  }
  PlanPtr first_rows = limit_below_join(input, keys, page, context);
  if (join == nullptr) return first_rows ? plan->with_input(std::move(first_rows)) : nullptr;
  if (!first_rows) {
    if (context.estimator.rows(input) < kLeastReduction * page.size) return nullptr;
    first_rows = make_limit(keys.empty() ? input : make_sort(input, std::move(keys)), page.end, 0);
  }
  if (join->keeps_order) return plan->with_inputs({std::move(first_rows), join->right()});
  const PlanPtr numbered = number_rows(std::move(first_rows), context);
  PlanPtr ordered = restore_order(plan->with_inputs({numbered, join->right()}), *numbered);
  return keep_columns(make_limit(std::move(ordered), page.end, 0), plan->output);
}

/// Looks for the sort, which projections may hide.
PlanPtr limit_rows_of(const PlanPtr& plan, Page page, const RuleContext& context) {
  if (const auto* sort = plan->as<Sort>()) return limit_below_join(plan->input(), sort->keys, page, context);
  if (!plan->as<Project>()) return limit_below_join(plan, {}, page, context);
  PlanPtr input = limit_rows_of(plan->input(), page, context);
  return input ? plan->with_input(std::move(input)) : nullptr;
}

}  // namespace

PlanPtr limit_outer_joins(const PlanPtr& plan, const RuleContext& context) {
  const auto* limit = plan->as<Limit>();
  uint64_t end = 0;
  if (limit == nullptr || !limit->count || __builtin_add_overflow(*limit->count, limit->offset, &end)) return nullptr;
  PlanPtr input = limit_rows_of(plan->input(), {static_cast<double>(*limit->count), end}, context);
  return input ? plan->with_input(std::move(input)) : nullptr;
}

}  // namespace quern::optimizer
