// Removes a dependent join. Inner ones have gone before it, and took the columns of outer ones for constants.
//
// The filters and projections atop the right side become conditions of the join and a projection above it, which often
// leaves nothing correlated. What remains goes to optimizer/unnest/decorrelate.h.
#include <algorithm>

#include "quern/base/error.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/unnest/correlation.h"
#include "quern/optimizer/unnest/decorrelate.h"

namespace quern::optimizer {
namespace {

class Unnester {
 public:
  Unnester(const Join& join, const RuleContext& context)
      : context_(context), original_(join), join_(join), correlation_(join.left()->output), core_(join.right()) {
    join_.is_dependent = false;
    if (!only_tests_existence(join.type)) outputs_ = pass_on(core_->output);
  }

  PlanPtr run() {
    if (!correlation_.in(core_)) return make_plan(join_);
    while (correlation_.in(core_) && peel()) {
    }
    if (const auto* values = core_->as<Values>();
        values != nullptr && values->rows.size() == 1 && !is_volatile(*core_)) {
      std::vector<Assignment> cells;
      for (size_t i = 0; i < values->columns.size(); ++i) cells.push_back({values->columns[i], values->rows[0][i]});
      return with_one_candidate(join_.left(), cells);
    }
    if (!correlation_.in(core_)) return joined({join_.left(), core_});
    if (const auto* aggregate = core_->as<Aggregate>(); aggregate != nullptr && has_exactly_one_row(*aggregate)) {
      const auto [sides, values] = decorrelate_aggregate(join_.left(), *aggregate, context_);
      const PlanPtr pairs =
          make_ordered_join(JoinType::kLeft, sides.outer, sides.inner, sides.conditions, join_.keeps_order);
      return define_shared(sides, with_one_candidate(pairs, values));
    }
    const Decorrelated sides = decorrelate(join_.left(), core_, context_);
    return define_shared(sides, joined(sides));
  }

 private:
  /// Moves the top of the core into the join, if it can.
  bool peel() {
    if (is_volatile(*core_)) return false;
    if (PlanPtr lifted = correlation_.lift_conditions(*core_)) {
      core_ = std::move(lifted);
      return true;
    }
    if (const auto* filter = core_->as<Filter>()) return peel_filter(*filter);
    if (const auto* project = core_->as<Project>()) return peel_assignments(project->assignments);
    const bool ignores_duplicates = only_tests_existence(join_.type);
    if (const auto* distinct = core_->as<Aggregate>()) {
      const bool is_distinct =
          distinct->aggregates.empty() && distinct->grouping_sets.empty() && !distinct->keys.empty();
      return ignores_duplicates && is_distinct && peel_assignments(distinct->keys);
    }
    const auto* limit = core_->as<Limit>();
    const bool keeps_a_row = limit != nullptr && limit->offset == 0 && limit->count != 0;
    const bool any_row_does = ignores_duplicates && join_.conditions.empty() && !join_.membership;
    if (!core_->as<Sort>() && !(keeps_a_row && any_row_does)) return false;
    core_ = PlanPtr(core_->input());
    return true;
  }

  bool peel_filter(const Filter& filter) {
    const PlanPtr& input = filter.input();
    Exprs kept;
    Exprs moved;
    for (const ExprPtr& term : conjuncts(filter.predicate)) {
      // A term that can fail goes along with those that guard it.
      (correlation_.in(input) || correlation_.in(*term) || term->can_fail ? moved : kept).push_back(term);
    }
    join_.conditions.insert(join_.conditions.begin(), moved.begin(), moved.end());
    core_ = add_filter(input, std::move(kept));
    return true;
  }

  bool peel_assignments(const std::vector<Assignment>& assignments) {
    const Substitution definitions = definitions_of(assignments);
    const auto is_costly = [&](const Expr& expr) {
      return !expr.is_column() && !is_worth_substituting(expr, definitions);
    };
    const auto has_costly_value = [&](const Assignment& output) { return is_costly(*output.expr); };
    if (any_expression(join_, is_costly) || std::any_of(outputs_.begin(), outputs_.end(), has_costly_value))
      return false;
    restate(definitions);
    core_ = PlanPtr(core_->input());
    return true;
  }

  void restate(const Substitution& definitions) {
    join_.edit_expressions([&](ExprPtr& expr) { expr = substitute(expr, definitions); });
    for (Assignment& output : outputs_) output.expr = substitute(output.expr, definitions);
  }

  /// The original columns: the left side's, then those in outputs_.
  PlanPtr projected(PlanPtr plan) const {
    std::vector<Assignment> assignments = pass_on(original_.left()->output);
    assignments.insert(assignments.end(), outputs_.begin(), outputs_.end());
    return make_project(std::move(plan), std::move(assignments));
  }

  /// When the core has exactly one row, `values`, for each left row, the join is an expression.
  PlanPtr with_one_candidate(PlanPtr left, const std::vector<Assignment>& values) {
    restate(definitions_of(values));
    const ExprPtr matches = make_and(join_.conditions);
    const ExprPtr mark = make_if(matches, join_.membership ? join_.membership : make_bool(true), make_bool(false));
    switch (join_.type) {
      case JoinType::kInner:
      case JoinType::kSemi:
        return projected(add_filter(std::move(left), join_.conditions));
      case JoinType::kAnti:
        return projected(make_filter(std::move(left), context_.factory.call(Role::kNot, {mark})));
      case JoinType::kMark:
        outputs_.push_back({join_.mark, mark});
        return projected(std::move(left));
      default:
        for (Assignment& output : outputs_) output.expr = make_if(matches, output.expr, make_null(output.column.type));
        return projected(std::move(left));
    }
  }

  PlanPtr joined(const Decorrelated& sides) {
    join_.inputs = {sides.outer, pads_with_nulls(join_.type, 1) ? guard_outputs(sides.inner) : sides.inner};
    join_.conditions.insert(join_.conditions.begin(), sides.conditions.begin(), sides.conditions.end());
    if (join_.type == JoinType::kMark) outputs_.push_back({join_.mark, make_column(join_.mark)});
    return projected(make_plan(join_));
  }

  /// Makes the outputs NULL for unmatched rows, and returns the right side with what that needs.
  PlanPtr guard_outputs(const PlanPtr& right) {
    const ColumnSet padded = ids_of(right->output);
    std::vector<Assignment> marker;
    for (auto& [column, expr] : outputs_) {
      if (is_null_with(*expr, padded) && !expr->can_fail) continue;
      if (marker.empty()) marker.push_back(assign(make_bool(true), "matched", context_.ids));
      expr = make_if(make_column(marker.front().column), expr, make_null(column.type));
    }
    return add_columns(right, marker);
  }

  static PlanPtr define_shared(const Decorrelated& sides, PlanPtr plan) {
    return sides.shared ? make_with(sides.shared_id, "outer rows", sides.shared, std::move(plan)) : plan;
  }

  const RuleContext& context_;
  const Join& original_;
  Join join_;
  Correlation correlation_;
  PlanPtr core_;                     // What is left of the right side.
  std::vector<Assignment> outputs_;  // The right side's columns, from those of the core and the left side.
};

}  // namespace

PlanPtr unnest_subqueries(const PlanPtr& plan, const RuleContext& context) {
  const auto* join = plan->as<Join>();
  return join != nullptr && join->is_dependent ? Unnester(*join, context).run() : nullptr;
}

}  // namespace quern::optimizer
