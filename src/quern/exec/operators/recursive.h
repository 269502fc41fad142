// exec/operators/recursive.h: recursive queries. The step is lowered again for each round, over the rows of the last.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/set_nodes.h"

namespace quern {

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering);

}  // namespace quern
