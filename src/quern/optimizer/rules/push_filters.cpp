// Moves each conjunct of a filter as far down as it can go: into join conditions, and into scans.
//
// A conjunct that can fail moves only past nodes that drop no rows, and only together with all the others, which may
// guard it. A volatile one stays, as does one that reads the outer row of a subquery.
#include <algorithm>
#include <map>

#include "quern/optimizer/joins/join_filters.h"
#include "quern/optimizer/predicates.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/plan/column_subset.h"

namespace quern::optimizer {
namespace {

/// Removes the conjuncts that may move from `filters`, and returns them.
Exprs take_movable(Exprs& filters, const std::function<bool(const Expr&)>& may_move) {
  const auto moves = [&](const ExprPtr& filter) { return may_move(*filter); };
  if (std::all_of(filters.begin(), filters.end(), moves)) return std::exchange(filters, {});
  Exprs moved;
  for (const ExprPtr& filter : std::exchange(filters, {})) {
    (!filter->can_fail && moves(filter) ? moved : filters).push_back(filter);
  }
  return moved;
}

/// Equal floats and intervals can differ, so a filter may keep only a part of their group.
ColumnSet exact_among(const ColumnSet& columns, const Schema& schema, const Expr& filter) {
  const ExprPtr tested = tested_against_constants(filter);
  if (tested && tested->is_column()) return columns;
  ColumnSet exact = columns;
  for (const Column& column : schema) {
    if (!equal_means_identical(column.type)) exact.erase(column.id);
  }
  return exact;
}

class FilterPusher {
 public:
  explicit FilterPusher(const RuleContext& context) : context_(context) {}

  /// The plan's rows that pass the filters, which read only its columns and are not volatile.
  PlanPtr push(const PlanPtr& plan, Exprs filters) {
    if (std::any_of(filters.begin(), filters.end(), [](const ExprPtr& filter) { return is_never_true(*filter); })) {
      return make_empty(plan->output);
    }
    if (const auto* node = plan->as<Filter>()) return push_filter(*node, std::move(filters));
    if (const auto* node = plan->as<Project>()) return push_project(plan, *node, std::move(filters));
    if (const auto* node = plan->as<Join>()) return push_join(*node, std::move(filters));
    if (const auto* node = plan->as<Aggregate>()) return push_aggregate(plan, *node, std::move(filters));
    if (const auto* node = plan->as<Window>()) return push_window(plan, *node, std::move(filters));
    if (const auto* node = plan->as<With>()) return push_with(*node, std::move(filters));
    if (plan->as<Scan>()) return push_scan(plan, filters);
    if (plan->as<UnionAll>()) return push_union(plan, filters);
    if (plan->as<Sort>()) return past(plan, std::move(filters), {});
    const auto* as_of = plan->as<AsOfJoin>();
    if (plan->as<Unnest>() || (as_of != nullptr && !as_of->keeps_unpicked))
      return push_to_first_input(plan, std::move(filters));
    if (const auto* read = plan->as<SharedRead>()) reads_[read->id].emplace_back(*read, filters);
    return past(plan, {}, filters);
  }

 private:
  /// Pushes `below` into the first input, and leaves `above`.
  PlanPtr past(const PlanPtr& plan, Exprs below, const Exprs& above) {
    const PlanPtr node = map_inputs(plan, [&](const PlanPtr& input) { return push(input, std::exchange(below, {})); });
    Exprs distinct;
    for (const ExprPtr& filter : above) add_if_new(distinct, filter);
    return add_filter(node, std::move(distinct));
  }

  Exprs simplified(const ExprPtr& predicate) const {
    return conjuncts(simplify_predicate(predicate, context_.factory));
  }

  Exprs restated(const Exprs& filters, const Substitution& definitions) const {
    if (filters.empty() || definitions.empty()) return filters;
    return simplified(context_.factory.fold(substitute(make_and(filters), definitions)));
  }

  PlanPtr push_filter(const Filter& filter, Exprs filters) {
    Exprs all = simplified(filter.predicate);
    append(all, filters);
    ColumnSet read;
    for (const ExprPtr& term : all) collect_columns(*term, read);
    const ColumnSet columns = ids_among(filter.output, read);
    Exprs below = take_movable(all, [&](const Expr& term) { return !term.is_volatile && reads_only(term, columns); });
    return add_filter(push(filter.input(), std::move(below)), std::move(all));
  }

  /// Moves the filters that `may_move` and that can be restated over the input.
  Exprs take_restated(Exprs& filters, const PlanNode& node, const std::vector<Assignment>& assignments,
                      const std::function<bool(const Expr&)>& may_move) const {
    if (filters.empty()) return {};
    const Substitution definitions = definitions_of(assignments);
    const ColumnSet input = ids_of(node.input()->output);
    ColumnSet correlated;
    for (const auto& [id, expr] : definitions) {
      if (!reads_only(*expr, input)) correlated.insert(id);
    }
    const Exprs moved = take_movable(filters, [&](const Expr& filter) {
      return may_move(filter) && !reads_any(filter, correlated) && is_worth_substituting(filter, definitions);
    });
    return restated(moved, definitions);
  }

