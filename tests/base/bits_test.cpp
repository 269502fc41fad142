#include "quern/base/bits.h"

#include <random>
#include <vector>

#include "support/simd_targets.h"

namespace quern {
namespace {

TEST(Bits, KernelsAgreeWithPlainLoops) {
  test::for_each_simd_target([] {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
      const size_t size = random() % 400;
      const size_t percent = random() % 101;
      std::vector<uint8_t> bytes(size + 64, 1);
      std::vector<uint32_t> expected;
      for (size_t i = 0; i < size; ++i) {
        bytes[i] = random() % 100 < percent ? 1 + random() % 255 : 0;
        if (bytes[i] != 0) expected.push_back(i);
      }
      std::vector<uint64_t> words(bits::num_words(size));
      bits::from_bytes(bytes.data(), size, words.data());
      std::vector<uint32_t> positions(expected.size() + 16);
      positions.resize(bits::to_positions(words.data(), size, positions.data()));
      ASSERT_EQ(positions, expected);
      ASSERT_EQ(bits::count(words.data(), size), expected.size());
    }
  });
}

TEST(Bits, CopyAndFillTouchOnlyTheirRange) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 500; ++round) {
    std::vector<uint64_t> from(6), before(6);
    for (uint64_t& word : from) word = random();
    for (uint64_t& word : before) word = random();
    const size_t from_bit = random() % 150, to_bit = random() % 150, count = random() % 200;
    std::vector<uint64_t> copied = before, filled = before;
    bits::copy(from.data(), from_bit, copied.data(), to_bit, count);
    bits::fill(filled.data(), to_bit, to_bit + count, round % 2 == 0);
    for (size_t i = 0; i < before.size() * 64; ++i) {
      const bool inside = i >= to_bit && i < to_bit + count;
      const bool old = bits::test(before.data(), i);
      ASSERT_EQ(bits::test(copied.data(), i), inside ? bits::test(from.data(), i - to_bit + from_bit) : old);
      ASSERT_EQ(bits::test(filled.data(), i), inside ? round % 2 == 0 : old);
    }
  }
}

}  // namespace
}  // namespace quern
