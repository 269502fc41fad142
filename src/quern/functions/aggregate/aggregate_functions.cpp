#include "quern/functions/aggregate/aggregate_functions.h"

#include "quern/expr/function_registry.h"

namespace quern {

void register_aggregate_functions(FunctionRegistry& registry) {
  registry.begin_family("Aggregates");
  aggregates::register_sums(registry);
  aggregates::register_picks(registry);
}

}  // namespace quern
