#include "quern/formats/kernels.h"

#include <algorithm>
#include <bit>

#include "quern/base/bits.h"
#include "quern/base/simd.h"
#include "quern/vector/storage.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/formats/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
using Codes = hn::Vec<Tag<uint32_t>>;

/// Fills a bitmap from test(vector of codes). Lanes past `count` hold code 0.
template <typename Test>
HWY_INLINE void test_each(const uint32_t* codes, size_t count, uint64_t* passed, const Test& test) {
  const Tag<uint32_t> d;
  const size_t lanes = hn::Lanes(d);
  for (size_t base = 0; base < count; base += 64) {
    uint64_t word = 0;
    const auto add = [&](Codes some, size_t shift) HWY_ATTR {
      uint64_t chunk = 0;
      hn::StoreMaskBits(d, test(some), reinterpret_cast<uint8_t*>(&chunk));
      word |= chunk << shift;
    };
    if (base + 64 <= count) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 64; i += lanes) add(hn::LoadU(d, codes + base + i), i);
    } else {
      for (size_t i = 0; base + i < count; i += lanes) {
        add(hn::IfThenElseZero(hn::FirstN(d, count - base - i), hn::LoadU(d, codes + base + i)), i);
      }
    }
    passed[base / 64] = word;
  }
}

/// table[index] for a table of kVectors vectors, by permutes, which beat a gather.
template <size_t kVectors, typename D, typename T>
HWY_INLINE hn::Vec<D> look_up(D d, const T* table, hn::Vec<D> index) {
  const size_t lanes = hn::Lanes(d);
  if constexpr (kVectors == 1) {
    const auto lane = hn::And(index, hn::Set(d, static_cast<T>(lanes - 1)));
    return hn::TableLookupLanes(hn::LoadU(d, table), hn::IndicesFromVec(d, lane));
  } else {
    const size_t half = kVectors / 2 * lanes;
    return hn::IfThenElse(hn::TestBit(index, hn::Set(d, static_cast<T>(half))),
                          look_up<kVectors / 2>(d, table + half, index), look_up<kVectors / 2>(d, table, index));
  }
}

/// Each vector of a table costs a permute, so with few lanes plain loads soon win.
template <typename T>
constexpr size_t kMaxTableVectors = HWY_MAX_BYTES >= 64 ? 8 : 16 / sizeof(T);

/// Calls use(lookup), where lookup(indices) reads a copy of the table that is kept in registers. False if too large.
template <typename T, typename Use>
HWY_INLINE bool with_small_table(const void* table, size_t size, const Use& use) {
  const Tag<T> d;
  const size_t num_vectors = ceil_div(size, hn::Lanes(d));
  if (num_vectors > kMaxTableVectors<T>) return false;
  T copy[kMaxTableVectors<T> * 64 / sizeof(T)] = {};
  std::memcpy(copy, table, size * sizeof(T));
  if (num_vectors <= 1) {
    use([&](auto index) HWY_ATTR { return look_up<1>(d, copy, index); });
  } else if (num_vectors <= 2) {
    use([&](auto index) HWY_ATTR { return look_up<2>(d, copy, index); });
  } else {
    use([&](auto index) HWY_ATTR { return look_up<kMaxTableVectors<T>>(d, copy, index); });
  }
  return true;
}

HWY_INLINE auto test_bits(Codes words, Codes codes) {
  const Tag<uint32_t> d;
  return hn::TestBit(hn::Shr(words, hn::And(codes, hn::Set(d, 31))), hn::Set(d, 1));
}

/// Dictionaries list values as they first occur, so the codes of clustered keys lie close together, and one load from
/// the table serves 64 of them. Returns false if they do not.
HWY_INLINE bool test_clustered(const uint32_t* codes, const uint64_t* table, uint64_t* passed) {
  const Tag<uint32_t> d;
  const uint32_t first = codes[0] / 32;
  auto spread = hn::Zero(d);
  test_each(codes, 64, passed, [&](Codes some) HWY_ATTR {
    const Codes index = hn::Sub(hn::ShiftRight<5>(some), hn::Set(d, first));
    spread = hn::Or(spread, index);
    return test_bits(look_up<1>(d, reinterpret_cast<const uint32_t*>(table) + first, index), some);
  });
  return hn::AllTrue(d, hn::Lt(spread, hn::Set(d, static_cast<uint32_t>(hn::Lanes(d)))));
}

void test_codes_kernel(const uint32_t* codes, size_t count, const uint64_t* table, size_t table_size,
                       uint64_t* passed) {
  const bool is_done =
      with_small_table<uint32_t>(table, ceil_div<size_t>(table_size, 32), [&](const auto& look_up_words) HWY_ATTR {
        test_each(codes, count, passed,
                  [&](Codes some) HWY_ATTR { return test_bits(look_up_words(hn::ShiftRight<5>(some)), some); });
      });
  if (is_done) return;
  for (size_t base = 0; base < count; base += 64) {
    if (base + 64 <= count && test_clustered(codes + base, table, passed + base / 64)) continue;
    uint64_t word = 0;
#pragma GCC unroll 8
    for (size_t i = std::min(count, base + 64); i-- > base;) {
      word = word * 2 + (bits::test(table, codes[i]) ? 1 : 0);
      asm("" : "+r"(word));  // Keeps the loop scalar, which is faster than a gather instruction.
    }
    passed[base / 64] = word;
  }
}

