// exec/operators/join.h: lowers joins. The right side is built into tables, and the left side streams past them.
//
// Equalities between the sides are the tables' keys, inequalities sort the rows of each key, and the other conditions
// are tested on pairs. So a nested loop is a table with one group, and a range or as-of join is a sorted one.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/join_nodes.h"

namespace quern {

Stream lower_join(const Join& join, const Demand& demand, Lowering& lowering);
Stream lower_as_of_join(const AsOfJoin& join, const Demand& demand, Lowering& lowering);

}  // namespace quern
