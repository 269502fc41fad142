#include "quern/optimizer/fragments/needs.h"

#include <algorithm>

#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"

namespace quern::optimizer {
namespace {

bool is_read_in_order(const PlanNode& node, SubplanId id, bool is_in_order);

bool needs_order_of_input(const PlanNode& node, size_t input, bool is_in_order) {
  if (const auto* with = node.as<With>(); with != nullptr && input == 0)
    return is_read_in_order(*node.inputs[1], with->id, is_in_order);
  return observes_order(node) || (is_in_order && passes_order_on(node));
}

bool is_read_in_order(const PlanNode& node, SubplanId id, bool is_in_order) {
  if (const auto* read = node.as<SharedRead>()) return read->id == id && is_in_order;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    // Asking about each inner subplan too would take exponential time.
    const bool is_subplan = input == 0 && node.as<With>();
    if (is_read_in_order(*node.inputs[input], id, is_subplan || needs_order_of_input(node, input, is_in_order)))
      return true;
  }
  return false;
}

std::optional<ColumnId> column_below(const Join& join, size_t side, ColumnId id) {
  if (has_column(join.inputs[side]->output, id))
    return pads_with_nulls(join.type, side) ? std::nullopt : std::optional(id);
  if (keeps_unmatched(join.type, 0) || keeps_unmatched(join.type, 1)) return std::nullopt;
  for (const JoinKey& key : split_conditions(join).keys) {
    const Expr& own = side == 0 ? *key.left : *key.right;
    const Expr& other = side == 0 ? *key.right : *key.left;
    if (own.is_column() && other.is_column() && other.column.id == id) return own.column.id;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ColumnId> column_below(const PlanNode& node, size_t input, ColumnId id) {
  if (!has_column(node.output, id)) return std::nullopt;
  if (const auto* project = node.as<Project>()) return column_below(project->assignments, id);
  if (const auto* aggregate = node.as<Aggregate>())
    return aggregate->grouping_sets.empty() ? column_below(aggregate->keys, id) : std::nullopt;
  if (const auto* join = node.as<Join>()) return column_below(*join, input, id);
  if (node.as<UnionAll>()) return node.inputs[input]->output[position_of(node.output, id)].id;
  const auto* window = node.as<Window>();
  const bool passes = node.as<Filter>() || node.as<Sort>() || node.as<Unnest>() || (node.as<With>() && input == 1) ||
                      (window != nullptr && partition_columns(*window).contains(id));
  return passes ? std::optional(id) : std::nullopt;
}

Need need_of_input(const PlanNode& node, size_t input, const Need& need) {
  Need below{.is_in_order = needs_order_of_input(node, input, need.is_in_order)};
  const bool is_by_position = node.as<UnionAll>() || (node.as<With>() && input == 0);
  const ColumnSet read = node.columns_read();
  for (const Column& column : node.inputs[input]->output) {
    if (is_by_position || read.contains(column.id) || need.columns.contains(column.id)) below.columns.insert(column.id);
  }
  for (const KeyFilter& filter : need.filters) {
    if (const std::optional<ColumnId> column = column_below(node, input, filter.column))
      below.filters.push_back({*column, filter.keys, filter.bytes});
  }
  return below;
}

}  // namespace quern::optimizer
