// exec/operators/sort.h: ORDER BY. Rows with equal keys keep the order of the input.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/order_nodes.h"

namespace quern {

Stream lower_sort(const Sort& sort, const Demand& demand, Lowering& lowering);

}  // namespace quern
