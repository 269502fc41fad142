// Moves a limit below projections, where it can meet a sort, and copies it into the inputs of a union.
#include "quern/expr/sequence_calls.h"
#include "quern/optimizer/plans.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

PlanPtr push_limit(const Limit& limit, const PlanPtr& input) {
  const bool numbers_skipped_rows = limit.offset > 0 && any_expression(*input, advances_sequence);
  if (input->as<Project>() && !numbers_skipped_rows) return input->with_input(push_limit(limit, input->input()));
  if (input->as<With>()) return input->with_inputs({input->inputs[0], push_limit(limit, input->inputs[1])});
  Limit each;
  if (!input->as<UnionAll>() || !limit.count ||
      __builtin_add_overflow(*limit.count, limit.offset, &each.count.emplace())) {
    return limit.with_input(input);
  }
  // Only a sort gains: any other branch stops when the limit above has its rows.
  return limit.with_input(map_inputs(input, [&](const PlanPtr& branch) {
    const PlanNode* node = branch.get();
    while (node->as<Project>()) node = node->input().get();
    return node->as<Sort>() ? push_limit(each, branch) : branch;
  }));
}

}  // namespace

PlanPtr push_limits(const PlanPtr& plan, const RuleContext&) {
  const auto* limit = plan->as<Limit>();
  return limit != nullptr ? push_limit(*limit, plan->input()) : nullptr;
}

}  // namespace quern::optimizer
