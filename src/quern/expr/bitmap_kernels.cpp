#include "quern/expr/bitmap_kernels.h"

#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/expr/bitmap_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// No more than the padding of a Buffer, so that a loop may end on a whole vector.
template <typename T>
using Tag = hn::CappedTag<T, Buffer::kPadding / sizeof(T)>;

template <typename D, typename Mask>
HWY_INLINE uint64_t bits_of(D d, Mask mask) {
  uint64_t word = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t*>(&word));
  return word;
}

template <typename D>
HWY_INLINE auto mask_at(D d, const uint64_t* words, size_t row) {
  const uint64_t chunk = words[row / 64] >> (row % 64) & bits::low_mask(hn::Lanes(d));
  return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&chunk));
}

/// bits_at(row) gives the bits of `step` rows.
template <typename BitsAt>
HWY_INLINE void fill_words(size_t size, size_t step, uint64_t* passed, BitsAt bits_at) {
  size_t base = 0;
  for (; base + 64 <= size; base += 64) {
    uint64_t word = 0;
    for (size_t i = 0; i < 64; i += step) word |= bits_at(base + i) << i;
    passed[base / 64] = word;
  }
  if (base == size) return;
  uint64_t word = 0;
  for (size_t i = 0; base + i < size; i += step) word |= bits_at(base + i) << i;
  passed[base / 64] = word;
}

template <typename T>
void range_loop(const void* values, size_t size, uint64_t low, uint64_t span, uint64_t* passed) {
  // Adding the sign bit turns the unsigned comparison into a signed one, which every target has.
  using Signed = std::make_signed_t<T>;
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  const Tag<T> d;
  const hn::RebindToSigned<decltype(d)> signed_d;
  const auto shift = hn::Set(d, static_cast<T>(kSign - low));
  const auto limit = hn::Set(signed_d, static_cast<Signed>(span + kSign));
  fill_words(size, hn::Lanes(d), passed, [&](size_t row) HWY_ATTR {
    const auto offsets = hn::BitCast(signed_d, hn::Add(hn::LoadU(d, static_cast<const T*>(values) + row), shift));
    return bits_of(signed_d, hn::Not(hn::Gt(offsets, limit)));
  });
}

void range_kernel(size_t width, const void* values, size_t size, uint64_t low, uint64_t span, uint64_t* passed) {
  if (width == 1) return range_loop<uint8_t>(values, size, low, span, passed);
  if (width == 2) return range_loop<uint16_t>(values, size, low, span, passed);
  if (width == 4) return range_loop<uint32_t>(values, size, low, span, passed);
  range_loop<uint64_t>(values, size, low, span, passed);
}

template <typename T>
void float_range_loop(const void* values, size_t size, T low, T high, bool nan_passes, uint64_t* passed) {
  const Tag<T> d;
  const uint64_t nan_mask = nan_passes ? ~uint64_t{0} : 0;
  fill_words(size, hn::Lanes(d), passed, [&](size_t row) HWY_ATTR {
    const auto value = hn::LoadU(d, static_cast<const T*>(values) + row);
    const auto inside = hn::And(hn::Ge(value, hn::Set(d, low)), hn::Le(value, hn::Set(d, high)));
    return bits_of(d, inside) | (bits_of(d, hn::IsNaN(value)) & nan_mask);
  });
}

void float_range_kernel(Storage storage, const void* values, size_t size, double low, double high, bool nan_passes,
                        uint64_t* passed) {
  if (storage == Storage::kDouble) return float_range_loop<double>(values, size, low, high, nan_passes, passed);
  float_range_loop<float>(values, size, static_cast<float>(low), static_cast<float>(high), nan_passes, passed);
}

