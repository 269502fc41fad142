// exec/operators/recursive.h: recursive queries. The step is lowered again for each round, over the rows of the last.
//
// That costs more than a round of a few rows does. So if the step only filters, projects and probes what is built
// once (exec/operators/fixed_sides.h), the first run of small rounds are the morsels of one pipeline, which reads its
// own output.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/set_nodes.h"

namespace quern {

Stream lower_recursive(const Recursive& node, const Demand& demand, Lowering& lowering);

}  // namespace quern
