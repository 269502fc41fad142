#include "quern/formats/kernels.h"
#include "quern/vector/compress_kernels.h"

#include <algorithm>
#include <random>
#include <vector>

#include "quern/base/bits.h"
#include "quern/base/integers.h"
#include "quern/formats/parquet/hybrid.h"
#include "support/simd_targets.h"

namespace quern {
namespace {

constexpr size_t kPadding = 64;

/// Random, in the padding too.
template <typename T>
std::vector<T> noise(std::mt19937_64& random, size_t size) {
  std::vector<T> values(size + kPadding / sizeof(T));
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

template <typename Check>
void for_each_round(const Check& check) {
  test::for_each_simd_target([&] {
    std::mt19937_64 random(1);
    for (int round = 0; round < 200 && !testing::Test::HasFailure(); ++round) check(random);
  });
}

std::vector<uint32_t> make_codes(std::mt19937_64& random, size_t count, size_t limit) {
  std::vector<uint32_t> codes = noise<uint32_t>(random, count);
  for (size_t i = 0; i < count; ++i) codes[i] %= limit;
  return codes;
}

TEST(Kernels, TestCodes) {
  for_each_round([](std::mt19937_64& random) {
    const size_t count = random() % 300;
    const size_t table_size = 1 + random() % (size_t{1} << random() % 15);
    const auto table = noise<uint64_t>(random, bits::num_words(table_size));
    auto codes = make_codes(random, count, table_size);
    if (random() % 2 == 0) {  // Clustered.
      for (size_t i = 1; i < count; ++i) codes[i] = (codes[i - 1] + random() % 4) % table_size;
    }
    auto passed = noise<uint64_t>(random, bits::num_words(count));
    auto differs = passed;
    kernels::test_codes(codes.data(), count, table.data(), table_size, passed.data());
    kernels::find_other_codes(codes.data(), count, codes[0], differs.data());
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(bits::test(passed.data(), i), bits::test(table.data(), codes[i]));
      ASSERT_EQ(bits::test(differs.data(), i), codes[i] != codes[0]);
    }
  });
}

template <typename T>
void check_moves(std::mt19937_64& random) {
  const size_t count = random() % 300;
  const size_t table_size = 1 + random() % (size_t{1} << random() % 9);
  const auto table = noise<T>(random, table_size);
  const auto codes = make_codes(random, count, table_size);
  const auto selected = noise<uint64_t>(random, bits::num_words(count));
  auto values = noise<T>(random, count);
  auto kept = values;
  auto spread = values;
  kernels::gather(table.data(), table_size, sizeof(T), codes.data(), count, values.data());
  kernels::compress(values.data(), sizeof(T), selected.data(), count, kept.data());
  kernels::expand(kept.data(), sizeof(T), selected.data(), count, 7, spread.data());
  for (size_t i = 0, next = 0; i < count; ++i) {
    ASSERT_TRUE(values[i] == table[codes[i]]);
    const bool is_selected = bits::test(selected.data(), i);
    ASSERT_TRUE(!is_selected || kept[next++] == values[i]);
    ASSERT_TRUE(spread[i] == (is_selected ? values[i] : 7));
  }
}

TEST(Kernels, GatherCompressAndExpand) {
  for (const auto check :
       {check_moves<uint8_t>, check_moves<uint32_t>, check_moves<uint64_t>, check_moves<uint128_t>}) {
    for_each_round(check);
  }
}

TEST(Kernels, IsAscii) {
  for_each_round([](std::mt19937_64& random) {
    const size_t size = random() % 200;
    std::vector<uint8_t> bytes(size + kPadding, 'a');
    const size_t high = random() % bytes.size();
    bytes[high] = 0x80;
    ASSERT_EQ(kernels::is_ascii(bytes.data(), size), high >= size);
    ASSERT_EQ(kernels::count_non_ascii(bytes.data(), size), high < size ? 1 : 0);
  });
}

TEST(Kernels, FindAtLeast) {
  for_each_round([](std::mt19937_64& random) {
    const size_t count = random() % 300;
    const auto bytes = noise<uint8_t>(random, count);
    auto found = noise<uint64_t>(random, bits::num_words(count));
    kernels::find_at_least(bytes.data(), count, bytes[0], found.data());
    for (size_t i = 0; i < round_up<size_t>(count, 64); ++i) {
      ASSERT_EQ(bits::test(found.data(), i), i < count && bytes[i] >= bytes[0]);
    }
  });
}

/// Encodes random runs, as the format describes them.
struct Runs {
  Runs(std::mt19937_64& random, size_t width) {
    const auto draw = [&] { return static_cast<uint32_t>(random() & bits::low_mask(width)); };
    for (int run = 0; run < 12; ++run) {
      const size_t count = 1 + random() % 20;
      const bool is_packed = random() % 2 == 0;
      bytes.push_back(static_cast<uint8_t>(count * 2 + (is_packed ? 1 : 0)));
      const size_t first_bit = bytes.size() * 8;
      const size_t num_stored = is_packed ? count * 8 : 1;
      bytes.resize(bytes.size() + ceil_div<size_t>(num_stored * width, 8));
      for (size_t i = 0; i < num_stored; ++i) {
        values.insert(values.end(), is_packed ? 1 : count, draw());
        for (size_t bit = 0, at = first_bit + i * width; bit < width; ++bit, ++at) {
          bytes[at / 8] |= (values.back() >> bit & 1) << at % 8;
        }
      }
    }
    size = bytes.size();
    bytes.resize(size + kPadding, 0xff);
  }

