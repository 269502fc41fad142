#include "quern/io/snappy/encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "quern/base/simd.h"
#include "quern/base/varint.h"
#include "quern/io/snappy/decoders.h"

// Only the target that the build is for is used, since wider vectors gain nothing here.
#include <hwy/highway.h>

namespace quern::snappy {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlockSize = size_t{1} << 16;
constexpr size_t kMaxLanes = 8;
constexpr int kHashBits = 13;
constexpr size_t kTableSize = size_t{1} << kHashBits;
constexpr size_t kMinMatch = 4;
constexpr size_t kMaxMatches = kBlockSize / kMinMatch + 64;
/// The most that one step compares, and passes over where nothing matches.
constexpr size_t kReach = 32;
/// Both positions enter the table, and matches are extended backward, so looking at every other one loses little.
constexpr size_t kLeastStride = 2;

struct Match {
  uint16_t position;
  uint16_t source;
  uint16_t length;
};

/// The search in one block. The blocks of the lanes follow one another, and so do their tables.
struct Search {
  const uint8_t* block = nullptr;
  size_t size = 0;
  uint16_t* table = nullptr;  // Where each hash was last seen.
  Match* matches_end = nullptr;
  size_t position = 1;
};

size_t hash_at(const uint8_t* bytes) { return load_unaligned<uint32_t>(bytes) * 0x9e3779b1U >> (32 - kHashBits); }

/// Up to kReach.
[[gnu::always_inline]] inline size_t count_equal(const uint8_t* left, const uint8_t* right) {
  const hn::CappedTag<uint8_t, kReach> d;
  uint64_t equal = 0;
  for (size_t i = 0; i < kReach; i += hn::Lanes(d)) {
    uint64_t some = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, left + i), hn::LoadU(d, right + i)), reinterpret_cast<uint8_t*>(&some));
    equal |= some << i;
  }
  return std::countr_zero(~equal);
}

[[gnu::noinline]] size_t count_long_match(const Search& search, size_t position, size_t source) {
  size_t length = kReach;
  for (size_t more = kReach; more == kReach && position + length + kReach <= search.size; length += more) {
    more = count_equal(search.block + position + length, search.block + source + length);
  }
  return length;
}

/// Takes up to `num_steps` steps in each lane, which must have room for them. Returns the number of matches.
template <size_t kLanes>
size_t take_steps(Search* searches, size_t num_steps, size_t stride) {
  const uint8_t* blocks = searches[0].block;
  uint16_t* tables = searches[0].table;
  std::array<size_t, kLanes> positions{};
  std::array<Match*, kLanes> ends{};
  for (size_t lane = 0; lane < kLanes; ++lane) {
    positions[lane] = searches[lane].position;
    ends[lane] = searches[lane].matches_end;
  }
  for (auto left = static_cast<ptrdiff_t>(num_steps); left > 0; --left) {
    std::array<size_t, kLanes> sources{};
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const uint8_t* block = blocks + lane * kBlockSize;
      uint16_t* table = tables + lane * kTableSize;
      const size_t position = positions[lane];
      table[hash_at(block + position - 1)] = static_cast<uint16_t>(position - 1);
      sources[lane] = std::exchange(table[hash_at(block + position)], position);
      __builtin_prefetch(block + sources[lane]);
    }
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const uint8_t* block = blocks + lane * kBlockSize;
      const size_t position = positions[lane];
      const size_t source = sources[lane];
      size_t length = count_equal(block + position, block + source);
      if (length == kReach) [[unlikely]] {
        length = count_long_match(searches[lane], position, source);
        left -= static_cast<ptrdiff_t>(length / kReach);
      }
      *ends[lane] = {static_cast<uint16_t>(position), static_cast<uint16_t>(source), static_cast<uint16_t>(length)};
      size_t is_match = length >= kMinMatch ? 1 : 0;
      asm("" : "+r"(is_match));  // Keeps the compiler from making a branch of it.
      ends[lane] += is_match;
      positions[lane] += stride + ((length - stride) & (0 - is_match));
    }
  }
  size_t num_matches = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    searches[lane].position = positions[lane];
    num_matches += ends[lane] - std::exchange(searches[lane].matches_end, ends[lane]);
  }
  return num_matches;
}

