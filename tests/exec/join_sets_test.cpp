#include "quern/exec/hash/join_sets.h"

#include <map>
#include <random>
#include <set>

#include "quern/exec/hash/join_buckets.h"
#include "quern/exec/hash/join_codes.h"
#include "quern/exec/hash/join_keys.h"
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
      bitmap.add(keys, random() % 2 == 0);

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
      bloom.add(keys, stride_bits == 0);

      std::vector<uint64_t> passed(bits::num_words(keys.size()));
      bloom.test(keys.data(), keys.size(), 0, passed.data());
      for (size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(bits::test(passed.data(), i), keys[i] < kMaxKeyRange);
      bloom.test(others.data(), others.size(), 0, passed.data());
      EXPECT_LT(bits::count(passed.data(), others.size()), others.size() / 50);
    }
  });
}

TEST_F(JoinKernels, BucketsFindTheFirstRowOfEachWord) {
  test::for_each_simd_target([&] {
    for (const size_t size : {0, 1, 7, 33, 20'000}) {
      const PoolArray<uint64_t> words = make_words(size, 8 * size + 1);
      JoinBuckets buckets(size, *pool);
      buckets.clear(0, buckets.num_buckets());
      std::map<uint64_t, uint32_t> expected{{kNoKey, kNoRow}};
      std::vector<uint32_t> leaders(size + 5);
      buckets.insert(words, 0, random() % 2 == 0, leaders.data());
      for (size_t row = 0; row < size; ++row) ASSERT_EQ(leaders[row], expected.emplace(words[row], row).first->second);

      const PoolArray<uint64_t> probes = make_words(size + 5, 8 * size + 1);
      buckets.find(probes, leaders.data());
      for (size_t i = 0; i < probes.size(); ++i)
        ASSERT_EQ(leaders[i], expected.emplace(probes[i], kNoRow).first->second);
    }
  });
}

TEST_F(JoinKernels, SortByCodeIsStable) {
  for (const size_t size : {0, 5, 25, 300, 20'000}) {
    for (const int shift : {0, 30, 60}) {
      std::vector<CodedRow> rows;
      std::vector<std::pair<uint64_t, uint32_t>> expected;
      for (uint32_t row = 0; row < size; ++row) {
        rows.push_back({random() >> shift >> random() % 64, row});
        expected.emplace_back(rows.back().code, row);
      }
      sort_by_code(rows, *pool);
      std::sort(expected.begin(), expected.end());
      for (size_t i = 0; i < size; ++i) ASSERT_EQ(rows[i].row, expected[i].second);
    }
  }
}

}  // namespace
}  // namespace quern
