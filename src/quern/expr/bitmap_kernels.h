// expr/bitmap_kernels.h: SIMD loops between values and bitmaps.
//
// Each fills whole words of its bitmap, with anything in the bits past `size`. Arrays need a Buffer's padding.
// `width` is the bytes of a value: 1, 2, 4 or 8.
#pragma once

#include <cstddef>
#include <cstdint>

#include "quern/expr/operand.h"

namespace quern {

/// Whether value - low, wrapped to `width` bytes, is at most `span`: a range test of signed or unsigned integers.
void test_range(size_t width, const void* values, size_t size, uint64_t low, uint64_t span, uint64_t* passed);
/// Whether low <= value <= high, or the value is NaN and `nan_passes`. For kFloat and kDouble.
void test_float_range(Storage storage, const void* values, size_t size, double low, double high, bool nan_passes,
                      uint64_t* passed);
/// As is_equal() and is_less(). For integers of up to 64 bits and floats.
void test_equal(Storage storage, const void* left, const void* right, size_t size, uint64_t* passed);
void test_less(Storage storage, const void* left, const void* right, size_t size, uint64_t* passed);

/// Two words that the head() and tail() of a string must equal, under masks.
struct StringPattern {
  uint64_t head = 0;
  uint64_t head_mask = 0;
  uint64_t tail = 0;
  uint64_t tail_mask = 0;
};
void test_string_words(const StringRef* values, size_t size, const StringPattern& pattern, uint64_t* passed);

/// Bit i is bit indices[i] of the table.
void look_up_bits(const uint64_t* table, size_t table_size, const uint32_t* indices, size_t size, uint64_t* passed);

/// Writes `set_value` for a set bit and its negation for a clear one.
void bits_to_bytes(const uint64_t* words, size_t size, bool set_value, uint8_t* bytes);
/// Overwrites the slots of `out` whose bit is set; all of them if `mask` is null.
void blend(size_t width, Lanes values, const uint64_t* mask, size_t size, void* out);

/// Sets bit i to passes(i), without SIMD.
template <typename Passes>
void test_each(size_t size, uint64_t* passed, Passes&& passes) {
  for (size_t base = 0; base < size; base += 64) {
    uint64_t word = 0;
    for (size_t i = 0, end = std::min<size_t>(64, size - base); i < end; ++i) word |= uint64_t{passes(base + i)} << i;
    passed[base / 64] = word;
  }
}

}  // namespace quern
