// exec/operators/limit.h: LIMIT and OFFSET, counted in the order of the input, whose drivers stop once it has enough.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/order_nodes.h"

namespace quern {

Stream lower_limit(const Limit& limit, const Demand& demand, Lowering& lowering);

}  // namespace quern
