#include "quern/io/zstd.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

#include "quern/base/error.h"
#include "quern/io/codec.h"
#include "support/simd_targets.h"

namespace quern::zstd {
namespace {

using ByteVector = std::vector<uint8_t>;
using Random = std::mt19937_64;

enum class Shape : uint8_t {
  kSorted,
  kRepeatedKeys,
  kNumbers,
  kShortRecords,
  kEvenBytes,
  kSkewedBytes,
  kCopies,
  kLongCopies,
  kRun,
  kNoise,
  kCount
};

void append(ByteVector& data, Shape shape, size_t size, Random& random) {
  const size_t end = data.size() + size;
  const uint64_t variety = 2 + random() % (uint64_t{1} << (1 + random() % 8));
  const auto add = [&](uint64_t number, size_t width) {
    for (size_t i = 0; i < width; ++i) data.push_back(static_cast<uint8_t>(number >> 8 * i));
  };
  const auto add_copy = [&](size_t most_literals, size_t longest) {
    for (size_t left = data.empty() ? 1 : random() % most_literals; left > 0; --left) add(random() % variety, 1);
    const size_t offset = 1 + random() % std::min<size_t>(data.size(), size_t{2} << random() % 22);
    for (size_t left = random() % longest; left > 0; --left) add(data[data.size() - offset], 1);
  };
  for (uint64_t key = random() >> random() % 64; data.size() < end;) {
    if (shape == Shape::kSorted) add(key += 1 + random() % variety, variety % 2 == 0 ? 8 : 4);
    if (shape == Shape::kRepeatedKeys) add(key += random() % 4 == 0 ? 1 : 0, 8);
    if (shape == Shape::kNumbers) add(random() % (variety * 1000), 8);
    if (shape == Shape::kShortRecords) add(random() % 256 << 24 | key % 0x1000000, 4);
    if (shape == Shape::kEvenBytes) add(random() % variety, 1);
    if (shape == Shape::kSkewedBytes) add(random() % (1 + random() % (1 + random() % variety)), 1);
    if (shape == Shape::kCopies) add_copy(1 + variety / 4, 8 + variety);
    if (shape == Shape::kLongCopies) add_copy(size_t{2} << random() % 13, size_t{2} << random() % 14);
    if (shape == Shape::kRun) add(key, 1);
    if (shape == Shape::kNoise) add(random(), 8);
  }
  data.resize(end);
}

/// Of one shape, or of several in turn.
ByteVector make_data(Random& random, size_t size) {
  ByteVector data;
  const size_t stretch = 1 + (size << 3 >> random() % 12);
  while (data.size() < size) {
    append(data, static_cast<Shape>(random() % static_cast<size_t>(Shape::kCount)),
           std::min(size - data.size(), 1 + random() % stretch), random);
  }
  return data;
}

struct Options {
  int level = 3;
  size_t block_size = SIZE_MAX;  ///< Small blocks keep the tables and codes of earlier ones, and state no size.
  bool has_checksum = false;
};

ByteVector compress(const ByteVector& data, const Options& options) {
  static const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> kContext(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, options.level);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, options.has_checksum ? 1 : 0);
  for (const ZSTD_cParameter log : {ZSTD_c_hashLog, ZSTD_c_chainLog}) ZSTD_CCtx_setParameter(kContext.get(), log, 16);
  ByteVector frame(2 * data.size() + 1000);
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  ZSTD_inBuffer in{data.data(), 0, 0};
  do {
    in.size += std::min(options.block_size, data.size() - in.size);
    EXPECT_EQ(ZSTD_compressStream2(kContext.get(), &out, &in, in.size == data.size() ? ZSTD_e_end : ZSTD_e_flush), 0);
  } while (in.size < data.size());
  return {frame.data(), frame.data() + out.pos};
}

Options random_options(Random& random) {
  constexpr int kLevels[] = {-20, -1, 1, 1, 2, 3, 3, 5, 7, 9, 13, 16, 19};
  return {kLevels[random() % std::size(kLevels)],
          random() % 3 == 0 ? 100 + random() % (100 << random() % 9) : SIZE_MAX};
}

std::optional<ByteVector> run_once(const ByteVector& input, size_t room) {
  constexpr size_t kGuard = 64;
  constexpr uint8_t kUntouched = 0xa5;
  ByteVector output(kGuard + room + kSlack + kGuard, kUntouched);
  ByteVector scratch(scratch_size(room) + kSlack + kGuard, kUntouched);
  uint8_t* begin = output.data() + kGuard;
  const std::optional<size_t> size = decode(input, {begin, room}, scratch.data());
  for (const auto guard : {output.begin(), output.end() - kGuard, scratch.end() - kGuard}) {
    EXPECT_EQ(std::count(guard, guard + kGuard, kUntouched), kGuard);
  }
  return size ? std::optional(ByteVector(begin, begin + *size)) : std::nullopt;
}

std::optional<ByteVector> run(const ByteVector& input, size_t room) {
  std::vector<std::optional<ByteVector>> results;
  test::for_each_simd_target([&] { results.push_back(run_once(input, room)); });
  EXPECT_TRUE(results.front() == results.back());
  return results.front();
}

std::optional<ByteVector> run_library(const ByteVector& input, size_t room) {
  ByteVector output(room);
  const size_t size = ZSTD_decompress(output.data(), room, input.data(), input.size());
  return ZSTD_isError(size) == 0 ? std::optional(ByteVector(output.data(), output.data() + size)) : std::nullopt;
}

TEST(Zstd, DecodesWhatTheLibraryWrites) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const ByteVector data = make_data(random, random() % (size_t{1} << (seed % 3 == 0 ? random() % 20 : 15)));
    const ByteVector frame = compress(data, random_options(random));
    ASSERT_TRUE(run(frame, data.size() + seed % 2 * (random() % 300)) == data) << "seed " << seed;
    if (!data.empty()) {
      ASSERT_FALSE(run(frame, data.size() - 1 - seed % 2 * (random() % data.size()))) << "seed " << seed;
    }
  }
}

