#include "quern/exec/hash/join_sets.h"

#include <algorithm>

#include "quern/base/bits.h"
#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/exec/hash/join_sets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

using Words = hn::CappedTag<uint64_t, 8>;
using Indices = hn::RebindToSigned<Words>;

/// Fills `passed` from test(keys), a mask for each vector of keys.
template <typename Test>
HWY_INLINE void test_vectors(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed, Test test) {
  const Words d;
  for (size_t base = 0; base < count; base += 64) {
    uint64_t word = 0;
    for (size_t i = 0, end = std::min<size_t>(count - base, 64); i < end; i += hn::Lanes(d)) {
      uint8_t chunk[8] = {};
      hn::StoreMaskBits(d, test(hn::Sub(hn::LoadU(d, values + base + i), hn::Set(d, origin))), chunk);
      word |= uint64_t{chunk[0]} << i;
    }
    passed[base / 64] = word;
  }
}

HWY_INLINE hn::Vec<Words> bit_at(hn::Vec<Words> position) {
  return hn::Shl(hn::Set(Words(), 1), hn::And(position, hn::Set(Words(), 63)));
}

HWY_INLINE hn::Vec<Words> bloom_hash(hn::Vec<Words> keys) {
  return hn::Mul(keys, hn::Set(Words(), 0x9e3779b97f4a7c15));
}

HWY_INLINE hn::Vec<Words> bloom_bits(hn::Vec<Words> hash) {
  const auto mixed = hn::Xor(hash, hn::ShiftRight<24>(hash));
  return hn::Or(hn::Or(bit_at(mixed), bit_at(hn::ShiftRight<6>(mixed))),
                hn::Or(bit_at(hn::ShiftRight<12>(mixed)), bit_at(hn::ShiftRight<18>(mixed))));
}

}  // namespace

void test_bitmap_kernel(const uint64_t* words, uint64_t range, const uint64_t* values, size_t count, uint64_t origin,
                        uint64_t* passed) {
  const Words d;
  const uint64_t last_window = std::max<uint64_t>(range / 64 + 1, hn::Lanes(d)) - hn::Lanes(d);
  test_vectors(values, count, origin, passed, [&](hn::Vec<Words> keys) HWY_ATTR {
    keys = hn::Min(keys, hn::Set(d, range));
    const auto places = hn::ShiftRight<6>(keys);
    // Clustered keys, and all keys of a small set, lie in one vector of the bitmap: a shuffle then saves the gather.
    const uint64_t window = std::min(hn::GetLane(places), last_window);
    const auto lanes = hn::Sub(places, hn::Set(d, window));
    const auto found = hn::AllTrue(d, hn::Lt(lanes, hn::Set(d, hn::Lanes(d))))
                           ? hn::TableLookupLanes(hn::LoadU(d, words + window), hn::IndicesFromVec(d, lanes))
                           : hn::GatherIndex(d, words, hn::BitCast(Indices(), places));
    return hn::TestBit(found, bit_at(keys));
  });
}

