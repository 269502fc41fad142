// optimizer/joins/join_filters.h: what a filter above a join means for the join and its sides.
#pragma once

#include "quern/optimizer/plans.h"

namespace quern::optimizer {

/// Where conjuncts go: the join's own conditions as well as those that came from above.
struct JoinFilters {
  Join join;  // Perhaps of a stricter type, and with other conditions. Its inputs are not yet filtered.
  Exprs below[2];
  Exprs above;
  std::vector<Assignment> constants;  // Columns that the stricter type no longer gives. `above` may read them.
};

JoinFilters distribute_filters(const Join& join, Exprs filters, const RuleContext& context);

}  // namespace quern::optimizer
