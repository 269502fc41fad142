// functions/operators/exact_arithmetic.h: +, - and * of integers and decimals, which never wrap around or round.
//
// Each batch runs without checks, in lanes of at most 64 bits, if the bounds of its arguments rule out an overflow.
// The arguments of an integer call have its type. Those of a decimal call are decimals of any precision whose unscaled
// values combine to the result's.
#pragma once

#include "quern/expr/arithmetic_kernels.h"
#include "quern/expr/scalar_kernel.h"

namespace quern {

VectorPtr compute_exact(Operation operation, const KernelInput& input);
/// The quotient or remainder of arguments that have the call's type, or null unless their bounds show that SIMD
/// division gives it exactly.
VectorPtr divide_in_lanes(bool wants_remainder, const KernelInput& input);
/// For FLOAT and DOUBLE, and kDivide too.
VectorPtr compute_floating(Operation operation, const KernelInput& input);

}  // namespace quern