void test_bloom_kernel(const uint64_t* words, int shift, uint64_t range, const uint64_t* values, size_t count,
                       uint64_t origin, uint64_t* passed) {
  const Words d;
  test_vectors(values, count, origin, passed, [&](hn::Vec<Words> keys) HWY_ATTR {
    const auto hash = bloom_hash(keys);
    const auto found = hn::GatherIndex(d, words, hn::BitCast(Indices(), hn::ShiftRightSame(hash, shift)));
    return hn::And(hn::Eq(hn::AndNot(found, bloom_bits(hash)), hn::Zero(d)), hn::Lt(keys, hn::Set(d, range)));
  });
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

HWY_EXPORT(test_bitmap_kernel);
HWY_EXPORT(test_bloom_kernel);
HWY_EXPORT(spread_bloom_kernel);

namespace {

void set_shared_bits(uint64_t& word, uint64_t mask) {
  const std::atomic_ref shared(word);
  if ((shared.load(std::memory_order_relaxed) & mask) != mask) shared.fetch_or(mask, std::memory_order_relaxed);
}

}  // namespace

KeyBitmap::KeyBitmap(uint64_t range, MemoryPool& pool)
    : range_(range), words_(Buffer::zeroed(bits::num_words(range + 1) * sizeof(uint64_t), pool)) {}

bool KeyBitmap::suits(uint64_t range, size_t num_keys) {
  constexpr uint64_t kAlwaysBits = uint64_t{1} << 22;  // Fits the second-level cache.
  constexpr uint64_t kCachedBits = uint64_t{1} << 27;  // Fits the third.
  return range < UINT32_MAX && range <= std::max({kAlwaysBits, std::min(num_keys * 256, kCachedBits), num_keys * 64});
}

size_t KeyBitmap::add(std::span<const uint64_t> keys, bool is_shared) {
  uint64_t* words = words_.as<uint64_t>();
  size_t num_added = 0;
  if (!is_shared) {
    for (const uint64_t key : keys) {
      if (key >= range_) continue;
      bits::set(words, key);
      ++num_added;
    }
    return num_added;
  }
  uint64_t place = 0;  // A run of keys in one word takes one atomic write.
  uint64_t mask = 0;
  for (const uint64_t key : keys) {
    if (key >= range_) continue;
    if (key / 64 != place) set_shared_bits(words[std::exchange(place, key / 64)], std::exchange(mask, 0));
    mask |= uint64_t{1} << key % 64;
    ++num_added;
  }
  set_shared_bits(words[place], mask);
  return num_added;
}

void KeyBitmap::test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const {
  HWY_DYNAMIC_DISPATCH(test_bitmap_kernel)(words(), range_, values, count, origin, passed);
}

bool KeyBitmap::has_any(uint64_t first, uint64_t last) const {
  for (uint64_t place = first / 64; place <= last / 64; ++place) {
    const uint64_t before = place == first / 64 ? bits::low_mask(first % 64) : 0;
    if ((words()[place] & ~before & bits::low_mask(last - place * 64 + 1)) != 0) return true;
  }
  return false;
}

KeyBloom::KeyBloom(uint64_t range, size_t num_keys, MemoryPool& pool) : range_(range) {
  constexpr size_t kKeysInWord = 4;
  constexpr size_t kRoomyWords = 2048;  // Up to here it fits the first-level cache, so more bits cost nothing.
  const size_t num_words =
      std::bit_ceil(std::max(num_keys / kKeysInWord, std::clamp<size_t>(num_keys, 8, kRoomyWords)));
  shift_ = 64 - std::countr_zero(num_words);
  words_ = Buffer::zeroed(num_words * sizeof(uint64_t), pool);
}

void KeyBloom::add(std::span<const uint64_t> keys, bool is_shared) {
  constexpr size_t kGroup = 64;
  uint64_t* words = words_.as<uint64_t>();
  uint64_t places[kGroup];
  uint64_t masks[kGroup];
  for (size_t base = 0; base < keys.size(); base += kGroup) {
    const size_t count = std::min(kGroup, keys.size() - base);
    HWY_DYNAMIC_DISPATCH(spread_bloom_kernel)(keys.data() + base, count, shift_, places, masks);
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(words + places[i], 1);
    for (size_t i = 0; i < count; ++i) {
      if (keys[base + i] >= range_) continue;
      if (is_shared) {
        set_shared_bits(words[places[i]], masks[i]);
      } else {
        words[places[i]] |= masks[i];
      }
    }
  }
}

void KeyBloom::test(const uint64_t* values, size_t count, uint64_t origin, uint64_t* passed) const {
  HWY_DYNAMIC_DISPATCH(test_bloom_kernel)(words_.as<uint64_t>(), shift_, range_, values, count, origin, passed);
}

}  // namespace quern
#endif
