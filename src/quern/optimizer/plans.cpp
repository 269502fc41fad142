#include "quern/optimizer/plans.h"

#include <algorithm>
#include <span>

namespace quern::optimizer {
namespace {

using ColumnEditor = std::function<void(Column&)>;

/// Calls `edit` on each column that the node names in its own fields.
void edit_defined_columns(PlanNode& node, const ColumnEditor& edit) {
  const auto edit_all = [&](Schema& columns) { std::for_each(columns.begin(), columns.end(), edit); };
  const auto edit_assigned = [&](auto& definitions) {
    for (auto& definition : definitions) edit(definition.column);
  };
  if (auto* scan = dynamic_cast<Scan*>(&node)) {
    edit_all(scan->columns);
  } else if (auto* values = dynamic_cast<Values*>(&node)) {
    edit_all(values->columns);
  } else if (auto* union_all = dynamic_cast<UnionAll*>(&node)) {
    edit_all(union_all->columns);
  } else if (auto* recursive = dynamic_cast<Recursive*>(&node)) {
    edit_all(recursive->columns);
  } else if (auto* read = dynamic_cast<SharedRead*>(&node)) {
    edit_all(read->columns);
  } else if (auto* project = dynamic_cast<Project*>(&node)) {
    edit_assigned(project->assignments);
  } else if (auto* unnest = dynamic_cast<Unnest*>(&node)) {
    edit_assigned(unnest->lists);
    if (unnest->ordinality) edit(*unnest->ordinality);
  } else if (auto* aggregate = dynamic_cast<Aggregate*>(&node)) {
    edit_assigned(aggregate->keys);
    edit_assigned(aggregate->aggregates);
    if (!aggregate->grouping_sets.empty()) edit(aggregate->set_index);
  } else if (auto* window = dynamic_cast<Window*>(&node)) {
    for (WindowCall& call : window->calls) edit(call.call.column);
  } else if (auto* join = dynamic_cast<Join*>(&node); join != nullptr && join->type == JoinType::kMark) {
    edit(join->mark);
  }
}

class PlanCopier {
 public:
  PlanCopier(ColumnIds& ids, bool keeps_subplans) : ids_(ids), keeps_subplans_(keeps_subplans) {}

  PlanPtr copy(const PlanNode& plan) {
    const std::shared_ptr<PlanNode> node = plan.clone();
    if (!keeps_subplans_) renew_subplan_id(*node);
    for (PlanPtr& input : std::span(node->inputs).subspan(keeps_subplans_ && plan.as<With>() ? 1 : 0))
      input = copy(*input);
    edit_defined_columns(*node, [&](Column& column) {
      ExprPtr& renamed = columns_[column.id];
      if (!renamed) renamed = make_column(ids_.make(column.type, column.name));
      column.id = renamed->column.id;
    });
    node->edit_expressions([&](ExprPtr& expr) { expr = substitute(expr, columns_); });
    node->output = node->derive_output();
    return node;
  }

 private:
  void renew_subplan_id(PlanNode& node) {
    const auto renew = [&](SubplanId& id) {
      const SubplanId old_id = std::exchange(id, new_subplan_id(ids_));
      subplans_[old_id] = id;
    };
    if (auto* with = dynamic_cast<With*>(&node)) renew(with->id);
    if (auto* recursive = dynamic_cast<Recursive*>(&node)) renew(recursive->id);
    auto* read = dynamic_cast<SharedRead*>(&node);
    if (read != nullptr && subplans_.contains(read->id)) read->id = subplans_[read->id];
  }

  ColumnIds& ids_;
  bool keeps_subplans_;
  Substitution columns_;
  std::unordered_map<SubplanId, SubplanId> subplans_;
};

bool same_ids(const Schema& left, const Schema& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const Column& first, const Column& second) { return first.id == second.id; });
}

}  // namespace

PlanPtr replace_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs) {
  return inputs == plan->inputs ? plan : plan->with_inputs(std::move(inputs));
}

PlanPtr map_inputs(const PlanPtr& plan, const PlanRewriter& rewrite) {
  std::vector<PlanPtr> inputs;
  inputs.reserve(plan->inputs.size());
  for (const PlanPtr& input : plan->inputs) inputs.push_back(rewrite(input));
  return replace_inputs(plan, std::move(inputs));
}

PlanPtr substitute(const PlanPtr& plan, const Substitution& substitution) {
  const std::function<bool(const Expr&)> is_affected = [&](const Expr& expr) {
    if (expr.is_column()) return substitution.contains(expr.column.id);
    return std::any_of(expr.args.begin(), expr.args.end(), [&](const ExprPtr& arg) { return is_affected(*arg); });
  };
  if (substitution.empty() || !any_expression(*plan, is_affected)) return plan;
  return plan->with_expressions([&](ExprPtr& expr) { expr = substitute(expr, substitution); });
}

