// optimizer/time_ranges.h: turns a test of a column's year, day or other period into a range of the column itself,
// which statistics can judge: year(t) = 2024  =>  t >= '2024-01-01' AND t < '2025-01-01'.
#pragma once

#include "quern/optimizer/expressions.h"

namespace quern::optimizer {

/// A predicate that is TRUE for the same rows and cannot fail, or null.
ExprPtr as_time_range(const Expr& predicate, const ExprFactory& factory);

}  // namespace quern::optimizer
