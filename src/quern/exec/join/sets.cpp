#include "quern/exec/join/sets.h"

#include <algorithm>

#include "quern/base/bits.h"
#include "quern/base/integers.h"
#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/exec/join/sets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace quern::detail {
/// Replaces each place by its word. It stays outside the kernels, where the compiler would make gathers of it.
HWY_NOINLINE void load_words(const uint64_t* words, uint64_t* places, size_t count);
}  // namespace quern::detail

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

using Words = hn::CappedTag<uint64_t, 8>;
using WordVector = hn::Vec<Words>;

constexpr size_t kBlockKeys = 256;

HWY_INLINE WordVector bit_at(WordVector position) {
  return hn::Shl(hn::Set(Words(), 1), hn::And(position, hn::Set(Words(), 63)));
}

HWY_INLINE WordVector bloom_hash(WordVector keys) { return hn::Mul(keys, hn::Set(Words(), 0x9e3779b97f4a7c15)); }

HWY_INLINE WordVector bloom_bits(WordVector hash) {
  const auto mixed = hn::Xor(hash, hn::ShiftRight<24>(hash));
  return hn::Or(hn::Or(bit_at(mixed), bit_at(hn::ShiftRight<6>(mixed))),
                hn::Or(bit_at(hn::ShiftRight<12>(mixed)), bit_at(hn::ShiftRight<18>(mixed))));
}

/// A byte of results, from test(first key of a vector).
template <typename Test>
HWY_INLINE uint8_t test_eight(size_t first, Test test) {
  unsigned results = 0;
  for (size_t lane = 0; lane < 8; lane += hn::Lanes(Words())) {
    uint8_t mask[8] = {};
    hn::StoreMaskBits(Words(), test(first + lane), mask);
    results |= unsigned{mask[0]} << lane;
  }
  return static_cast<uint8_t>(results);
}

/// Tests the keys [begin, end), at most a block of them: place(i) says which words those from i need, and test(i,
/// words) whether they pass. Plain loads between two SIMD loops take a third of the time of a gather instruction.
template <typename Place, typename Test>
HWY_INLINE void test_scattered(const uint64_t* words, size_t begin, size_t end, uint8_t* passed, Place place,
                               Test test) {
  const Words d;
  HWY_ALIGN uint64_t found[kBlockKeys];
  const size_t count = round_up<size_t>(end - begin, 8);
  for (size_t i = 0; i < count; i += hn::Lanes(d)) hn::Store(place(begin + i), d, found + i);
  detail::load_words(words, found, count);
  for (size_t i = begin; i < end; i += 8) {
    passed[i / 8] = test_eight(i, [&](size_t at) HWY_ATTR { return test(at, hn::Load(d, found + (at - begin))); });
  }
}

}  // namespace

void test_bitmap_kernel(const uint64_t* words, uint64_t range, const uint64_t* values, size_t count, uint64_t origin,
                        uint8_t* passed) {
  const Words d;
  const auto keys = [&](size_t i) HWY_ATTR {
    return hn::Min(hn::Sub(hn::LoadU(d, values + i), hn::Set(d, origin)), hn::Set(d, range));
  };
  const auto place = [&](size_t i) HWY_ATTR { return hn::ShiftRight<6>(keys(i)); };
  const auto test = [&](size_t i, WordVector found) HWY_ATTR { return hn::TestBit(found, bit_at(keys(i))); };
  const uint64_t last_window = std::max<uint64_t>(range / 64 + 1, hn::Lanes(d)) - hn::Lanes(d);
  for (size_t begin = 0; begin < count;) {
    // Clustered keys, and all keys of a small set, lie in one vector of the bitmap, so a shuffle finds their words.
    bool is_clustered = true;
    passed[begin / 8] = test_eight(begin, [&](size_t i) HWY_ATTR {
      const uint64_t window = std::min(std::min(values[i] - origin, range) / 64, last_window);
      const auto lanes = hn::Sub(place(i), hn::Set(d, window));
      const auto inside = hn::And(lanes, hn::Set(d, hn::Lanes(d) - 1));
      is_clustered &= hn::AllTrue(d, hn::Eq(lanes, inside));
      return test(i, hn::TableLookupLanes(hn::LoadU(d, words + window), hn::IndicesFromVec(d, inside)));
    });
    if (is_clustered) {
      begin += 8;
      continue;
    }
    test_scattered(words, begin, std::min(count, begin + kBlockKeys), passed, place, test);
    begin += kBlockKeys;
  }
}

void test_bloom_kernel(const uint64_t* words, int shift, uint64_t range, const uint64_t* values, size_t count,
                       uint64_t origin, uint8_t* passed) {
  const Words d;
  const auto keys = [&](size_t i) HWY_ATTR { return hn::Sub(hn::LoadU(d, values + i), hn::Set(d, origin)); };
  const auto place = [&](size_t i) HWY_ATTR { return hn::ShiftRightSame(bloom_hash(keys(i)), shift); };
  const auto test = [&](size_t i, WordVector found) HWY_ATTR {
    const auto missing = hn::AndNot(found, bloom_bits(bloom_hash(keys(i))));
    return hn::And(hn::Eq(missing, hn::Zero(d)), hn::Lt(keys(i), hn::Set(d, range)));
  };
  for (size_t begin = 0; begin < count; begin += kBlockKeys) {
    test_scattered(words, begin, std::min(count, begin + kBlockKeys), passed, place, test);
  }
}

