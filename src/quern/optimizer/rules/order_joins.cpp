// Rebuilds each tree of joins in a cheap order, with the cheaper side of each join as the one that is built.
//
// Joins that must keep the order of their left rows still do if those rows stream. If not, they are numbered and
// sorted.
#include <bit>

#include "quern/optimizer/joins/join_search.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(JoinGraph graph, const RuleContext& context)
      : graph_(std::move(graph)),
        context_(context),
        trees_(search_join_order(graph_)),
        is_placed_(graph_.conditions.size()) {}

  PlanPtr build() {
    streams_in_order_ = graph_.keeps_order && can_stream_in_order(trees_.back());
    const bool is_sorted = graph_.keeps_order && !streams_in_order_;
    PlanPtr& first = graph_.relations.front().plan;
    if (is_sorted) first = number_rows(first, context_);
    PlanPtr plan = add_filter(build(trees_.back()), graph_.last_filters);
    return is_sorted ? restore_order(std::move(plan), *first) : plan;
  }

 private:
  const Relation& first_relation(const JoinTree& tree) const {
    return graph_.relations[std::countr_zero(tree.relations)];
  }
  bool is_attachment(const JoinTree& tree) const { return is_subset(tree.relations, graph_.attachments); }

  bool can_stream_in_order(const JoinTree& tree) const {
    if (std::has_single_bit(tree.relations)) return tree.relations == bit(0);
    const JoinTree& built = trees_[tree.build];
    const Join* attached = is_attachment(built) ? first_relation(built).attachment.get() : nullptr;
    // A left join from inside a subquery may have several matches.
    if (attached != nullptr && attached->type == JoinType::kLeft && !attached->keeps_order) return false;
    return can_stream_in_order(trees_[tree.probe]);
  }

  PlanPtr build(const JoinTree& tree) {
    if (std::has_single_bit(tree.relations)) return add_filter(first_relation(tree).plan, take_conditions(tree));
    const JoinTree& probe = trees_[tree.probe];
    const JoinTree& built = trees_[tree.build];
    const bool keeps_order = streams_in_order_ && (tree.relations & bit(0)) != 0;
    if (is_attachment(probe) || is_attachment(built)) {
      const Relation& attached = first_relation(is_attachment(probe) ? probe : built);
      Join join = *attached.attachment;
      join.inputs = {build(is_attachment(probe) ? built : probe), attached.plan};
      join.keeps_order = keeps_order;
      PlanPtr plan = make_plan(is_attachment(probe) ? flipped(std::move(join)) : std::move(join));
      return add_filter(std::move(plan), take_conditions(tree));
    }
    PlanPtr left = build(probe);
    PlanPtr right = build(built);
    Exprs conditions;
    for (const KeyClass& key_class : graph_.classes) {
      const ExprPtr left_key = member_in(probe, key_class);
      const ExprPtr right_key = member_in(built, key_class);
      if (left_key && right_key) conditions.push_back(context_.factory.call(key_class.equality, {left_key, right_key}));
    }
    append(conditions, take_conditions(tree));
    return make_ordered_join(JoinType::kInner, std::move(left), std::move(right), std::move(conditions), keeps_order);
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

  JoinGraph graph_;
  const RuleContext& context_;
  std::vector<JoinTree> trees_;
  std::vector<bool> is_placed_;
  bool streams_in_order_ = false;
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
      JoinGraph graph = make_join_graph(
          plan, needed_, [&](const PlanPtr& input) { return order(input); }, context_);
      return keep_columns(TreeBuilder(std::move(graph), context_).build(), plan->output);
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
    constexpr double kSortedRowWeight = 4;
    const double left_rows = context_.estimator.rows(join->left()) * (join->keeps_order ? kSortedRowWeight : 1);
    if (left_rows >= context_.estimator.rows(join->right())) return plan;
    Join turned = flipped(*join);
    if (!join->keeps_order) return keep_columns(make_plan(std::move(turned)), plan->output);
    const PlanPtr numbered = turned.inputs[1] = number_rows(join->left(), context_);
    return keep_columns(restore_order(make_plan(std::move(turned)), *numbered), plan->output);
  }

  const RuleContext& context_;
  ColumnSet needed_;  // All that is read above the node at hand, since ids are unique.
};

}  // namespace

PlanPtr order_joins(const PlanPtr& plan, const RuleContext& context) { return JoinOrderer(context).order_all_of(plan); }

}  // namespace quern::optimizer
