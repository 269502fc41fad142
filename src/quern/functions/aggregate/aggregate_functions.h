// functions/aggregate/aggregate_functions.h: the aggregate functions, a family in each file.
#pragma once

namespace quern {

class FunctionRegistry;

void register_aggregate_functions(FunctionRegistry& registry);

namespace aggregates {

void register_sums(FunctionRegistry& registry);
void register_picks(FunctionRegistry& registry);
void register_folds(FunctionRegistry& registry);
void register_lists(FunctionRegistry& registry);
void register_frequencies(FunctionRegistry& registry);
void register_statistics(FunctionRegistry& registry);
void register_quantiles(FunctionRegistry& registry);
void register_sketches(FunctionRegistry& registry);

}  // namespace aggregates
}  // namespace quern
