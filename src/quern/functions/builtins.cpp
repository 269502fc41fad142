#include "quern/functions/builtins.h"

#include "quern/expr/function_registry.h"

namespace quern {

void register_builtins(FunctionRegistry& registry) {
  // One line for each family.
}

}  // namespace quern
