// Runs parts of a plan that have the same shape as one shared subplan, where that is clearly cheaper.
#include <algorithm>
#include <set>

#include "quern/base/hash.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/sharing/costs.h"
#include "quern/optimizer/sharing/fusion.h"

namespace quern::optimizer {
namespace {

/// Sharing must save much, since it keeps sideways filters from the subplan.
constexpr double kMaxCostRatio = 0.75;
/// A smaller part of the whole cost does not pay for planning again.
constexpr double kMinSaving = 0.02;

/// Hashes that are the same for plans that may fuse. They only propose: fuse() decides.
struct Shape {
  size_t num_nodes = 1;
  uint64_t loose = 0;
  uint64_t strict = 0;  // Also covers the filters of scans.
};

class Sharer {
 public:
  explicit Sharer(const RuleContext& context) : context_(context) {}

  PlanPtr run(const PlanPtr& plan) {
    describe(plan);
    for (const auto& [shape, group] : groups_) {
      std::vector<PlanPtr> members = group;
      std::erase_if(members, [&](const PlanPtr& member) { return is_replaced_.contains(member.get()); });
      if (members.size() > 1) try_to_share(members, plan);
    }
    PlanPtr result = replace_nodes(plan, replacements_);
    for (const auto& [id, definition] : definitions_) result = make_with(id, "common part", definition, result);
    return result;
  }

 private:
  /// Names a column by where it comes from, in place of its id.
  uint64_t hash_of(const Expr& expr) {
    if (expr.is_column()) return origins_[expr.column.id];
    if (!expr.reads_columns) return expr.hash;
    auto hash = static_cast<uint64_t>(expr.role());
    for (const ExprPtr& arg : expr.args) hash = combine_hashes(hash, hash_of(*arg));
    return hash_word(hash);
  }

  uint64_t hash_expressions(const PlanNode& node) {
    uint64_t hash = 0;
    node.for_each_expression([&](const ExprPtr& expr) { hash += hash_of(*expr); });
    return hash;
  }

  std::optional<Shape> describe_node(const PlanNode& node, Shape shape) {
    const auto mix = [&](uint64_t hash) {
      return Shape{shape.num_nodes, combine_hashes(shape.loose, hash), combine_hashes(shape.strict, hash)};
    };
    if (const auto* scan = node.as<Scan>()) {
      const uint64_t source = sources_.try_emplace(scan->source.get(), hash_word(sources_.size() + 1)).first->second;
      for (size_t i = 0; i < scan->fields.size(); ++i)
        origins_[scan->columns[i].id] = hash_word(source + scan->fields[i]);
      return Shape{1, source, source + hash_expressions(node)};
    }
    if (const auto* project = node.as<Project>()) {
      for (const auto& [column, expr] : project->assignments) origins_[column.id] = hash_of(*expr);
      return mix(1);
    }
    if (const auto* aggregate = node.as<Aggregate>()) {
      uint64_t keys = 2;
      for (const auto& [column, expr] : aggregate->keys) keys += origins_[column.id] = hash_of(*expr);
      if (!aggregate->keys.empty()) shape.loose = shape.strict;
      return mix(keys);
    }
    if (const auto* join = node.as<Join>()) return mix(hash_expressions(node) + static_cast<uint64_t>(join->type));
    return node.as<Filter>() ? std::optional(mix(hash_expressions(node))) : std::nullopt;
  }

  std::optional<Shape> describe(const PlanPtr& plan) {
    Shape below;
    bool is_fusable = !is_volatile(*plan);
    for (const PlanPtr& input : plan->inputs) {
      const std::optional<Shape> shape = describe(input);
      is_fusable = is_fusable && shape;
      if (!is_fusable) continue;
      below = {below.num_nodes + shape->num_nodes, combine_hashes(below.loose, shape->loose),
               combine_hashes(below.strict, shape->strict)};
    }
    const std::optional<Shape> shape = is_fusable ? describe_node(*plan, below) : std::nullopt;
    if (!shape) return std::nullopt;
    strict_shapes_[plan.get()] = shape->strict;
    groups_[{shape->num_nodes, true, shape->loose}].push_back(plan);
    groups_[{shape->num_nodes, false, shape->strict}].push_back(plan);
    return shape;
  }

  /// What the members cost if only those with the same filters are shared.
  double cost_apart(const std::vector<PlanPtr>& members) {
    std::map<uint64_t, std::vector<PlanPtr>> alike;
    for (const PlanPtr& member : members) alike[strict_shapes_[member.get()]].push_back(member);
    double cost = 0;
    for (const auto& [shape, group] : alike) {
      const std::optional<Fusion> fusion = alike.size() > 1 && group.size() > 1 ? fuse(group, context_) : std::nullopt;
      for (const PlanPtr& plan : fusion ? std::vector{fusion->plan} : group)
        cost += cost_to_run(plan, context_.estimator);
    }
    return cost;
  }

  void try_to_share(const std::vector<PlanPtr>& members, const PlanPtr& root) {
    Estimator& estimator = context_.estimator;
    if (total_cost_ == 0) total_cost_ = cost_to_run(root, estimator);
    const double separate_cost = cost_apart(members);
    const double budget = std::min(kMaxCostRatio * separate_cost, separate_cost - kMinSaving * total_cost_);
    const PlanPtr& first = members.front();
    if (cost_to_run(first, estimator) + cost_to_share(estimator.rows(first), first->output, members.size()) >= budget)
      return;
    const std::optional<Fusion> fusion = fuse(members, context_);
    if (!fusion) return;
    const PlanPtr& fused = fusion->plan;
    if (cost_to_run(fused, estimator) + cost_to_share(estimator.rows(fused), fused->output, members.size()) >= budget)
      return;
    const SubplanId id = new_subplan_id(context_.ids);
    definitions_.emplace_back(id, fused);
    for (size_t i = 0; i < members.size(); ++i) {
      replacements_[members[i].get()] =
          read_member(id, fused->output, fusion->members[i], members[i]->output, context_.ids);
      for_each_node(*members[i], [&](const PlanNode& node) { is_replaced_.insert(&node); });
    }
  }

  const RuleContext& context_;
  std::map<const TableSource*, uint64_t> sources_;
  std::unordered_map<ColumnId, uint64_t> origins_;
  /// The largest come first, and the loose before the strict.
  std::map<std::tuple<size_t, bool, uint64_t>, std::vector<PlanPtr>, std::greater<>> groups_;
  std::unordered_map<const PlanNode*, uint64_t> strict_shapes_;
  double total_cost_ = 0;
  std::set<const PlanNode*> is_replaced_;
  Replacements replacements_;
  std::vector<std::pair<SubplanId, PlanPtr>> definitions_;
};

}  // namespace

PlanPtr share_subplans(const PlanPtr& plan, const RuleContext& context) { return Sharer(context).run(plan); }

}  // namespace quern::optimizer
