// Marks the joins that stand for a subquery in an expression, where their left rows have an order and something above
// can tell it. Whoever wrote no join expects none to shuffle the rows.
//
// It runs first, while those are still the only single and mark joins. Later rules carry the mark along, or sort.
#include <algorithm>
#include <set>
#include <utility>

#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

bool may_have_order(const PlanNode& plan) {
  if (const auto* join = plan.as<Join>()) return join->keeps_order;
  if (const auto* values = plan.as<Values>()) return values->rows.size() > 1;
  if (plan.inputs.empty() || plan.as<Sort>() || plan.as<TopN>() || plan.as<Window>() || plan.as<Unnest>() ||
      plan.as<UnionAll>() || plan.as<Recursive>())
    return true;
  return passes_order_on(plan) && may_have_order(*plan.inputs.back());
}

class Marker {
 public:
  PlanPtr mark(const PlanPtr& plan, bool is_observed) {
    if (const auto* read = plan->as<SharedRead>(); read != nullptr && is_observed) observed_.insert(read->id);
    if (const auto* with = plan->as<With>()) {
      PlanPtr body = mark(plan->inputs[1], is_observed);
      return replace_inputs(plan, {mark(plan->inputs[0], observed_.contains(with->id)), std::move(body)});
    }
    const auto* join = plan->as<Join>();
    if (is_observed && join != nullptr && (join->type == JoinType::kSingle || join->type == JoinType::kMark))
      return mark_join(*join);
    // The rows of one round have no order, so that no round pays for one.
    const bool observes_inputs =
        observes_order(*plan) || (is_observed && passes_order_on(*plan) && !plan->as<Recursive>());
    return map_inputs(plan, [&](const PlanPtr& input) { return mark(input, observes_inputs); });
  }

 private:
  PlanPtr mark_join(const Join& original) {
    const auto join = std::make_shared<Join>(original);
    join->inputs = {mark(original.left(), true), mark(original.right(), false)};
    join->keeps_order = may_have_order(*join->left());
    return join;
  }

  std::set<SubplanId> observed_;
};

}  // namespace

PlanPtr keep_row_order(const PlanPtr& plan, const RuleContext&) { return Marker().mark(plan, true); }

}  // namespace quern::optimizer
