// Rebuilds each tree of joins in a cheap order, with the cheaper side of each join as the one that is built.
#include <bit>

#include "quern/optimizer/joins/join_search.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const JoinGraph& graph, const ExprFactory& factory)
      : graph_(graph), factory_(factory), trees_(search_join_order(graph)), is_placed_(graph.conditions.size()) {}

  PlanPtr build() { return add_filter(build(trees_.back()), graph_.last_filters); }

 private:
  const Relation& first_relation(const JoinTree& tree) const {
    return graph_.relations[std::countr_zero(tree.relations)];
  }
  bool is_attachment(const JoinTree& tree) const { return is_subset(tree.relations, graph_.attachments); }

  PlanPtr build(const JoinTree& tree) {
    if (std::has_single_bit(tree.relations)) return add_filter(first_relation(tree).plan, take_conditions(tree));
    const JoinTree& probe = trees_[tree.probe];
    const JoinTree& built = trees_[tree.build];
    if (is_attachment(probe) || is_attachment(built)) {
      const Relation& attached = first_relation(is_attachment(probe) ? probe : built);
      Join join = *attached.attachment;
      join.inputs = {build(is_attachment(probe) ? built : probe), attached.plan};
      PlanPtr plan = make_plan(is_attachment(probe) ? flipped(std::move(join)) : std::move(join));
      return add_filter(std::move(plan), take_conditions(tree));
    }
    PlanPtr left = build(probe);
    PlanPtr right = build(built);
    Exprs conditions;
    for (const KeyClass& key_class : graph_.classes) {
      const ExprPtr left_key = member_in(probe, key_class);
      const ExprPtr right_key = member_in(built, key_class);
      if (left_key && right_key) conditions.push_back(factory_.call(key_class.equality, {left_key, right_key}));
    }
    append(conditions, take_conditions(tree));
    return make_join(JoinType::kInner, std::move(left), std::move(right), std::move(conditions));
  }

  /// Prefers a member that streams, which no build has to carry.
  ExprPtr member_in(const JoinTree& tree, const KeyClass& key_class) const {
    if ((tree.relations & key_class.relations & ~graph_.attachments) == 0) return nullptr;
    if (!std::has_single_bit(tree.relations)) {
      const ExprPtr streamed = member_in(trees_[tree.probe], key_class);
      return streamed ? streamed : member_in(trees_[tree.build], key_class);
    }
    for (const KeyClass::Member& member : key_class.members) {
      if (bit(member.relation) == tree.relations) return member.expr;
    }
    return nullptr;
  }

  Exprs take_conditions(const JoinTree& tree) {
    Exprs conditions;
    for (size_t i = 0; i < graph_.conditions.size(); ++i) {
      if (is_placed_[i] || !is_subset(graph_.conditions[i].relations, tree.relations)) continue;
      is_placed_[i] = true;
      conditions.push_back(graph_.conditions[i].expr);
    }
    return conditions;
  }

  const JoinGraph& graph_;
  const ExprFactory& factory_;
  std::vector<JoinTree> trees_;
  std::vector<bool> is_placed_;
};

class JoinOrderer {
 public:
  explicit JoinOrderer(const RuleContext& context) : context_(context) {}

  PlanPtr order_all_of(const PlanPtr& plan) {
    for (const Column& column : plan->output) needed_.insert(column.id);
    return order(plan);
  }

 private:
  PlanPtr order(const PlanPtr& plan) {
    if (plan->inputs.empty()) return plan;
    if (is_reorderable(*plan)) {
      const JoinGraph graph = make_join_graph(
          plan, needed_, [&](const PlanPtr& input) { return order(input); }, context_);
      return keep_columns(TreeBuilder(graph, context_.factory).build(), plan->output);
    }
    if (const auto* with = plan->as<With>()) return order_subplan(plan, with->id);
    if (const auto* recursive = plan->as<Recursive>()) return order_subplan(plan, recursive->id);
    needed_.merge(plan->columns_read());
    const bool takes_all = plan->as<UnionAll>() != nullptr;
    return build_smaller_side(
        map_inputs(plan, [&](const PlanPtr& input) { return takes_all ? order_all_of(input) : order(input); }));
  }

  PlanPtr order_subplan(const PlanPtr& plan, SubplanId id) {
    const PlanPtr definition = order_all_of(plan->inputs[0]);
    context_.estimator.define(id, definition);
    return replace_inputs(plan,
                          {definition, plan->as<With>() ? order(plan->inputs[1]) : order_all_of(plan->inputs[1])});
  }

  /// For a join that is in no graph.
  PlanPtr build_smaller_side(const PlanPtr& plan) const {
    const auto* join = plan->as<Join>();
    if (join == nullptr || !flipped(join->type) || join->membership) return plan;
    if (context_.estimator.rows(join->left()) >= context_.estimator.rows(join->right())) return plan;
    return keep_columns(make_plan(flipped(*join)), plan->output);
  }

  const RuleContext& context_;
  ColumnSet needed_;  // All that is read above the node at hand, since ids are unique.
};

}  // namespace

PlanPtr order_joins(const PlanPtr& plan, const RuleContext& context) { return JoinOrderer(context).order_all_of(plan); }

}  // namespace quern::optimizer