  std::vector<uint8_t> bytes;
  size_t size = 0;
  std::vector<uint32_t> values;
};

void check_piece(std::mt19937_64& random, parquet::HybridDecoder& decoder, size_t width,
                 std::span<const uint32_t> expected) {
  const size_t count = expected.size();
  auto values = noise<uint32_t>(random, count);
  const size_t way = random() % (width == 1 ? 5 : 3);
  if (way == 0) {
    decoder.read(count, values.data());
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), values.begin()));
  } else if (way == 1) {
    constexpr uint32_t kOrigin = 5;
    std::vector<uint32_t> positions;
    for (size_t i = random() % 9; i < count; i += 1 + random() % 9) positions.push_back(i + kOrigin);
    decoder.read_picked(count, {positions, kOrigin}, values.data());
    for (size_t i = 0; i < positions.size(); ++i) ASSERT_EQ(values[i], expected[positions[i] - kOrigin]);
  } else if (way == 2) {
    decoder.skip(count);
  } else if (way == 3) {
    ASSERT_EQ(decoder.count_ones(count), std::count(expected.begin(), expected.end(), 1));
  } else {
    auto words = noise<uint64_t>(random, bits::num_words(count));
    decoder.read_bits(count, words.data());
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(bits::test(words.data(), i), expected[i] == 1);
  }
}

TEST(Hybrid, DecodesEveryWidthInPieces) {
  for_each_round([](std::mt19937_64& random) {
    const size_t width = random() % 4 == 0 ? 1 : random() % 33;
    const Runs runs(random, width);
    const size_t limit = size_t{*std::max_element(runs.values.begin(), runs.values.end())} + 1;
    parquet::HybridDecoder decoder({runs.bytes.data(), runs.size}, width, limit);
    for (std::span left(runs.values); !left.empty();) {
      const size_t count = std::min<size_t>(left.size(), random() % 150);
      ASSERT_NO_FATAL_FAILURE(check_piece(random, decoder, width, left.first(count)));
      left = left.subspan(count);
    }
    EXPECT_THROW(decoder.skip(1), Error);
    auto values = noise<uint32_t>(random, runs.values.size());
    parquet::HybridDecoder strict({runs.bytes.data(), runs.size}, width, limit - 1);
    EXPECT_THROW(strict.read(runs.values.size(), values.data()), Error);
  });
}

}  // namespace
}  // namespace quern
