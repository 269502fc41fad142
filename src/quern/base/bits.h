// base/bits.h: bitmaps as arrays of 64-bit words, least significant bit first.
//
// The bits past a bitmap's length in its last word may hold anything; every function here ignores them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace quern::bits {

constexpr size_t num_words(size_t num_bits) { return (num_bits + 63) / 64; }
/// A word with its `count` low bits set. Requires count <= 64.
constexpr uint64_t low_mask(size_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

inline bool test(const uint64_t* words, size_t bit) { return (words[bit / 64] >> (bit % 64) & 1) != 0; }
inline void set(uint64_t* words, size_t bit) { words[bit / 64] |= uint64_t{1} << (bit % 64); }
inline void clear(uint64_t* words, size_t bit) { words[bit / 64] &= ~(uint64_t{1} << (bit % 64)); }
inline void assign(uint64_t* words, size_t bit, bool value) {
  words[bit / 64] = (words[bit / 64] & ~(uint64_t{1} << (bit % 64))) | uint64_t{value} << (bit % 64);
}

/// Sets or clears the bits [begin, end).
void fill(uint64_t* words, size_t begin, size_t end, bool value);
/// Copies `count` bits between bitmaps that do not overlap.
void copy(const uint64_t* from, size_t from_bit, uint64_t* to, size_t to_bit, size_t count);
/// The number of set bits among the first `num_bits`.
size_t count(const uint64_t* words, size_t num_bits);

/// Writes the positions of the set bits, rising, and returns their number.
/// May write up to 16 entries past those, for which a Buffer's padding has room.
size_t to_positions(const uint64_t* words, size_t num_bits, uint32_t* positions);
/// Packs bytes into bits: a bit is set where the byte is not zero. Fills whole words; reads up to 63 bytes past the
/// end.
void from_bytes(const uint8_t* bytes, size_t num_bits, uint64_t* words);

/// Calls visit(position) for each bit among the first `num_bits` that equals kValue, rising.
template <bool kValue = true, typename Visit>
void for_each(const uint64_t* words, size_t num_bits, Visit&& visit) {
  for (size_t base = 0; base < num_bits; base += 64) {
    uint64_t word = (kValue ? words[base / 64] : ~words[base / 64]) & low_mask(num_bits - base);
    for (; word != 0; word &= word - 1) visit(base + std::countr_zero(word));
  }
}

}  // namespace quern::bits
