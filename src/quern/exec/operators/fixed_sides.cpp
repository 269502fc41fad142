#include "quern/exec/operators/fixed_sides.h"

#include <algorithm>
#include <utility>

#include "quern/exec/operators/join.h"
#include "quern/plan/source_nodes.h"
#include "quern/plan/walk.h"

namespace quern {
namespace {

bool is_fixed(const PlanNode& plan, const SharedSubplans& outside) {
  return !any_node(plan, [&](const PlanNode& node) {
    bool varies = node.as<SharedRead>() != nullptr && !outside.rows.contains(node.as<SharedRead>()->id);
    node.for_each_expression([&](const ExprPtr& expr) { varies |= expr->is_volatile; });
    return varies;
  });
}

/// How many scans of a side, each for a few keys, cost about as much as building it.
size_t scans_worth_a_build(const PlanNode& side) {
  constexpr double kRowsForSetUp = 2048;  // As many are built in the time that a round takes to start.
  constexpr double kPlainScans = 2;
  constexpr double kFilteredScans = 16;
  constexpr double kRowsForSkippingScan = 128 << 10;  // A scan may skip nearly all of a large table.
  double rows = 0;
  bool is_filtered = false;
  for_each_node(side, [&](const PlanNode& node) {
    rows = std::max(rows, node.estimated_rows.value_or(0));
    const auto* scan = node.as<Scan>();
    if (scan == nullptr) return;
    rows = std::max(rows, scan->source->estimated_rows().value_or(0));
    is_filtered |= scan->source->applies_filters();
  });
  const double scans = is_filtered ? std::max(kFilteredScans, rows / kRowsForSkippingScan) : kPlainScans;
  return static_cast<size_t>(std::min({rows / kRowsForSetUp, scans, 1e18}));
}

}  // namespace

std::vector<FixedSide> find_fixed_sides(const PlanNode& step, Lowering& lowering) {
  std::vector<FixedSide> found;
  for (std::vector<const PlanNode*> pending{&step}; !pending.empty();) {
    const PlanNode& node = *pending.back();
    pending.pop_back();
    if (node.as<Recursive>()) continue;  // It keeps its own.
    for (size_t side = 0; side < node.inputs.size(); ++side) {
      const PlanNode& input = *node.inputs[side];
      const auto* join = node.as<Join>();
      if (join == nullptr || !is_fixed(input, *lowering.subplans())) {
        pending.push_back(&input);
      } else if (side == 1 || !is_fixed(*node.inputs[1], *lowering.subplans())) {
        if (std::shared_ptr<KeptBuild> build = make_kept_build(*join, side, lowering))
          found.push_back({join, side == 1 ? 0 : scans_worth_a_build(input), std::move(build)});
      }
    }
  }
  return found;
}

}  // namespace quern