  PlanPtr push_project(const PlanPtr& plan, const Project& project, Exprs filters) {
    Exprs below = take_restated(filters, project, project.assignments, [](const Expr&) { return true; });
    return past(plan, std::move(below), filters);
  }

  /// What the filters that stay imply for the columns.
  Exprs implied(const Exprs& filters, const ColumnSet& columns, const Schema& schema) const {
    Exprs weaker;
    for (const ExprPtr& filter : filters) {
      if (filter->kind != ExprKind::kOr) continue;
      append(weaker, conjuncts(weaken_to(filter, exact_among(columns, schema, *filter), context_.factory)));
    }
    return weaker;
  }

  PlanPtr push_aggregate(const PlanPtr& plan, const Aggregate& aggregate, Exprs filters) {
    if (has_empty_grouping_set(aggregate)) return past(plan, {}, filters);
    const ColumnSet keys = keys_in_every_set(aggregate);
    const auto is_on_keys = [&](const Expr& filter) {
      return reads_only(filter, exact_among(keys, plan->output, filter));
    };
    Exprs below = take_restated(filters, aggregate, aggregate.keys, is_on_keys);
    Exprs hints = implied(filters, keys, plan->output);
    append(below, take_restated(hints, aggregate, aggregate.keys, is_on_keys));
    return past(plan, std::move(below), filters);
  }

  PlanPtr push_window(const PlanPtr& plan, const Window& window, Exprs filters) {
    const ColumnSet keys = partition_columns(window);
    Exprs below = take_movable(
        filters, [&](const Expr& filter) { return reads_only(filter, exact_among(keys, plan->output, filter)); });
    append(below, implied(filters, keys, plan->output));
    return past(plan, std::move(below), filters);
  }

  PlanPtr push_to_first_input(const PlanPtr& plan, Exprs filters) {
    const ColumnSet columns = ids_of(plan->input()->output);
    Exprs below =
        take_movable(filters, [&](const Expr& filter) { return !filter.can_fail && reads_only(filter, columns); });
    return past(plan, std::move(below), filters);
  }

  PlanPtr push_join(const Join& join, Exprs filters) {
    const auto result = std::make_unique<JoinFilters>(distribute_filters(join, std::move(filters), context_));
    for (size_t side = 0; side < 2; ++side) {
      result->join.inputs[side] = push(result->join.inputs[side], std::move(result->below[side]));
    }
    return add_filter(add_columns(make_plan(std::move(result->join)), result->constants), std::move(result->above));
  }

  PlanPtr push_union(const PlanPtr& plan, const Exprs& filters) {
    return map_inputs(plan, [&](const PlanPtr& input) {
      return push(input, filters.empty() ? filters : substitute(filters, renaming(plan->output, input->output)));
    });
  }

  /// The definition need only give the rows that some read keeps.
  PlanPtr push_with(const With& with, Exprs filters) {
    const PlanPtr body = push(with.inputs[1], std::move(filters));
    const PlanPtr& definition = with.inputs[0];
    Exprs alternatives;
    for (auto& [read, kept] : reads_[with.id]) {
      Substitution columns;
      for (size_t i = 0; i < read.columns.size(); ++i) {
        columns[read.columns[i].id] = make_column(definition->output[read.positions[i]]);
      }
      std::erase_if(kept, [](const ExprPtr& filter) { return filter->can_fail; });
      add_if_new(alternatives, substitute(make_and(kept), columns));
    }
    return with.with_inputs({push(definition, simplified(make_or(std::move(alternatives)))), body});
  }

  PlanPtr push_scan(const PlanPtr& plan, const Exprs& filters) const {
    if (filters.empty()) return plan;
    Scan scan = *plan->as<Scan>();
    Exprs above;
    for (const ExprPtr& filter : filters) {
      for (const ExprPtr& bound : bounds_implied_by(filter, context_.factory)) add_if_new(scan.filters, bound);
      add_if_new(is_safe(*filter) && filter->reads_columns ? scan.filters : above, filter);
    }
    return add_filter(make_plan(std::move(scan)), std::move(above));
  }

  const RuleContext& context_;
  std::map<SubplanId, std::vector<std::pair<SharedRead, Exprs>>> reads_;  // With the filters on each.
};

}  // namespace

PlanPtr push_filters(const PlanPtr& plan, const RuleContext& context) { return FilterPusher(context).push(plan, {}); }

}  // namespace quern::optimizer
