// formats/kernels.h: SIMD loops that readers of columnar files share.
//
// Each may read and write a Buffer's padding past the end of its arrays and bitmaps.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::kernels {

/// Sets bit i of `passed` to bit codes[i] of `table`. Requires codes below table_size.
void test_codes(const uint32_t* codes, size_t count, const uint64_t* table, size_t table_size, uint64_t* passed);

/// Sets bit i of `differs` to whether codes[i] is not `code`.
void find_other_codes(const uint32_t* codes, size_t count, uint32_t code, uint64_t* differs);

/// Sets bit i of `reaches` to whether bytes[i] is at least `least`, and clears the rest of its last word.
void find_at_least(const uint8_t* bytes, size_t count, uint8_t least, uint64_t* reaches);

// Values are `width` bytes each: 1, 2, 4, 8 or 16.

/// out[i] = table[codes[i]]. Requires codes below table_size.
void gather(const void* table, size_t table_size, size_t width, const uint32_t* codes, size_t count, void* out);

bool is_ascii(const uint8_t* bytes, size_t size);
size_t count_non_ascii(const uint8_t* bytes, size_t size);

}  // namespace quern::kernels
