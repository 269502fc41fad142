#include "quern/functions/operators/substring_search.h"

#include <algorithm>
#include <bit>

#include "quern/base/bits.h"
#include "quern/base/simd.h"
#include "quern/memory/buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/functions/operators/substring_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWindow = Buffer::kPadding;

using ThreeBytes = std::array<Needle::Byte, 3>;

/// Three bytes of a needle.
class Probe {
 public:
  Probe(size_t size, const ThreeBytes& bytes) : size_(size), bytes_(bytes) {}

  /// A bit for each of the first 64 places of the text at which they fit. Has no branch, even for a text too short.
  HWY_INLINE uint64_t likely_places(const char* text, size_t size) const {
    const hn::CappedTag<uint8_t, kWindow> d;
    uint64_t places = 0;
    for (size_t i = 0; i < kWindow; i += hn::Lanes(d)) {
      const auto fits = [&](const Needle::Byte& byte, size_t offset) HWY_ATTR {
        const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t*>(text) + i + offset);
        return hn::Eq(hn::Or(bytes, hn::Set(d, byte.open)), hn::Set(d, byte.wanted));
      };
      const size_t reach = std::min(bytes_[2].offset, size);
      const auto all_fit = hn::And(hn::And(fits(bytes_[0], 0), fits(bytes_[2], reach)), fits(bytes_[1], reach / 2));
      uint64_t chunk = 0;
      hn::StoreMaskBits(d, all_fit, reinterpret_cast<uint8_t*>(&chunk));
      places |= chunk << i;
    }
    return places & bits::low_mask(size - std::min(size_ - 1, size));
  }

  /// The first likely place at which is_at(text) holds.
  template <typename IsAt>
  HWY_INLINE size_t find(std::string_view haystack, IsAt is_at) const {
    for (size_t base = 0; base + size_ <= haystack.size(); base += kWindow) {
      for (uint64_t left = likely_places(haystack.data() + base, haystack.size() - base); left != 0; left &= left - 1) {
        const size_t place = base + std::countr_zero(left);
        if (is_at(haystack.data() + place)) return place;
      }
    }
    return std::string_view::npos;
  }

 private:
  size_t size_;
  ThreeBytes bytes_;
};

size_t find_text_kernel(std::string_view haystack, std::string_view needle) {
  const auto at = [&](size_t offset) { return Needle::Byte{offset, static_cast<uint8_t>(needle[offset])}; };
  const size_t last = needle.size() - 1;
  return Probe(needle.size(), {at(0), at(last / 2), at(last)}).find(haystack, [&](const char* text) {
    return needle.size() <= 3 || std::memcmp(text, needle.data(), needle.size()) == 0;
  });
}

size_t find_needle_kernel(std::string_view haystack, const Needle& needle, const ThreeBytes& bytes) {
  return Probe(needle.size(), bytes).find(haystack, [&](const char* text) { return needle.is_at(text); });
}

void sift_kernel(const StringRef* strings, size_t num_strings, size_t needle_size, const ThreeBytes& bytes,
                 uint64_t* candidates) {
  const Probe probe(needle_size, bytes);
  for (size_t row = 0; row < num_strings; row += 64) {
    uint64_t kept = 0;
    for (uint64_t left = candidates[row / 64] & bits::low_mask(num_strings - row); left != 0; left &= left - 1) {
      const int bit = std::countr_zero(left);
      const char* text = strings[row + bit].data();
      const size_t size = strings[row + bit].size();
      uint64_t places = probe.likely_places(text, size);
      for (size_t base = kWindow; base + needle_size <= size; base += kWindow) {
        places |= probe.likely_places(text + base, size - base);
      }
      kept |= uint64_t{places != 0} << bit;
    }
    candidates[row / 64] = kept;
  }
}

}  // namespace
}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(find_text_kernel);
QUERN_SIMD_EXPORT(find_needle_kernel);
QUERN_SIMD_EXPORT(sift_kernel);

size_t find_substring(std::string_view haystack, std::string_view needle) {
  return needle.empty() ? 0 : QUERN_SIMD_DISPATCH(find_text_kernel)(haystack, needle);
}

Needle::Needle(std::string_view text) {
  for (const char byte : text) append(byte);
}

void Needle::append(char byte, uint8_t open) {
  const size_t offset = size_++;
  if (offset % 8 == 0) words_.emplace_back();
  const auto set_byte = [&](uint64_t& word, uint8_t value) { word ^= (uint64_t{value} ^ 0xFF) << offset % 8 * 8; };
  set_byte(words_.back().wanted, static_cast<uint8_t>(byte) | open);
  set_byte(words_.back().open, open);
  if (offset == 0 || open != kAllBits) telling_ = {at(0), at(offset / 2), at(offset)};
}

Needle::Byte Needle::at(size_t offset) const {
  const Word& word = words_[offset / 8];
  const size_t shift = offset % 8 * 8;
  return {offset, static_cast<uint8_t>(word.wanted >> shift), static_cast<uint8_t>(word.open >> shift)};
}

std::string Needle::text() const {
  std::string bytes;
  for (size_t i = 0; i < size_; ++i) bytes += static_cast<char>(at(i).wanted);
  return bytes;
}

size_t Needle::find_in(std::string_view haystack) const {
  return empty() ? 0 : QUERN_SIMD_DISPATCH(find_needle_kernel)(haystack, *this, telling_);
}

void Needle::sift(const StringRef* strings, size_t num_strings, uint64_t* candidates) const {
  if (!empty()) QUERN_SIMD_DISPATCH(sift_kernel)(strings, num_strings, size_, telling_, candidates);
}

}  // namespace quern
#endif
