// vector/compress_kernels.h: SIMD loops that close and open the gaps that a bitmap marks among values.
//
// Values are `width` bytes each: 1, 2, 4, 8 or 16. `out` needs a Buffer's padding, and so do the values of expand().
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::kernels {

/// Copies those of `count` values whose bit is set.
void compress(const void* values, size_t width, const uint64_t* selected, size_t count, void* out);

/// The reverse: fills `count` slots, with the next value where the bit is set and with `filler` elsewhere.
void expand(const void* values, size_t width, const uint64_t* present, size_t count, uint32_t filler, void* out);

}  // namespace quern::kernels
