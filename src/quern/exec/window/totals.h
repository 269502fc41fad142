// exec/window/totals.h: aggregates OVER (), without a sort.
//
// The rows are kept as they come, in memory or on disk. They are read once to aggregate them, and once more to give
// them, in their order, with the totals as constants.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Whether it has no keys, and a grouping would give the results of all its calls.
bool has_only_totals(const Window& window);

/// Requires has_only_totals(). Gives the `passed` columns and the results.
Stream add_totals(Stream input, const Window& window, const Schema& passed, Lowering& lowering);

}  // namespace quern
