// exec/operators/union_all.h: the branches of each input, one after another.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/set_nodes.h"

namespace quern {

Stream lower_union_all(const UnionAll& node, const Demand& demand, Lowering& lowering);

}  // namespace quern
