// Where joins tie one column of a table, scanned several times, to the few keys of another relation, scans the table
// once for the rows that have those keys, and shares them.
//
// Sound because a row without such a key joins nothing, and neither does any group that it would be part of.
#include <algorithm>
#include <set>

#include "quern/optimizer/joins/join_graph.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/sharing/costs.h"
#include "quern/optimizer/sharing/fusion.h"

namespace quern::optimizer {
namespace {

constexpr double kMaxCostRatio = 0.75;
constexpr double kFewValues = 0.1;  // As a share of those of a column.

/// A part of the joins that has every key of their result.
struct Reducer {
  PlanPtr plan;
  ExprPtr key;
  double fraction = 1;  // Of the keys that there are.
};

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
      const bool may_share = key_class.equality == Role::kEqual && key_class.members.size() > 2;
      const std::optional<Reducer> reducer = may_share ? find_reducer(graph, key_class) : std::nullopt;
      if (!reducer) continue;
      if (PlanPtr shared = share(plan, find_scans(graph, key_class, *reducer->plan), *reducer)) return shared;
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

  /// A relation, or all that an attachment is attached to: whichever has the fewest values of the class.
  std::optional<Reducer> find_reducer(const JoinGraph& graph, const KeyClass& key_class) const {
    std::optional<Reducer> best;
    for (const KeyClass::Member& member : key_class.members) {
      const Relation& relation = graph.relations[member.relation];
      const PlanPtr& plan = relation.attachment ? relation.attachment->left() : relation.plan;
      const ColumnSet columns = ids_of(plan->output);
      for (const KeyClass::Member& key : key_class.members) {
        if (graph.relations[key.relation].attachment || !is_safe(*key.expr) || !reads_only(*key.expr, columns))
          continue;
        const double fraction = estimator_.expression(plan, *key.expr).distinct / key_class.domain;
        if ((!best || fraction < best->fraction) && find_scans(graph, key_class, *plan).size() > 1)
          best = {plan, key.expr, fraction};
        break;
      }
    }
    return best;
  }

  /// The largest group of members outside the reducer that come from one field of one source.
  static std::vector<ScanColumn> find_scans(const JoinGraph& graph, const KeyClass& key_class,
                                            const PlanNode& reducer) {
    std::map<std::pair<const TableSource*, size_t>, std::vector<ScanColumn>> groups;
    std::vector<ScanColumn> largest;
    std::set<const PlanNode*> taken;
    for_each_node(reducer, [&](const PlanNode& node) { taken.insert(&node); });
    for (const KeyClass::Member& member : key_class.members) {
      if (!member.is_strict || !member.expr->is_column()) continue;
      const std::optional<ScanColumn> origin =
          trace_to_scan(graph.relations[member.relation].plan, member.expr->column.id);
      if (!origin || !taken.insert(origin->scan.get()).second) continue;
      const Scan& scan = *origin->scan->as<Scan>();
      std::vector<ScanColumn>& group = groups[{scan.source.get(), field_of(scan, origin->column)}];
      group.push_back(*origin);
      if (group.size() > largest.size()) largest = group;
    }
    return largest;
  }

  /// Whether a join filters the scan to few values of another column, such as some dates. Files are often in such an
  /// order, so a scan of its own may skip most of the table.
  bool has_other_reducer(const PlanNode& root, const ScanColumn& member) const {
    return any_node(root, [&](const PlanNode& node) {
      const auto* join = node.as<Join>();
      if (join == nullptr || (join->type != JoinType::kInner && join->type != JoinType::kSemi)) return false;
      for (const JoinKey& key : split_conditions(*join).keys) {
        for (size_t side = 0; side < 2; ++side) {
          const Expr& own = side == 0 ? *key.left : *key.right;
          const std::optional<ScanColumn> origin =
              own.is_column() ? trace_to_scan(join->inputs[side], own.column.id) : std::nullopt;
          if (!origin || origin->scan != member.scan || origin->column == member.column) continue;
          const ColumnEstimate other =
              estimator_.expression(join->inputs[1 - side], side == 0 ? *key.right : *key.left);
          if (other.distinct < kFewValues * estimator_.column(member.scan, origin->column).distinct) return true;
        }
      }
      return false;
    });
  }

  PlanPtr share(const PlanPtr& root, const std::vector<ScanColumn>& group, const Reducer& found) {
    if (std::ranges::all_of(group, [&](const ScanColumn& member) { return has_other_reducer(*root, member); }))
      return nullptr;
    const auto& [reducer, key, fraction] = found;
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
    if (shared_cost >= kMaxCostRatio * separate_cost) return nullptr;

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
    const bool order_matters = any_node(*root, [](const PlanNode& node) {
      return node.as<Join>() ? node.as<Join>()->keeps_order : node.as<Aggregate>() && observes_order(node);
    });
    const PlanPtr rows = make_ordered_join(JoinType::kSemi, fusion.plan, keys, {has_key}, order_matters);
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
