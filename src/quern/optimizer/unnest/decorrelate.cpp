#include "quern/optimizer/unnest/decorrelate.h"

#include <algorithm>
#include <limits>

#include "quern/base/error.h"
#include "quern/base/sequences.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/unnest/correlation.h"

namespace quern::optimizer {
namespace {

/// A part of the inner plan, for the whole domain.
struct Part {
  PlanPtr plan;
  Schema parameters;           // The plan's column for each parameter.
  std::vector<SortKey> order;  // Over columns of the plan: the order of the rows for one member of the domain.
};

bool is_equality(const Expr& term) { return term.role() == Role::kEqual || term.role() == Role::kNotDistinct; }

/// Gives the aggregates new columns, and returns the old ones in terms of those, where NULLs stand for no rows.
std::vector<Assignment> defer_empty_results(Aggregate& aggregate, const RuleContext& context) {
  std::vector<Assignment> values;
  std::optional<AggregateCall> num_rows;
  for (AggregateCall& call : aggregate.aggregates) {
    const Column column = std::exchange(call.column, context.ids.make(call.column.type, call.column.name));
    const AggregateFunction& function = *call.function;
    ExprPtr value = make_column(call.column);
    if (function.role == AggregateRole::kCount || function.role == AggregateRole::kCountRows) {
      value = make_coalesce(value, make_constant(function.empty_result));
    } else if (!function.empty_result.is_null()) {
      if (!num_rows) num_rows = make_aggregate_call("count_star", {}, context);
      value = make_if(context.factory.call(Role::kIsNull, {make_column(num_rows->column)}),
                      make_constant(function.empty_result), value);
    }
    values.push_back({column, std::move(value)});
  }
  if (num_rows) aggregate.aggregates.push_back(*num_rows);
  return values;
}

/// Computes `f(outer)` in `f(outer) = x` on the outer side, so that it becomes a parameter that x can stand in for.
void lift_outer_operands(PlanPtr& outer, PlanPtr& inner, ColumnIds& ids) {
  const ColumnSet outer_columns = ids_of(outer->output);
  std::vector<Assignment> lifted;
  const auto lift = [&](const ExprPtr& operand) {
    if (operand->is_column() || !operand->reads_columns || !is_safe(*operand) || !reads_only(*operand, outer_columns)) {
      return operand;
    }
    for (const Assignment& earlier : lifted) {
      if (same_expr(*earlier.expr, *operand)) return make_column(earlier.column);
    }
    return make_column(lifted.emplace_back(assign(operand, "parameter", ids)).column);
  };
  inner = rewrite_bottom_up(inner, [&](const PlanPtr& node) -> PlanPtr {
    const auto* filter = node->as<Filter>();
    if (filter == nullptr || !reads_any(*filter->predicate, outer_columns)) return nullptr;
    Exprs terms = conjuncts(filter->predicate);
    for (ExprPtr& term : terms) {
      if (is_equality(*term)) term = with_args(term, {lift(term->args[0]), lift(term->args[1])});
    }
    return add_filter(node->input(), std::move(terms));
  });
  outer = add_columns(outer, lifted);
}

class Decorrelator {
 public:
  Decorrelator(PlanPtr outer, const PlanPtr& inner, const RuleContext& context)
      : context_(context), outer_(std::move(outer)), correlation_(outer_->output) {
    ColumnSet read;
    inspect(inner, read);
    for (size_t position = 0; position < outer_->output.size(); ++position) {
      if (!read.contains(outer_->output[position].id)) continue;
      parameters_.push_back(outer_->output[position]);
      parameter_positions_.push_back(position);
    }
  }

