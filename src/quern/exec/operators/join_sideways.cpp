#include "quern/exec/operators/join_sideways.h"

#include <algorithm>

namespace quern {
namespace {

void add_once(std::vector<SidewaysFilter>& filters, const SidewaysFilter& filter) {
  const auto is_same = [&](const SidewaysFilter& other) {
    return other.column == filter.column && other.filter == filter.filter;
  };
  if (std::none_of(filters.begin(), filters.end(), is_same)) filters.push_back(filter);
}

bool is_exact_number(const Type& type) { return type.is_integer() || type == TypeId::kDecimal; }

}  // namespace

RoutedFilters route_filters(const std::vector<SidewaysFilter>& filters, const PlanNode& join, JoinType type,
                            const std::vector<JoinKey>& keys, bool picks_nearest) {
  // A side can lose rows unless that would leave a row of the other, which the join then keeps, without a match.
  const bool gives_only_matches = type == JoinType::kInner || type == JoinType::kSemi || type == JoinType::kRightSemi;
  const bool keeps_right = type == JoinType::kRight || type == JoinType::kRightAnti;
  const bool may_thin_left = !keeps_right && type != JoinType::kFull;
  const bool may_thin_right = (keeps_right || gives_only_matches) && !picks_nearest;

  const ColumnSet left_ids = ids_of(join.inputs[0]->output);
  RoutedFilters routed;
  for (const SidewaysFilter& filter : filters) {
    const bool is_left = left_ids.contains(filter.column);
    if (is_left ? may_thin_left : may_thin_right) add_once(is_left ? routed.left : routed.right, filter);
    const bool is_enforced = !gives_only_matches && is_left && may_thin_left;
    if (!gives_only_matches && !is_enforced) continue;
    for (const JoinKey& key : keys) {
      if (!key.left->is_column() || !key.right->is_column()) continue;
      if (filter.column != key.left->column.id && filter.column != key.right->column.id) continue;
      add_once(routed.left, {key.left->column.id, filter.filter});
      add_once(routed.right, {key.right->column.id, filter.filter});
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
      is_exact_number(key.type) && is_exact_number(operand.type) && key.type.scale() == operand.type.scale();
  return keeps_number ? filterable_column(operand) : nullptr;
}

}  // namespace quern