/// Until one of the lanes is near its end. Steps grow while little is found.
template <size_t kLanes>
void search_lanes(Search* searches) {
  constexpr size_t kStepsPerRound = 128;
  constexpr size_t kFewMatchesOneIn = 32;
  for (size_t stride = kLeastStride;;) {
    size_t num_steps = kStepsPerRound;
    for (const Search& search : std::span(searches, kLanes)) {
      num_steps = std::min(num_steps, (search.size - search.position) / kReach);
    }
    if (num_steps == 0) return;
    const bool has_found = take_steps<kLanes>(searches, num_steps, stride) * kFewMatchesOneIn >= num_steps * kLanes;
    stride = has_found ? kLeastStride : std::min(stride + 2, kReach - 1);
  }
}

void search_all(std::span<Search> searches) {
  constexpr std::array kByLanes{search_lanes<1>, search_lanes<2>, search_lanes<3>, search_lanes<4>,
                                search_lanes<5>, search_lanes<6>, search_lanes<7>, search_lanes<8>};
  for (size_t last = searches.size(); last-- > 0;) {
    kByLanes[last](searches.data());
    search_lanes<1>(&searches[last]);
  }
}

uint8_t* write_literal(const uint8_t* bytes, size_t length, uint8_t* out) {
  constexpr size_t kInTag = 60;
  if (length == 0) return out;
  const size_t extra = length <= kInTag ? 0 : ceil_div<size_t>(std::bit_width(length - 1), 8);
  *out = static_cast<uint8_t>((extra == 0 ? length - 1 : kInTag - 1 + extra) << 2);
  store_unaligned(out + 1, static_cast<uint32_t>(length - 1));
  return std::copy_n(bytes, length, out + 1 + extra);
}

/// Requires a length from 4 to kMaxCopy.
[[gnu::always_inline]] inline uint8_t* write_copy(size_t offset, size_t length, uint8_t* out) {
  size_t is_near = (length < 12 ? 1 : 0) & (offset < 2048 ? 1 : 0);
  asm("" : "+r"(is_near));
  // The near form differs in its kind, counts the length from 4, and has the offset's upper bits in its tag.
  const size_t far = ((length - 1) << 2 | 2) + (offset << 8);
  store_unaligned(out, static_cast<uint32_t>(far + (((offset >> 8 << 5) - 13) & (0 - is_near))));
  return out + 3 - is_near;
}

uint8_t* write_block(const Search& search, const Match* match, uint8_t* out) {
  const uint8_t* block = search.block;
  size_t written = 0;
  for (const Match* end = search.matches_end; match != end; ++match) {
    size_t gap = match->position - written;
    size_t length = match->length;
    if (match->source >= sizeof(uint64_t)) [[likely]] {  // The match may have begun before it was found.
      const uint64_t differs = load_unaligned<uint64_t>(block + match->position - sizeof(uint64_t)) ^
                               load_unaligned<uint64_t>(block + match->source - sizeof(uint64_t));
      const size_t earlier = std::min<size_t>(std::countl_zero(differs) / 8, gap);
      gap -= earlier;
      length += earlier;
    }
    const size_t offset = match->position - match->source;
    if (gap <= kReach) [[likely]] {
      *out = static_cast<uint8_t>((gap - 1) << 2);
      std::memcpy(out + 1, block + written, kReach);
      out += gap + (gap > 0 ? 1 : 0);
    } else {
      out = write_literal(block + written, gap, out);
    }
    written += gap + length;
    while (length > kMaxCopy) [[unlikely]] {
        const size_t some = std::min(kMaxCopy, length - 4);
        out = write_copy(offset, some, out);
        length -= some;
      }
    out = write_copy(offset, length, out);
  }
  return write_literal(block + written, search.size - written, out);
}

