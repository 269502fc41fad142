// exec/join/in_order.h: a join that gives its rows in the order of its left side, even if it spills.
//
// While the build fits, the left rows just stream past it. Otherwise each takes its place along through the rounds, the
// joined rows are written out, and they are sorted by their places once the last table is freed.
#pragma once

#include "quern/exec/join/rounds.h"

namespace quern {

/// In the place of add_join_rounds. Not for a join that keeps right rows.
void add_join_in_order(Stream& stream, const PlanNode& node, Schema columns, std::shared_ptr<JoinPass> first,
                       const ExecOptions& options);

}  // namespace quern
