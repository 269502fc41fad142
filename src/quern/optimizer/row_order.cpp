#include "quern/optimizer/row_order.h"

#include <algorithm>
#include <utility>

#include "quern/expr/sequence_calls.h"

namespace quern::optimizer {

bool observes_order(const PlanNode& node) {
  if (const auto* aggregate = node.as<Aggregate>()) {
    return std::ranges::any_of(aggregate->aggregates, [](const AggregateCall& call) {
      return call.function->depends_on_order && call.function->role != AggregateRole::kAnyValue;
    });
  }
  return node.as<Limit>() || node.as<Window>() || (node.as<Project>() && any_expression(node, advances_sequence));
}

bool passes_order_on(const PlanNode& node) {
  return !node.as<Aggregate>() && !node.as<Sort>() && !node.as<TopN>() && !node.as<Join>() && !node.as<AsOfJoin>();
}

PlanPtr make_ordered_join(JoinType type, PlanPtr left, PlanPtr right, Exprs conditions, bool keeps_order) {
  Join join;
  join.type = type;
  join.inputs = {std::move(left), std::move(right)};
  join.conditions = std::move(conditions);
  join.keeps_order = keeps_order;
  return make_plan(std::move(join));
}

PlanPtr number_rows(PlanPtr input, const RuleContext& context) {
  Window window;
  window.inputs = {std::move(input)};
  window.calls.push_back({.call = {.column = context.ids.make(TypeId::kBigInt, "number")},
                          .function = context.factory.window("row_number", {}).function});
  return make_plan(std::move(window));
}

PlanPtr restore_order(PlanPtr plan, const PlanNode& numbered) {
  return make_sort(std::move(plan), {{make_column(numbered.output.back())}});
}

}  // namespace quern::optimizer
