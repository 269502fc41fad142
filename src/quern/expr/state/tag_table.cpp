#include "quern/expr/state/tag_table.h"

#include <numeric>

#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/expr/state/tag_table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::tag_kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Bucket = TagTable::Bucket;
constexpr size_t kBucketSize = TagTable::kBucketSize;

/// A bit for each slot that is free or has the tag.
HWY_INLINE uint32_t candidates(const Bucket& bucket, uint32_t tag) {
  const hn::CappedTag<uint32_t, kBucketSize> d;
  uint32_t found = 0;
  for (size_t slot = 0; slot < kBucketSize; slot += hn::Lanes(d)) {
    uint8_t lanes[8];
    hn::StoreMaskBits(d,
                      hn::Or(hn::Eq(hn::Load(d, bucket.tags + slot), hn::Set(d, tag)),
                             hn::Eq(hn::Load(d, bucket.numbers + slot), hn::Zero(d))),
                      lanes);
    found |= uint32_t{lanes[0]} << slot;
  }
  return found;
}

/// Takes each pending row on to a free slot, which it claims, or to one with its tag, in which case it stays pending.
/// No branch depends on which it is. Returns the new size.
uint32_t probe(std::span<Bucket> buckets, uint32_t size, const uint32_t* tags, uint32_t* places,
               std::span<uint32_t> pending, uint32_t* ids, uint32_t* new_rows) {
  constexpr size_t kAhead = 32;
  const size_t mask = buckets.size() - 1;
  const auto fetch = [&](size_t i) { __builtin_prefetch(&buckets[places[pending[i]] / kBucketSize & mask]); };
  for (size_t i = 0; i < std::min(kAhead, pending.size()); ++i) fetch(i);
  uint32_t* matched = pending.data();
  Bucket spare;  // Takes the stores of matched rows, which would only dirty the table and stall the next load.
  for (size_t i = 0; i < pending.size(); ++i) {
    fetch(std::min(i + kAhead, pending.size() - 1));
    const uint32_t row = pending[i];
    const uint32_t tag = tags[row];
    size_t number = places[row] / kBucketSize & mask;
    uint32_t found = candidates(buckets[number], tag) & ~0U << places[row] % kBucketSize;
    while (HWY_UNLIKELY(found == 0)) found = candidates(buckets[number = (number + 1) & mask], tag);
    const size_t slot = std::countr_zero(found);
    const uint32_t id = std::min(buckets[number].numbers[slot] - 1, size);
    const bool is_new = id == size;
    Bucket* const targets[] = {&spare, &buckets[number]};
    targets[is_new]->tags[slot] = tag;
    targets[is_new]->numbers[slot] = id + 1;
    places[row] = static_cast<uint32_t>(number * kBucketSize + slot + 1);
    ids[row] = id;
    *new_rows = *matched = row;
    new_rows += is_new;
    matched += !is_new;
    size += is_new;
  }
  return size;
}

}  // namespace quern::tag_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {
namespace tag_kernels {
QUERN_SIMD_EXPORT(probe);
auto pick_probe() { return &QUERN_SIMD_DISPATCH(probe); }
}  // namespace tag_kernels

namespace {

size_t buckets_for(size_t size) {
  constexpr size_t kMaxSize = size_t{1} << 31;
  constexpr size_t kMeanLoad = 5;  // At most; one key in forty is then past its bucket.
  if (size >= kMaxSize) fail(ErrorCode::kOutOfRange, "more than {} groups in one hash table", kMaxSize);
  return std::bit_ceil(std::max<size_t>(size / kMeanLoad + 1, 2));
}

}  // namespace

TagTable::TagTable(MemoryPool& pool) : pool_(&pool), buckets_(pool), places_(pool), pending_(pool), differs_(pool) {}

void TagTable::reset(size_t expected_size) {
  buckets_.clear();
  buckets_.resize(buckets_for(expected_size));
  std::memset(buckets_.data(), 0, buckets_.size() * sizeof(Bucket));
  shift_ = 32 - std::countr_zero(buckets_.size());
  size_ = 0;
}

void TagTable::place(uint32_t tag, uint32_t number) {
  size_t index = tag >> shift_;
  while (buckets_[index].numbers[kBucketSize - 1] != 0) index = (index + 1) & (buckets_.size() - 1);
  Bucket& bucket = buckets_[index];
  size_t slot = 0;
  for (size_t step = kBucketSize / 2; step > 0; step /= 2) slot += bucket.numbers[slot + step - 1] != 0 ? step : 0;
  bucket.tags[slot] = tag;
  bucket.numbers[slot] = number;
}

void TagTable::reserve(size_t size) {
  if (buckets_for(size) <= buckets_.size()) return;
  const PoolArray<Bucket> old = std::exchange(buckets_, PoolArray<Bucket>(*pool_));
  const uint32_t old_size = size_;
  reset(size);
  size_ = old_size;
  for (const Bucket& bucket : old) {
    for (size_t slot = 0; slot < kBucketSize && bucket.numbers[slot] != 0; ++slot)
      place(bucket.tags[slot], bucket.numbers[slot]);
  }
}

void TagTable::add(std::span<const uint32_t> tags) {
  reserve(size_ + tags.size());
  for (const uint32_t tag : tags) place(tag, ++size_);
}

void TagTable::find_or_add(std::span<const uint32_t> tags, GroupLookup& lookup, const Confirm& confirm) {
  const size_t num_rows = tags.size();
  reserve(size_ + num_rows);
  lookup.ids.resize(num_rows);
  lookup.new_rows.clear();
  lookup.new_rows.reserve(num_rows);
  places_.resize(num_rows);
  std::transform(tags.begin(), tags.end(), places_.begin(),
                 [shift = shift_](uint32_t tag) { return (tag >> shift) * kBucketSize; });
  pending_.resize(num_rows);
  std::iota(pending_.begin(), pending_.end(), 0);
  while (!pending_.empty()) {
    uint32_t* new_rows = lookup.new_rows.end();
    const uint32_t size =
        tag_kernels::pick_probe()(buckets_, size_, tags.data(), places_.data(), pending_, lookup.ids.data(), new_rows);
    const size_t num_new = size - std::exchange(size_, size);
    lookup.new_rows.resize(lookup.new_rows.size() + num_new);
    pending_.resize(pending_.size() - num_new);
    if (!confirm) return;
    differs_.assign(num_rows, 0);
    confirm({new_rows, num_new}, pending_, differs_.data());
    if (std::memchr(differs_.data(), 1, num_rows) == nullptr) return;
    const auto is_settled = [this](uint32_t row) { return differs_[row] == 0; };
    pending_.resize(std::remove_if(pending_.begin(), pending_.end(), is_settled) - pending_.begin());
  }
}

}  // namespace quern
#endif
