#include "quern/exec/hash/join_buckets.h"

#include <functional>

#include "quern/base/simd.h"
#include "quern/exec/hash/join_keys.h"
#include "quern/vector/vector_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/exec/hash/join_buckets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void search_buckets_kernel(const uint64_t* slots, size_t num_slots, int row_bits, const uint64_t* words,
                           const uint64_t* homes, size_t count, uint32_t* leaders) {
  constexpr size_t kSlots = JoinBuckets::kBucketSlots;
  const hn::CappedTag<uint64_t, kSlots> d;
  const uint64_t row_mask = bits::low_mask(row_bits);
  for (size_t i = 0; i < count; ++i) {
    const auto tag = hn::Set(d, words[i] << row_bits | kMaxKeyRange | row_mask);
    for (size_t first = homes[i] / kSlots * kSlots;; first = first + kSlots == num_slots ? 0 : first + kSlots) {
      uint32_t hits = 0;
      uint32_t vacant = 0;
      for (size_t lane = 0; lane < kSlots; lane += hn::Lanes(d)) {
        const auto some = hn::Load(d, slots + first + lane);
        uint8_t mask[8] = {};
        hn::StoreMaskBits(d, hn::Eq(hn::Or(some, hn::Set(d, row_mask)), tag), mask);
        hits |= uint32_t{mask[0]} << lane;
        hn::StoreMaskBits(d, hn::Eq(some, hn::Zero(d)), mask);
        vacant |= uint32_t{mask[0]} << lane;
      }
      const auto leader = static_cast<uint32_t>(slots[first + std::countr_zero(hits) % kSlots] & row_mask);
      leaders[i] = leader | (0U - static_cast<uint32_t>((hits == 0) | (words[i] == kNoKey)));
      if ((hits | vacant) != 0) [[likely]] {
        break;
      }
    }
  }
}

}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(search_buckets_kernel);

namespace {

constexpr size_t kRowsInBucket = 3;  // So one bucket in 80 is full. Going on to the next is a miss that nothing hides.
constexpr size_t kGroup = 32;        // Words whose buckets are on their way while the group before is searched.

/// Calls visit(first, count, homes) for each group of words, after locate() has been called for the next.
template <typename Locate, typename Visit>
void for_each_group(std::span<const uint64_t> words, Locate locate, Visit visit) {
  uint64_t homes[2][kGroup];
  const auto size_at = [&](size_t first) { return std::min(kGroup, words.size() - first); };
  locate(words.first(size_at(0)), homes[0]);
  for (size_t first = 0; first < words.size(); first += kGroup) {
    const size_t next = first + kGroup;
    if (next < words.size()) locate(words.subspan(next, size_at(next)), homes[next / kGroup % 2]);
    visit(first, size_at(first), homes[first / kGroup % 2]);
  }
}

}  // namespace

JoinBuckets::JoinBuckets(size_t num_rows, MemoryPool& pool)
    : num_buckets_(num_rows / kRowsInBucket + 1), row_bits_(static_cast<int>(std::bit_width(num_rows))) {
  constexpr size_t kRoomyBuckets = 2048;  // While they stay in cache, emptier buckets save mispredicted branches.
  num_buckets_ = std::max(num_buckets_, std::min(2 * num_buckets_, kRoomyBuckets));
  slots_ = Buffer::of<uint64_t>(num_buckets_ * kBucketSlots, pool);
}

uint64_t JoinBuckets::exact_range(size_t num_rows) { return kMaxKeyRange >> std::bit_width(num_rows); }

void JoinBuckets::clear(size_t first_bucket, size_t count) {
  std::fill_n(slots_.as<uint64_t>() + first_bucket * kBucketSlots, count * kBucketSlots, 0);
}

void JoinBuckets::locate(std::span<const uint64_t> words, uint64_t* homes) const {
  const uint64_t* slots = slots_.as<uint64_t>();
  const size_t num_slots = num_buckets_ * kBucketSlots;
  for (size_t i = 0; i < words.size(); ++i) {
    homes[i] = static_cast<uint64_t>(uint128_t{hash_word(words[i])} * num_slots >> 64);
    __builtin_prefetch(slots + homes[i]);
  }
}

inline uint32_t JoinBuckets::insert_one(uint64_t word, uint32_t row, size_t home, bool is_shared) {
  const uint64_t row_mask = (uint64_t{1} << row_bits_) - 1;
  const uint64_t tag = word << row_bits_ | kMaxKeyRange;
  for (size_t bucket = home / kBucketSlots;; bucket = bucket + 1 == num_buckets_ ? 0 : bucket + 1) {
    for (size_t step = 0; step < kBucketSlots; ++step) {
      const std::atomic_ref slot(slots_.as<uint64_t>()[bucket * kBucketSlots + (home + step) % kBucketSlots]);
      uint64_t held = slot.load(std::memory_order_relaxed);
      if (held == 0 && !is_shared) {
        slot.store(tag | row, std::memory_order_relaxed);
        return row;
      }
      if (held == 0 && slot.compare_exchange_strong(held, tag | row, std::memory_order_relaxed)) return row;
      if ((held & ~row_mask) == tag) return static_cast<uint32_t>(held & row_mask);
    }
  }
}

void JoinBuckets::insert(std::span<const uint64_t> words, size_t first_row, bool is_shared, uint32_t* leaders) {
  for_each_group(words, std::bind_front(&JoinBuckets::locate, this),
                 [&](size_t first, size_t count, const uint64_t* homes) {
                   for (size_t i = first; i < first + count; ++i) {
                     const auto row = static_cast<uint32_t>(first_row + i);
                     leaders[i] = words[i] == kNoKey ? kNoRow : insert_one(words[i], row, homes[i - first], is_shared);
                   }
                 });
}

void JoinBuckets::find(std::span<const uint64_t> words, uint32_t* leaders) const {
  const auto search = QUERN_SIMD_DISPATCH(search_buckets_kernel);
  for_each_group(words, std::bind_front(&JoinBuckets::locate, this),
                 [&](size_t first, size_t count, const uint64_t* homes) {
                   search(slots_.as<uint64_t>(), num_buckets_ * kBucketSlots, row_bits_, words.data() + first, homes,
                          count, leaders + first);
                 });
}

}  // namespace quern
#endif
