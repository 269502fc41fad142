// functions/scalar/families.h: one function for each file of this folder, which adds what the file defines.
#pragma once

namespace quern {
class FunctionRegistry;
}

namespace quern::scalar {

void register_general(FunctionRegistry& registry);
void register_arithmetic(FunctionRegistry& registry);
void register_rounding(FunctionRegistry& registry);
void register_random(FunctionRegistry& registry);
void register_substrings(FunctionRegistry& registry);
void register_characters(FunctionRegistry& registry);
void register_joining(FunctionRegistry& registry);
void register_time_extraction(FunctionRegistry& registry);

}  // namespace quern::scalar