void find_other_codes_kernel(const uint32_t* codes, size_t count, uint32_t code, uint64_t* differs) {
  test_each(codes, count, differs, [&](Codes some) HWY_ATTR { return hn::Ne(some, hn::Set(Tag<uint32_t>(), code)); });
}

void find_at_least_kernel(const uint8_t* bytes, size_t count, uint8_t least, uint64_t* reaches) {
  const Tag<uint8_t> d;
  for (size_t base = 0; base < count; base += 64) {
    uint64_t below = 0;
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      uint64_t chunk = 0;
      hn::StoreMaskBits(d, hn::Lt(hn::LoadU(d, bytes + base + i), hn::Set(d, least)),
                        reinterpret_cast<uint8_t*>(&chunk));
      below |= chunk << i;
    }
    reaches[base / 64] = ~below & bits::low_mask(count - base);
  }
}

template <typename T>
bool gather_small(const void* table, size_t table_size, const uint32_t* codes, size_t count, T* out) {
  const Tag<T> d;
  const hn::Rebind<uint32_t, Tag<T>> code_d;
  return with_small_table<T>(table, table_size, [&](const auto& look_up_values) HWY_ATTR {
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      if constexpr (sizeof(T) == sizeof(uint32_t)) {
        hn::StoreU(look_up_values(hn::LoadU(code_d, codes + i)), d, out + i);
      } else {
        hn::StoreU(look_up_values(hn::PromoteTo(d, hn::LoadU(code_d, codes + i))), d, out + i);
      }
    }
  });
}

bool gather_kernel(const void* table, size_t table_size, size_t width, const uint32_t* codes, size_t count, void* out) {
  if (width == 4) return gather_small(table, table_size, codes, count, static_cast<uint32_t*>(out));
  return width == 8 && gather_small(table, table_size, codes, count, static_cast<uint64_t*>(out));
}

bool is_ascii_kernel(const uint8_t* bytes, size_t size) {
  const Tag<uint8_t> d;
  auto any = hn::Zero(d);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) any = hn::Or(any, hn::LoadU(d, bytes + i));
  any = hn::Or(any, hn::IfThenElseZero(hn::FirstN(d, size - i), hn::LoadU(d, bytes + i)));
  return hn::AllFalse(d, hn::TestBit(any, hn::Set(d, 0x80)));
}

size_t count_non_ascii_kernel(const uint8_t* bytes, size_t size) {
  const Tag<uint8_t> d;
  const auto is_high = [&](size_t i) HWY_ATTR { return hn::TestBit(hn::LoadU(d, bytes + i), hn::Set(d, 0x80)); };
  size_t count = 0;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) count += hn::CountTrue(d, is_high(i));
  return count + hn::CountTrue(d, hn::And(hn::FirstN(d, size - i), is_high(i)));
}

}  // namespace quern::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::kernels {

QUERN_SIMD_EXPORT(test_codes_kernel);
QUERN_SIMD_EXPORT(find_other_codes_kernel);
QUERN_SIMD_EXPORT(find_at_least_kernel);
QUERN_SIMD_EXPORT(count_non_ascii_kernel);
QUERN_SIMD_EXPORT(gather_kernel);
QUERN_SIMD_EXPORT(is_ascii_kernel);

void test_codes(const uint32_t* codes, size_t count, const uint64_t* table, size_t table_size, uint64_t* passed) {
  QUERN_SIMD_DISPATCH(test_codes_kernel)(codes, count, table, table_size, passed);
}

void find_other_codes(const uint32_t* codes, size_t count, uint32_t code, uint64_t* differs) {
  QUERN_SIMD_DISPATCH(find_other_codes_kernel)(codes, count, code, differs);
}

void find_at_least(const uint8_t* bytes, size_t count, uint8_t least, uint64_t* reaches) {
  QUERN_SIMD_DISPATCH(find_at_least_kernel)(bytes, count, least, reaches);
}

void gather(const void* table, size_t table_size, size_t width, const uint32_t* codes, size_t count, void* out) {
  if (QUERN_SIMD_DISPATCH(gather_kernel)(table, table_size, width, codes, count, out)) return;
  visit_width(width, [=]<typename T>() {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = static_cast<const T*>(table)[codes[i]];
  });
}

bool is_ascii(const uint8_t* bytes, size_t size) { return QUERN_SIMD_DISPATCH(is_ascii_kernel)(bytes, size); }

size_t count_non_ascii(const uint8_t* bytes, size_t size) {
  return QUERN_SIMD_DISPATCH(count_non_ascii_kernel)(bytes, size);
}

}  // namespace quern::kernels
#endif
