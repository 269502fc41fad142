#include "quern/optimizer/sharing/fusion.h"

#include <algorithm>

#include "quern/base/sequences.h"
#include "quern/optimizer/predicates.h"
#include "quern/optimizer/properties.h"

namespace quern::optimizer {
namespace {

using Plans = std::vector<PlanPtr>;

bool same_set(const Exprs& left, const Exprs& right) {
  const auto includes = [](const Exprs& whole, const Exprs& part) {
    return std::all_of(part.begin(), part.end(), [&](const ExprPtr& expr) { return contains(whole, *expr); });
  };
  return includes(left, right) && includes(right, left);
}

bool has_filters(const Fusion& fusion) {
  return std::any_of(fusion.members.begin(), fusion.members.end(),
                     [](const FusedMember& member) { return !member.filters.empty(); });
}

Exprs expressions_of(const PlanNode& node, const FusedMember& member) {
  Exprs exprs;
  node.for_each_expression([&](const ExprPtr& expr) { append(exprs, conjuncts(substitute(expr, member.columns))); });
  return exprs;
}

class Fuser {
 public:
  explicit Fuser(const RuleContext& context) : context_(context) {}

  std::optional<Fusion> fuse(const Plans& plans) {
    const PlanNode& first = *plans.front();
    for (const PlanPtr& plan : plans) {
      const PlanNode& node = *plan;
      if (typeid(node) != typeid(first)) return std::nullopt;
    }
    if (first.as<Scan>()) return fuse_scans(plans);
    if (!first.as<Join>() && !first.as<Filter>() && !first.as<Project>() && !first.as<Aggregate>()) return std::nullopt;
    std::optional<Fusion> input = fuse_inputs(plans, 0);
    if (!input) return std::nullopt;
    if (first.as<Aggregate>()) return fuse_aggregates(plans, *input);
    if (first.as<Join>()) return fuse_joins(plans, std::move(*input));
    if (has_filters(*input) && can_fail(plans)) return std::nullopt;
    if (first.as<Project>()) return fuse_projections(plans, std::move(*input));
    if (!agree(plans, *input)) return std::nullopt;
    input->plan = add_filter(input->plan, expressions_of(first, input->members.front()));
    return input;
  }

 private:
  std::optional<Fusion> fuse_inputs(const Plans& plans, size_t position) {
    Plans inputs;
    for (const PlanPtr& plan : plans) inputs.push_back(plan->inputs[position]);
    return fuse(inputs);
  }

  /// Such a node must not see the rows of other members.
  static bool can_fail(const Plans& plans) {
    return std::any_of(plans.begin(), plans.end(), [](const PlanPtr& plan) {
      return any_expression(*plan, [](const Expr& expr) { return expr.can_fail; });
    });
  }

  /// Whether the nodes have the same conditions.
  static bool agree(const Plans& plans, const Fusion& inputs) {
    const Exprs first = expressions_of(*plans.front(), inputs.members.front());
    for (size_t i = 1; i < plans.size(); ++i) {
      if (!same_set(first, expressions_of(*plans[i], inputs.members[i]))) return false;
    }
    return true;
  }

  std::optional<Fusion> fuse_scans(const Plans& plans) {
    Scan fused;
    fused.source = plans.front()->as<Scan>()->source;
    fused.origin = plans.front()->as<Scan>()->origin;
    std::vector<FusedMember> members;
    for (const PlanPtr& plan : plans) {
      const Scan& scan = *plan->as<Scan>();
      if (scan.source != fused.source) return std::nullopt;
      FusedMember& member = members.emplace_back();
      for (size_t i = 0; i < scan.fields.size(); ++i) {
        const size_t position = find_or_add(fused.fields, scan.fields[i]);
        if (position == fused.columns.size())
          fused.columns.push_back(context_.ids.make(scan.columns[i].type, scan.columns[i].name));
        member.columns[scan.columns[i].id] = make_column(fused.columns[position]);
      }
      member.filters = substitute(scan.filters, member.columns);
    }
    Exprs alternatives;
    for (const FusedMember& member : members) add_if_new(alternatives, make_and(member.filters));
    fused.filters = alternatives.size() == 1 ? members.front().filters
                                             : conjuncts(simplify_predicate(make_or(alternatives), context_.factory));
    for (const ExprPtr& filter : Exprs(fused.filters)) {
      for (const ExprPtr& bound : bounds_implied_by(filter, context_.factory)) add_if_new(fused.filters, bound);
    }
    for (FusedMember& member : members) {
      std::erase_if(member.filters, [&](const ExprPtr& filter) { return contains(fused.filters, *filter); });
    }
    return Fusion{make_plan(std::move(fused)), std::move(members)};
  }

