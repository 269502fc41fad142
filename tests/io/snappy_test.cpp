#include "quern/io/snappy.h"

#include <gtest/gtest.h>
#include <snappy.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "quern/io/snappy/decoders.h"
#include "quern/io/snappy/encoder.h"
#include "quern/io/snappy/stream.h"
#include "support/held_bytes.h"
#include "support/simd_targets.h"

namespace quern::snappy {
namespace {

using ByteVector = std::vector<uint8_t>;
using Decoder = bool (*)(std::span<const uint8_t>, std::span<uint8_t>);

bool decode_without_library(std::span<const uint8_t> input, std::span<uint8_t> output) {
  const auto elements = skip_size(input, output.size());
  if (!elements) return false;
  Cursor cursor{elements->data(), elements->data() + elements->size(), 0, output.size()};
  return advance(cursor, output.data(), 0) && finish_carefully(cursor, output.data());
}

/// Stretches of sorted numbers, random numbers, repeats and noise, which give every kind of element.
std::string make_data(std::mt19937_64& random, size_t size) {
  std::string data;
  uint64_t key = 0;
  while (data.size() < size) {
    const size_t kind = random() % 5;
    for (size_t left = 1 + random() % (kind < 2 ? 2000 : 40); left > 0; --left) {
      const uint64_t word = kind == 0 ? ++key : kind == 1 ? random() % 100'000 : kind == 2 ? key : random();
      if (kind == 4 && !data.empty()) {
        const size_t offset = 1 + random() % std::min<size_t>(data.size(), size_t{2} << random() % 16);
        for (size_t length = random() % 90; length > 0; --length) data += data[data.size() - offset];
      } else {
        data.append(reinterpret_cast<const char*>(&word), sizeof(word));
      }
    }
  }
  data.resize(size);
  return data;
}

ByteVector compress(const std::string& data) {
  std::string compressed;
  ::snappy::Compress(data.data(), data.size(), &compressed);
  return {compressed.begin(), compressed.end()};
}

std::optional<std::string> run(Decoder decoder, std::span<const uint8_t> input, size_t size) {
  ByteVector output(size + kOutputSlack);
  if (!decoder(input, {output.data(), size})) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(output.data()), size);
}

std::optional<std::string> run_library(const ByteVector& input, size_t size) {
  std::string output;
  if (!skip_size(input, size)) return std::nullopt;
  if (!::snappy::Uncompress(reinterpret_cast<const char*>(input.data()), input.size(), &output)) return std::nullopt;
  return output;
}

void expect_as_library(const ByteVector& input, size_t size) {
  const std::optional<std::string> expected = run_library(input, size);
  ASSERT_TRUE(run(decompress, input, size) == expected);
  test::for_each_simd_target([&] { ASSERT_TRUE(run(decode_without_library, input, size) == expected); });
}

TEST(Snappy, AgreesWithTheLibraryOnSoundAndDamagedStreams) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 150; ++round) {
    const size_t size = random() % (round % 3 == 0 ? 400'000 : 3000);
    const ByteVector sound = compress(make_data(random, size));
    ASSERT_NO_FATAL_FAILURE(expect_as_library(sound, size)) << round;
    for (int damage = 0; damage < 8; ++damage) {
      ByteVector input(sound.begin(), sound.end() - (damage == 0 ? random() % sound.size() : 0));
      input[random() % input.size()] = static_cast<uint8_t>(random());
      ASSERT_NO_FATAL_FAILURE(expect_as_library(input, size)) << round;
    }
  }
}

TEST(Snappy, TheLibraryReadsWhatIsEncoded) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  std::mt19937_64 random(3);
  for (size_t round = 0; round < 200; ++round) {
    const size_t size = round < 70       ? round
                        : round % 4 == 0 ? random() % 700'000
                                         : random() % 3 * 65'536 + random() % 99;
    const std::string data = round % 10 == 9 ? std::string(size, 'a') : make_data(random, size);
    const ByteVector exact(data.begin(), data.end());
    PoolArray<uint8_t> encoded(*pool);
    encode(exact, encoded, *pool);
    const ByteVector input(encoded.begin(), encoded.end());
    ASSERT_TRUE(run_library(input, size) == data) << round;
    ASSERT_NO_FATAL_FAILURE(expect_as_library(input, size)) << round;
    ASSERT_LE(input.size(), compress(data).size() * 5 / 4 + 150) << round;
  }
}

TEST(Snappy, StreamsGiveTheSameBytes) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  std::mt19937_64 random(4);
  for (size_t round = 0; round < 20; ++round) {
    std::string data = make_data(random, random() % 1'500'000);
    if (round == 0) std::generate(data.begin(), data.end(), std::ref(random));  // One long literal.
    if (round == 1) data.assign(data.size(), 'a');
    PoolArray<uint8_t> encoded(*pool);
    encode(ByteVector(data.begin(), data.end()), encoded, *pool);
    const ByteVector input = round % 3 == 2 ? compress(data) : ByteVector(encoded.begin(), encoded.end());
    const ByteStreamPtr decoded = stream(std::make_unique<test::HeldBytes>(input), *pool);
    std::string found;
    for (ByteVector part(1 + random() % 300'000); const size_t count = decoded->read(part);) {
      found.append(part.begin(), part.begin() + static_cast<ptrdiff_t>(count));
    }
    ASSERT_TRUE(found == data) << round;
  }
}

TEST(Snappy, RefusesOnlyCopiesFromNowhere) {
  for (const uint8_t offset : {0, 1, 7, 8, 9, 10}) {
    for (const uint8_t length : {1, 8, 9, 16, 17, 64}) {
      const auto size = static_cast<uint8_t>(9 + length + 50);
      ByteVector input{size, 8 << 2, 1, 2, 3, 4, 5, 6, 7, 8, 9, static_cast<uint8_t>((length - 1) << 2 | 2), offset, 0};
      for (uint8_t byte = 0; byte < 50; ++byte) input.insert(input.end(), {0, byte});
      ASSERT_EQ(run_library(input, size).has_value(), offset > 0 && offset <= 9);
      ASSERT_NO_FATAL_FAILURE(expect_as_library(input, size)) << +offset << " " << +length;
    }
  }
}

TEST(Snappy, ReadsCopiesThatCrossBlocks) {
  constexpr size_t kCopies = 3000;
  constexpr size_t kSize = 3 + kCopies * 64;
  ByteVector input{kSize % 128 + 128, kSize / 128 % 128 + 128, kSize / 128 / 128, 2 << 2, 'a', 'b', 'c'};
  for (size_t i = 0; i < kCopies; ++i) {
    input.insert(input.end(), {static_cast<uint8_t>(63 << 2 | (2 + i % 2)), 3, 0});
    input.insert(input.end(), i % 2 * 2, 0);
  }
  std::string expected;
  while (expected.size() < kSize) expected += "abc";
  ASSERT_TRUE(run_library(input, kSize) == expected);
  expect_as_library(input, kSize);
}

TEST(Snappy, FindsALoneLiteral) {
  const ByteVector literal = compress("no repeats");
  ASSERT_TRUE(as_literal(literal, 10));
  EXPECT_EQ(as_literal(literal, 10)->data(), &literal[2]);
  EXPECT_FALSE(as_literal(literal, 9));
  EXPECT_FALSE(as_literal(compress(std::string(100, 'a')), 100));
}

}  // namespace
}  // namespace quern::snappy
