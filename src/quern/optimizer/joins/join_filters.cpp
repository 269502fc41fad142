#include "quern/optimizer/joins/join_filters.h"

#include <algorithm>

#include "quern/optimizer/predicates.h"
#include "quern/optimizer/properties.h"
#include "quern/plan/column_subset.h"

namespace quern::optimizer {
namespace {

/// The inner join at or below `plan` between whose sides the predicate stands, if only joins and filters lie between.
const Join* join_that_needs(const PlanNode& plan, const Expr& predicate) {
  const PlanNode* node = &plan;
  while (node->as<Join>() || node->as<Filter>() || node->as<Project>()) {
    const auto holder = std::find_if(node->inputs.begin(), node->inputs.end(), [&](const PlanPtr& input) {
      return reads_only(predicate, ids_among(input->output, columns_of(predicate)));
    });
    if (holder == node->inputs.end()) {
      const auto* join = node->as<Join>();
      return join != nullptr && join->type == JoinType::kInner && !join->is_dependent ? join : nullptr;
    }
    node = holder->get();
  }
  return nullptr;
}

/// Whether an outer join in the plan may put a NULL in the column's place.
bool may_be_padding(const PlanNode& plan, ColumnId column) {
  if (const auto* project = plan.as<Project>()) {
    const Expr& expr = *project->assignments[position_of(plan.output, column)].expr;
    return expr.is_column() && has_column(plan.input()->output, expr.column.id) &&
           may_be_padding(*plan.input(), expr.column.id);
  }
  const auto* join = plan.as<Join>();
  for (size_t side = 0; (join != nullptr || plan.as<Filter>()) && side < plan.inputs.size(); ++side) {
    if (!has_column(plan.inputs[side]->output, column)) continue;
    return (join != nullptr && join->type != JoinType::kSingle && pads_with_nulls(join->type, side)) ||
           may_be_padding(*plan.inputs[side], column);
  }
  return false;
}

class Distributor {
 public:
  Distributor(const Join& join, Exprs filters, const RuleContext& context)
      : factory_(context.factory), ids_(context.ids), result_{join}, join_(result_.join), filters_(std::move(filters)) {
    ColumnSet read = join.columns_read();
    for (const ExprPtr& filter : filters_) collect_columns(*filter, read);
    for (size_t side = 0; side < 2; ++side) sides_[side] = ids_among(join.inputs[side]->output, read);
  }

  JoinFilters run() && {
    if (join_.type == JoinType::kMark) use_mark();
    if (!join_.is_dependent) drop_padding();
    if (join_.type == JoinType::kLeft) keep_only_padding();
    join_.conditions = conjuncts(simplify_predicate(make_and(join_.conditions), factory_));
    if (join_.type == JoinType::kInner && !join_.is_dependent && !has_fixed_conditions()) {
      distribute_inner();
    } else {
      distribute_filters();
      if (!join_.is_dependent) distribute_conditions();
    }
    return std::move(result_);
  }

 private:
  /// A filter on the mark makes a semi or an anti join.
  void use_mark() {
    for (const ExprPtr& filter : filters_) {
      const bool is_negated = filter->role() == Role::kNot;
      const Expr& tested = is_negated ? *filter->args[0] : *filter;
      if (!tested.is_column() || tested.column.id != join_.mark.id) continue;
      join_.type = is_negated ? JoinType::kAnti : JoinType::kSemi;
      if (!is_negated && join_.membership) join_.conditions.push_back(std::exchange(join_.membership, nullptr));
      fix_columns({{join_.mark, make_bool(!is_negated)}});
      return;
    }
  }

  /// An outer join need not make the rows that a filter drops for their NULLs.
  void drop_padding() {
    if (join_.type != JoinType::kLeft && join_.type != JoinType::kRight && join_.type != JoinType::kFull) return;
    const auto still_pads = [&](size_t side) {
      return pads_with_nulls(join_.type, side) &&
             std::none_of(filters_.begin(), filters_.end(),
                          [&](const ExprPtr& filter) { return rejects_nulls(*filter, sides_[side]); });
    };
    if (still_pads(0)) {
      join_.type = still_pads(1) ? JoinType::kFull : JoinType::kRight;
    } else {
      join_.type = still_pads(1) ? JoinType::kLeft : JoinType::kInner;
    }
  }

  /// `x IS NULL`, where no match has a NULL x, makes an anti join.
  void keep_only_padding() {
    const auto passes_no_match = [&](const ExprPtr& filter) {
      if (filter->role() != Role::kIsNull || !filter->args[0]->is_column()) return false;
      const ColumnId id = filter->args[0]->column.id;
      return sides_[1].contains(id) && rejects_nulls(*make_and(join_.conditions), {id});
    };
    if (std::none_of(filters_.begin(), filters_.end(), passes_no_match)) return;
    join_.type = JoinType::kAnti;
    std::vector<Assignment> nulls;
    for (const Column& column : join_.right()->output) nulls.push_back({column, make_null(column.type)});
    fix_columns(std::move(nulls));
    // The constants now define the right side's ids, so it needs new ones.
    const PlanPtr copy = copy_with_new_ids(join_.right(), ids_);
    join_.conditions = substitute(join_.conditions, renaming(join_.right()->output, copy->output));
    join_.inputs[1] = copy;
    sides_[1] = ids_of(copy->output);
  }

