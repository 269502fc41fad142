#include "quern/exec/join/sets.h"

#include <random>
#include <set>
#include <unordered_map>

#include "quern/exec/join/bucket_filler.h"
#include "quern/exec/join/keys.h"
#include "quern/vector/vector_ops.h"
#include "support/simd_targets.h"

namespace quern {
namespace {

class JoinKernels : public testing::Test {
 protected:
  /// Below `range`, with a few kNoKey; either anywhere, or each near the one before.
  PoolArray<uint64_t> make_words(size_t count, uint64_t range, bool is_clustered = false) {
    PoolArray<uint64_t> words(*pool);
    words.reserve(count + 1);
    for (uint64_t word = random(); words.size() < count;) {
      word = (is_clustered ? word + random() % 40 : random()) % range;
      words.push_back(random() % 50 == 0 ? kNoKey : word);
    }
    return words;
  }

  MemoryPoolPtr pool = MemoryPool::make_root();
  std::mt19937_64 random{1};
};

TEST_F(JoinKernels, BitmapIsExact) {
  test::for_each_simd_target([&] {
    for (const uint64_t range : {1, 63, 64, 511, 512, 513, 5000, 100'000}) {
      const PoolArray<uint64_t> keys = make_words(range / 3 + 1, range);
      std::set<uint64_t> expected(keys.begin(), keys.end());
      expected.erase(kNoKey);
      KeyBitmap bitmap(range, *pool);
      std::ranges::fill(bitmap.all_words(), 0);
      bitmap.add(keys, bitmap.all_words().data(), random() % 2 == 0);

      for (const bool is_clustered : {false, true}) {
        PoolArray<uint64_t> values = make_words(300 + random() % 64, range + 70, is_clustered);
        const uint64_t origin = random();
        for (uint64_t& value : values) value += origin;
        uint64_t passed[6];
        bitmap.test(values.data(), values.size(), origin, passed);
        for (size_t i = 0; i < values.size(); ++i)
          ASSERT_EQ(bits::test(passed, i), expected.contains(values[i] - origin));
      }
      for (int round = 0; round < 100; ++round) {
        const uint64_t first = random() % range;
        const uint64_t last = std::min(range - 1, first + random() % (round % 2 == 0 ? 4 : 200));
        ASSERT_EQ(bitmap.has_any(first, last), expected.lower_bound(first) != expected.upper_bound(last));
      }
    }
  });
}

TEST_F(JoinKernels, BloomPassesItsKeysAndFewOthers) {
  test::for_each_simd_target([&] {
    for (const int stride_bits : {0, 12, 32}) {
      PoolArray<uint64_t> keys = make_words(16'001, uint64_t{1} << 30);
      PoolArray<uint64_t> others = make_words(keys.size(), uint64_t{1} << 30);
      for (uint64_t& key : keys) key <<= stride_bits;
      for (uint64_t& other : others) other <<= stride_bits;
      KeyBloom bloom(kMaxKeyRange, keys.size(), *pool);
      std::ranges::fill(bloom.all_words(), 0);
      bloom.add(keys, bloom.all_words().data(), stride_bits == 0);

      std::vector<uint64_t> passed(bits::num_words(keys.size()));
      bloom.test(keys.data(), keys.size(), 0, passed.data());
      for (size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(bits::test(passed.data(), i), keys[i] < kMaxKeyRange);
      bloom.test(others.data(), others.size(), 0, passed.data());
      EXPECT_LT(bits::count(passed.data(), others.size()), others.size() / 50);
    }
  });
}

/// Fills the buckets, and checks that each word leads to one of its rows, and no other word to any.
void expect_leaders(JoinBuckets& buckets, std::span<const uint64_t> words, std::span<const uint64_t> probes,
                    MemoryPool& pool) {
  const ExecOptions options;
  const OperatorContext context{options, pool};
  JoinSteps steps(1);
  std::vector<uint32_t> leaders(words.size());
  const auto encode = [&](size_t begin, size_t count, MemoryPool& pool) {
    PoolArray<uint64_t> some(pool);
    some.append(words.subspan(begin, count));
    return some;
  };
  const BucketFiller filler(buckets, leaders, encode, steps, pool);
  while (const std::optional<Phase> phase = steps.next_phase(context)) {
    for (size_t job = phase->num_jobs; job > 0; --job) phase->run(job - 1, context);
  }
  std::unordered_map<uint64_t, uint32_t> expected{{kNoKey, kNoRow}};
  for (size_t row = 0; row < words.size(); ++row) {
    ASSERT_EQ(leaders[row], expected.emplace(words[row], leaders[row]).first->second);
    ASSERT_EQ(leaders[row] == kNoRow ? kNoKey : words[leaders[row]], words[row]);
  }
  EXPECT_EQ(filler.num_words(), expected.size() - 1);
  std::vector<uint32_t> found(probes.size());
  test::for_each_simd_target([&] {
    buckets.find(probes, found.data());
    for (size_t i = 0; i < probes.size(); ++i) ASSERT_EQ(found[i], expected.emplace(probes[i], kNoRow).first->second);
  });
}

TEST_F(JoinKernels, BucketsFindOneRowOfEachWord) {
  for (const size_t size : {0, 1, 7, 33, 20'000, 70'000}) {
    for (const size_t range : {8 * size + 1, size / 20 + 1}) {
      JoinBuckets buckets(size, *pool);
      expect_leaders(buckets, make_words(size, range), make_words(size / 4 + 5, range), *pool);
    }
  }
}

TEST_F(JoinKernels, BucketsTakeWordsThatCrowdIntoOneRegion) {
  constexpr size_t kSize = 70'000;
  JoinBuckets buckets(kSize, *pool);
  std::vector<uint64_t> words;
  while (words.size() < kSize) {
    const uint64_t word = random() % 100'000;
    if (JoinBuckets::pick_bucket(hash_word(word), 3) == 0) words.push_back(word);
  }
  expect_leaders(buckets, words, make_words(20'000, 100'000), *pool);
}

}  // namespace
}  // namespace quern
