#include "quern/vector/compress_kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "quern/base/bits.h"
#include "quern/base/simd.h"
#include "quern/vector/storage.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/vector/compress_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Calls step(position, bits) for each vector's share of a bitmap.
template <typename Step>
HWY_INLINE void for_each_vector(const uint64_t* words, size_t count, size_t lanes, const Step& step) {
  for (size_t base = 0; base < count; base += 64) {
    const size_t end = std::min(count, base + 64);
    uint64_t word = words[base / 64] & bits::low_mask(end - base);
    for (size_t i = base; i < end; i += lanes, word >>= lanes) step(i, word & bits::low_mask(lanes));
  }
}

template <typename T>
void compress_lanes(const T* values, const uint64_t* selected, size_t count, T* out) {
  const hn::CappedTag<T, 64 / sizeof(T)> d;
  for_each_vector(selected, count, hn::Lanes(d), [&](size_t i, uint64_t chunk) HWY_ATTR {
    const auto is_selected = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&chunk));
    hn::StoreU(hn::Compress(hn::LoadU(d, values + i), is_selected), d, out);
    out += std::popcount(chunk);
  });
}

void compress_kernel(const void* values, size_t width, const uint64_t* selected, size_t count, void* out) {
  if (width == 4)
    return compress_lanes(static_cast<const uint32_t*>(values), selected, count, static_cast<uint32_t*>(out));
  compress_lanes(static_cast<const uint64_t*>(values), selected, count, static_cast<uint64_t*>(out));
}

template <typename T>
void expand_lanes(const T* values, const uint64_t* present, size_t count, T filler, T* out) {
  const hn::CappedTag<T, 64 / sizeof(T)> d;
  const auto own_bit = hn::Shl(hn::Set(d, 1), hn::Iota(d, 0));
  const auto lower_bits = hn::Sub(own_bit, hn::Set(d, 1));
  for_each_vector(present, count, hn::Lanes(d), [&](size_t i, uint64_t chunk) HWY_ATTR {
    const auto flags = hn::Set(d, static_cast<T>(chunk));
    const auto rank = hn::IndicesFromVec(d, hn::PopulationCount(hn::And(flags, lower_bits)));
    const auto spread = hn::TableLookupLanes(hn::LoadU(d, values), rank);
    hn::StoreU(hn::IfThenElse(hn::TestBit(flags, own_bit), spread, hn::Set(d, filler)), d, out + i);
    values += std::popcount(chunk);
  });
}

void expand_kernel(const void* values, size_t width, const uint64_t* present, size_t count, uint32_t filler,
                   void* out) {
  if (width == 4) {
    return expand_lanes(static_cast<const uint32_t*>(values), present, count, filler, static_cast<uint32_t*>(out));
  }
  expand_lanes<uint64_t>(static_cast<const uint64_t*>(values), present, count, filler, static_cast<uint64_t*>(out));
}

}  // namespace quern::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::kernels {

QUERN_SIMD_EXPORT(compress_kernel);
QUERN_SIMD_EXPORT(expand_kernel);

void compress(const void* values, size_t width, const uint64_t* selected, size_t count, void* out) {
  const size_t in_lanes = width == 4 || width == 8 ? count - count % 64 : 0;
  if (in_lanes > 0) QUERN_SIMD_DISPATCH(compress_kernel)(values, width, selected, in_lanes, out);
  if (in_lanes == count) return;
  visit_width(width, [=]<typename T>() {
    const auto* rest = static_cast<const uint8_t*>(values) + in_lanes * sizeof(T);
    auto* next = static_cast<uint8_t*>(out) + bits::count(selected, in_lanes) * sizeof(T);
    bits::for_each(selected + in_lanes / 64, count - in_lanes, [&](size_t i) {
      std::memmove(next, rest + i * sizeof(T), sizeof(T));
      next += sizeof(T);
    });
  });
}

void expand(const void* values, size_t width, const uint64_t* present, size_t count, uint32_t filler, void* out) {
  if (width == 4 || width == 8) return QUERN_SIMD_DISPATCH(expand_kernel)(values, width, present, count, filler, out);
  visit_width(width, [=]<typename T>() {
    const T* next = static_cast<const T*>(values);
    std::fill_n(static_cast<T*>(out), count, static_cast<T>(filler));
    bits::for_each(present, count, [&](size_t i) { static_cast<T*>(out)[i] = *next++; });
  });
}

}  // namespace quern::kernels
#endif
