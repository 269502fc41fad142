// exec/join/rounds.h: all that a join does after its left side has streamed past the first build.
//
// It gives the right rows that the join keeps, frees the build, and then joins each part of the overflow with the left
// rows that were written for it. A part that does not fit is partitioned again, by other bits of the hash. Where that
// cannot help or costs more, as for one giant key or no key at all, it is built a slice at a time, and its left rows
// are read once for each slice.
#pragma once

#include "quern/exec/join/pass.h"
#include "quern/exec/stage.h"

namespace quern {

/// The stream of the left side becomes that of the join. `first` has the build that the right side was closed in.
void add_join_rounds(Stream& stream, const PlanNode& node, Schema columns, std::shared_ptr<JoinPass> first);

/// The source of the branch that add_join_rounds adds.
std::shared_ptr<SourceFactory> make_join_rounds(const PlanNode& node, std::shared_ptr<JoinPass> first);
/// Reads the rows for the last time. They must outlive it.
std::shared_ptr<SourceFactory> read_spilled(SpilledBatches& rows);

}  // namespace quern
