#include "quern/io/zstd/number_encoder.h"

#include <algorithm>
#include <cstring>

#include "quern/base/integers.h"
#include "quern/io/zstd.h"

namespace quern::zstd {
namespace {

constexpr size_t kWidth = sizeof(uint64_t);
/// Fewer numbers do not pay for a block.
constexpr size_t kShortestRun = 16;
constexpr size_t kLongestRun = kMaxBlockSize / kWidth - 1;
constexpr size_t kHeaderSize = 3;  // Of a block, and of its literals.

/// Overwrites up to 8 bytes.
uint8_t* put(uint64_t number, size_t size, uint8_t* out) {
  store_unaligned(out, number);
  return out + size;
}

uint8_t* write_stored(const uint8_t* begin, const uint8_t* end, bool ends_frame, uint8_t* out) {
  if (begin == end) return ends_frame ? put(1, kHeaderSize, out) : out;
  const size_t size = std::min<size_t>(end - begin, kMaxBlockSize);
  out = std::copy_n(begin, size, put(size << 3, kHeaderSize, out));
  return write_stored(begin + size, end, ends_frame, out);
}

/// A block of `count` sequences, and then one whole number. The first of a frame spells out its offsets, in three bits
/// each, and has kShortestRun sequences. The others repeat that offset.
uint8_t* write_run(const uint8_t* numbers, size_t count, size_t num_low_bytes, bool is_first, uint8_t* block) {
  constexpr uint64_t kCompressedBlock = 2 << 1;
  constexpr uint64_t kStoredLiterals = 3 << 2;
  constexpr uint64_t kOneCodeEach = 0b01'01'01'00;
  constexpr uint64_t kSpelledOffsets = 01'3333'3333'3333'3333;  // Code 3 and these bits give 11, which stands for 8.
  const uint64_t num_literals = count * num_low_bytes + kWidth;
  uint8_t* out = put(num_literals << 4 | kStoredLiterals, kHeaderSize, block + kHeaderSize);
  for (size_t i = 0; i <= count; ++i)
    out = put(load_unaligned<uint64_t>(numbers + i * kWidth), i < count ? num_low_bytes : kWidth, out);
  out = count < 0x80 ? put(count, 1, out) : put((0x80 + (count >> 8)) | (count & 0xff) << 8, 2, out);
  const uint64_t offset_code = is_first ? 3 : 0;
  out = put(kOneCodeEach | num_low_bytes << 8 | offset_code << 16 | (kMostLowBytes - num_low_bytes) << 24, 4, out);
  out = is_first ? put(kSpelledOffsets, 7, out) : put(1, 1, out);
  const uint64_t header = (out - block - kHeaderSize) << 3 | kCompressedBlock;
  std::memcpy(block, &header, kHeaderSize);
  return out;
}

}  // namespace

void encode_numbers(std::span<const uint8_t> input, size_t first, size_t num_low_bytes, PoolArray<uint8_t>& out) {
  constexpr uint64_t kFrameStart = 0x38'80'fd2fb528;  // The magic number, a size of 4 bytes, a window of one block.
  out.reserve(out.size() + input.size() + input.size() / kMaxBlockSize * kHeaderSize + 32);
  uint8_t* next = put(input.size(), sizeof(uint32_t), put(kFrameStart, 6, out.end()));
  const uint8_t* numbers = input.data() + first;
  const size_t count = (input.size() - first) / kWidth;
  const auto upper = [&](size_t i) { return load_unaligned<uint64_t>(numbers + i * kWidth) >> 8 * num_low_bytes; };
  const uint8_t* unwritten = input.data();
  for (size_t begin = 1, end = 1; begin < count; begin = ++end) {
    const bool is_first = unwritten == input.data();
    const size_t limit = std::min(count - 1, begin + (is_first ? kShortestRun : kLongestRun));
    for (const uint64_t shared = upper(begin - 1); end < limit && upper(end) == shared;) ++end;
    if (end - begin < kShortestRun) continue;
    next = write_stored(unwritten, numbers + begin * kWidth, false, next);
    next = write_run(numbers + begin * kWidth, end - begin, num_low_bytes, is_first, next);
    unwritten = numbers + (end + 1) * kWidth;
  }
  out.resize(write_stored(unwritten, input.data() + input.size(), true, next) - out.data());
}

}  // namespace quern::zstd
