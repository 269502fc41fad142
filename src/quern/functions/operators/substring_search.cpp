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

/// Places where the first, middle and last bytes fit are compared in full. Requires a needle that is not empty.
HWY_INLINE size_t find_inline(std::string_view haystack, std::string_view needle) {
  if (haystack.size() < needle.size()) return std::string_view::npos;
  const hn::CappedTag<uint8_t, Buffer::kPadding> d;
  const auto* text = reinterpret_cast<const uint8_t*>(haystack.data());
  const size_t num_places = haystack.size() - needle.size() + 1;
  const size_t middle = needle.size() / 2;
  const size_t last = needle.size() - 1;
  const auto first_byte = hn::Set(d, static_cast<uint8_t>(needle[0]));
  const auto middle_byte = hn::Set(d, static_cast<uint8_t>(needle[middle]));
  const auto last_byte = hn::Set(d, static_cast<uint8_t>(needle[last]));
  for (size_t base = 0; base < num_places; base += hn::Lanes(d)) {
    const auto ends =
        hn::And(hn::Eq(hn::LoadU(d, text + base), first_byte), hn::Eq(hn::LoadU(d, text + base + last), last_byte));
    uint64_t places = 0;
    hn::StoreMaskBits(d, hn::And(ends, hn::Eq(hn::LoadU(d, text + base + middle), middle_byte)),
                      reinterpret_cast<uint8_t*>(&places));
    for (; places != 0; places &= places - 1) {
      const size_t place = base + std::countr_zero(places);
      if (place >= num_places) break;
      if (std::memcmp(text + place, needle.data(), needle.size()) == 0) return place;
    }
  }
  return std::string_view::npos;
}

size_t find_kernel(std::string_view haystack, std::string_view needle) { return find_inline(haystack, needle); }

uintptr_t end_of(const StringRef& text) { return text.tail() + text.size(); }

/// Searches the long strings from `row` on, which lie in order from that row's text to `end`.
void search_run(const StringRef* strings, size_t row, uintptr_t end, std::string_view needle, uint64_t* passed) {
  const char* text = strings[row].data();
  const uintptr_t start = strings[row].tail();
  for (uintptr_t from = start;;) {
    const size_t found = find_inline({text + (from - start), end - from}, needle);
    if (found == std::string_view::npos) return;
    const uintptr_t place = from + found;
    while (strings[row].is_inline() || end_of(strings[row]) < place + needle.size()) ++row;
    const bool is_inside = place >= strings[row].tail();
    if (is_inside) bits::set(passed, row);
    from = is_inside ? end_of(strings[row]) : strings[row].tail();
  }
}

void contains_kernel(const StringRef* strings, size_t size, std::string_view needle, uint64_t* passed) {
  size_t first = 0;
  uintptr_t end = 0;  // Of the run; 0 before the first.
  for (size_t row = 0; row < size; ++row) {
    const StringRef& text = strings[row];
    if (text.is_inline()) {
      if (find_inline(text.view(), needle) != std::string_view::npos) bits::set(passed, row);
      continue;
    }
    // A gap within the padding can be read, even if the next string is in another buffer.
    if (text.tail() - end > Buffer::kPadding) {
      if (end != 0) search_run(strings, first, end, needle, passed);
      first = row;
    }
    end = end_of(text);
  }
  if (end != 0) search_run(strings, first, end, needle, passed);
}

}  // namespace
}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

HWY_EXPORT(find_kernel);
HWY_EXPORT(contains_kernel);

size_t find_substring(std::string_view haystack, std::string_view needle) {
  return needle.empty() ? 0 : HWY_DYNAMIC_DISPATCH(find_kernel)(haystack, needle);
}

void test_contains(const StringRef* strings, size_t size, std::string_view needle, uint64_t* passed) {
  std::fill_n(passed, bits::num_words(size), needle.empty() ? ~uint64_t{0} : 0);
  if (!needle.empty()) HWY_DYNAMIC_DISPATCH(contains_kernel)(strings, size, needle, passed);
}

}  // namespace quern
#endif
