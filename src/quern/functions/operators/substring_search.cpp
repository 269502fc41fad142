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

/// The first, middle and last bytes of a needle.
class Probe {
 public:
  explicit Probe(std::string_view needle)
      : size_(needle.size()), first_(needle.front()), middle_(needle[size_ / 2]), last_(needle.back()) {}

  /// A bit for each of the first 64 places of the text at which they fit. Has no branch, even for a text too short.
  HWY_INLINE uint64_t likely_places(const char* text, size_t size) const {
    const hn::CappedTag<uint8_t, kWindow> d;
    const size_t reach = std::min(size_ - 1, size);
    uint64_t places = 0;
    for (size_t i = 0; i < kWindow; i += hn::Lanes(d)) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(text) + i;
      const auto ends = hn::And(hn::Eq(hn::LoadU(d, bytes), hn::Set(d, first_)),
                                hn::Eq(hn::LoadU(d, bytes + reach), hn::Set(d, last_)));
      const auto fits = hn::And(ends, hn::Eq(hn::LoadU(d, bytes + (reach + 1) / 2), hn::Set(d, middle_)));
      uint64_t chunk = 0;
      hn::StoreMaskBits(d, fits, reinterpret_cast<uint8_t*>(&chunk));
      places |= chunk << i;
    }
    return places & bits::low_mask(size - reach);
  }

 private:
  size_t size_;
  uint8_t first_;
  uint8_t middle_;
  uint8_t last_;
};

size_t find_kernel(std::string_view haystack, std::string_view needle) {
  const Probe probe(needle);
  for (size_t base = 0; base + needle.size() <= haystack.size(); base += kWindow) {
    for (uint64_t left = probe.likely_places(haystack.data() + base, haystack.size() - base); left != 0;
         left &= left - 1) {
      const size_t place = base + std::countr_zero(left);
      if (std::memcmp(haystack.data() + place, needle.data(), needle.size()) == 0) return place;
    }
  }
  return std::string_view::npos;
}

void sift_kernel(const StringRef* strings, size_t num_strings, std::string_view needle, uint64_t* candidates) {
  const Probe probe(needle);
  for (size_t row = 0; row < num_strings; row += 64) {
    uint64_t kept = 0;
    for (uint64_t left = candidates[row / 64] & bits::low_mask(num_strings - row); left != 0; left &= left - 1) {
      const int bit = std::countr_zero(left);
      const char* text = strings[row + bit].data();
      const size_t size = strings[row + bit].size();
      uint64_t places = probe.likely_places(text, size);
      for (size_t base = kWindow; base + needle.size() <= size; base += kWindow) {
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

QUERN_SIMD_EXPORT(find_kernel);
QUERN_SIMD_EXPORT(sift_kernel);

size_t find_substring(std::string_view haystack, std::string_view needle) {
  return needle.empty() ? 0 : QUERN_SIMD_DISPATCH(find_kernel)(haystack, needle);
}

void sift_by_substring(const StringRef* strings, size_t size, std::string_view needle, uint64_t* candidates) {
  if (!needle.empty()) QUERN_SIMD_DISPATCH(sift_kernel)(strings, size, needle, candidates);
}

}  // namespace quern
#endif
