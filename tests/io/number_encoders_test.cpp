#include <gtest/gtest.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "quern/io/snappy/encoder.h"
#include "quern/io/zstd.h"
#include "quern/io/zstd/number_encoder.h"

namespace quern {
namespace {

using ByteVector = std::vector<uint8_t>;

/// Noise of `first` bytes, stretches of rising or scattered numbers, and perhaps a part of one more.
ByteVector make_page(std::mt19937_64& random, size_t first) {
  const size_t size = first + random() % (size_t{1} << random() % 20);
  ByteVector page(first);
  for (uint8_t& byte : page) byte = static_cast<uint8_t>(random());
  while (page.size() < size) {
    uint64_t base = random() << random() % 64;
    const uint64_t spread = uint64_t{1} << random() % 48;
    const uint64_t step = random() % 2 * (random() % 300);
    for (size_t left = random() % (size_t{1} << random() % 17); left > 0; --left, base += step) {
      const uint64_t number = base + random() % spread;
      for (size_t i = 0; i < sizeof(number); ++i) page.push_back(static_cast<uint8_t>(number >> 8 * i));
    }
  }
  return {page.begin(), page.begin() + static_cast<ptrdiff_t>(size)};
}

TEST(NumberEncoders, TheLibrariesReadWhatTheyWrite) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  std::mt19937_64 random(1);
  for (size_t round = 0; round < 300; ++round) {
    const size_t first = round % 50 == 49 ? random() % 300'000 : random() % 20;
    const ByteVector page = make_page(random, first);

    PoolArray<uint8_t> stream(*pool);
    snappy::encode_numbers(page, first, random() % 8, stream);
    std::string text;
    ASSERT_TRUE(::snappy::Uncompress(reinterpret_cast<const char*>(stream.data()), stream.size(), &text)) << round;
    ASSERT_TRUE(ByteVector(text.begin(), text.end()) == page) << round;

    PoolArray<uint8_t> frame(*pool);
    zstd::encode_numbers(page, first, 1 + random() % zstd::kMostLowBytes, frame);
    ByteVector found(page.size() + zstd::kSlack);
    ASSERT_EQ(ZSTD_decompress(found.data(), page.size(), frame.data(), frame.size()), page.size()) << round;
    ASSERT_TRUE(std::equal(page.begin(), page.end(), found.begin())) << round;
    std::ranges::fill(found, 0);
    ByteVector scratch(zstd::scratch_size(page.size()) + zstd::kSlack);
    ASSERT_EQ(zstd::decode(frame, {found.data(), page.size()}, scratch.data()), page.size()) << round;
    ASSERT_TRUE(std::equal(page.begin(), page.end(), found.begin())) << round;
  }
}

}  // namespace
}  // namespace quern
