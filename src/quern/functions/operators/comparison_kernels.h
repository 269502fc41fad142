// functions/operators/comparison_kernels.h: the kernels of comparisons and IN, over arguments of one type.
//
// They follow the total order of vector/compare.h, in which NULLs inside lists and structs are ordinary values.
#pragma once

#include "quern/expr/scalar_kernel.h"

namespace quern {

/// For the roles from kEqual to kDistinct.
Implementation comparison_kernel(Role role);
/// Requires a list of constants, of a type that is not nested.
Implementation in_list_kernel();

}  // namespace quern
