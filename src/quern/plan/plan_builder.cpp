#include "quern/plan/plan_builder.h"

#include <algorithm>
#include <utility>

#include "quern/base/sequences.h"
#include "quern/expr/function_pack.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/set_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/validate.h"

namespace quern {

PlanBuilder PlanBuilder::scan(PlanContext& context, TableSourcePtr source) {
  return {context, make_scan(std::move(source), context.ids)};
}

PlanBuilder PlanBuilder::values(PlanContext& context, const std::vector<Field>& fields,
                                const std::vector<std::vector<Term>>& rows) {
  Schema columns;
  for (const Field& field : fields) columns.push_back(context.ids.make(field.type, field.name));
  std::vector<std::vector<ExprPtr>> cells;
  for (const std::vector<Term>& row : rows) {
    if (row.size() != fields.size())
      fail(ErrorCode::kBinder, "row {} has {} values, not {}", cells.size() + 1, row.size(), fields.size());
    std::vector<ExprPtr>& values = cells.emplace_back(resolve_all(row, {}, context.factory));
    for (size_t i = 0; i < values.size(); ++i) values[i] = context.factory.cast(values[i], fields[i].type);
  }
  return {context, make_values(std::move(columns), std::move(cells))};
}

PlanBuilder PlanBuilder::filter(const Term& condition) const {
  return then(make_filter(plan_, resolve_condition(condition, columns(), context_->factory)));
}

PlanBuilder PlanBuilder::project(const std::vector<NamedTerm>& named) const {
  std::vector<Assignment> assignments;
  for (const auto& [name, term] : named) {
    const ExprPtr expr = term.resolve(columns(), context_->factory);
    assignments.push_back({context_->ids.make(expr->type, name), expr});
  }
  return then(make_project(plan_, std::move(assignments)));
}

PlanBuilder PlanBuilder::aggregate(const std::vector<std::string>& keys, const std::vector<Measure>& measures) const {
  std::vector<Assignment> assignments;
  for (const std::string& key : keys) {
    const ExprPtr expr = col(key).resolve(columns(), context_->factory);
    assignments.push_back({context_->ids.make(expr->type, key), expr});
  }
  std::vector<WindowCall> calls;
  std::vector<ExprPtr> values;
  for (const Measure& measure : measures) values.push_back(add_calls(measure, calls));
  std::vector<AggregateCall> aggregates;
  for (WindowCall& call : calls) {
    if (call.function) fail(ErrorCode::kBinder, "\"{}\" is not an aggregate function", call.function->name);
    aggregates.push_back(std::move(call.call));
  }
  Schema key_columns;
  for (const Assignment& key : assignments) key_columns.push_back(key.column);
  return finish_measures(make_aggregate(plan_, std::move(assignments), std::move(aggregates)), key_columns, measures,
                         values);
}

PlanBuilder PlanBuilder::window(const std::vector<Term>& partition_by, const std::vector<OrderTerm>& order_by,
                                const std::vector<Measure>& measures, const WindowFrame& frame) const {
  const ExprFactory& factory = context_->factory;
  Window node;
  node.inputs = {plan_};
  node.partition_by = resolve_all(partition_by, columns(), factory);
  node.order_by = sort_keys(order_by);
  std::vector<ExprPtr> values;
  for (const Measure& measure : measures) values.push_back(add_calls(measure, node.calls));
  for (WindowCall& call : node.calls) call.frame = frame;
  return finish_measures(make_plan(std::move(node)), columns(), measures, values);
}

PlanBuilder PlanBuilder::join(JoinType type, const PlanBuilder& right, const Term& condition) const {
  const Schema both = concatenate(columns(), right.columns());
  Join node;
  node.inputs = {plan_, right.plan_};
  node.type = type;
  node.conditions = conjuncts(resolve_condition(condition, both, context_->factory));
  if (type == JoinType::kMark) node.mark = context_->ids.make(TypeId::kBoolean, "mark");
  return then(make_plan(std::move(node)));
}

PlanBuilder PlanBuilder::unnest(const std::string& name, const Term& list) const {
  const ExprPtr expr = list.resolve(columns(), context_->factory);
  if (expr->type != TypeId::kList)
    fail(ErrorCode::kBinder, "{} is {}, not a list", to_string(*expr), expr->type.to_string());
  Unnest node;
  node.inputs = {plan_};
  node.lists = {{context_->ids.make(expr->type.fields().front().type, name), expr}};
  return then(make_plan(std::move(node)));
}

PlanBuilder PlanBuilder::union_all(const PlanBuilder& other) const {
  if (columns().size() != other.columns().size())
    fail(ErrorCode::kBinder, "the sides of a union have {} and {} columns", columns().size(), other.columns().size());
  Schema common;
  for (size_t i = 0; i < columns().size(); ++i) {
    const Type type =
        context_->factory.common_type({make_column(columns()[i]), make_column(other.columns()[i])}, "UNION");
    common.push_back(context_->ids.make(type, columns()[i].name));
  }
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& side : {plan_, other.plan_}) {
    std::vector<Assignment> casts;
    for (size_t i = 0; i < common.size(); ++i) {
      casts.push_back({context_->ids.make(common[i].type, common[i].name),
                       context_->factory.cast(make_column(side->output[i]), common[i].type)});
    }
    inputs.push_back(make_project(side, std::move(casts)));
  }
  return then(make_union_all(std::move(inputs), std::move(common)));
}