  Part push(const PlanPtr& plan) {
    if (!correlation_.in(plan)) return with_domain(plan);
    if (const PlanPtr lifted = correlation_.lift_conditions(*plan)) return push(lifted);
    if (const auto* node = plan->as<Filter>()) return push_filter(*node);
    if (const auto* node = plan->as<Project>()) return projected(*node, push(node->input()));
    if (const auto* node = plan->as<Aggregate>()) return push_aggregate(*node);
    if (const auto* node = plan->as<Window>()) return push_window(*node);
    if (const auto* node = plan->as<Sort>()) return sorted(push(node->input()), node->keys);
    if (const auto* node = plan->as<TopN>()) return limited(sorted(push(node->input()), node->keys), node->count, 0);
    if (const auto* node = plan->as<Limit>()) return limited(push(node->input()), node->count, node->offset);
    if (const auto* node = plan->as<Join>()) return push_join(*node, node->type);
    if (const auto* node = plan->as<AsOfJoin>())
      return push_join(*node, node->keeps_unpicked ? JoinType::kFull : JoinType::kLeft);
    if (const auto* node = plan->as<UnionAll>()) return push_by_position(*node);
    if (const auto* node = plan->as<Recursive>()) return push_by_position(*node);
    if (const auto* node = plan->as<With>()) return push_with(*node);
    if (const auto* node = plan->as<SharedRead>()) return push_read(*node);
    if (const auto* node = plan->as<Values>()) return push_values(*node);
    if (plan->as<Unnest>()) return over(*plan, push(plan->input()));
    fail(ErrorCode::kNotSupported, "A correlated subquery cannot hold a {}", plan->name());
  }

  /// Groups by the parameters too. Gives no row for a member of the domain that has none.
  Part grouped(Aggregate aggregate, const Part& input) {
    bind(aggregate, input);
    for (AggregateCall& call : aggregate.aggregates) {
      if (call.function->depends_on_order && call.order_by.empty() && !call.distinct) call.order_by = input.order;
    }
    const Schema parameters = with_new_ids(parameters_, context_.ids);
    for (size_t i = 0; i < parameters.size(); ++i) {
      for (std::vector<size_t>& set : aggregate.grouping_sets) set.push_back(aggregate.keys.size());
      aggregate.keys.push_back({parameters[i], make_column(input.parameters[i])});
    }
    return {make_plan(std::move(aggregate)), parameters};
  }

  Decorrelated finish(const Part& inner) const {
    // Without the domain, each parameter comes from an equality, and `=` lets no NULL through.
    if (!shared_id_)
      return {outer_, inner.plan,
              pair_up(parameters_, inner.parameters, has_null_parameters_ ? Role::kNotDistinct : Role::kEqual)};
    return {make_shared_read(*shared_id_, outer_->output, first_positions(outer_->output.size())), inner.plan,
            pair_up(parameters_, inner.parameters), give_up_ids(outer_, context_.ids), *shared_id_};
  }

 private:
  void inspect(const PlanPtr& plan, ColumnSet& read) {
    if (!correlation_.in(plan)) return;
    read.merge(plan->columns_read());
    const auto* join = plan->as<Join>();
    if (plan->as<Recursive>() || (join != nullptr && join->type == JoinType::kSingle) ||
        any_expression(*plan, [](const Expr& expr) { return expr.can_fail; })) {
      may_exceed_domain_ = false;
    }
    if (const auto* with = plan->as<With>()) subplan_widths_[with->id] = plan->input()->output.size();
    if (const auto* recursive = plan->as<Recursive>()) subplan_widths_[recursive->id] = plan->output.size();
    for (const PlanPtr& input : plan->inputs) inspect(input, read);
  }

  Part domain() {
    if (!shared_id_) shared_id_ = new_subplan_id(context_.ids);
    const Schema columns = with_new_ids(parameters_, context_.ids);
    return {make_aggregate(make_shared_read(*shared_id_, columns, parameter_positions_), pass_on(columns), {}),
            columns};
  }