  std::optional<Fusion> fuse_joins(const Plans& plans, Fusion left) {
    Join join = *plans.front()->as<Join>();
    std::optional<Fusion> right = fuse_inputs(plans, 1);
    if (!right || join.type == JoinType::kMark || join.type == JoinType::kSingle) return std::nullopt;
    // A filter can wait until after the join only if the other side's rows do not depend on it.
    const JoinType type = join.type;
    const bool left_may_wait = type == JoinType::kInner || type == JoinType::kLeft || only_tests_existence(type);
    if ((has_filters(left) && !left_may_wait) || (has_filters(*right) && type != JoinType::kInner)) return std::nullopt;
    for (size_t i = 0; i < plans.size(); ++i) {
      if (plans[i]->as<Join>()->type != type || plans[i]->as<Join>()->membership) return std::nullopt;
      join.keeps_order |= plans[i]->as<Join>()->keeps_order;
      left.members[i].columns.merge(right->members[i].columns);
      append(left.members[i].filters, right->members[i].filters);
    }
    if ((has_filters(left) && can_fail(plans)) || !agree(plans, left)) return std::nullopt;
    join.conditions = substitute(join.conditions, left.members.front().columns);
    join.inputs = {left.plan, right->plan};
    left.plan = make_plan(std::move(join));
    return left;
  }

  /// The column that computes the expression, which is added if there is none.
  ExprPtr column_for(std::vector<Assignment>& assignments, const ExprPtr& expr, const std::string& name) {
    for (const Assignment& assignment : assignments) {
      if (same_expr(*assignment.expr, *expr)) return make_column(assignment.column);
    }
    return make_column(assignments.emplace_back(assign(expr, name, context_.ids)).column);
  }

  Fusion fuse_projections(const Plans& plans, Fusion input) {
    std::vector<Assignment> assignments = pass_on(input.plan->output);
    for (size_t i = 0; i < plans.size(); ++i) {
      Substitution columns;
      for (const auto& [column, expr] : plans[i]->as<Project>()->assignments) {
        columns[column.id] = column_for(assignments, substitute(expr, input.members[i].columns), column.name);
      }
      input.members[i].columns = std::move(columns);
    }
    input.plan = make_project(input.plan, std::move(assignments));
    return input;
  }

  /// Without keys, the filters of a member become those of its aggregates.
  std::optional<Fusion> fuse_aggregates(const Plans& plans, const Fusion& input) {
    Aggregate fused;
    fused.inputs = {input.plan};
    std::vector<FusedMember> members(plans.size());
    for (size_t i = 0; i < plans.size(); ++i) {
      const PlanPtr restated = substitute(plans[i], input.members[i].columns);
      const Aggregate& aggregate = *restated->as<Aggregate>();
      if (!aggregate.grouping_sets.empty() || (!aggregate.keys.empty() && has_filters(input))) return std::nullopt;
      ColumnSet keys;
      const size_t num_keys = fused.keys.size();
      for (const auto& [column, expr] : aggregate.keys) {
        keys.insert((members[i].columns[column.id] = column_for(fused.keys, expr, column.name))->column.id);
      }
      if (i > 0 && (keys.size() != num_keys || fused.keys.size() != num_keys)) return std::nullopt;
      for (AggregateCall call : aggregate.aggregates) {
        if (const Exprs& filters = input.members[i].filters; !filters.empty()) {
          call.filter = call.filter ? make_if(make_and(filters), call.filter, make_bool(false)) : make_and(filters);
        }
        const ColumnId id = std::exchange(call.column, context_.ids.make(call.column.type, call.column.name)).id;
        members[i].columns[id] = make_column(add_aggregate(fused.aggregates, std::move(call)));
      }
    }
    return Fusion{make_plan(std::move(fused)), std::move(members)};
  }

  const RuleContext& context_;
};

}  // namespace

std::optional<Fusion> fuse(const std::vector<PlanPtr>& plans, const RuleContext& context) {
  return Fuser(context).fuse(plans);
}

PlanPtr read_member(SubplanId id, const Schema& fused, const FusedMember& member, const Schema& columns,
                    ColumnIds& ids) {
  const Schema own = with_new_ids(fused, ids);
  const Substitution renames = renaming(fused, own);
  std::vector<Assignment> assignments;
  for (const Column& column : columns)
    assignments.push_back({column, substitute(member.columns.at(column.id), renames)});
  const PlanPtr rows = make_shared_read(id, own, first_positions(own.size()));
  return make_project(add_filter(rows, substitute(member.filters, renames)), std::move(assignments));
}

PlanPtr replace_nodes(const PlanPtr& plan, const Replacements& replacements) {
  const auto found = replacements.find(plan.get());
  if (found != replacements.end()) return found->second;
  return map_inputs(plan, [&](const PlanPtr& input) { return replace_nodes(input, replacements); });
}

}  // namespace quern::optimizer