  void fix_columns(std::vector<Assignment> constants) {
    filters_ = conjuncts(simplify_predicate(substitute(make_and(filters_), definitions_of(constants)), factory_));
    result_.constants = std::move(constants);
  }

  /// Conditions that are volatile, or read the outer row of a subquery, stay where they are.
  bool has_fixed_conditions() const {
    ColumnSet both = sides_[0];
    both.insert(sides_[1].begin(), sides_[1].end());
    return any_expression(join_, [&](const Expr& expr) { return expr.is_volatile || !reads_only(expr, both); });
  }

  /// A conjunct that can fail still joins two tables if it is mere arithmetic, or else their only key.
  bool may_move(const ExprPtr& filter) const {
    if (!filter->can_fail) return true;
    const Join* join = join_that_needs(join_, *filter);
    if (join == nullptr || can_only_overflow(*filter)) return join != nullptr;
    const auto has_key = [&](const Exprs& conditions) {
      return !split_join_conditions(conditions, join->left()->output, join->right()->output).keys.empty();
    };
    Exprs others = filters_;
    append(others, join->conditions);
    std::erase_if(others, [](const ExprPtr& other) { return other->can_fail; });
    return has_key({filter}) && !has_key(others);
  }

  /// Gives a side what it can safely test of a conjunct that stays.
  void hint(const ExprPtr& conjunct, size_t side) {
    if (conjunct->is_volatile || !reads_any(*conjunct, sides_[side])) return;
    const bool is_whole = reads_only(*conjunct, sides_[side]);
    const ExprPtr weaker = is_whole ? make_lenient(conjunct) : weaken_to(conjunct, sides_[side], factory_);
    for (const ExprPtr& term : conjuncts(weaker)) add_if_new(result_.below[side], term);
    const PlanNode& input = *join_.inputs[side];
    for (const ColumnId id : columns_of(*conjunct)) {
      if (!sides_[side].contains(id) || !rejects_nulls(*conjunct, {id}) || !may_be_padding(input, id)) continue;
      add_if_new(result_.below[side], factory_.call(Role::kIsNotNull, {make_column(column_in(input.output, id))}));
    }
  }

  bool send_below(const ExprPtr& conjunct, size_t side) {
    if (!reads_only(*conjunct, sides_[side])) return false;
    add_if_new(result_.below[side], conjunct);
    return true;
  }

  void distribute_inner() {
    filters_.insert(filters_.begin(), join_.conditions.begin(), join_.conditions.end());
    join_.conditions.clear();
    append(filters_, infer_through_equalities(filters_, filters_));
    Exprs conditions;
    for (const ExprPtr& filter : filters_) {
      const bool moves = may_move(filter);
      if (moves && (send_below(filter, 0) || send_below(filter, 1))) continue;
      add_if_new(moves ? conditions : result_.above, filter);
      hint(filter, 0);
      hint(filter, 1);
    }
    join_.conditions = std::move(conditions);
  }

  /// Whether a filter above may run on the side instead. A subquery's side is left as it is.
  bool takes_filters(size_t side) const {
    return !pads_with_nulls(join_.type, side) && !(side == 1 && join_.is_dependent);
  }

  void distribute_filters() {
    const auto is_on_left = [&](const ExprPtr& filter) { return reads_only(*filter, sides_[0]); };
    const bool keeps_every_left_row = keeps_unmatched(join_.type, 0) && join_.type != JoinType::kAnti;
    const bool is_unguarded = keeps_every_left_row && std::all_of(filters_.begin(), filters_.end(), is_on_left);
    for (const ExprPtr& filter : filters_) {
      const auto moves_to = [&](size_t side) {
        return takes_filters(side) && (is_unguarded || may_move(filter)) && send_below(filter, side);
      };
      if (moves_to(0) || (filter->reads_columns && moves_to(1))) continue;
      result_.above.push_back(filter);
      for (size_t side = 0; side < 2; ++side) {
        if (takes_filters(side)) hint(filter, side);
      }
    }
  }

  /// A side whose unmatched rows count for nothing may drop the rows that cannot match.
  void distribute_conditions() {
    Exprs known = join_.conditions;
    append(known, result_.below[0]);
    append(known, result_.below[1]);
    const Exprs inferred = infer_through_equalities(known, join_.conditions);
    for (size_t side = 0; side < 2; ++side) {
      if (keeps_unmatched(join_.type, side)) continue;
      for (const ExprPtr& test : inferred) send_below(test, side);
      std::erase_if(join_.conditions, [&](const ExprPtr& condition) {
        if (is_safe(*condition) && send_below(condition, side)) return true;
        hint(condition, side);
        return false;
      });
    }
  }

  const ExprFactory& factory_;
  ColumnIds& ids_;
  JoinFilters result_;
  Join& join_;
  Exprs filters_;
  ColumnSet sides_[2];  // Their columns, if a filter or condition reads them.
};

}  // namespace

JoinFilters distribute_filters(const Join& join, Exprs filters, const RuleContext& context) {
  return Distributor(join, std::move(filters), context).run();
}

}  // namespace quern::optimizer
