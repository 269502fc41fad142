// functions/scalar/text/padded_text.h: steps through text without a branch on each byte, which mixed scripts would
// make unpredictable.
//
// The text must be followed by a Buffer's padding, as the strings of a vector are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "quern/base/bits.h"
#include "quern/base/byte_scan_inl.h"
#include "quern/base/integers.h"

namespace quern::scalar {

/// Some byte values, which wrap around after 0xFF.
struct ByteRange {
  char first;
  char last;
};

// The bytes that start characters.
inline constexpr ByteRange kAnyLead{'\xC0', '\x7F'};
inline constexpr ByteRange kLeadOfSeveral{'\xC0', '\xFF'};
inline constexpr ByteRange kLeadOfTwo{'\xC0', '\xDF'};
inline constexpr ByteRange kLeadOfMoreThanTwo{'\xE0', '\xFF'};

/// Calls visit(offset) for each byte in the range until it returns false. Returns whether it never did.
template <typename Visit>
[[gnu::always_inline]] inline bool for_each_byte_in(ByteRange range, std::string_view text, Visit visit) {
  constexpr size_t kBlock = 64;
  for (size_t base = 0; base < text.size(); base += kBlock) {
    const uint64_t found = scan::Bytes<kBlock>(text.data() + base).between(range.first, range.last);
    for (uint64_t left = found & bits::low_mask(text.size() - base); left != 0; left &= left - 1) {
      if (!visit(base + std::countr_zero(left))) return false;
    }
  }
  return true;
}

/// The code point that starts there.
inline char32_t character_at(const char* lead) {
  const uint32_t bytes = __builtin_bswap32(load_unaligned<uint32_t>(lead));
  const int num_marks = std::countl_one(bytes);
  const uint32_t as_four =
      (bytes >> 24 & 0x7F >> num_marks) << 18 | (bytes >> 4 & 0x3F000) | (bytes >> 2 & 0xFC0) | (bytes & 0x3F);
  return as_four >> 6 * (4 - std::max(num_marks, 1));
}

}  // namespace quern::scalar
