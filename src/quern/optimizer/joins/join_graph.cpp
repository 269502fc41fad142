#include "quern/optimizer/joins/join_graph.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "quern/optimizer/properties.h"

namespace quern::optimizer {
namespace {

/// Whether a sideways filter on the column gets down to a scan.
bool reaches_scan(const PlanNode& node, ColumnId id) {
  const auto reaches_through = [&](const std::vector<Assignment>& assignments) {
    const std::optional<ColumnId> below = column_below(assignments, id);
    return below && reaches_scan(*node.input(), *below);
  };
  if (node.as<Scan>() || node.as<SharedRead>()) return true;
  if (const auto* project = node.as<Project>()) return reaches_through(project->assignments);
  if (const auto* aggregate = node.as<Aggregate>()) return reaches_through(aggregate->keys);
  if (const auto* window = node.as<Window>())
    return partition_columns(*window).contains(id) && reaches_scan(*node.input(), id);
  if (node.as<UnionAll>()) return reaches_scan(*node.input(), node.input()->output[position_of(node.output, id)].id);
  if (!node.as<Filter>() && !node.as<Join>() && !node.as<With>()) return false;
  return std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](const PlanPtr& input) { return has_column(input->output, id) && reaches_scan(*input, id); });
}

/// About the nanoseconds that the plan spends on rows once they have passed the filters of its scans.
double work_of(const PlanPtr& plan, Estimator& estimator) {
  constexpr double kPerColumn = 0.7;
  constexpr double kPerHashedRow = 8;
  if (plan->inputs.empty()) return estimator.rows(plan) * kPerColumn * static_cast<double>(plan->output.size());
  double work = 0;
  for (const PlanPtr& input : plan->inputs) work += work_of(input, estimator);
  const bool hashes = plan->as<Aggregate>() || plan->as<Join>() || plan->as<Window>();
  return work + (hashes ? estimator.rows(plan->inputs.back()) * kPerHashedRow : 0);
}

/// About the nanoseconds that the plan's scans take to read and decompress their columns.
double page_work_of(const PlanPtr& plan, Estimator& estimator) {
  constexpr double kPerValue = 1;
  if (plan->as<Scan>()) return estimator.table_rows(plan) * kPerValue * static_cast<double>(plan->output.size());
  double work = 0;
  for (const PlanPtr& input : plan->inputs) work += page_work_of(input, estimator);
  return work;
}