  /// An uncorrelated plan with its order, which a limit above may need, in columns. It has no parameters yet.
  Part unordered(const PlanPtr& plan) {
    if (const auto* sort = plan->as<Sort>()) return sorted({sort->input()}, sort->keys);
    if (!plan->as<Project>() && !plan->as<Filter>() && !plan->as<Limit>()) return {plan};
    Part part = unordered(plan->input());
    if (part.order.empty()) return {plan};
    if (const auto* project = plan->as<Project>()) return projected(*project, part);
    part.plan = plan->with_input(plan->as<Limit>() ? make_sort(part.plan, part.order) : part.plan);
    return part;
  }

  Part with_domain(const PlanPtr& plan) {
    Part part = unordered(plan);
    const Part members = domain();
    part.plan = make_join(JoinType::kInner, part.plan, members.plan, {});
    part.parameters = members.parameters;
    return part;
  }

  Substitution values_in(const Part& part) const {
    return part.parameters.empty() ? Substitution{} : renaming(parameters_, part.parameters);
  }

  /// Makes the node read from the part.
  void bind(PlanNode& node, const Part& input) const {
    const Substitution values = values_in(input);
    node.edit_expressions([&](ExprPtr& expr) { expr = substitute(expr, values); });
    node.inputs = {input.plan};
  }

  /// For a node that handles each row by itself and passes all columns on.
  Part over(const PlanNode& node, Part input) const {
    input.plan = substitute(node.with_input(input.plan), values_in(input));
    return input;
  }

  Exprs pair_up(const Schema& left, const Schema& right, Role role = Role::kNotDistinct) const {
    Exprs conditions;
    for (size_t i = 0; i < left.size(); ++i) {
      conditions.push_back(context_.factory.call(role, {make_column(left[i]), make_column(right[i])}));
    }
    return conditions;
  }

  /// The x of `parameter = x` or its IS NOT DISTINCT FROM, where x does not depend on the outer row.
  ExprPtr equated_value(const Expr& term, ColumnId parameter) const {
    if (!is_equality(term) || term.is_volatile) return nullptr;
    for (size_t side = 0; side < 2; ++side) {
      const ExprPtr& other = term.args[1 - side];
      if (term.args[side]->is_column() && term.args[side]->column.id == parameter && !correlation_.in(*other)) {
        return other;
      }
    }
    return nullptr;
  }

  std::optional<Part> without_domain(const Filter& filter) {
    if (!may_exceed_domain_ || correlation_.in(filter.input())) return std::nullopt;
    Exprs terms = conjuncts(filter.predicate);
    std::vector<Assignment> values;
    Part part = unordered(filter.input());
    for (const Column& parameter : parameters_) {
      const auto equality = std::find_if(terms.begin(), terms.end(),
                                         [&](const ExprPtr& term) { return equated_value(*term, parameter.id); });
      if (equality == terms.end()) return std::nullopt;
      values.push_back(assign(equated_value(**equality, parameter.id), parameter.name, context_.ids));
      part.parameters.push_back(values.back().column);
      if ((*equality)->role() == Role::kEqual) {
        *equality = context_.factory.call(Role::kIsNotNull, {values.back().expr});
      } else {
        has_null_parameters_ = true;
        terms.erase(equality);
      }
    }
    part.plan = add_filter(add_columns(part.plan, values), substitute(std::move(terms), values_in(part)));
    return part;
  }

  Part push_filter(const Filter& filter) {
    if (std::optional<Part> part = without_domain(filter)) return *part;
    return over(filter, push(filter.input()));
  }

  Part projected(Project project, Part part) const {
    bind(project, part);
    Schema carried = part.parameters;
    for (const SortKey& key : part.order) carried.push_back(key.expr->column);
    project.assignments = concatenate(project.assignments, pass_on(carried));
    part.plan = make_plan(std::move(project));
    return part;
  }

  Part push_aggregate(Aggregate aggregate) {
    const Part input = push(aggregate.input());
    if (!has_empty_grouping_set(aggregate)) return grouped(std::move(aggregate), input);
    if (!aggregate.grouping_sets.empty()) return grouped_with_totals(std::move(aggregate), input);
    const std::vector<Assignment> values = defer_empty_results(aggregate, context_);
    Part part = padded(grouped(std::move(aggregate), input));
    part.plan = add_columns(part.plan, values);
    return part;
  }

