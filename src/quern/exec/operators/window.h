// exec/operators/window.h: window functions over sorted rows.
//
// The sorted rows are cut into chunks of whole partitions. A worker prepares and evaluates a small chunk by itself; a
// large one is prepared once, and its rows are shared out.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

Stream lower_window(const Window& window, const Demand& demand, Lowering& lowering);

}  // namespace quern
