// exec/join/groups.h: lists the rows of each group of a join's index, on all workers and in the cache.
//
// Each job first sorts its own rows by ranges of groups, and then one job for each range counts and places its rows.
#pragma once

#include "quern/exec/join/index.h"

namespace quern {

/// Adds the steps after which group g has the rows members[starts[g]] up to members[starts[g + 1]], rising. `starts`
/// has a place for each group and one more, and `members` one for each row that is in a group.
void list_group_members(const JoinIndex& index, size_t num_rows, std::span<uint32_t> starts,
                        std::span<uint32_t> members, JoinSteps& steps, MemoryPool& pool);

}  // namespace quern
