// functions/operators/operators.h: the functions behind SQL's operators, a family to a file.
#pragma once

namespace quern {

class FunctionRegistry;

/// All of those below.
void register_operators(FunctionRegistry& registry);

void register_arithmetic(FunctionRegistry& registry);
void register_time_arithmetic(FunctionRegistry& registry);
void register_bit_operators(FunctionRegistry& registry);
void register_comparisons(FunctionRegistry& registry);
void register_logic(FunctionRegistry& registry);
void register_text_operators(FunctionRegistry& registry);

}  // namespace quern
