#include "quern/optimizer/estimates/estimator.h"

#include <algorithm>
#include <cmath>

#include "quern/optimizer/properties.h"

namespace quern::optimizer {
namespace {

constexpr double kMinRows = 1;
constexpr double kMaxRows = 1e30;
constexpr double kUnknownGrowth = 10;  // Of a list, or a recursion.

const Assignment* find_assignment(const std::vector<Assignment>& assignments, ColumnId id) {
  const auto found = std::find_if(assignments.begin(), assignments.end(),
                                  [&](const Assignment& assignment) { return assignment.column.id == id; });
  return found == assignments.end() ? nullptr : &*found;
}

/// How many of `num_possible` combinations come up in so many rows.
double combinations_drawn(double num_possible, double rows) {
  return std::clamp(-num_possible * std::expm1(-rows / num_possible), 1.0, rows);
}

ColumnEstimate filtered(const ColumnEstimate& column, ColumnId id, const Exprs& filters, double rows, double kept) {
  auto [narrowed, fraction] = narrow(column, id, filters);
  narrowed.thin(rows * fraction, kept);
  return narrowed;
}

bool is_rank(const Window& window, ColumnId id) {
  return std::ranges::any_of(window.calls, [&](const WindowCall& call) {
    return call.call.column.id == id && call.function && call.function->role != WindowRole::kOther;
  });
}

}  // namespace

double composite_divisor(double product, double largest, double smaller_table_rows) {
  return std::min(product, std::max(largest, smaller_table_rows));
}

double width_of(const Type& type) {
  constexpr double kTextWidth = 32;
  if (type.is_nested() || type.storage() == Storage::kString) return kTextWidth;
  return static_cast<double>(storage_width(type.storage()));
}

double width_of(const Schema& columns) {
  double width = 0;
  for (const Column& column : columns) width += width_of(column.type);
  return width;
}

void Estimator::define(SubplanId id, PlanPtr definition) { subplans_[id] = std::move(definition); }

double Estimator::rows(const PlanPtr& plan) {
  Entry& entry = entries_[plan];
  if (entry.rows == 0) entry.rows = std::clamp(derive_rows(*plan), kMinRows, kMaxRows);
  return entry.rows;
}

ColumnEstimate Estimator::column(const PlanPtr& plan, ColumnId id) {
  const double num_rows = rows(plan);
  std::map<ColumnId, ColumnEstimate>& columns = entries_[plan].columns;
  if (const auto found = columns.find(id); found != columns.end()) return found->second;
  ColumnEstimate estimate = derive_column(plan, id);
  estimate.distinct = std::clamp(estimate.distinct, 1.0, num_rows);
  return columns[id] = estimate;
}

ColumnEstimate Estimator::expression(const PlanPtr& plan, const Expr& expr) {
  return estimate_expression(expr, [&](ColumnId id) { return column(plan, id); });
}

double Estimator::table_rows(const PlanPtr& plan) {
  const double num_rows = rows(plan);
  double& largest = entries_[plan].table_rows;
  if (largest > 0) return largest;
  if (const auto* scan = plan->as<Scan>()) return largest = TableProfiles::rows(*scan->source);
  if (plan->inputs.empty() || plan->as<Aggregate>()) return largest = num_rows;
  for (const PlanPtr& input : plan->inputs) largest = std::max(largest, table_rows(input));
  return largest;
}

double Estimator::groups(const PlanPtr& plan, const Exprs& keys) {
  const double num_rows = rows(plan);
  if (const auto* join = plan->as<Join>(); join != nullptr && keys.size() > 1) {
    // The keys from one table have no more combinations than it has rows.
    double product = 1;
    Exprs rest = keys;
    for (const PlanPtr& side : join->inputs) {
      const ColumnSet ids = ids_of(side->output);
      Exprs own;
      for (const ExprPtr& key : std::exchange(rest, {})) (reads_only(*key, ids) ? own : rest).push_back(key);
      product = std::min(product * groups(side, own), kMaxRows);
    }
    for (const ExprPtr& key : rest) product = std::min(product * expression(plan, *key).distinct, kMaxRows);
    return combinations_drawn(product, num_rows);
  }
  double product = 1;
  for (const ExprPtr& key : keys) product = std::min(product * expression(plan, *key).distinct, kMaxRows);
  return keys.size() > 1 ? combinations_drawn(product, num_rows) : product;
}

ColumnLookup Estimator::inputs_of(const PlanNode& node) {
  return [this, &node](ColumnId id) {
    for (const PlanPtr& input : node.inputs) {
      if (has_column(input->output, id)) return column(input, id);
    }
    return ColumnEstimate{};
  };
}

double Estimator::derive_rows(const PlanNode& node) {
  if (const auto* scan = node.as<Scan>()) return TableProfiles::rows(*scan->source) * tables_.selectivity(*scan);
  if (const auto* values = node.as<Values>()) return static_cast<double>(values->rows.size());
  if (const auto* aggregate = node.as<Aggregate>()) return aggregate_rows(*aggregate);
  if (const auto* join = node.as<Join>()) return join_rows(*join);
  if (const auto* read = node.as<SharedRead>()) return subplans_.contains(read->id) ? rows(subplans_[read->id]) : 1;
  if (node.inputs.empty()) return 1;
  double num_rows = rows(node.input());
  if (const auto* with = node.as<With>()) {
    define(with->id, node.input());
    return rows(node.inputs[1]);
  }
  if (const auto* recursive = node.as<Recursive>()) define(recursive->id, node.input());
  if (const auto* filter = node.as<Filter>()) return filter_rows(*filter);
  if (const auto* top = node.as<TopN>()) return std::min(num_rows, static_cast<double>(top->count));
  if (const auto* limit = node.as<Limit>())
    return limit->count ? std::min(num_rows, static_cast<double>(*limit->count)) : num_rows;
  if (node.as<Unnest>() || node.as<Recursive>()) return num_rows * kUnknownGrowth;
  for (size_t i = 1; node.as<UnionAll>() && i < node.inputs.size(); ++i) num_rows += rows(node.inputs[i]);
  return num_rows;
}

double Estimator::filter_rows(const Filter& filter) {
  const Exprs terms = conjuncts(filter.predicate);
  const auto* read = filter.input()->as<SharedRead>();
  const Scan* shared = read != nullptr && subplans_.contains(read->id) ? subplans_[read->id]->as<Scan>() : nullptr;
  if (shared == nullptr || !is_safe(*filter.predicate) || !reads_only(*filter.predicate, ids_of(read->columns)))
    return rows(filter.input()) * selectivity(terms, inputs_of(filter));
  // A shared scan keeps just what its readers want, so their filters pass far more of it than of the table.
  Schema columns;
  for (const size_t position : read->positions) columns.push_back(shared->output[position]);
  Scan own = *shared;
  own.filters = substitute(terms, renaming(read->columns, columns));
  return std::min(rows(filter.input()), TableProfiles::rows(*own.source) * tables_.selectivity(own));
}

double Estimator::skewed_selectivity(const ColumnEstimate& left, const ColumnEstimate& right) {
  if (left.is_key || right.is_key || left.origin == nullptr || right.origin == nullptr) return 0;
  const double rate = tables_.skewed_collision_rate(left);
  // It takes the same values to be the frequent ones on both sides.
  return rate > 0 ? std::sqrt(rate * tables_.skewed_collision_rate(right)) : 0;
}

double Estimator::aggregate_rows(const Aggregate& aggregate) {
  const auto count_groups = [&](const std::vector<size_t>& set) {
    Exprs keys;
    for (const size_t key : set) keys.push_back(aggregate.keys[key].expr);
    return groups(aggregate.input(), keys);
  };
  if (aggregate.grouping_sets.empty()) return count_groups(first_positions(aggregate.keys.size()));
  double total = 0;
  for (const std::vector<size_t>& set : aggregate.grouping_sets) total += count_groups(set);
  return total;
}

Estimator::Matches Estimator::matches(const Join& join) {
  Exprs conditions = join.conditions;
  if (join.membership) conditions.push_back(join.membership);
  const auto [keys, residual] = split_join_conditions(conditions, join.left()->output, join.right()->output);
  double product = 1;
  double largest = 1;
  double covered = 1;
  double skewed = 0;
  for (const JoinKey& key : keys) {
    const ColumnEstimate left = expression(join.left(), *key.left);
    const ColumnEstimate right = expression(join.right(), *key.right);
    const double divisor = left.domain < right.domain ? key_divisor(right, left) : key_divisor(left, right);
    product = std::min(product * divisor, kMaxRows);
    largest = std::max(largest, divisor);
    covered *= std::min(1.0, right.distinct / divisor);
    if (keys.size() == 1 && join.type == JoinType::kInner) skewed = skewed_selectivity(left, right);
  }
  const double divisor =
      composite_divisor(product, largest, std::min(table_rows(join.left()), table_rows(join.right())));
  const double per_left_row =
      rows(join.right()) * std::max(1 / divisor, skewed) * selectivity(residual, inputs_of(join));
  return {per_left_row, std::min(covered, per_left_row)};
}

double Estimator::fanout(const Join& join) {
  constexpr double kMinUnmatched = 0.3;
  if (join.type == JoinType::kMark || join.type == JoinType::kSingle) return 1;
  const auto [per_left_row, left_fraction] = matches(join);
  if (join.type == JoinType::kSemi) return left_fraction;
  if (join.type == JoinType::kAnti) return std::max(1 - left_fraction, kMinUnmatched);
  return join.type == JoinType::kInner ? per_left_row : per_left_row + 1 - left_fraction;
}

double Estimator::join_rows(const Join& join) {
  const double left_rows = rows(join.left());
  const double right_rows = rows(join.right());
  if (favours_right(join.type)) return right_rows * fanout(flipped(join));
  return std::max(left_rows * fanout(join), join.type == JoinType::kFull ? right_rows : 0);
}

ColumnEstimate Estimator::derive_column(const PlanPtr& plan, ColumnId id) {
  const double num_rows = rows(plan);
  const ColumnEstimate unknown{.distinct = num_rows, .domain = num_rows};
  if (const auto* scan = plan->as<Scan>()) {
    return filtered(tables_.column(*scan, id), id, scan->filters, TableProfiles::rows(*scan->source), num_rows);
  }
  if (const auto* filter = plan->as<Filter>()) {
    return filtered(column(plan->input(), id), id, conjuncts(filter->predicate), rows(plan->input()), num_rows);
  }
  if (const auto* project = plan->as<Project>())
    return expression(plan->input(), *find_assignment(project->assignments, id)->expr);
  if (const auto* aggregate = plan->as<Aggregate>()) {
    const Assignment* key = find_assignment(aggregate->keys, id);
    if (key == nullptr) return {.distinct = num_rows, .domain = num_rows, .is_aggregate = true};
    ColumnEstimate grouped = expression(plan->input(), *key->expr);
    grouped.origin = nullptr;
    return grouped;
  }
  if (const auto* read = plan->as<SharedRead>(); read != nullptr && subplans_.contains(read->id)) {
    const PlanPtr definition = subplans_[read->id];
    return column(definition, definition->output[read->positions[position_of(read->columns, id)]].id);
  }
  if (plan->as<UnionAll>()) return union_column(*plan, position_of(plan->output, id));
  if (const auto* join = plan->as<Join>()) return join_column(plan, *join, id);
  if (const auto* window = plan->as<Window>(); window != nullptr && is_rank(*window, id)) {
    const double highest = std::max(1.0, num_rows / groups(plan->input(), window->partition_by));
    return {.distinct = highest, .domain = highest, .range = NumericRange{1, highest}};
  }
  for (const PlanPtr& input : plan->inputs) {
    if (has_column(input->output, id)) return column(input, id);
  }
  return unknown;
}

ColumnEstimate Estimator::union_column(const PlanNode& node, size_t position) {
  ColumnEstimate result = column(node.input(), node.input()->output[position].id);
  for (const PlanPtr& input : node.inputs) {
    const ColumnEstimate other = column(input, input->output[position].id);
    result.distinct = std::max(result.distinct, other.distinct);
    result.domain = std::max(result.domain, other.domain);
    if (!other.range) result.range.reset();
    if (result.range)
      result.range = {std::min(result.range->min, other.range->min), std::max(result.range->max, other.range->max)};
  }
  // Each input often has a constant of its own.
  result.distinct = std::max(result.distinct, static_cast<double>(node.inputs.size()));
  result.domain = std::max(result.domain, result.distinct);
  return result;
}

bool Estimator::repeats_rows(const Join& join, size_t side) {
  if (join.type != JoinType::kInner || join.conditions.size() != 1) return false;
  const JoinConditions conditions = split_conditions(join);
  if (conditions.keys.empty()) return false;
  ColumnEstimate own = expression(join.left(), *conditions.keys.front().left);
  ColumnEstimate other = expression(join.right(), *conditions.keys.front().right);
  if (side == 1) std::swap(own, other);
  // Without a count of its values, a column of sparse references passes for a key.
  return !other.is_key || (own.is_key && own.domain < other.domain);
}

ColumnEstimate Estimator::join_column(const PlanPtr& plan, const Join& join, ColumnId id) {
  const size_t side = has_column(join.left()->output, id) ? 0 : 1;
  if (!has_column(join.inputs[side]->output, id)) return {.distinct = 2, .domain = 2};
  ColumnEstimate estimate = column(join.inputs[side], id);
  double smallest_distinct = HUGE_VAL;
  for (const ExprPtr& condition : join.conditions) {
    if (condition->role() != Role::kEqual || keeps_unmatched(join.type, side)) continue;
    for (size_t own = 0; own < 2; ++own) {
      if (!condition->args[own]->is_column() || condition->args[own]->column.id != id) continue;
      const ColumnEstimate other = estimate_expression(*condition->args[1 - own], inputs_of(join));
      smallest_distinct = std::min(smallest_distinct, other.distinct);
      estimate.domain = std::min(estimate.domain, other.domain);
    }
  }
  const double side_rows = rows(join.inputs[side]);
  estimate.thin(side_rows, repeats_rows(join, side) ? combinations_drawn(side_rows, rows(plan)) : rows(plan));
  estimate.distinct = std::min(estimate.distinct, smallest_distinct);
  return estimate;
}

PlanPtr Estimator::annotate(const PlanPtr& plan) {
  const std::shared_ptr<PlanNode> node = plan->clone();
  node->estimated_rows = rows(plan);
  for (PlanPtr& input : node->inputs) input = annotate(input);
  return node;
}

}  // namespace quern::optimizer