/// Reads and writes whole vectors.
void spread_bloom_kernel(const uint64_t* keys, size_t count, int shift, uint64_t* places, uint64_t* masks) {
  const Words d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto hash = bloom_hash(hn::LoadU(d, keys + i));
    hn::StoreU(hn::ShiftRightSame(hash, shift), d, places + i);
    hn::StoreU(bloom_bits(hash), d, masks + i);
  }
}

}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(test_bitmap_kernel);
QUERN_SIMD_EXPORT(test_bloom_kernel);
QUERN_SIMD_EXPORT(spread_bloom_kernel);

void detail::load_words(const uint64_t* words, uint64_t* places, size_t count) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) places[i] = words[places[i]];
}

namespace {

/// The kernels write whole bytes, so the rest of the last word is cleared here.
uint8_t* as_bytes(uint64_t* bitmap, size_t num_bits) {
  if (num_bits > 0) bitmap[(num_bits - 1) / 64] = 0;
  return reinterpret_cast<uint8_t*>(bitmap);
}

void set_shared_bits(uint64_t& word, uint64_t mask) {
  const std::atomic_ref shared(word);
  if ((shared.load(std::memory_order_relaxed) & mask) != mask) shared.fetch_or(mask, std::memory_order_relaxed);
}

}  // namespace

KeyBitmap::KeyBitmap(uint64_t range, MemoryPool& pool)
    : KeySet(range, bits::num_words(range + 1) * sizeof(uint64_t), pool) {}

bool KeyBitmap::suits(uint64_t range, size_t num_keys, size_t num_tests) {
  constexpr uint64_t kAlwaysBits = uint64_t{1} << 22;  // Fits the second-level cache.
  constexpr uint64_t kCachedBits = uint64_t{1} << 27;  // Fits the third.
  const uint64_t repaid_bits = std::min<uint64_t>(num_keys * 256 + num_tests * 4, kCachedBits);
  return range < UINT32_MAX && range <= std::max<uint64_t>({kAlwaysBits, repaid_bits, num_keys * 64});
}

size_t KeyBitmap::add(std::span<const uint64_t> keys, uint64_t* words, bool is_shared) const {
  const uint64_t end = range();
  size_t num_added = 0;
  if (!is_shared) {
    for (const uint64_t key : keys) {
      if (key >= end) continue;
      bits::set(words, key);
      ++num_added;
    }
    return num_added;
  }
  uint64_t place = 0;  // A run of keys in one word takes one atomic write.
  uint64_t mask = 0;
  for (const uint64_t key : keys) {
    if (key >= end) continue;
    if (key / 64 != place) set_shared_bits(words[std::exchange(place, key / 64)], std::exchange(mask, 0));
    mask |= uint64_t{1} << key % 64;
    ++num_added;
  }
  set_shared_bits(words[place], mask);
  return num_added;
}

void KeyBitmap::test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const {
  QUERN_SIMD_DISPATCH(test_bitmap_kernel)(words(), range(), values, count, origin, as_bytes(passed, count));
}

bool KeyBitmap::has_any(uint64_t first, uint64_t last) const {
  for (uint64_t place = first / 64; place <= last / 64; ++place) {
    const uint64_t before = place == first / 64 ? bits::low_mask(first % 64) : 0;
    if ((words()[place] & ~before & bits::low_mask(last - place * 64 + 1)) != 0) return true;
  }
  return false;
}

KeyBloom::KeyBloom(uint64_t range, size_t num_keys, MemoryPool& pool)
    : KeySet(range, bytes_for(num_keys), pool), shift_(64 - std::countr_zero(all_words().size())) {}

size_t KeyBloom::bytes_for(size_t num_keys) {
  constexpr size_t kKeysInWord = 4;
  constexpr size_t kRoomyWords = 2048;  // Up to here it fits the first-level cache, so more bits cost nothing.
  return std::bit_ceil(std::max(num_keys / kKeysInWord, std::clamp<size_t>(num_keys, 8, kRoomyWords))) *
         sizeof(uint64_t);
}

size_t KeyBloom::add(std::span<const uint64_t> keys, uint64_t* words, bool is_shared) const {
  constexpr size_t kGroup = 64;
  const uint64_t end = range();
  size_t num_added = 0;
  uint64_t places[kGroup];
  uint64_t masks[kGroup];
  for (size_t base = 0; base < keys.size(); base += kGroup) {
    const size_t count = std::min(kGroup, keys.size() - base);
    QUERN_SIMD_DISPATCH(spread_bloom_kernel)(keys.data() + base, count, shift_, places, masks);
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(words + places[i], 1);
    for (size_t i = 0; i < count; ++i) {
      if (keys[base + i] >= end) continue;
      ++num_added;
      if (is_shared) {
        set_shared_bits(words[places[i]], masks[i]);
      } else {
        words[places[i]] |= masks[i];
      }
    }
  }
  return num_added;
}

void KeyBloom::test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const {
  QUERN_SIMD_DISPATCH(test_bloom_kernel)
  (words(), shift_, range(), values, count, origin, as_bytes(passed, count));
}

}  // namespace quern
#endif
