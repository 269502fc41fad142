// exec/aggregate/stream.h: groups rows whose equal keys lie together, and gives each group when it ends.
#pragma once

#include "quern/exec/aggregate/sink.h"
#include "quern/exec/lowering.h"

namespace quern {

/// Of the store, only the grouping is used. Requires keys.
void add_streaming_aggregate(Stream& stream, const PlanNode& node, GroupingInput input, Schema output);

}  // namespace quern
