// expr/arithmetic_kernels.h: SIMD loops of arithmetic that needs no checks. At most one operand is constant,
// unless there is one row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "quern/expr/operand.h"

namespace quern {

enum class Operation : uint8_t { kAdd, kSubtract, kMultiply, kDivide };

/// For floats, and integers of up to 64 bits, which wrap around. Of those only kInt32 and kInt64 have kDivide, which
/// goes through doubles: every quotient must fit, and is exact if the dividend is below 2^52 in magnitude.
void compute_unchecked(Operation operation, Storage storage, Lanes left, Lanes right, size_t size, void* out);

/// out[i] = double(values[i]) / divisor.
void divide_as_doubles(const int64_t* values, size_t size, double divisor, double* out);

}  // namespace quern
