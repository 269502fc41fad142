// Where joins tie one column of a table, scanned several times, to the few keys of another relation, scans the table
// once for the rows that have those keys, and shares them.
//
// Sound because a row without such a key joins nothing, and neither does any group that it would be part of.
#include <set>

#include "quern/optimizer/joins/join_graph.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/sharing/costs.h"
#include "quern/optimizer/sharing/fusion.h"

namespace quern::optimizer {
namespace {

class ScanSharer {
 public:
  explicit ScanSharer(const RuleContext& context) : context_(context), estimator_(context.estimator) {}

  PlanPtr rewrite(const PlanPtr& plan) {
    if (!is_reorderable(*plan) || !scans_a_source_twice(*plan)) {
      return map_inputs(plan, [&](const PlanPtr& input) { return rewrite(input); });
    }
    ColumnSet needed;
    const JoinGraph graph = make_join_graph(
        plan, needed, [](const PlanPtr& input) { return input; }, context_);
    for (const KeyClass& key_class : graph.classes) {
      if (PlanPtr shared = share(plan, graph, key_class)) return shared;
    }
    Replacements relations;
    for (const Relation& relation : graph.relations) relations[relation.plan.get()] = rewrite(relation.plan);
    return replace_nodes(plan, relations);
  }

 private:
  static bool scans_a_source_twice(const PlanNode& plan) {
    std::set<const TableSource*> sources;
    return any_node(plan, [&](const PlanNode& node) {
      return node.as<Scan>() && !sources.insert(node.as<Scan>()->source.get()).second;
    });
  }

  PlanPtr share(const PlanPtr& root, const JoinGraph& graph, const KeyClass& key_class) {
    if (key_class.equality != Role::kEqual) return nullptr;
    const KeyClass::Member* reducer = nullptr;
    for (const KeyClass::Member& member : key_class.members) {
      if (graph.relations[member.relation].attachment != nullptr || !is_safe(*member.expr)) continue;
      if (reducer == nullptr || member.estimate.distinct < reducer->estimate.distinct) reducer = &member;
    }
    if (reducer == nullptr) return nullptr;
    std::map<std::pair<const TableSource*, size_t>, std::vector<ScanColumn>> scans;
    std::set<size_t> seen{reducer->relation};
    for (const KeyClass::Member& member : key_class.members) {
      if (!member.is_strict || !member.expr->is_column() || !seen.insert(member.relation).second) continue;
      const std::optional<ScanColumn> origin =
          trace_to_scan(graph.relations[member.relation].plan, member.expr->column.id);
      if (!origin) continue;
      const Scan& scan = *origin->scan->as<Scan>();
      std::vector<ScanColumn>& group =
          scans[{scan.source.get(), scan.fields[position_of(scan.columns, origin->column)]}];
      group.push_back(*origin);
    }
    for (const auto& [field, group] : scans) {
      if (group.size() < 2) continue;
      const double fraction = reducer->estimate.distinct / key_class.domain;
      if (PlanPtr shared = share_group(root, group, graph.relations[reducer->relation].plan, reducer->expr, fraction))
        return shared;
    }
    return nullptr;
  }

  PlanPtr share_group(const PlanPtr& root, const std::vector<ScanColumn>& group, const PlanPtr& reducer,
                      const ExprPtr& key, double fraction) {
    std::vector<PlanPtr> scans;
    double separate_cost = 0;
    for (const ScanColumn& member : group) {
      scans.push_back(member.scan);
      separate_cost += cost_to_run(member.scan, estimator_);
    }
    const Fusion fusion = *fuse(scans, context_);
    const Schema& columns = fusion.plan->output;
    const double shared_cost = cost_to_run(fusion.plan, estimator_) +
                               cost_to_share(estimator_.rows(fusion.plan) * fraction, columns, scans.size()) +
                               cost_to_share(estimator_.rows(reducer), reducer->output, 2);
    if (shared_cost >= kMaxSharedCostRatio * separate_cost) return nullptr;

    ColumnIds& ids = context_.ids;
    const SubplanId keys_id = new_subplan_id(ids);
    const SubplanId rows_id = new_subplan_id(ids);
    const std::vector<size_t> positions = first_positions(reducer->output.size());
    Replacements reads{{reducer.get(), make_shared_read(keys_id, reducer->output, positions)}};
    for (size_t i = 0; i < scans.size(); ++i)
      reads[scans[i].get()] = read_member(rows_id, columns, fusion.members[i], scans[i]->output, ids);
    const PlanPtr keys = make_shared_read(keys_id, with_new_ids(reducer->output, ids), positions);
    const ExprPtr has_key =
        context_.factory.call(Role::kEqual, {fusion.members.front().columns.at(group.front().column),
                                             substitute(key, renaming(reducer->output, keys->output))});
    const PlanPtr rows = make_join(JoinType::kSemi, fusion.plan, keys, {has_key});
    return make_with(keys_id, "keys", copy_with_new_ids(reducer, ids),
                     make_with(rows_id, "rows with those keys", rows, replace_nodes(root, reads)));
  }

  const RuleContext& context_;
  Estimator& estimator_;
};

}  // namespace

PlanPtr share_reduced_scans(const PlanPtr& plan, const RuleContext& context) {
  return ScanSharer(context).rewrite(plan);
}

}  // namespace quern::optimizer
