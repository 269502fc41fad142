// exec/operators/fixed_sides.h: the sides of joins in the step of a recursion that are the same in every round.
//
// A plan mostly builds the few rows of a round, and scans a table for their keys. That is best for a few rounds. Once
// those have cost about as much, the table is built instead, and the rounds that follow only probe it.
#pragma once

#include <vector>

#include "quern/exec/operators/shared_subplan.h"
#include "quern/plan/join_nodes.h"

namespace quern {

struct FixedSide {
  const Join* join;
  size_t due_round;  // How many rounds run as planned before it is built.
  std::shared_ptr<KeptBuild> build;
};

/// `lowering` is that of the recursion itself. No stage is added to it.
std::vector<FixedSide> find_fixed_sides(const PlanNode& step, Lowering& lowering);

}  // namespace quern