template <typename T, bool kIsLess>
void compare_loop(const void* left_values, const void* right_values, size_t size, uint64_t* passed) {
  const Tag<T> d;
  fill_words(size, hn::Lanes(d), passed, [&](size_t row) HWY_ATTR {
    const auto left = hn::LoadU(d, static_cast<const T*>(left_values) + row);
    const auto right = hn::LoadU(d, static_cast<const T*>(right_values) + row);
    if constexpr (!std::is_floating_point_v<T>) {
      return bits_of(d, kIsLess ? hn::Lt(left, right) : hn::Eq(left, right));
    } else if constexpr (kIsLess) {
      return bits_of(d, hn::Or(hn::Lt(left, right), hn::AndNot(hn::IsNaN(left), hn::IsNaN(right))));
    } else {
      return bits_of(d, hn::Or(hn::Eq(left, right), hn::And(hn::IsNaN(left), hn::IsNaN(right))));
    }
  });
}

void compare_kernel(Storage storage, bool is_less, const void* left, const void* right, size_t size, uint64_t* passed) {
  visit_storage(storage, [&]<typename T>() {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) {
      is_less ? compare_loop<T, true>(left, right, size, passed) : compare_loop<T, false>(left, right, size, passed);
    } else {
      QUERN_UNREACHABLE();
    }
  });
}

void string_words_kernel(const StringRef* values, size_t size, const StringPattern& pattern, uint64_t* passed) {
  const Tag<uint64_t> d;
  const size_t lanes = hn::Lanes(d);
  const size_t whole = size / 64 * 64;
  const auto head = hn::Set(d, pattern.head);
  const auto head_mask = hn::Set(d, pattern.head_mask);
  const auto tail = hn::Set(d, pattern.tail);
  const auto tail_mask = hn::Set(d, pattern.tail_mask);
  fill_words(whole, lanes, passed, [&](size_t row) HWY_ATTR {
    auto heads = hn::Zero(d);
    auto tails = hn::Zero(d);
    hn::LoadInterleaved2(d, reinterpret_cast<const uint64_t*>(values + row), heads, tails);
    return bits_of(d, hn::And(hn::Eq(hn::And(heads, head_mask), head), hn::Eq(hn::And(tails, tail_mask), tail)));
  });
  test_each(size - whole, passed + whole / 64, [&](size_t i) {
    const StringRef& value = values[whole + i];
    return (value.head() & pattern.head_mask) == pattern.head && (value.tail() & pattern.tail_mask) == pattern.tail;
  });
}

/// Plain loads beat the gather instructions. Unrolled by hand, since a simple loop would be turned into those.
HWY_INLINE void load_table_words(const uint64_t* table, const uint32_t* indices, size_t count, uint32_t* words) {
  const auto word_at = [&](size_t i) {
    return load_unaligned<uint32_t>(reinterpret_cast<const uint8_t*>(table) + indices[i] / 32 * 4);
  };
  for (size_t i = 0; i < count; i += 4) {
    words[i] = word_at(i);
    words[i + 1] = word_at(i + 1);
    words[i + 2] = word_at(i + 2);
    words[i + 3] = word_at(i + 3);
  }
}

void look_up_kernel(const uint64_t* table, size_t table_size, const uint32_t* indices, size_t size, uint64_t* passed) {
  const Tag<uint32_t> d;
  const size_t lanes = hn::Lanes(d);
  const size_t whole = size / 64 * 64;
  const auto test_words = [&](auto words, auto index) HWY_ATTR {
    return bits_of(d, hn::TestBit(hn::Shr(words, hn::And(index, hn::Set(d, 31))), hn::Set(d, 1)));
  };
  std::array<uint32_t, 256> words{};
  if (table_size <= lanes * 32) {  // The table fits a register.
    std::memcpy(words.data(), table, bits::num_words(table_size) * sizeof(uint64_t));
    const auto all = hn::LoadU(d, words.data());
    fill_words(whole, lanes, passed, [&](size_t row) HWY_ATTR {
      const auto index = hn::LoadU(d, indices + row);
      return test_words(hn::TableLookupLanes(all, hn::IndicesFromVec(d, hn::ShiftRight<5>(index))), index);
    });
  } else {
    for (size_t base = 0; base < whole; base += words.size()) {
      const size_t count = std::min(words.size(), whole - base);
      load_table_words(table, indices + base, count, words.data());
      fill_words(count, lanes, passed + base / 64, [&](size_t i) HWY_ATTR {
        return test_words(hn::LoadU(d, words.data() + i), hn::LoadU(d, indices + base + i));
      });
    }
  }
  test_each(size - whole, passed + whole / 64, [&](size_t i) { return bits::test(table, indices[whole + i]); });
}

