// exec/join/sideways.h: which sideways filters a join makes, and where those from above may go.
#pragma once

#include "quern/expr/column_filter.h"
#include "quern/plan/join_types.h"

namespace quern {

struct RoutedFilters {
  std::vector<SidewaysFilter> left;
  std::vector<SidewaysFilter> right;
  /// Left rows that fail these may have lost their partners, and so must not reach the join.
  std::vector<SidewaysFilter> enforced;
};

/// Sends each filter to the side that has its column, and across equal keys to the other, wherever that drops only
/// output rows that fail it and changes no others. With `picks_nearest`, any right row may decide another's match.
RoutedFilters route_filters(const std::vector<SidewaysFilter>& filters, const PlanNode& join, JoinType type,
                            const std::vector<JoinKey>& keys, bool picks_nearest);

/// The column that a scan can test in place of a key, whose stored numbers are the key's; or null.
const Column* filterable_column(const Expr& key);

}  // namespace quern
