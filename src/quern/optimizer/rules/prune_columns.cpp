// Drops the columns that nothing reads, and the windows and joins that only make such columns.
//
// Ids are unique and readers are visited before what they read, so one growing set tells what is needed.
#include <algorithm>
#include <map>

#include "quern/base/sequences.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

struct PositionsRead {
  std::vector<size_t> old_positions;  // Of each new column.
  std::map<size_t, size_t> new_positions;
};

class Pruner {
 public:
  /// Gives exactly the columns.
  PlanPtr prune_to(const PlanPtr& plan, const Schema& columns) {
    for (const Column& column : columns) needed_.insert(column.id);
    return keep_columns(prune(plan), columns);
  }

 private:
  PlanPtr prune(const PlanPtr& plan) {
    if (const auto* node = plan->as<Scan>()) return prune_scan(plan, *node);
    if (const auto* node = plan->as<Project>()) return without_unneeded(plan, *node, &Project::assignments);
    if (const auto* node = plan->as<Aggregate>()) return without_unneeded(plan, *node, &Aggregate::aggregates);
    if (const auto* node = plan->as<Values>()) return prune_values(*node);
    if (const auto* node = plan->as<Window>()) return prune_window(*node);
    if (const auto* node = plan->as<UnionAll>()) return prune_union(*node);
    if (const auto* node = plan->as<With>()) return prune_with(*node);
    if (const auto* node = plan->as<SharedRead>()) return prune_read(*node);
    if (const auto* join = plan->as<Join>()) return is_unneeded(*join) ? prune(join->left()) : prune_inputs(plan);
    if (plan->as<Filter>() || plan->as<Sort>() || plan->as<TopN>() || plan->as<Limit>() || plan->as<Unnest>() ||
        plan->as<AsOfJoin>()) {
      return prune_inputs(plan);
    }
    return map_inputs(plan, [&](const PlanPtr& input) { return prune_to(input, input->output); });
  }

  void need_what_is_read(const PlanNode& node) {
    node.for_each_expression([&](const ExprPtr& expr) { collect_columns(*expr, needed_); });
  }

  PlanPtr prune_inputs(const PlanPtr& plan) {
    need_what_is_read(*plan);
    std::vector<PlanPtr> inputs(plan->inputs.size());
    // The right side of a dependent join reads from the left.
    for (size_t i = inputs.size(); i-- > 0;) inputs[i] = prune(plan->inputs[i]);
    return replace_inputs(plan, std::move(inputs));
  }

  std::vector<size_t> needed_positions(const Schema& columns) const {
    std::vector<size_t> positions;
    for (size_t position = 0; position < columns.size(); ++position) {
      if (needed_.contains(columns[position].id)) positions.push_back(position);
    }
    return positions;
  }

  template <typename Node, typename Definition>
  PlanPtr without_unneeded(const PlanPtr& plan, const Node& node, std::vector<Definition> Node::*definitions) {
    const auto is_unneeded = [&](const Definition& definition) { return !needed_.contains(definition.column.id); };
    if (std::none_of((node.*definitions).begin(), (node.*definitions).end(), is_unneeded)) return prune_inputs(plan);
    Node pruned = node;
    std::erase_if(pruned.*definitions, is_unneeded);
    const PlanPtr result = make_plan(std::move(pruned));
    const bool is_one_empty_row = std::is_same_v<Node, Aggregate> && result->output.empty();
    return is_one_empty_row ? make_values({}, {{}}) : prune_inputs(result);
  }

  PlanPtr prune_scan(const PlanPtr& plan, const Scan& scan) {
    need_what_is_read(scan);
    const std::vector<size_t> positions = needed_positions(scan.columns);
    if (positions.size() == scan.columns.size()) return plan;
    Scan pruned;
    pruned.source = scan.source;
    pruned.origin = scan.origin;
    pruned.columns = pick(scan.columns, positions);
    pruned.fields = pick(scan.fields, positions);
    pruned.filters = scan.filters;
    return make_plan(std::move(pruned));
  }

  PlanPtr prune_values(const Values& values) {
    const std::vector<size_t> positions = needed_positions(values.columns);
    std::vector<Exprs> rows;
    for (const Exprs& row : values.rows) rows.push_back(pick(row, positions));
    PlanPtr pruned = make_values(pick(values.columns, positions), std::move(rows));
    need_what_is_read(*pruned);
    return pruned;
  }

  PlanPtr prune_window(Window window) {
    std::erase_if(window.calls, [&](const WindowCall& call) { return !needed_.contains(call.call.column.id); });
    return window.calls.empty() ? prune(window.input()) : prune_inputs(make_plan(std::move(window)));
  }

  PlanPtr prune_union(const UnionAll& union_all) {
    const std::vector<size_t> positions = needed_positions(union_all.columns);
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& input : union_all.inputs) inputs.push_back(prune_to(input, pick(input->output, positions)));
    return make_union_all(std::move(inputs), pick(union_all.columns, positions));
  }

  PlanPtr prune_with(const With& with) {
    const std::vector<size_t>& positions = positions_read_[with.id].old_positions;
    PlanPtr body = prune(with.inputs[1]);
    if (!is_read_.contains(with.id)) return body;
    const PlanPtr& definition = with.inputs[0];
    return with.with_inputs({prune_to(definition, pick(definition->output, positions)), std::move(body)});
  }

  PlanPtr prune_read(const SharedRead& read) {
    const std::vector<size_t> kept = needed_positions(read.columns);
    std::vector<size_t> positions = pick(read.positions, kept);
    is_read_.insert(read.id);
    // A recursion keeps all of its columns.
    if (const auto with = positions_read_.find(read.id); with != positions_read_.end()) {
      auto& [old_positions, new_positions] = with->second;
      for (size_t& position : positions) {
        const auto [found, is_new] = new_positions.try_emplace(position, old_positions.size());
        if (is_new) old_positions.push_back(position);
        position = found->second;
      }
    }
    return make_shared_read(read.id, pick(read.columns, kept), std::move(positions));
  }

  bool is_unneeded(const Join& join) const {
    if (join.type == JoinType::kMark) return !needed_.contains(join.mark.id);
    return join.type == JoinType::kLeft && needed_positions(join.right()->output).empty() && matches_at_most_once(join);
  }

  ColumnSet needed_;
  std::map<SubplanId, PositionsRead> positions_read_;  // For each With.
  std::set<SubplanId> is_read_;
};

}  // namespace

PlanPtr prune_columns(const PlanPtr& plan, const RuleContext&) { return Pruner().prune_to(plan, plan->output); }

}  // namespace quern::optimizer
