#include "quern/functions/scalar/scalar_functions.h"

#include "quern/functions/scalar/families.h"

namespace quern {

void register_scalar_functions(FunctionRegistry& registry) {
  scalar::register_general(registry);
  scalar::register_arithmetic(registry);
  scalar::register_rounding(registry);
  scalar::register_random(registry);
  scalar::register_substrings(registry);
  scalar::register_characters(registry);
  scalar::register_joining(registry);
  scalar::register_time_extraction(registry);
}

}  // namespace quern
