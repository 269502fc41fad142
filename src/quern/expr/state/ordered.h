// expr/state/ordered.h: ORDER BY inside an aggregate.
#pragma once

#include <memory>

#include "quern/expr/aggregate_function.h"
#include "quern/expr/state/row_order.h"

namespace quern {

/// An accumulator that gives `function` each group's rows in order; rows that tie stay in the order they came in.
/// Its arguments, of the given types, are the sort keys, one for each direction, and then the function's.
std::unique_ptr<Accumulator> make_ordered_accumulator(const AggregateFunction& function, std::vector<Type> types,
                                                      std::vector<Direction> directions, const EvalOptions& options,
                                                      MemoryPool& pool);

}  // namespace quern
