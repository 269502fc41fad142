// functions/scalar/scalar_functions.h: the named scalar functions, with DuckDB's names and meaning.
//
// Each file below this folder defines a family, with the summary and example of each function. docs/functions.md is
// generated from those.
#pragma once

namespace quern {

class FunctionRegistry;

void register_scalar_functions(FunctionRegistry& registry);

}  // namespace quern