uint8_t* write_blocks(std::span<const uint8_t> input, uint8_t* out, MemoryPool& pool) {
  const size_t max_lanes = std::min(kMaxLanes, ceil_div(input.size(), kBlockSize));
  PoolArray<uint16_t> tables(pool);
  PoolArray<Match> matches(pool, std::min(max_lanes * kMaxMatches, max_lanes + input.size()));
  while (!input.empty()) {
    std::array<Search, kMaxLanes> searches;
    tables.assign(max_lanes * kTableSize, 0);
    size_t num_lanes = 0;
    for (; num_lanes < max_lanes && !input.empty(); ++num_lanes) {
      const size_t size = std::min(input.size(), kBlockSize);
      searches[num_lanes] = {input.data(), size, &tables[num_lanes * kTableSize], &matches[num_lanes * kMaxMatches]};
      input = input.subspan(size);
    }
    search_all(std::span(searches).first(num_lanes));
    for (size_t lane = 0; lane < num_lanes; ++lane)
      out = write_block(searches[lane], &matches[lane * kMaxMatches], out);
  }
  return out;
}

/// Writes the size, and makes room for the elements.
void start_stream(size_t size, PoolArray<uint8_t>& out) {
  append_varint(size, out);
  out.reserve(out.size() + size + size / 6 + kMaxCopy);
}

/// How a number is spelled: a literal of its low bytes, and a near copy of the others. Either may be missing.
struct NumberForm {
  uint8_t literal_tag;
  uint8_t literal_size;  // With the tag.
  uint8_t copy_tag;
  uint8_t size;
};

/// By the number of upper bits that two numbers share.
constexpr auto kNumberForms = [] {
  std::array<NumberForm, 65> forms{};
  for (size_t bits = 0; bits < forms.size(); ++bits) {
    const size_t copied = bits / 8 >= kMinMatch ? bits / 8 : 0;
    const size_t literal_size = copied == 8 ? 0 : 9 - copied;
    forms[bits] = {static_cast<uint8_t>((7 - copied) << 2), static_cast<uint8_t>(literal_size),
                   static_cast<uint8_t>((copied - kMinMatch) << 2 | 1),
                   static_cast<uint8_t>(literal_size + (copied > 0 ? 2 : 0))};
  }
  return forms;
}();

}  // namespace

void encode_numbers(std::span<const uint8_t> input, size_t first, size_t key, PoolArray<uint8_t>& out) {
  constexpr size_t kWidth = sizeof(uint64_t);
  const size_t count = (input.size() - first) / kWidth;
  if (count == 0) return encode_as_literal(input, out);
  start_stream(input.size(), out);
  uint8_t* next = write_literal(input.data(), first + kWidth, out.end());
  const uint8_t* number = input.data() + first + kWidth;
  std::array<uint8_t, 256> last_seen{};  // A near copy reaches 255 numbers back, so positions may wrap around.
  for (size_t i = 1; i < count; ++i, number += kWidth) {
    const auto since = static_cast<uint8_t>(i - std::exchange(last_seen[number[key]], i));
    const size_t distance = std::max<size_t>(since, 1);
    const auto value = load_unaligned<uint64_t>(number);
    const NumberForm form =
        kNumberForms[std::countl_zero(value ^ load_unaligned<uint64_t>(number - distance * kWidth))];
    *next = form.literal_tag;
    store_unaligned(next + 1, value);
    store_unaligned(next + form.literal_size,
                    static_cast<uint16_t>(form.copy_tag | (distance & 0xe0) | distance << 11));
    next += form.size;
  }
  out.resize(write_literal(number, input.data() + input.size() - number, next) - out.data());
}

void encode_as_literal(std::span<const uint8_t> input, PoolArray<uint8_t>& out) {
  start_stream(input.size(), out);
  out.resize(write_literal(input.data(), input.size(), out.end()) - out.data());
}

void encode(std::span<const uint8_t> input, PoolArray<uint8_t>& out, MemoryPool& pool) {
  constexpr size_t kLeastGainOneIn = 16;
  start_stream(input.size(), out);
  uint8_t* end = write_blocks(input, out.end(), pool);
  if (static_cast<size_t>(end - out.end()) > input.size() - input.size() / kLeastGainOneIn) {
    end = write_literal(input.data(), input.size(), out.end());
  }
  out.resize(end - out.data());
}

}  // namespace quern::snappy