bool is_large(const Relation& relation) { return relation.rows >= 400'000; }

bool has_cross_product(const PlanNode& node) {
  const auto* join = node.as<Join>();
  if (join == nullptr && !node.as<Filter>()) return false;
  return (join != nullptr && join->type == JoinType::kInner && join->conditions.empty()) ||
         std::any_of(node.inputs.begin(), node.inputs.end(),
                     [](const PlanPtr& input) { return has_cross_product(*input); });
}

/// Whether the joins in `side` may drop the rows for which a key of `join` fails, so that they must come first. Tables
/// that were merely listed, with a cross product among them, promise no order.
bool guards_a_key(const PlanNode& side, const Join& join) {
  const auto can_fail = [](const ExprPtr& condition) { return condition->can_fail; };
  if (std::none_of(join.conditions.begin(), join.conditions.end(), can_fail)) return false;
  const std::vector<JoinKey> keys = split_conditions(join).keys;
  const auto fails_on_side = [&](const JoinKey& key) {
    return can_fail(&side == join.left().get() ? key.left : key.right);
  };
  return std::any_of(keys.begin(), keys.end(), fails_on_side) && !has_cross_product(side);
}

class GraphBuilder {
 public:
  GraphBuilder(ColumnSet& needed, const RuleContext& context)
      : needed_(needed), context_(context), estimator_(context.estimator) {}

  JoinGraph build(const PlanPtr& root, const PlanRewriter& rewrite) && {
    size_t num_spare = kMaxRelations - 1;
    collect(root, num_spare);
    const PlanNode* top = root.get();
    while (top->as<Filter>()) top = top->input().get();
    graph_.keeps_order = top->as<Join>()->keeps_order;
    for (const ExprPtr& condition : conditions_) add_condition(condition);
    std::erase_if(graph_.classes, [](const KeyClass& key_class) { return key_class.members.empty(); });
    measure_widths();
    for (Relation& relation : graph_.relations) relation.plan = rewrite(relation.plan);
    equate_within_relations();
    for (size_t index = 0; index < graph_.relations.size(); ++index) estimate_relation(index);
    for (size_t index = 0; index < graph_.classes.size(); ++index) estimate_class(index);
    // Only where a large relation may be built is it worth a sample to know how much of it is left.
    if (std::ranges::count_if(graph_.relations, is_large) > 1) {
      for (KeyClass& key_class : graph_.classes) measure_popularity(key_class);
    }
    for (JoinCondition& condition : graph_.conditions) {
      condition.selectivity = selectivity({condition.expr}, [&](ColumnId id) { return column(id); });
      connect(condition.relations);
    }
    for (size_t index = 0; index < graph_.relations.size(); ++index) add_corrections(index);
    return std::move(graph_);
  }

 private:
  void collect(const PlanPtr& plan, size_t& num_spare) {
    if (num_spare == 0 || !is_reorderable(*plan)) {
      add_relation(plan, plan->output);
    } else if (const auto* filter = plan->as<Filter>()) {
      collect(plan->input(), num_spare);
      for (const ExprPtr& term : conjuncts(filter->predicate))
        (term->can_fail ? graph_.last_filters : conditions_).push_back(term);
    } else {
      const Join& join = *plan->as<Join>();
      --num_spare;
      const auto collect_side = [&](const PlanPtr& side) {
        guards_a_key(*side, join) ? static_cast<void>(add_relation(side, side->output)) : collect(side, num_spare);
      };
      collect_side(join.inputs[favours_right(join.type) ? 1 : 0]);
      if (join.type != JoinType::kInner) return add_attachment(join);
      collect_side(join.right());
      append(conditions_, join.conditions);
    }
  }

  Relation& add_relation(const PlanPtr& plan, const Schema& columns) {
    for (const Column& column : columns) owners_[column.id] = graph_.relations.size();
    return graph_.relations.emplace_back(Relation{.plan = plan});
  }

  void add_attachment(const Join& original) {
    const auto attachment = std::make_shared<const Join>(favours_right(original.type) ? flipped(original) : original);
    const Join& join = *attachment;
    const size_t index = graph_.relations.size();
    Relation& relation = add_relation(join.right(), join.right()->output);
    if (join.type == JoinType::kMark) owners_[join.mark.id] = index;
    relation.attachment = attachment;
    join.for_each_expression([&](const ExprPtr& expr) { relation.required |= relations_of(*expr) & ~bit(index); });
    // One that reads nothing still needs a set to be attached to.
    if (relation.required == 0) relation.required = bit(0);
    graph_.attachments |= bit(index);
  }

  RelationSet relations_of(const Expr& expr) const {
    RelationSet relations = 0;
    for (const ColumnId id : columns_of(expr)) relations |= bit(owners_.at(id));
    return relations;
  }

  /// The one relation that the operand reads, unless that is an attachment.
  std::optional<size_t> sole_relation(const Expr& operand) const {
    const RelationSet relations = relations_of(operand);
    if (!std::has_single_bit(relations) || (relations & graph_.attachments) != 0) return std::nullopt;
    return std::countr_zero(relations);
  }

  size_t class_of(const ExprPtr& operand, size_t relation) {
    for (size_t index = 0; index < graph_.classes.size(); ++index) {
      const KeyClass& key_class = graph_.classes[index];
      const auto is_operand = [&](const KeyClass::Member& member) {
        return member.expr->hash == operand->hash && same_expr(*member.expr, *operand);
      };
      if (key_class.equality == Role::kEqual &&
          std::any_of(key_class.members.begin(), key_class.members.end(), is_operand))
        return index;
    }
    graph_.classes.push_back({.members = {{relation, operand}}});
    return graph_.classes.size() - 1;
  }

  void add_condition(const ExprPtr& condition) {
    const Role role = condition->role();
    const bool is_equality = role == Role::kEqual || role == Role::kNotDistinct;
    const std::optional<size_t> left = is_equality ? sole_relation(*condition->args[0]) : std::nullopt;
    const std::optional<size_t> right = is_equality ? sole_relation(*condition->args[1]) : std::nullopt;
    if (!left || !right || left == right) {
      const RelationSet relations = relations_of(*condition);
      graph_.conditions.push_back({condition, relations != 0 ? relations : bit(0)});
    } else if (role == Role::kNotDistinct) {
      graph_.classes.push_back(
          {.members = {{*left, condition->args[0]}, {*right, condition->args[1]}}, .equality = role});
    } else {
      const size_t first = class_of(condition->args[0], *left);
      const size_t second = class_of(condition->args[1], *right);
      if (first == second) return;
      for (KeyClass::Member& member : std::exchange(graph_.classes[second].members, {})) {
        graph_.classes[first].members.push_back(std::move(member));
      }
    }
  }

  void measure_widths() {
    for (const JoinCondition& condition : graph_.conditions) collect_columns(*condition.expr, needed_);
    for (const ExprPtr& filter : graph_.last_filters) collect_columns(*filter, needed_);
    for (const Relation& relation : graph_.relations) {
      if (relation.attachment == nullptr) continue;
      for (const ExprPtr& residual : split_conditions(*relation.attachment).residual)
        collect_columns(*residual, needed_);
    }
    for (Relation& relation : graph_.relations) {
      for (const Column& column : relation.plan->output)
        relation.width += needed_.contains(column.id) ? width_of(column.type) : 0;
    }
    for (const ExprPtr& condition : conditions_) collect_columns(*condition, needed_);
    for (const Relation& relation : graph_.relations) {
      if (relation.attachment != nullptr) needed_.merge(relation.attachment->columns_read());
    }
  }

  /// Leaves each class one member for a relation.
  void equate_within_relations() {
    for (KeyClass& key_class : graph_.classes) {
      std::map<size_t, ExprPtr> firsts;
      std::erase_if(key_class.members, [&](const KeyClass::Member& member) {
        const auto [first, is_first] = firsts.emplace(member.relation, member.expr);
        if (is_first) return false;
        const ExprPtr equality = context_.factory.call(Role::kEqual, {first->second, member.expr});
        if (equality->can_fail) {
          graph_.last_filters.push_back(equality);
        } else {
          graph_.conditions.push_back({equality, bit(member.relation)});
        }
        return true;
      });
    }
  }

  ColumnEstimate column(ColumnId id) const {
    const PlanPtr& plan = graph_.relations[owners_.at(id)].plan;
    return has_column(plan->output, id) ? estimator_.column(plan, id) : ColumnEstimate{.distinct = 2, .domain = 2};
  }

  void connect(RelationSet relations) {
    for (size_t index = 0; index < graph_.relations.size(); ++index) {
      if ((relations & bit(index)) != 0) graph_.relations[index].neighbours |= relations & ~bit(index);
    }
  }

  void estimate_relation(size_t index) {
    Relation& relation = graph_.relations[index];
    relation.rows = estimator_.rows(relation.plan);
    relation.work = work_of(relation.plan, estimator_);
    relation.page_work = page_work_of(relation.plan, estimator_);
    if (relation.attachment == nullptr) return;
    Join join = *relation.attachment;
    join.inputs[1] = relation.plan;
    // The estimate against one relation is not blurred by the joins that happen to lie below.
    const Relation& first_required = graph_.relations[std::countr_zero(relation.required)];
    if (std::has_single_bit(relation.required) && first_required.attachment == nullptr)
      join.inputs[0] = first_required.plan;
    relation.fanout = estimator_.fanout(join);
    connect(relation.required | bit(index));
    if (join.membership) join.conditions.push_back(join.membership);
    for (const JoinKey& key : split_conditions(join).keys) {
      if (const std::optional<size_t> other = sole_relation(*key.left)) {
        const size_t key_class = class_of(key.left, *other);
        graph_.classes[key_class].members.push_back(
            {.relation = index, .expr = key.right, .is_strict = !key.nulls_match && !join.membership});
      }
    }
  }

  void estimate_class(size_t index) {
    KeyClass& key_class = graph_.classes[index];
    const ColumnEstimate* smallest = nullptr;
    for (KeyClass::Member& member : key_class.members) {
      Relation& relation = graph_.relations[member.relation];
      member.estimate = estimator_.expression(relation.plan, *member.expr);
      key_class.relations |= bit(member.relation);
      relation.classes |= bit(index);
      if (member.expr->is_column() && reaches_scan(*relation.plan, member.expr->column.id))
        relation.filterable |= bit(index);
      if (relation.attachment == nullptr && (smallest == nullptr || member.estimate.domain < smallest->domain)) {
        smallest = &member.estimate;
      }
    }
    key_class.domain = smallest->domain;
    key_class.is_dense = key_class.members.front().expr->type.is_stored_as_integer() &&
                         (!smallest->range || smallest->range->max - smallest->range->min < 64 * smallest->domain);
    for (KeyClass::Member& member : key_class.members) member.divisor = key_divisor(member.estimate, *smallest);
    connect(key_class.relations & ~graph_.attachments);
  }

  void measure_popularity(KeyClass& key_class) {
    for (KeyClass::Member& key : key_class.members) {
      const Relation& relation = graph_.relations[key.relation];
      const Scan* scan = relation.plan->as<Scan>();
      if (scan == nullptr || relation.attachment != nullptr || !key.expr->is_column() || !key.estimate.is_key) continue;
      for (const KeyClass::Member& other : key_class.members) {
        if (!is_large(graph_.relations[other.relation])) continue;
        key.popularity = std::max(key.popularity, estimator_.popularity(*scan, key.expr->column.id, other.estimate));
      }
    }
  }

  void add_corrections(size_t index) {
    auto& corrections = graph_.corrections.emplace_back();
    for (size_t earlier = 0; earlier < index; ++earlier) {
      const ClassSet shared = graph_.relations[earlier].classes & graph_.relations[index].classes;
      if (((bit(earlier) | bit(index)) & graph_.attachments) != 0 || shared == 0) continue;
      const double factor = std::has_single_bit(shared)
                                ? skew_factor(graph_.classes[std::countr_zero(shared)], earlier, index)
                                : composite_key_factor(earlier, index);
      if (factor > 1) corrections.emplace_back(earlier, factor);
    }
  }

  double skew_factor(const KeyClass& key_class, size_t first, size_t second) const {
    const auto member_of = [&](size_t relation) {
      return *std::find_if(key_class.members.begin(), key_class.members.end(),
                           [&](const KeyClass::Member& member) { return member.relation == relation; });
    };
    const KeyClass::Member left = member_of(first);
    const KeyClass::Member right = member_of(second);
    return estimator_.skewed_selectivity(left.estimate, right.estimate) * std::max(left.divisor, right.divisor);
  }

  double composite_key_factor(size_t first, size_t second) const {
    const RelationSet pair = bit(first) | bit(second);
    double product = 1;
    double largest = 1;
    for (const KeyClass& key_class : graph_.classes) {
      if (!is_subset(pair, key_class.relations)) continue;
      double divisor = 1;
      for (const KeyClass::Member& member : key_class.members) {
        if ((bit(member.relation) & pair) != 0) divisor = std::max(divisor, member.divisor);
      }
      product = std::min(product * divisor, 1e100);
      largest = std::max(largest, divisor);
    }
    const double smaller = std::min(estimator_.table_rows(graph_.relations[first].plan),
                                    estimator_.table_rows(graph_.relations[second].plan));
    const double factor = product / composite_divisor(product, largest, smaller);
    return are_part_of_a_key(first, second) ? std::sqrt(factor) : factor;
  }

  /// Whether one of the two is joined to a third on the same keys and more. Then these alone may well identify no row.
  bool are_part_of_a_key(size_t first, size_t second) const {
    const ClassSet own[] = {graph_.relations[first].classes, graph_.relations[second].classes};
    const ClassSet shared = own[0] & own[1];
    for (size_t third = 0; third < graph_.relations.size(); ++third) {
      const ClassSet other = graph_.relations[third].classes;
      if (third != first && third != second && is_subset(shared, other) && (other & (own[0] ^ own[1])) != 0)
        return true;
    }
    return false;
  }

  ColumnSet& needed_;
  const RuleContext& context_;
  Estimator& estimator_;
  JoinGraph graph_;
  Exprs conditions_;
  std::unordered_map<ColumnId, size_t> owners_;
};

}  // namespace