  /// Adds a row of NULLs for each member of the domain that has none.
  Part padded(const Part& input) {
    Part part = domain();
    part.plan = make_join(JoinType::kLeft, part.plan, input.plan, pair_up(part.parameters, input.parameters));
    part.order = input.order;
    return part;
  }

  /// The aggregates skip the padding, and only the empty sets keep the groups that it makes.
  Part grouped_with_totals(Aggregate aggregate, Part input) {
    const ExprFactory& factory = context_.factory;
    const Assignment present = assign(make_bool(true), "present", context_.ids);
    const ExprPtr is_present = make_column(present.column);
    input.plan = add_columns(input.plan, {present});
    aggregate.aggregates.push_back(make_aggregate_call("count_star", {}, context_));
    for (Assignment& key : aggregate.keys) key.expr = make_if(is_present, key.expr, make_null(key.expr->type));
    for (AggregateCall& call : aggregate.aggregates) {
      call.filter = call.filter ? make_if(is_present, call.filter, make_bool(false)) : is_present;
    }
    Exprs reasons{factory.call(Role::kGreater,
                               {make_column(aggregate.aggregates.back().column), make_constant(Value::bigint(0))})};
    for (size_t set = 0; set < aggregate.grouping_sets.size(); ++set) {
      if (!aggregate.grouping_sets[set].empty()) continue;
      const ExprPtr index = make_constant(Value::integer(static_cast<int32_t>(set)));
      reasons.push_back(factory.call(Role::kEqual, {make_column(aggregate.set_index), index}));
    }
    Part part = grouped(std::move(aggregate), padded(input));
    part.plan = make_filter(part.plan, make_or(std::move(reasons)));
    return part;
  }

  Part partitioned(Window window, Part input) const {
    bind(window, input);
    for (const Column& parameter : input.parameters) window.partition_by.push_back(make_column(parameter));
    input.plan = make_plan(std::move(window));
    return input;
  }

  Part push_window(const Window& window) { return partitioned(window, push(window.input())); }

  Part sorted(Part part, std::vector<SortKey> keys) {
    const Substitution values = values_in(part);
    std::vector<Assignment> columns;
    for (SortKey& key : keys) {
      columns.push_back(assign(substitute(key.expr, values), "sort_key", context_.ids));
      key.expr = make_column(columns.back().column);
    }
    return {add_columns(part.plan, columns), part.parameters, std::move(keys)};
  }

  Part limited(const Part& input, std::optional<uint64_t> count, uint64_t offset) {
    const Column number = context_.ids.make(TypeId::kBigInt, "row_number");
    Window window;
    window.order_by = input.order;
    window.calls.push_back(
        {.call = {.column = number}, .function = context_.factory.window("row_number", {}).function});
    const auto compare = [&](Role role, uint128_t bound) {
      const auto clamped = static_cast<int64_t>(std::min<uint128_t>(bound, std::numeric_limits<int64_t>::max()));
      return context_.factory.call(role, {make_column(number), make_constant(Value::bigint(clamped))});
    };
    Exprs bounds;
    if (offset > 0) bounds.push_back(compare(Role::kGreater, offset));
    if (count) bounds.push_back(compare(Role::kLessEqual, uint128_t{offset} + *count));
    Part part = partitioned(std::move(window), input);
    part.plan = add_filter(part.plan, std::move(bounds));
    return part;
  }

