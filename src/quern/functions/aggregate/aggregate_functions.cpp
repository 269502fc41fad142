#include "quern/functions/aggregate/aggregate_functions.h"

#include "quern/expr/function_registry.h"

namespace quern {

void register_aggregate_functions(FunctionRegistry& registry) {
  registry.begin_family("Aggregates");
  aggregates::register_sums(registry);
  aggregates::register_picks(registry);
  aggregates::register_folds(registry);
  aggregates::register_lists(registry);
  aggregates::register_frequencies(registry);
  registry.begin_family("Statistical aggregates");
  aggregates::register_statistics(registry);
  aggregates::register_quantiles(registry);
  aggregates::register_sketches(registry);
}

}  // namespace quern
