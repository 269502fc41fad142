// io/zstd/lanes.h: names for the instructions on a vector of 32-bit numbers, in AVX-512 and in AVX2.
//
// Highway 1.0.3 lacks most of them. This has no guard, since groups.cpp includes it once for each target.
#include <hwy/highway.h>
#include <immintrin.h>

#include <algorithm>
#include <array>

#include "quern/base/integers.h"

HWY_BEFORE_NAMESPACE();
namespace quern::zstd::HWY_NAMESPACE {

inline constexpr size_t kNumLanes = HWY_MAX_BYTES / sizeof(uint32_t);
using Lanes [[gnu::vector_size(HWY_MAX_BYTES)]] = uint32_t;
using ByteTable = std::array<uint8_t, 64>;

inline Lanes all(uint32_t value) { return Lanes{} + value; }
inline Lanes minimum(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes maximum(Lanes a, Lanes b) { return a > b ? a : b; }

#if HWY_TARGET == HWY_AVX3_DL

using Mask = __mmask16;

inline Lanes lane_numbers() { return Lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }
inline Lanes load(const void* from) { return Lanes(_mm512_loadu_si512(from)); }
inline void store(void* to, Lanes lanes) { _mm512_storeu_si512(to, __m512i(lanes)); }

/// Shifts of 32 and more give zero.
inline Lanes up(Lanes a, Lanes bits) { return Lanes(_mm512_sllv_epi32(__m512i(a), __m512i(bits))); }
inline Lanes down(Lanes a, Lanes bits) { return Lanes(_mm512_srlv_epi32(__m512i(a), __m512i(bits))); }

inline Mask above(Lanes a, Lanes b) { return _mm512_cmpgt_epu32_mask(__m512i(a), __m512i(b)); }
inline Mask equal(Lanes a, Lanes b) { return _mm512_cmpeq_epu32_mask(__m512i(a), __m512i(b)); }
inline uint16_t as_bits(Mask mask) { return mask; }

inline Lanes select(Mask mask, Lanes if_set, Lanes if_clear) {
  return Lanes(_mm512_mask_mov_epi32(__m512i(if_clear), mask, __m512i(if_set)));
}

/// Modulo twice the number of lanes, a place counts through `a` and then `b`.
inline Lanes pick(Lanes a, Lanes places, Lanes b) {
  return Lanes(_mm512_permutex2var_epi32(__m512i(a), __m512i(places), __m512i(b)));
}

/// Requires kTable[0] == 0, which the lanes' upper bytes get, and that no place is among zeros at the table's end.
template <ByteTable kTable>
inline Lanes look_up(Lanes places) {
  return Lanes(_mm512_permutexvar_epi8(__m512i(places), __m512i(load(&kTable))));
}

/// Lane i gets lane i - kDistance, or `fill`.
template <int kDistance>
inline Lanes shifted(Lanes lanes, uint32_t fill) {
  return Lanes(_mm512_alignr_epi32(__m512i(lanes), __m512i(all(fill)), kNumLanes - kDistance));
}

/// The lowest byte of lane i, below 4, gets byte i of the last lane.
inline Lanes bytes_of_last(Lanes lanes) {
  return Lanes(_mm512_permutexvar_epi8(__m512i(lane_numbers() + 4 * (kNumLanes - 1)), __m512i(lanes)));
}

/// Each byte of `places` picks among the 16 bytes that lie where it does. One whose top bit is set stays.
inline Lanes pick_bytes(Lanes bytes, Lanes places, Lanes firsts) {
  return Lanes(_mm512_shuffle_epi8(__m512i(bytes), __m512i(places | firsts))) |
         Lanes(_mm512_min_epi8(__m512i(places), _mm512_setzero_si512()));
}

#else

using Mask = Lanes;

inline Lanes lane_numbers() { return Lanes{0, 1, 2, 3, 4, 5, 6, 7}; }
inline Lanes load(const void* from) { return load_unaligned<Lanes>(from); }
inline void store(void* to, Lanes lanes) { store_unaligned(to, lanes); }

inline Lanes up(Lanes a, Lanes bits) { return Lanes(_mm256_sllv_epi32(__m256i(a), __m256i(bits))); }
inline Lanes down(Lanes a, Lanes bits) { return Lanes(_mm256_srlv_epi32(__m256i(a), __m256i(bits))); }

inline Mask above(Lanes a, Lanes b) { return Mask(a > b); }
inline Mask equal(Lanes a, Lanes b) { return Mask(a == b); }
inline uint16_t as_bits(Mask mask) { return _mm256_movemask_ps(__m256(mask)); }

inline Lanes select(Mask mask, Lanes if_set, Lanes if_clear) {
  return Lanes(_mm256_blendv_ps(__m256(if_clear), __m256(if_set), __m256(mask)));
}

inline Lanes pick(Lanes a, Lanes places, Lanes b) {
  return select(places << 28, Lanes(_mm256_permutevar8x32_epi32(__m256i(b), __m256i(places))),
                Lanes(_mm256_permutevar8x32_epi32(__m256i(a), __m256i(places))));
}

/// A shuffle reaches 16 entries, and gives zero for a place before them. So each adds the change from the last 16.
template <ByteTable kTable, size_t kFirst = 0>
inline Lanes look_up(Lanes places) {
  constexpr size_t kEnd = kTable.rend() - std::find_if(kTable.rbegin(), kTable.rend(), std::identity());
  if constexpr (kFirst >= kEnd) {
    return Lanes{};
  } else if constexpr (kFirst + 16 <= std::ranges::find_if(kTable, std::identity()) - kTable.begin()) {
    return look_up<kTable, kFirst + 16>(places);
  } else {
    static constexpr auto kChanges = [] {
      std::array<uint8_t, sizeof(Lanes)> changes{};
      for (size_t i = 0; i < changes.size(); ++i)
        changes[i] = kTable[kFirst + i % 16] ^ (kFirst > 0 ? kTable[kFirst - 16 + i % 16] : 0);
      return changes;
    }();
    const __m256i within = _mm256_sub_epi8(__m256i(places), _mm256_set1_epi8(kFirst));
    return Lanes(_mm256_shuffle_epi8(__m256i(load(&kChanges)), within)) ^ look_up<kTable, kFirst + 16>(places);
  }
}

template <int kDistance>
inline Lanes shifted(Lanes lanes, uint32_t fill) {
  const __m256i half_before = _mm256_inserti128_si256(__m256i(all(fill)), _mm256_castsi256_si128(__m256i(lanes)), 1);
  return Lanes(_mm256_alignr_epi8(__m256i(lanes), half_before, 16 - 4 * kDistance));
}

inline Lanes bytes_of_last(Lanes lanes) { return down(pick(lanes, all(kNumLanes - 1), lanes), 8 * lane_numbers()); }

inline Lanes pick_bytes(Lanes bytes, Lanes places, Lanes firsts) {
  return Lanes(_mm256_shuffle_epi8(__m256i(bytes), __m256i(places | firsts))) |
         Lanes(_mm256_min_epi8(__m256i(places), _mm256_setzero_si256()));
}

#endif

/// Lane i gets lanes 0 to i, joined by kJoin(earlier, later). `neutral` changes nothing that it is joined with.
template <auto kJoin, int kDistance = 1>
[[gnu::always_inline]] inline Lanes running(Lanes lanes, uint32_t neutral) {
  if constexpr (kDistance == kNumLanes) {
    return lanes;
  } else {
    return running<kJoin, 2 * kDistance>(kJoin(shifted<kDistance>(lanes, neutral), lanes), neutral);
  }
}

inline Lanes sum(Lanes a, Lanes b) { return a + b; }

/// Keeps the compiler from putting the work off.
inline Lanes computed_here(Lanes lanes) {
  asm volatile("" : "+v"(lanes));
  return lanes;
}

}  // namespace quern::zstd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
