// exec/join/buckets.h: a hash table from key words to the first row that was inserted with each.
//
// Layout: a bucket is a cache line of eight slots, which one SIMD compare searches. A slot is a set top bit, a tag and
//   a row number; the tag is as many low bits of the word as the row numbers leave room for. A full bucket spills into
//   the next one. Words with one tag may be taken for each other, unless they are below exact_range().
// Threads: different ranges of buckets may be filled side by side (bucket_filler.h); find() is for afterwards.
#pragma once

#include <span>

#include "quern/base/hash.h"
#include "quern/base/integers.h"
#include "quern/memory/pool_array.h"

namespace quern {

struct [[gnu::packed]] KeyedRow {
  uint64_t word;
  uint32_t row;
};

class JoinBuckets {
 public:
  static constexpr size_t kBucketSlots = 8;

  /// For rows that are numbered below `num_rows`. Every bucket is yet to be cleared.
  JoinBuckets(size_t num_rows, MemoryPool& pool);

  static uint64_t exact_range(size_t num_rows);

  size_t num_buckets() const { return num_buckets_; }
  /// Where a word with this hash_word() is first tried.
  static size_t pick_bucket(uint64_t hash, size_t num_buckets) {
    return static_cast<size_t>(uint128_t{hash} * num_buckets >> 64);
  }

  /// The memory of buckets that are yet to be cleared.
  std::span<KeyedRow> borrow(size_t first_bucket, size_t count);
  void clear(size_t first_bucket, size_t count);

  /// Sets leaders[row] for each row whose word is there already, and returns the number of new words. Rows that would
  /// reach `end_bucket` go to `left_over`.
  size_t insert(std::span<const KeyedRow> rows, size_t end_bucket, uint32_t* leaders, PoolArray<KeyedRow>& left_over);
  /// Sets leaders[i] to the row that stands for word i, or to kNoRow.
  void find(std::span<const uint64_t> words, uint32_t* leaders) const;

 private:
  /// Calls visit(first, count, first slots of their buckets) for each group of words, while the next one's are loaded.
  template <typename WordAt, typename Visit>
  void for_each_group(size_t count, WordAt word_at, Visit visit) const;

  size_t num_buckets_;
  int row_bits_;
  Buffer slots_;
};

}  // namespace quern
