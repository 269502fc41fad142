// optimizer/predicates.h: rewrites and inferences for predicates, of which it matters only whether they are TRUE.
#pragma once

#include "quern/optimizer/expressions.h"

namespace quern::optimizer {

/// Folds constants, moves NOT inwards, factors common terms out of ORs, and joins ORed equalities into an IN.
ExprPtr simplify_predicate(const ExprPtr& predicate, const ExprFactory& factory);

/// A safe predicate over only `columns` that is TRUE wherever the given one is, or null.
ExprPtr weaken_to(const ExprPtr& predicate, const ColumnSet& columns, const ExprFactory& factory);

/// The bounds on single columns that an OR implies, which a scan can prune by and test first.
Exprs bounds_implied_by(const ExprPtr& predicate, const ExprFactory& factory);

/// From `a = b` among the equalities and `a < 5` among the tests, `b < 5`. Gives only what is not among the tests.
Exprs infer_through_equalities(const Exprs& tests, const Exprs& equalities);

}  // namespace quern::optimizer
