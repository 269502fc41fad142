// exec/aggregate/concatenation.h: aggregates without keys that put all rows together in order, such as list.
//
// A grouping would number the rows, pack them, and order them again. Here they are kept as they come, morsel after
// morsel, and each call reads them as one large group (expr/state/holistic.h).
#pragma once

#include "quern/exec/aggregate/sink.h"
#include "quern/exec/lowering.h"

namespace quern {

/// A source of the one row of results. The grouping has no keys, and expects its rows in order.
std::shared_ptr<SourceFactory> concatenate(Stream rows, const PlanNode& node, GroupingInput grouping,
                                           Lowering& lowering);

}  // namespace quern