PlanPtr rewrite_bottom_up(const PlanPtr& plan, const PlanRewriter& rewrite) {
  PlanPtr node = map_inputs(plan, [&](const PlanPtr& input) { return rewrite_bottom_up(input, rewrite); });
  PlanPtr replacement = rewrite(node);
  return replacement ? replacement : node;
}

bool any_expression(const PlanNode& node, const std::function<bool(const Expr&)>& test) {
  bool found = false;
  node.for_each_expression([&](const ExprPtr& expr) { found = found || test(*expr); });
  return found;
}

bool is_volatile(const PlanNode& node) {
  return any_expression(node, [](const Expr& expr) { return expr.is_volatile; });
}

bool has_column(const Schema& schema, ColumnId id) {
  return std::any_of(schema.begin(), schema.end(), [&](const Column& column) { return column.id == id; });
}

const Column& column_in(const Schema& schema, ColumnId id) { return schema[position_of(schema, id)]; }

size_t field_of(const Scan& scan, ColumnId id) { return scan.fields[position_of(scan.columns, id)]; }

Exprs exprs_of(const std::vector<Assignment>& assignments) {
  Exprs exprs;
  for (const Assignment& assignment : assignments) exprs.push_back(assignment.expr);
  return exprs;
}

std::optional<ColumnId> column_below(const std::vector<Assignment>& assignments, ColumnId id) {
  for (const auto& [column, expr] : assignments) {
    if (column.id == id && expr->is_column()) return expr->column.id;
  }
  return std::nullopt;
}

PlanPtr copy_with_new_ids(const PlanPtr& plan, ColumnIds& ids) { return PlanCopier(ids, false).copy(*plan); }

PlanPtr give_up_ids(const PlanPtr& plan, ColumnIds& ids) { return PlanCopier(ids, true).copy(*plan); }

Schema with_new_ids(Schema columns, ColumnIds& ids) {
  for (Column& column : columns) column = ids.make(column.type, column.name);
  return columns;
}

SubplanId new_subplan_id(ColumnIds& ids) { return ids.make({}, {}).id; }

PlanPtr add_filter(PlanPtr input, Exprs conditions) {
  return conditions.empty() ? input : make_filter(std::move(input), make_and(std::move(conditions)));
}

PlanPtr add_columns(PlanPtr input, const std::vector<Assignment>& assignments) {
  if (assignments.empty()) return input;
  std::vector<Assignment> all = pass_on(input->output);
  all.insert(all.end(), assignments.begin(), assignments.end());
  return make_project(std::move(input), std::move(all));
}

PlanPtr keep_columns(PlanPtr input, const Schema& columns) {
  return same_ids(input->output, columns) ? input : make_project(std::move(input), pass_on(columns));
}

PlanPtr rename_columns(PlanPtr input, const Schema& columns) {
  if (same_ids(input->output, columns)) return input;
  std::vector<Assignment> assignments;
  for (size_t i = 0; i < columns.size(); ++i) assignments.push_back({columns[i], make_column(input->output[i])});
  return make_project(std::move(input), std::move(assignments));
}

PlanPtr make_empty(Schema columns) { return make_values(std::move(columns), {}); }

bool is_empty(const PlanNode& plan) {
  const auto* values = plan.as<Values>();
  return values != nullptr && values->rows.empty();
}

PlanPtr make_with(SubplanId id, std::string label, PlanPtr definition, PlanPtr body) {
  With with;
  with.id = id;
  with.label = std::move(label);
  with.inputs = {std::move(definition), std::move(body)};
  return make_plan(std::move(with));
}

PlanPtr make_shared_read(SubplanId id, Schema columns, std::vector<size_t> positions) {
  SharedRead read;
  read.id = id;
  read.columns = std::move(columns);
  read.positions = std::move(positions);
  return make_plan(std::move(read));
}

Assignment assign(ExprPtr expr, std::string name, ColumnIds& ids) {
  Column column = ids.make(expr->type, std::move(name));
  return {std::move(column), std::move(expr)};
}

AggregateCall make_aggregate_call(std::string_view function, Exprs args, const RuleContext& context) {
  Resolved<AggregateFunction> resolved = context.factory.aggregate(function, std::move(args));
  Column column = context.ids.make(resolved.function->type, std::string(function));
  return {.column = std::move(column), .function = std::move(resolved.function), .args = std::move(resolved.args)};
}

Column add_aggregate(std::vector<AggregateCall>& calls, AggregateCall call) {
  const auto is_same = [](const ExprPtr& left, const ExprPtr& right) {
    return left && right ? left->hash == right->hash && !left->is_volatile && same_expr(*left, *right) : left == right;
  };
  for (const AggregateCall& other : calls) {
    if (is_same(other.filter, call.filter) &&
        std::equal(other.args.begin(), other.args.end(), call.args.begin(), call.args.end(), is_same) &&
        other.function->name == call.function->name && other.distinct == call.distinct && other.order_by.empty() &&
        call.order_by.empty()) {
      return other.column;
    }
  }
  return calls.emplace_back(std::move(call)).column;
}

}  // namespace quern::optimizer
