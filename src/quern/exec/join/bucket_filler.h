// exec/join/bucket_filler.h: fills the buckets of a join on all workers, without atomics and in the cache.
//
// The table is cut into regions that fit the cache. Rows are first dealt out to their regions, where they wait in the
// buckets' own memory, and then one job fills each region. A word that was just seen is not dealt out again, so that
// frequent keys do not flood a region. The few rows that still find no room are inserted last, by one thread.
// Lifetime: it must outlive its steps.
#pragma once

#include <atomic>
#include <mutex>

#include "quern/exec/join/buckets.h"
#include "quern/exec/join/keys.h"
#include "quern/exec/join/steps.h"

namespace quern {

class BucketFiller {
 public:
  /// Adds the steps that fill the buckets, and give each row the one that stands for its word, or kNoRow.
  BucketFiller(JoinBuckets& buckets, std::span<uint32_t> leaders, EncodeRows encode, JoinSteps& steps,
               MemoryPool& pool);

  size_t num_rows() const { return num_rows_; }
  size_t num_words() const { return num_words_; }

 private:
  size_t buckets_in(size_t region) const;
  std::span<KeyedRow> room_of(size_t region) const;
  void deal(size_t begin, size_t end, MemoryPool& pool);
  void hand_out(std::span<const KeyedRow> rows, const uint32_t* regions, MemoryPool& pool);
  void fill(size_t region, MemoryPool& pool);
  void put_off(std::span<const KeyedRow> rows);
  void insert_left_over(const OperatorContext& context);
  void follow_repeats(size_t begin, size_t end);

  JoinBuckets& buckets_;
  std::span<uint32_t> leaders_;
  EncodeRows encode_;
  std::vector<std::atomic<size_t>> num_dealt_;  // To each region, whether or not it had room.
  std::mutex mutex_;
  PoolArray<KeyedRow> left_over_;
  std::atomic<size_t> num_rows_ = 0;
  std::atomic<size_t> num_words_ = 0;
  std::atomic<bool> has_repeats_ = false;
};

}  // namespace quern
