// exec/operators/join.h: lowers joins. The right side is built into tables, and the left side streams past them.
//
// Equalities between the sides are the tables' keys, inequalities sort the rows of each key, and the other conditions
// are tested on pairs. So a nested loop is a table with one group, and a range or as-of join is a sorted one.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/join_nodes.h"

namespace quern {

class KeptBuild;  // exec/join/kept_build.h

Stream lower_join(const Join& join, const Demand& demand, Lowering& lowering);
Stream lower_as_of_join(const AsOfJoin& join, const Demand& demand, Lowering& lowering);

/// An empty build of either side, for SharedSubplans::builds. Null if the join cannot probe that side again and again.
std::shared_ptr<KeptBuild> make_kept_build(const Join& join, size_t side, Lowering& lowering);
/// Adds the stages that fill it.
void close_kept_build(const Join& join, std::shared_ptr<KeptBuild> build, Lowering& lowering);

}  // namespace quern
