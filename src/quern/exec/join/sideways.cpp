#include "quern/exec/join/sideways.h"

#include <algorithm>
#include <span>
#include <utility>

namespace quern {
namespace {

void add_once(std::vector<SidewaysFilter>& filters, const SidewaysFilter& filter) {
  const auto is_same = [&](const SidewaysFilter& other) {
    return other.column == filter.column && other.filter == filter.filter;
  };
  if (std::none_of(filters.begin(), filters.end(), is_same)) filters.push_back(filter);
}

/// Adds the equalities between columns that hold for every row, by the inner joins that make the plan.
void collect_equalities(const PlanNode& plan, std::vector<std::pair<ColumnId, ColumnId>>& equalities) {
  const auto* join = plan.as<Join>();
  if (join == nullptr || join->type != JoinType::kInner) return;
  for (const PlanPtr& input : join->inputs) collect_equalities(*input, equalities);
  for (const ExprPtr& condition : join->conditions) {
    if (condition->role() == Role::kEqual && condition->args[0]->is_column() && condition->args[1]->is_column() &&
        condition->args[0]->type == condition->args[1]->type)
      equalities.emplace_back(condition->args[0]->column.id, condition->args[1]->column.id);
  }
}

ColumnSet equals_of(ColumnSet columns, std::span<const std::pair<ColumnId, ColumnId>> equalities) {
  for (size_t size = 0; std::exchange(size, columns.size()) < columns.size();) {
    for (const auto& [first, second] : equalities) {
      if (columns.contains(first) || columns.contains(second)) columns.insert({first, second});
    }
  }
  return columns;
}

}  // namespace

RoutedFilters route_filters(const std::vector<SidewaysFilter>& filters, const PlanNode& join, JoinType type,
                            const std::vector<JoinKey>& keys, bool picks_nearest) {
  // A side can lose rows unless that would leave a row of the other, which the join then keeps, without a match.
  const bool gives_only_matches = type == JoinType::kInner || type == JoinType::kSemi || type == JoinType::kRightSemi;
  const bool keeps_right = type == JoinType::kRight || type == JoinType::kRightAnti;
  const bool may_thin_left = !keeps_right && type != JoinType::kFull;
  const bool may_thin_right = (keeps_right || gives_only_matches) && !picks_nearest;

  if (filters.empty()) return {};
  const ColumnSet left_ids = ids_of(join.inputs[0]->output);
  std::vector<std::pair<ColumnId, ColumnId>> equalities;
  for (size_t side = 0; side < 2 && gives_only_matches; ++side) collect_equalities(*join.inputs[side], equalities);
  std::vector<ColumnSet> equal_to_key;  // Empty unless both of its operands are columns.
  for (const JoinKey& key : keys) {
    const bool has_columns = key.left->is_column() && key.right->is_column();
    equal_to_key.push_back(has_columns ? equals_of({key.left->column.id, key.right->column.id}, equalities)
                                       : ColumnSet());
  }
  RoutedFilters routed;
  for (const SidewaysFilter& filter : filters) {
    const bool is_left = left_ids.contains(filter.column);
    if (is_left ? may_thin_left : may_thin_right) add_once(is_left ? routed.left : routed.right, filter);
    const bool is_enforced = !gives_only_matches && is_left && may_thin_left;
    if (!gives_only_matches && !is_enforced) continue;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!equal_to_key[i].contains(filter.column)) continue;
      add_once(routed.left, {keys[i].left->column.id, filter.filter});
      add_once(routed.right, {keys[i].right->column.id, filter.filter});
      if (is_enforced) add_once(routed.enforced, filter);
    }
  }
  return routed;
}

const Column* filterable_column(const Expr& key) {
  if (key.is_column()) return key.type.is_nested() ? nullptr : &key.column;
  if (key.role() != Role::kCast) return nullptr;
  const Expr& operand = *key.args.front();
  const bool keeps_number =
      key.type.is_exact_number() && operand.type.is_exact_number() && key.type.scale() == operand.type.scale();
  return keeps_number ? filterable_column(operand) : nullptr;
}

}  // namespace quern
