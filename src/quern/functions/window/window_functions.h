// functions/window/window_functions.h: the functions that only work over a window.
#pragma once

namespace quern {

class FunctionRegistry;

void register_ranking_functions(FunctionRegistry& registry);
void register_row_picking_functions(FunctionRegistry& registry);

}  // namespace quern