double JoinGraph::rows(RelationSet set) const {
  if (std::has_single_bit(set)) return relations[std::countr_zero(set)].rows;
  long double rows = 1;  // A product over 64 tables can pass the range of a double.
  for (RelationSet rest = set; rest != 0; rest &= rest - 1) {
    const size_t index = std::countr_zero(rest);
    double correction = 1;
    for (const auto& [other, factor] : corrections[index]) {
      if ((set & bit(other)) != 0) correction = std::max(correction, factor);
    }
    rows *= correction * (relations[index].attachment != nullptr ? relations[index].fanout : relations[index].rows);
  }
  const RelationSet inner = set & ~attachments;
  for (const KeyClass& key_class : classes) {
    if (std::popcount(key_class.relations & inner) < 2) continue;
    double smallest = HUGE_VAL;
    for (const KeyClass::Member& member : key_class.members) {
      if ((inner & bit(member.relation)) == 0) continue;
      rows *= member.popularity / member.divisor;
      smallest = std::min(smallest, member.divisor);
    }
    rows *= smallest;
  }
  for (const JoinCondition& condition : conditions) {
    if (is_subset(condition.relations, set)) rows *= condition.selectivity;
  }
  return static_cast<double>(std::clamp<long double>(rows, 1, 1e100L));
}

bool is_reorderable(const PlanNode& node) {
  if (is_volatile(node)) return false;
  if (node.as<Filter>()) return is_reorderable(*node.input());
  const auto* join = node.as<Join>();
  if (join == nullptr || join->type == JoinType::kInner) return join != nullptr;
  // An attachment may move below joins that drop the rows for which its conditions would fail.
  return join->type != JoinType::kFull && join->type != JoinType::kSingle &&
         !any_expression(node, [](const Expr& expr) { return !can_only_overflow(expr); });
}

JoinGraph make_join_graph(const PlanPtr& root, ColumnSet& needed, const PlanRewriter& rewrite,
                          const RuleContext& context) {
  return GraphBuilder(needed, context).build(root, rewrite);
}

}  // namespace quern::optimizer
