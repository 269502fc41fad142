#include "quern/exec/join/bucket_filler.h"

#include <algorithm>
#include <array>

#include "quern/exec/join/keys.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kRegionBuckets = 8192;
constexpr size_t kRecentWords = 1024;

}  // namespace

BucketFiller::BucketFiller(JoinBuckets& buckets, std::span<uint32_t> leaders, EncodeRows encode, JoinSteps& steps,
                           MemoryPool& pool)
    : buckets_(buckets),
      leaders_(leaders),
      encode_(std::move(encode)),
      num_dealt_(ceil_div(buckets.num_buckets(), kRegionBuckets)),
      left_over_(pool) {
  steps.for_each_stretch(leaders.size(),
                         [this](size_t begin, size_t end, MemoryPool& pool) { deal(begin, end, pool); });
  steps.for_each_job(num_dealt_.size(),
                     [this](size_t region, const OperatorContext& context) { fill(region, context.pool); });
  steps.for_each_job(1, [this](size_t, const OperatorContext& context) { insert_left_over(context); });
  steps.then([this, &steps](MemoryPool&) {
    if (!has_repeats_) return;
    steps.for_each_stretch(leaders_.size(),
                           [this](size_t begin, size_t end, MemoryPool&) { follow_repeats(begin, end); });
  });
}

size_t BucketFiller::buckets_in(size_t region) const {
  return std::min(kRegionBuckets, buckets_.num_buckets() - region * kRegionBuckets);
}

std::span<KeyedRow> BucketFiller::room_of(size_t region) const {
  return buckets_.borrow(region * kRegionBuckets, buckets_in(region));
}

/// A row that repeats a recent word is led, for now, by the row that had it.
void BucketFiller::deal(size_t begin, size_t end, MemoryPool& pool) {
  std::array<uint64_t, kRecentWords> recent_words;
  std::array<uint32_t, kRecentWords> recent_rows{};
  recent_words.fill(kNoKey);
  PoolArray<KeyedRow> dealt(pool, end - begin);
  PoolArray<uint32_t> regions(pool, end - begin);
  KeyedRow* const dealt_rows = dealt.data();
  uint32_t* const dealt_regions = regions.data();
  uint32_t* const leaders = leaders_.data();
  const size_t num_buckets = buckets_.num_buckets();
  size_t num_dealt = 0;
  size_t num_rows = end - begin;
  for (auto row = static_cast<uint32_t>(begin); row < end;) {
    for (const uint64_t word : encode_(row, std::min(JoinSteps::kChunkRows, end - row), pool)) {
      if (word == kNoKey) {
        leaders[row++] = kNoRow;
        --num_rows;
        continue;
      }
      const uint64_t hash = hash_word(word);
      const size_t place = hash % kRecentWords;
      const uint32_t is_new = std::exchange(recent_words[place], word) != word;
      recent_rows[place] += (row - recent_rows[place]) * is_new;
      leaders[row] = recent_rows[place];
      dealt_rows[num_dealt] = {word, row++};
      dealt_regions[num_dealt] = static_cast<uint32_t>(JoinBuckets::pick_bucket(hash, num_buckets) / kRegionBuckets);
      num_dealt += is_new;
    }
  }
  num_rows_ += num_rows;
  if (num_dealt < num_rows) has_repeats_ = true;
  hand_out({dealt_rows, num_dealt}, dealt_regions, pool);
}

void BucketFiller::hand_out(std::span<const KeyedRow> rows, const uint32_t* regions, MemoryPool& pool) {
  struct Vacancy {
    KeyedRow* next = nullptr;
    size_t count = 0;
  };
  std::vector<Vacancy> vacancies(num_dealt_.size());
  for (size_t i = 0; i < rows.size(); ++i) ++vacancies[regions[i]].count;
  for (size_t region = 0; region < vacancies.size(); ++region) {
    const size_t wanted = vacancies[region].count;
    if (wanted == 0) continue;
    const std::span<KeyedRow> room = room_of(region);
    const size_t first = std::min(num_dealt_[region].fetch_add(wanted, std::memory_order_relaxed), room.size());
    vacancies[region] = {room.data() + first, std::min(wanted, room.size() - first)};
    __builtin_prefetch(vacancies[region].next, 1);
  }
  PoolArray<KeyedRow> refused(pool);
  for (size_t i = 0; i < rows.size(); ++i) {
    Vacancy& vacancy = vacancies[regions[i]];
    if (vacancy.count == 0) [[unlikely]] {
      refused.push_back(rows[i]);
      continue;
    }
    --vacancy.count;
    __builtin_prefetch(reinterpret_cast<const uint8_t*>(vacancy.next) + MemoryPool::kAlignment, 1);
    *vacancy.next++ = rows[i];
  }
  put_off(refused);
}

void BucketFiller::fill(size_t region, MemoryPool& pool) {
  const std::span<const KeyedRow> room = room_of(region);
  PoolArray<KeyedRow> rows(pool);
  rows.append(room.first(std::min(room.size(), num_dealt_[region].load())));
  const size_t first = region * kRegionBuckets;
  buckets_.clear(first, buckets_in(region));
  PoolArray<KeyedRow> refused(pool);
  num_words_ += buckets_.insert(rows, first + buckets_in(region), leaders_.data(), refused);
  put_off(refused);
}

void BucketFiller::put_off(std::span<const KeyedRow> rows) {
  if (rows.empty()) return;
  const std::lock_guard lock(mutex_);
  left_over_.append(rows);
}

void BucketFiller::insert_left_over(const OperatorContext& context) {
  PoolArray<KeyedRow> none(context.pool);
  for (size_t begin = 0; begin < left_over_.size(); begin += JoinSteps::kJobRows) {
    context.check_cancelled();
    const size_t count = std::min(JoinSteps::kJobRows, left_over_.size() - begin);
    num_words_ +=
        buckets_.insert({left_over_.data() + begin, count}, buckets_.num_buckets() + 1, leaders_.data(), none);
  }
  left_over_.release();
}

/// A repeat's leader is an earlier row of its own job, which may since have got a leader itself.
void BucketFiller::follow_repeats(size_t begin, size_t end) {
  uint32_t* const leaders = leaders_.data();
  for (size_t row = begin; row < end; ++row) {
    const size_t leader = leaders[row];
    leaders[row] = leaders[leader - begin < row - begin ? leader : row];
  }
}

}  // namespace quern
