// exec/hash/join_buckets.h: a hash table from key words to the first row that was inserted with each.
//
// Layout: a bucket is a cache line of eight slots, which one SIMD compare searches. A slot is a set top bit, a tag and
// a
//   row number; the tag is as many low bits of the word as the row numbers leave room for. A full bucket spills into
//   the next one. Words with one tag may be taken for each other, unless they are below exact_range().
// Threads: clear() and then insert() may each run side by side; find() is for afterwards.
#pragma once

#include <span>

#include "quern/memory/buffer.h"

namespace quern {

class JoinBuckets {
 public:
  static constexpr size_t kBucketSlots = 8;

  /// For rows that are numbered below `num_rows`. Every bucket is yet to be cleared.
  JoinBuckets(size_t num_rows, MemoryPool& pool);

  static uint64_t exact_range(size_t num_rows);

  size_t num_buckets() const { return num_buckets_; }
  void clear(size_t first_bucket, size_t count);

  /// Word i belongs to row first_row + i. Sets leaders[i] to the row that stands for it, or to kNoRow for kNoKey.
  void insert(std::span<const uint64_t> words, size_t first_row, bool is_shared, uint32_t* leaders);
  /// Sets leaders[i] to the row that stands for word i, or to kNoRow.
  void find(std::span<const uint64_t> words, uint32_t* leaders) const;

 private:
  uint32_t insert_one(uint64_t word, uint32_t row, size_t home, bool is_shared);
  /// Picks a slot for each word, and starts to load its bucket.
  void locate(std::span<const uint64_t> words, uint64_t* homes) const;

  size_t num_buckets_;
  int row_bits_;
  Buffer slots_;
};

}  // namespace quern