TEST(Zstd, DecodesSeveralFullBlocksOfEachShape) {
  Random random(1);
  for (size_t shape = 0; shape < static_cast<size_t>(Shape::kCount); ++shape) {
    ByteVector data;
    append(data, static_cast<Shape>(shape), 2 * kMaxBlockSize + 5000, random);
    for (const int level : {1, 3, 16})
      ASSERT_TRUE(run(compress(data, {level}), data.size()) == data) << shape << " at level " << level;
  }
}

TEST(Zstd, DecodesSequencesOfMoreBitsThanAWordHas) {
  Random random(2);
  ByteVector data;
  append(data, Shape::kNoise, 1 << 20, random);
  while (data.size() < 2 << 20) {
    append(data, Shape::kNumbers, 3000, random);
    append(data, Shape::kNoise, 1000 + random() % 30'000, random);
    const size_t from = random() % 900'000;
    for (size_t i = 0, length = 5000 + random() % 30'000; i < length; ++i) data.push_back(data[from + i]);
  }
  ByteVector frame(ZSTD_compressBound(data.size()));
  frame.resize(ZSTD_compress(frame.data(), frame.size(), data.data(), data.size(), 9));
  EXPECT_TRUE(run(frame, data.size()) == data);
}

TEST(Zstd, DecodesFramesThatFollowEachOther) {
  Random random(3);
  ByteVector data;
  ByteVector frames;
  for (const size_t size : {20'000, 0, 1, 3000, 20'000}) {
    const ByteVector part = make_data(random, size);
    const ByteVector frame = compress(part, random_options(random));
    data.insert(data.end(), part.begin(), part.end());
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
  EXPECT_TRUE(run(frames, data.size()) == data);
}

TEST(Zstd, DecodesRunsOfLiteralsAndTablesOfOneSymbol) {
  // 200 literals 'x'; 200 sequences, each of one literal and three bytes from the latest offset, coded in no bits.
  const ByteVector frame{0x28, 0xb5, 0x2f, 0xfd, 0, 0, 10 << 3 | 5, 0, 0, 0x85, 0x0c, 'x', 0x80, 200, 0x54, 1, 0, 0, 1};
  EXPECT_EQ(run_library(frame, 800), ByteVector(800, 'x'));
  EXPECT_EQ(run(frame, 800), ByteVector(800, 'x'));
}

TEST(Zstd, AcceptsDamageOnlyWithTheLibrarysResult) {
  size_t num_accepted = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const ByteVector data = make_data(random, 1 + random() % 20'000);
    const ByteVector frame = compress(data, random_options(random));
    for (size_t round = 0; round < 40; ++round) {
      ByteVector damaged = frame;
      const size_t place = random() % std::min(frame.size(), round % 2 == 0 ? size_t{100} : SIZE_MAX);
      damaged[place] ^= round % 3 == 0 ? 1 + random() % 255 : 1 << random() % 8;
      if (round % 10 == 9) damaged = ByteVector(frame.data(), frame.data() + place);
      const std::optional<ByteVector> found = run(damaged, data.size());
      if (!found) continue;
      ++num_accepted;
      ASSERT_TRUE(found == run_library(damaged, data.size())) << "seed " << seed << ", round " << round;
    }
  }
  EXPECT_GT(num_accepted, 100);
}

TEST(Zstd, LeavesChecksumsAndErrorsToTheLibrary) {
  Random random(4);
  ByteVector data;
  append(data, Shape::kNumbers, 50'000, random);
  const MemoryPoolPtr pool = MemoryPool::make_root();
  const auto decompress = [&](const ByteVector& frame) {
    const Buffer output =
        Decompressor().decompress(Codec::kZstd, Buffer::wrap(frame.data(), frame.size(), nullptr), data.size(), *pool);
    return ByteVector(output.data(), output.data() + output.size());
  };
  for (const bool has_checksum : {false, true}) {
    ByteVector frame = compress(data, {.has_checksum = has_checksum});
    EXPECT_TRUE(decompress(frame) == data);
    frame.back() = has_checksum ? ~frame.back() : 0;
    EXPECT_THROW(decompress(frame), Error);
  }
}

}  // namespace
}  // namespace quern::zstd