  /// The side that decides the rows carries the parameters. The other needs them only if it is correlated.
  template <typename Node>
  Part push_join(Node join, JoinType type) {
    const bool follows_right = favours_right(type) || (type == JoinType::kInner && !correlation_.in(join.inputs[0]));
    PlanPtr& leading = join.inputs[follows_right ? 1 : 0];
    PlanPtr& other = join.inputs[follows_right ? 0 : 1];
    Part part = push(leading);
    leading = part.plan;
    const Substitution values = values_in(part);
    join.edit_expressions([&](ExprPtr& expr) { expr = substitute(expr, values); });
    std::vector<Assignment> either;
    if (type == JoinType::kFull || correlation_.in(other)) {
      const Part second = push(other);
      other = second.plan;
      append(join.conditions, pair_up(part.parameters, second.parameters));
      for (size_t i = 0; type == JoinType::kFull && i < parameters_.size(); ++i) {
        either.push_back(assign(make_coalesce(make_column(part.parameters[i]), make_column(second.parameters[i])),
                                parameters_[i].name, context_.ids));
        part.parameters[i] = either.back().column;
      }
    }
    return {add_columns(make_plan(std::move(join)), either), part.parameters};
  }

  /// The plan's own columns, then the parameters.
  PlanPtr push_in_layout(const PlanPtr& plan) {
    const Part part = push(plan);
    return keep_columns(part.plan, concatenate(plan->output, part.parameters));
  }

  template <typename Node>
  Part push_by_position(Node node) {
    for (PlanPtr& input : node.inputs) input = push_in_layout(input);
    const Schema parameters = with_new_ids(parameters_, context_.ids);
    node.columns = concatenate(node.columns, parameters);
    return {make_plan(std::move(node)), parameters};
  }

  Part push_with(const With& with) {
    const PlanPtr definition = correlation_.in_subplan(with.id) ? push_in_layout(with.inputs[0]) : with.inputs[0];
    Part part = push(with.inputs[1]);
    part.plan = with.with_inputs({definition, part.plan});
    return part;
  }

  Part push_read(SharedRead read) {
    const Schema parameters = with_new_ids(parameters_, context_.ids);
    for (size_t i = 0; i < parameters.size(); ++i) read.positions.push_back(subplan_widths_.at(read.id) + i);
    read.columns = concatenate(read.columns, parameters);
    return {make_plan(std::move(read)), parameters};
  }

  Part push_values(const Values& values) {
    std::vector<PlanPtr> rows;
    for (const Exprs& row : values.rows) {
      const Part part = domain();
      std::vector<Assignment> cells;
      for (const ExprPtr& cell : substitute(row, values_in(part))) cells.push_back(assign(cell, "value", context_.ids));
      rows.push_back(make_project(part.plan, concatenate(cells, pass_on(part.parameters))));
    }
    const Schema parameters = with_new_ids(parameters_, context_.ids);
    return {make_union_all(std::move(rows), concatenate(values.columns, parameters)), parameters};
  }

  const RuleContext& context_;
  PlanPtr outer_;
  Correlation correlation_;
  Schema parameters_;
  std::vector<size_t> parameter_positions_;
  std::map<SubplanId, size_t> subplan_widths_;
  /// Whether it is harmless to compute rows for values that no outer row has: they can neither fail nor loop.
  bool may_exceed_domain_ = true;
  bool has_null_parameters_ = false;
  std::optional<SubplanId> shared_id_;
};

}  // namespace

Decorrelated decorrelate(PlanPtr outer, PlanPtr inner, const RuleContext& context) {
  lift_outer_operands(outer, inner, context.ids);
  Decorrelator decorrelator(outer, inner, context);
  return decorrelator.finish(decorrelator.push(inner));
}

OuterAggregate decorrelate_aggregate(PlanPtr outer, const Aggregate& inner, const RuleContext& context) {
  Aggregate aggregate = inner;
  std::vector<Assignment> values = defer_empty_results(aggregate, context);
  lift_outer_operands(outer, aggregate.inputs[0], context.ids);
  Decorrelator decorrelator(outer, make_plan(aggregate), context);
  const Part input = decorrelator.push(aggregate.input());
  return {decorrelator.finish(decorrelator.grouped(std::move(aggregate), input)), std::move(values)};
}

}  // namespace quern::optimizer
