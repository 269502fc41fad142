#include "quern/exec/join/buckets.h"

#include "quern/base/simd.h"
#include "quern/exec/join/keys.h"
#include "quern/vector/vector_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/exec/join/buckets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

namespace {

constexpr size_t kSlots = JoinBuckets::kBucketSlots;

/// A bit for each slot of a bucket.
struct SlotMasks {
  uint32_t hits = 0;
  uint32_t vacant = 0;
};

HWY_INLINE SlotMasks search_bucket(const uint64_t* bucket, uint64_t tag, uint64_t row_mask) {
  const hn::CappedTag<uint64_t, kSlots> d;
  SlotMasks masks;
  for (size_t lane = 0; lane < kSlots; lane += hn::Lanes(d)) {
    const auto some = hn::Load(d, bucket + lane);
    uint8_t mask[8] = {};
    hn::StoreMaskBits(d, hn::Eq(hn::Or(some, hn::Set(d, row_mask)), hn::Set(d, tag | row_mask)), mask);
    masks.hits |= uint32_t{mask[0]} << lane;
    hn::StoreMaskBits(d, hn::Eq(some, hn::Zero(d)), mask);
    masks.vacant |= uint32_t{mask[0]} << lane;
  }
  return masks;
}

}  // namespace

void search_buckets_kernel(const uint64_t* slots, size_t num_slots, int row_bits, const uint64_t* words,
                           const uint64_t* homes, size_t count, uint32_t* leaders) {
  const uint64_t row_mask = bits::low_mask(row_bits);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t tag = words[i] << row_bits | kMaxKeyRange;
    for (size_t first = homes[i];; first = first + kSlots == num_slots ? 0 : first + kSlots) {
      const auto [hits, vacant] = search_bucket(slots + first, tag, row_mask);
      const auto leader = static_cast<uint32_t>(slots[first + std::countr_zero(hits) % kSlots] & row_mask);
      leaders[i] = leader | (0U - static_cast<uint32_t>((hits == 0) | (words[i] == kNoKey)));
      if ((hits | vacant) != 0) [[likely]] {
        break;
      }
    }
  }
}

/// Slots fill from the front, so a hit comes before any vacant one. A row that reaches `end_slot` gets kNoRow.
void fill_buckets_kernel(uint64_t* slots, size_t num_slots, size_t end_slot, int row_bits, const KeyedRow* rows,
                         const uint64_t* homes, size_t count, uint32_t* leaders) {
  const uint64_t row_mask = bits::low_mask(row_bits);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t tag = rows[i].word << row_bits | kMaxKeyRange;
    leaders[i] = kNoRow;
    for (size_t first = homes[i];; first = first == num_slots ? 0 : first) {
      const auto [hits, vacant] = search_bucket(slots + first, tag, row_mask);
      if ((hits | vacant) != 0) [[likely]] {
        uint64_t& slot = slots[first + std::countr_zero(hits | vacant)];
        slot |= (tag | rows[i].row) & (0 - uint64_t{hits == 0});
        leaders[i] = static_cast<uint32_t>(slot & row_mask);
        break;
      }
      if ((first += kSlots) == end_slot) break;
    }
  }
}

}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(search_buckets_kernel);
QUERN_SIMD_EXPORT(fill_buckets_kernel);

namespace {

constexpr size_t kRowsInBucket = 3;  // So one bucket in 80 is full. Going on to the next is a miss that nothing hides.
constexpr size_t kGroup = 32;        // Words whose buckets are on their way while the group before is searched.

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

std::span<KeyedRow> JoinBuckets::borrow(size_t first_bucket, size_t count) {
  return {reinterpret_cast<KeyedRow*>(slots_.as<uint64_t>() + first_bucket * kBucketSlots),
          count * kBucketSlots * sizeof(uint64_t) / sizeof(KeyedRow)};
}

template <typename WordAt, typename Visit>
void JoinBuckets::for_each_group(size_t count, WordAt word_at, Visit visit) const {
  const uint64_t* slots = slots_.as<uint64_t>();
  const size_t num_buckets = num_buckets_;
  uint64_t homes[2][kGroup];
  const auto locate = [&](size_t first) {
    uint64_t* out = homes[first / kGroup % 2];
    for (size_t i = first, end = std::min(first + kGroup, count); i < end; ++i) {
      *out = pick_bucket(hash_word(word_at(i)), num_buckets) * kBucketSlots;
      __builtin_prefetch(slots + *out++);
    }
  };
  locate(0);
  for (size_t first = 0; first < count; first += kGroup) {
    locate(first + kGroup);
    visit(first, std::min(kGroup, count - first), homes[first / kGroup % 2]);
  }
}

size_t JoinBuckets::insert(std::span<const KeyedRow> rows, size_t end_bucket, uint32_t* leaders,
                           PoolArray<KeyedRow>& left_over) {
  const auto fill = QUERN_SIMD_DISPATCH(fill_buckets_kernel);
  size_t num_new = 0;
  const auto word_at = [rows](size_t i) { return rows[i].word; };
  for_each_group(rows.size(), word_at, [&](size_t first, size_t count, const uint64_t* homes) {
    uint32_t found[kGroup];
    fill(slots_.as<uint64_t>(), num_buckets_ * kBucketSlots, end_bucket * kBucketSlots, row_bits_, &rows[first], homes,
         count, found);
    for (size_t i = 0; i < count; ++i) {
      const KeyedRow keyed = rows[first + i];
      if (found[i] == kNoRow) [[unlikely]] {
        left_over.push_back(keyed);
        continue;
      }
      const bool is_new = found[i] == keyed.row;
      *(is_new ? &found[i] : &leaders[keyed.row]) = found[i];  // No branch, and no cache miss for a new word.
      num_new += is_new;
    }
  });
  return num_new;
}

void JoinBuckets::find(std::span<const uint64_t> words, uint32_t* leaders) const {
  const auto search = QUERN_SIMD_DISPATCH(search_buckets_kernel);
  const auto word_at = [words](size_t i) { return words[i]; };
  for_each_group(words.size(), word_at, [&](size_t first, size_t count, const uint64_t* homes) {
    search(slots_.as<uint64_t>(), num_buckets_ * kBucketSlots, row_bits_, &words[first], homes, count, leaders + first);
  });
}

}  // namespace quern
#endif
