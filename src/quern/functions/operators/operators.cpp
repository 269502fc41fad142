#include "quern/functions/operators/operators.h"

#include "quern/expr/function_registry.h"

namespace quern {

void register_operators(FunctionRegistry& registry) {
  registry.begin_family("Operators");
  register_arithmetic(registry);
  register_time_arithmetic(registry);
  register_bit_operators(registry);
  register_comparisons(registry);
  register_logic(registry);
  register_text_operators(registry);
}

}  // namespace quern
