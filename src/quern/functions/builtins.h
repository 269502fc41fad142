// functions/builtins.h: the operators and functions that every engine starts with.
#pragma once

namespace quern {

class FunctionRegistry;

/// Takes well under a millisecond.
void register_builtins(FunctionRegistry& registry);

}  // namespace quern
