// exec/join/alternatives.h: finds keys for a join on an OR of equalities, such as `a.x = b.x OR a.y = b.y`.
#pragma once

#include "quern/plan/join_nodes.h"

namespace quern {

/// Sets of conditions, such that a pair passes `conditions` just if it passes one of them; if `are_exclusive`, exactly
/// one. Where an OR or an IN has an equality between the sides in each of its terms, there is a set for each term,
/// whose keys follow the common ones. Otherwise there is one set.
std::vector<JoinConditions> split_alternatives(const JoinConditions& conditions, const Schema& left,
                                               const Schema& right, bool are_exclusive);

}  // namespace quern
