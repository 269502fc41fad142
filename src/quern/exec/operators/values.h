// exec/operators/values.h: rows that are written out in the plan.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/source_nodes.h"

namespace quern {

Stream lower_values(const Values& values, const Demand& demand, Lowering& lowering);

}  // namespace quern