void bits_to_bytes_kernel(const uint64_t* words, size_t size, bool set_value, uint8_t* bytes) {
  const Tag<uint8_t> d;
  const auto if_set = hn::Set(d, static_cast<uint8_t>(set_value));
  const auto if_clear = hn::Set(d, static_cast<uint8_t>(!set_value));
  for (size_t row = 0; row < size; row += hn::Lanes(d)) {
    hn::StoreU(hn::IfThenElse(mask_at(d, words, row), if_set, if_clear), d, bytes + row);
  }
}

template <typename T>
void blend_loop(Lanes input, const uint64_t* mask, size_t size, void* output) {
  const Tag<T> d;
  const auto* values = static_cast<const T*>(input.values);
  auto* out = static_cast<T*>(output);
  const auto constant = hn::Set(d, load_unaligned<T>(values));
  for (size_t row = 0; row < size; row += hn::Lanes(d)) {
    const auto value = input.is_constant ? constant : hn::LoadU(d, values + row);
    hn::StoreU(mask == nullptr ? value : hn::IfThenElse(mask_at(d, mask, row), value, hn::LoadU(d, out + row)), d,
               out + row);
  }
}

void blend_kernel(size_t width, Lanes values, const uint64_t* mask, size_t size, void* out) {
  if (width == 1) return blend_loop<uint8_t>(values, mask, size, out);
  if (width == 2) return blend_loop<uint16_t>(values, mask, size, out);
  if (width == 4) return blend_loop<uint32_t>(values, mask, size, out);
  blend_loop<uint64_t>(values, mask, size, out);
}

}  // namespace
}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(range_kernel);
QUERN_SIMD_EXPORT(float_range_kernel);
QUERN_SIMD_EXPORT(compare_kernel);
QUERN_SIMD_EXPORT(string_words_kernel);
QUERN_SIMD_EXPORT(look_up_kernel);
QUERN_SIMD_EXPORT(bits_to_bytes_kernel);
QUERN_SIMD_EXPORT(blend_kernel);

void test_range(size_t width, const void* values, size_t size, uint64_t low, uint64_t span, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(range_kernel)(width, values, size, low, span, passed);
}

void test_float_range(Storage storage, const void* values, size_t size, double low, double high, bool nan_passes,
                      uint64_t* passed) {
  QUERN_SIMD_DISPATCH(float_range_kernel)(storage, values, size, low, high, nan_passes, passed);
}

void test_equal(Storage storage, const void* left, const void* right, size_t size, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(compare_kernel)(storage, false, left, right, size, passed);
}

void test_less(Storage storage, const void* left, const void* right, size_t size, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(compare_kernel)(storage, true, left, right, size, passed);
}

void test_string_words(const StringRef* values, size_t size, const StringPattern& pattern, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(string_words_kernel)(values, size, pattern, passed);
}

void look_up_bits(const uint64_t* table, size_t table_size, const uint32_t* indices, size_t size, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(look_up_kernel)(table, table_size, indices, size, passed);
}

void bits_to_bytes(const uint64_t* words, size_t size, bool set_value, uint8_t* bytes) {
  QUERN_SIMD_DISPATCH(bits_to_bytes_kernel)(words, size, set_value, bytes);
}

void blend(size_t width, Lanes values, const uint64_t* mask, size_t size, void* out) {
  QUERN_SIMD_DISPATCH(blend_kernel)(width, values, mask, size, out);
}

}  // namespace quern
#endif