PlanBuilder PlanBuilder::sort(const std::vector<OrderTerm>& keys) const {
  return then(make_sort(plan_, sort_keys(keys)));
}

PlanBuilder PlanBuilder::top_n(const std::vector<OrderTerm>& keys, uint64_t count) const {
  return then(make_top_n(plan_, sort_keys(keys), count));
}

PlanBuilder PlanBuilder::limit(std::optional<uint64_t> count, uint64_t offset) const {
  return then(make_limit(plan_, count, offset));
}

PlanPtr PlanBuilder::plan() const {
  validate(*plan_);
  return plan_;
}

std::vector<SortKey> PlanBuilder::sort_keys(const std::vector<OrderTerm>& keys) const {
  std::vector<SortKey> resolved;
  for (const OrderTerm& key : keys)
    resolved.push_back({key.term.resolve(columns(), context_->factory), key.descending, key.nulls_first});
  return resolved;
}

ExprPtr PlanBuilder::add_calls(const Measure& measure, std::vector<WindowCall>& calls) const {
  const ExprFactory& factory = context_->factory;
  const std::vector<ExprPtr> args = resolve_all(measure.args, columns(), factory);
  return bind_measure(factory, measure.function, args, [&](MeasurePart part) {
    if (part.window && (measure.distinct || measure.filter || !measure.order_by.empty()))
      fail(ErrorCode::kBinder, "{} is not an aggregate, so it takes no distinct, filter or order_by", measure.function);
    std::vector<ExprPtr> conditions;
    if (measure.filter) conditions.push_back(resolve_condition(*measure.filter, columns(), factory));
    if (part.skips_nulls) conditions.push_back(factory.call(Role::kIsNotNull, {args[0]}));
    const Column column = context_->ids.make(part.window ? part.window->type : part.aggregate->type, measure.name);
    calls.push_back({{column, part.aggregate, std::move(part.args), measure.distinct || part.distinct,
                      conditions.empty() ? nullptr : make_and(std::move(conditions)), sort_keys(measure.order_by)},
                     part.window});
    return make_column(column);
  });
}

PlanBuilder PlanBuilder::finish_measures(PlanPtr plan, const Schema& kept, const std::vector<Measure>& measures,
                                         const std::vector<ExprPtr>& values) const {
  if (plan->output.size() == kept.size() + values.size() && std::ranges::all_of(values, &Expr::is_column))
    return then(std::move(plan));
  std::vector<Assignment> assignments = pass_on(kept);
  for (size_t i = 0; i < values.size(); ++i)
    assignments.push_back({context_->ids.make(values[i]->type, measures[i].name), values[i]});
  return then(make_project(std::move(plan), std::move(assignments)));
}

}  // namespace quern
