#include "quern/optimizer/properties.h"

#include <algorithm>

namespace quern::optimizer {
namespace {

bool side_is_unique_on_keys(const Join& join, size_t side) {
  ColumnSet columns;
  for (const JoinKey& key : split_conditions(join).keys) {
    const Expr& operand = side == 0 ? *key.left : *key.right;
    if (operand.is_column()) columns.insert(operand.column.id);
  }
  return is_unique_on(*join.inputs[side], columns);
}

bool join_is_unique_on(const Join& join, const ColumnSet& columns) {
  if (only_tests_existence(join.type) || join.type == JoinType::kSingle) return is_unique_on(*join.left(), columns);
  if (join.type != JoinType::kInner && join.type != JoinType::kLeft) return false;
  // One order of the tests, so that a deep tree is walked once.
  return side_is_unique_on_keys(join, 1) && is_unique_on(*join.left(), columns);
}

bool is_repeatable_node(const PlanNode& node) {
  if (is_volatile(node)) return false;
  // A source that filters as it reads is made for scanning again; others may be streams, or costly to parse.
  if (const auto* scan = node.as<Scan>()) return scan->source->applies_filters();
  if (const auto* aggregate = node.as<Aggregate>()) {
    return std::none_of(aggregate->aggregates.begin(), aggregate->aggregates.end(), [](const AggregateCall& call) {
      return call.function->depends_on_order || call.column.type.is_floating();
    });
  }
  return node.as<Values>() || node.as<Filter>() || node.as<Project>() || node.as<Join>() || node.as<UnionAll>() ||
         node.as<Unnest>() || node.as<SharedRead>();
}

}  // namespace

bool is_unique_on(const PlanNode& plan, const ColumnSet& columns) {
  if (const auto* aggregate = plan.as<Aggregate>()) {
    return aggregate->grouping_sets.empty() &&
           std::all_of(aggregate->keys.begin(), aggregate->keys.end(),
                       [&](const Assignment& key) { return columns.contains(key.column.id); });
  }
  if (const auto* project = plan.as<Project>()) {
    ColumnSet below;
    for (const auto& [column, expr] : project->assignments) {
      if (expr->is_column() && columns.contains(column.id)) below.insert(expr->column.id);
    }
    return is_unique_on(*plan.input(), below);
  }
  if (const auto* values = plan.as<Values>()) return values->rows.size() <= 1;
  if (const auto* join = plan.as<Join>()) return join_is_unique_on(*join, columns);
  if (const auto* limit = plan.as<Limit>())
    return limit->count.value_or(2) <= 1 || is_unique_on(*plan.input(), columns);
  const bool adds_no_rows =
      plan.as<Filter>() || plan.as<Sort>() || plan.as<TopN>() || plan.as<Window>() || plan.as<With>();
  return adds_no_rows && is_unique_on(*plan.inputs.back(), columns);
}

bool has_exactly_one_row(const PlanNode& plan) {
  if (const auto* aggregate = plan.as<Aggregate>()) return aggregate->keys.empty() && aggregate->grouping_sets.empty();
  if (const auto* values = plan.as<Values>()) return values->rows.size() == 1;
  if (const auto* join = plan.as<Join>()) return join->type == JoinType::kSingle && has_exactly_one_row(*join->left());
  return (plan.as<Project>() || plan.as<Sort>() || plan.as<With>()) && has_exactly_one_row(*plan.inputs.back());
}

bool matches_at_most_once(const Join& join) { return side_is_unique_on_keys(join, 1); }

bool is_repeatable(const PlanNode& plan) {
  return !any_node(plan, [](const PlanNode& node) { return !is_repeatable_node(node); });
}

bool has_empty_grouping_set(const Aggregate& aggregate) {
  const auto& sets = aggregate.grouping_sets;
  return aggregate.keys.empty() || std::any_of(sets.begin(), sets.end(), [](const auto& set) { return set.empty(); });
}

ColumnSet keys_in_every_set(const Aggregate& aggregate) {
  ColumnSet keys;
  for (size_t key = 0; key < aggregate.keys.size(); ++key) {
    const auto has_key = [&](const auto& set) { return std::find(set.begin(), set.end(), key) != set.end(); };
    if (std::all_of(aggregate.grouping_sets.begin(), aggregate.grouping_sets.end(), has_key)) {
      keys.insert(aggregate.keys[key].column.id);
    }
  }
  return keys;
}

ColumnSet partition_columns(const Window& window) {
  ColumnSet columns;
  for (const ExprPtr& key : window.partition_by) {
    if (key->is_column()) columns.insert(key->column.id);
  }
  return columns;
}

std::optional<ScanColumn> trace_to_scan(const PlanPtr& plan, ColumnId column) {
  const auto through = [&](const std::vector<Assignment>& assignments) {
    const std::optional<ColumnId> below = column_below(assignments, column);
    return below ? trace_to_scan(plan->input(), *below) : std::nullopt;
  };
  if (plan->as<Scan>()) return ScanColumn{plan, column};
  if (plan->as<Filter>()) return trace_to_scan(plan->input(), column);
  if (const auto* project = plan->as<Project>()) return through(project->assignments);
  if (const auto* aggregate = plan->as<Aggregate>())
    return aggregate->grouping_sets.empty() ? through(aggregate->keys) : std::nullopt;
  const auto* join = plan->as<Join>();
  for (size_t side = 0; join != nullptr && side < 2; ++side) {
    if (has_column(join->inputs[side]->output, column) && !pads_with_nulls(join->type, side))
      return trace_to_scan(join->inputs[side], column);
  }
  return std::nullopt;
}

JoinConditions split_conditions(const Join& join) {
  return split_join_conditions(join.conditions, join.left()->output, join.right()->output);
}

std::optional<JoinType> flipped(JoinType type) {
  constexpr std::pair<JoinType, JoinType> kPairs[] = {{JoinType::kInner, JoinType::kInner},
                                                      {JoinType::kFull, JoinType::kFull},
                                                      {JoinType::kLeft, JoinType::kRight},
                                                      {JoinType::kSemi, JoinType::kRightSemi},
                                                      {JoinType::kAnti, JoinType::kRightAnti}};
  for (const auto& [first, second] : kPairs) {
    if (type == first) return second;
    if (type == second) return first;
  }
  return std::nullopt;
}

Join flipped(Join join) {
  join.type = *flipped(join.type);
  join.keeps_order = false;
  std::swap(join.inputs[0], join.inputs[1]);
  return join;
}

}  // namespace quern::optimizer
