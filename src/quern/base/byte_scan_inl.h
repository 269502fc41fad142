// base/byte_scan_inl.h: finds bytes in padded text, a vector at a time.
//
// A kernel file includes it after foreach_target.h, and gets it once for each instruction set. Any other source file
// gets that of the build, and names it `scan`.
#if defined(QUERN_BYTE_SCAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QUERN_BYTE_SCAN_INL_H
#undef QUERN_BYTE_SCAN_INL_H
#else
#define QUERN_BYTE_SCAN_INL_H
#endif

#include <bit>
#include <cstdint>
#include <utility>

#include "quern/base/simd.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::byte_scan::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The bytes of one step through a field. Most fields end within it.
inline constexpr size_t kStep = 32;

/// kSize bytes, and for each question a bit for each of them.
template <size_t kSize>
class Bytes {
 public:
  HWY_INLINE explicit Bytes(const char* at) : at_(at) {}

  HWY_INLINE uint64_t equal_to(char wanted) const {
    return find([&](size_t i) HWY_ATTR { return hn::Eq(load(at_ + i), all(wanted)); });
  }

  HWY_INLINE uint64_t equal_in_either_case(char lower) const {
    return find([&](size_t i) HWY_ATTR { return hn::Eq(hn::Or(load(at_ + i), all(0x20)), all(lower)); });
  }

  HWY_INLINE uint64_t same_as(const char* other) const {
    return find([&](size_t i) HWY_ATTR { return hn::Eq(load(at_ + i), load(other + i)); });
  }

  HWY_INLINE uint64_t between(char first, char last) const {
    return find([&](size_t i) HWY_ATTR {
      const auto rank = hn::Sub(load(at_ + i), all(first));
      return hn::Eq(hn::Min(rank, all(last - first)), rank);
    });
  }

  /// Those that make a field of CSV need quotes.
  HWY_INLINE uint64_t special_in_csv(char separator) const {
    return find([&](size_t i) HWY_ATTR {
      const auto bytes = load(at_ + i);
      return hn::Or(hn::Or(hn::Eq(bytes, all(separator)), hn::Eq(bytes, all('"'))),
                    hn::Or(hn::Eq(bytes, all('\n')), hn::Eq(bytes, all('\r'))));
    });
  }

  /// Those that a JSON string cannot hold as they are.
  HWY_INLINE uint64_t special_in_json() const {
    return find([&](size_t i) HWY_ATTR {
      const auto bytes = load(at_ + i);
      const auto flipped = hn::Xor(bytes, all(2));  // Turns the quote into a space, just above the control characters.
      return hn::Or(hn::Eq(hn::Min(flipped, all(' ')), flipped), hn::Eq(bytes, all('\\')));
    });
  }

 private:
  using Tag = hn::CappedTag<uint8_t, kSize>;

  static HWY_INLINE hn::Vec<Tag> load(const char* at) { return hn::LoadU(Tag(), reinterpret_cast<const uint8_t*>(at)); }
  static HWY_INLINE hn::Vec<Tag> all(int byte) { return hn::Set(Tag(), static_cast<uint8_t>(byte)); }

  /// `test` gives the mask of the vector at an offset.
  template <typename Test>
  static HWY_INLINE uint64_t find(Test test) {
    uint64_t found = 0;
    for (size_t i = 0; i < kSize; i += hn::Lanes(Tag())) {
      uint64_t part = 0;
      hn::StoreMaskBits(Tag(), test(i), reinterpret_cast<uint8_t*>(&part));
      found |= part << i;
    }
    return found;
  }

  const char* at_;
};

/// Requires that the byte occurs.
HWY_INLINE const char* find_byte(const char* at, char wanted) {
  for (;; at += kStep) {
    if (const uint64_t found = Bytes<kStep>(at).equal_to(wanted)) return at + std::countr_zero(found);
  }
}

/// The next quote, backslash or control character. Requires one. Char is char or const char.
template <typename Char>
HWY_INLINE Char* find_special_in_json(Char* at) {
  for (;; at += kStep) {
    if (const uint64_t found = Bytes<kStep>(at).special_in_json()) return at + std::countr_zero(found);
  }
}

/// The bytes of a block of 64 that a backslash escapes. `ends_in_escape` passes from each block to the next.
HWY_INLINE uint64_t escaped_bytes(uint64_t backslashes, bool& ends_in_escape) {
  uint64_t escaped = std::exchange(ends_in_escape, false) ? 1 : 0;
  for (uint64_t left = backslashes & ~escaped; left != 0; left &= (left - 1) & ~escaped) {
    const uint64_t first = left & (0 - left);
    escaped |= first << 1;
    ends_in_escape = first >> 63 != 0;
  }
  return escaped;
}

/// Each set bit flips itself and all later ones, which turns quotes into the stretches that they enclose.
HWY_INLINE uint64_t spread_flips(uint64_t flips) {
  for (int shift = 1; shift < 64; shift *= 2) flips ^= flips << shift;
  return flips;
}

}  // namespace quern::byte_scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#ifndef HWY_TARGET_INCLUDE
namespace quern {
namespace scan = byte_scan::HWY_NAMESPACE;
}
#endif

#endif
