#include "quern/formats/parquet/encodings.h"

#include <algorithm>
#include <array>

#include "quern/base/bits.h"
#include "quern/base/unpack_bits.h"
#include "quern/formats/parquet/hybrid.h"

namespace quern::parquet {
namespace {

Buffer unpack_booleans(Bytes packed, size_t count, MemoryPool& pool) {
  if (count > packed.size() * 8) damaged("a page has too few values");
  Buffer plain = Buffer::allocate(count, pool);
  unpack_bits(packed.data(), count, plain.data());
  return plain;
}

Buffer decode_boolean_runs(ByteReader input, size_t count, MemoryPool& pool) {
  const Buffer packed = Buffer::of<uint64_t>(bits::num_words(count), pool);
  HybridDecoder(input.take_prefixed(), 1, 2).read_bits(count, packed.as<uint64_t>());
  return unpack_booleans(bytes_of(packed), count, pool);
}

/// Adds up `count` packed deltas. Sums wrap around, as the format demands.
template <typename T>
void add_deltas(const uint8_t* packed, size_t width, T min_delta, size_t count, T* values) {
  const uint64_t mask = bits::low_mask(width);
  T value = values[-1];
  for (size_t i = 0, bit = 0; i < count; ++i, bit += width) {
    uint64_t delta = load_unaligned<uint64_t>(packed + bit / 8) >> bit % 8;
    if (width > 56) delta |= uint64_t{packed[bit / 8 + 8]} << 1 << (63 - bit % 8);
    value += min_delta + static_cast<T>(delta & mask);
    values[i] = value;
  }
}

/// A header, then blocks, each of a least delta, the widths of its miniblocks, and the miniblocks.
template <typename T>
Buffer decode_deltas(ByteReader& input, size_t count, MemoryPool& pool) {
  const uint64_t block_size = input.varint();
  const uint64_t num_miniblocks = input.varint();
  if (num_miniblocks == 0 || block_size > UINT32_MAX || block_size < num_miniblocks ||
      block_size / num_miniblocks % 8 != 0) {
    damaged("a delta block has an invalid size");
  }
  if (input.varint() != count) damaged("a page's deltas and levels disagree on the number of values");
  const size_t miniblock_size = block_size / num_miniblocks;
  Buffer plain = Buffer::of<T>(count, pool);
  T* values = plain.as<T>();
  values[0] = static_cast<T>(input.zigzag());
  for (size_t done = 1; done < count;) {
    const auto min_delta = static_cast<T>(input.zigzag());
    for (const size_t width : input.take(num_miniblocks)) {
      if (done == count) break;
      if (width > 64) damaged("deltas are wider than 64 bits");
      const size_t step = std::min(miniblock_size, count - done);
      const size_t size =
          std::max(ceil_div<size_t>(step * width, 8), std::min(miniblock_size / 8 * width, input.remaining()));
      add_deltas(input.take(size).data(), width, min_delta, step, values + done);
      done += step;
    }
  }
  return plain;
}

/// Returns the copy's end. Most strings are short, and copying more than they have spares a call and its branches.
uint8_t* copy_padded(const uint8_t* from, size_t size, uint8_t* to) {
  if (size <= Buffer::kPadding) {
    store_unaligned(to, load_unaligned<std::array<uint8_t, Buffer::kPadding>>(from));
  } else {
    std::memcpy(to, from, size);
  }
  return to + size;
}

/// Each string is a prefix of the one before it, if there are prefixes, and then bytes of its own.
Buffer decode_delta_strings(ByteReader input, bool has_prefixes, const Leaf& leaf, size_t count, MemoryPool& pool) {
  const Buffer prefixes =
      has_prefixes ? decode_deltas<uint32_t>(input, count, pool) : Buffer::zeroed(count * sizeof(uint32_t), pool);
  const Buffer suffixes = decode_deltas<uint32_t>(input, count, pool);
  const size_t header_size = leaf.width == 0 ? sizeof(uint32_t) : 0;
  size_t total = 0;
  ByteReader trial = input;
  for (size_t i = 0, size = 0; i < count; ++i) {
    if (prefixes.as<uint32_t>()[i] > size) damaged("a string's prefix is longer than the string before it");
    size = prefixes.as<uint32_t>()[i] + trial.take(suffixes.as<uint32_t>()[i]).size();
    if (leaf.width != 0 && size != leaf.width) damaged("a fixed-length value has another length");
    total += header_size + size;
  }
  Buffer plain = Buffer::allocate(total, pool);
  uint8_t* out = plain.data();
  const uint8_t* previous = out;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t prefix = prefixes.as<uint32_t>()[i];
    const Bytes suffix = input.take(suffixes.as<uint32_t>()[i]);
    store_unaligned(out, static_cast<uint32_t>(prefix + suffix.size()));
    uint8_t* text = out + header_size;
    out = copy_padded(suffix.data(), suffix.size(), has_prefixes ? copy_padded(previous, prefix, text) : text);
    previous = text;
  }
  return plain;
}

/// A width known when compiling lets the loop be vectorized; 0 stands for any.
template <size_t kWidth>
void interleave(const uint8_t* __restrict streams, size_t any_width, size_t count, uint8_t* __restrict values) {
  const size_t width = kWidth != 0 ? kWidth : any_width;
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < width; ++byte) values[i * width + byte] = streams[byte * count + i];
  }
}

Buffer join_byte_streams(Bytes streams, size_t width, size_t count, MemoryPool& pool) {
  if (streams.size() != count * width) damaged("a page's byte streams have the wrong size");
  Buffer plain = Buffer::allocate(streams.size(), pool);
  (width == 4 ? interleave<4> : width == 8 ? interleave<8> : interleave<0>)(streams.data(), width, count, plain.data());
  return plain;
}

}  // namespace

Buffer to_plain(const Buffer& values, PageEncoding encoding, const Leaf& leaf, size_t count, MemoryPool& pool) {
  if (count == 0) return values.slice(0, 0);
  ByteReader input(bytes_of(values));
  const bool is_boolean = leaf.physical == Physical::kBoolean;
  switch (encoding) {
    case PageEncoding::kPlain:
      return is_boolean ? unpack_booleans(input.rest(), count, pool) : values;
    case PageEncoding::kHybrid:
      if (is_boolean) return decode_boolean_runs(input, count, pool);
      break;
    case PageEncoding::kDeltaIntegers:
      if (leaf.physical == Physical::kInt32) return decode_deltas<uint32_t>(input, count, pool);
      if (leaf.physical == Physical::kInt64) return decode_deltas<uint64_t>(input, count, pool);
      break;
    case PageEncoding::kDeltaLengths:
    case PageEncoding::kDeltaStrings:
      if (leaf.physical < Physical::kByteArray) break;
      return decode_delta_strings(input, encoding == PageEncoding::kDeltaStrings, leaf, count, pool);
    case PageEncoding::kByteStreamSplit:
      if (!is_boolean && leaf.width != 0) return join_byte_streams(input.rest(), leaf.width, count, pool);
      break;
    default:
      fail(ErrorCode::kNotSupported, "encoding {} is unknown", static_cast<int>(encoding));
  }
  damaged("a page's encoding does not suit its type");
}

}  // namespace quern::parquet
