#include "quern/functions/builtins.h"

#include "quern/expr/function_registry.h"
#include "quern/functions/scalar/scalar_functions.h"

namespace quern {

void register_builtins(FunctionRegistry& registry) {
  // One line for each family.
  register_scalar_functions(registry);
}

}  // namespace quern
