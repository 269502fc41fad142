// Each code starts where the one before ends, so four streams leave the processor waiting half of the time. Each
// therefore gets a second lane, a scout, that starts further on, at an arbitrary bit. Such a parse soon falls into step
// with the true one. A scout's symbols count only from a code that starts exactly where the true parse has ended, so a
// wrong guess costs time and nothing else.
#include "quern/io/zstd/huffman_streams.h"

#include <algorithm>

#include "quern/io/permutes.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace quern::zstd {
namespace {

constexpr size_t kStepsPerRefill = BackwardBits::kRefilled / HuffmanTable::kMaxLength;
constexpr size_t kMaxSteps = 180 * kStepsPerRefill;

/// The table's entries, as a lane met them.
using Trail = std::array<HuffmanEntry, kMaxSteps>;
using Entries = std::span<const HuffmanEntry>;

/// Lanes run on past their streams' ends, and stay at the frame's start if they get there.
template <size_t kLanes>
[[gnu::noinline]] void run_lanes(const HuffmanTable& table, const uint8_t* frame, const size_t* starts,
                                 size_t num_steps, Trail* trails) {
  // A word has the next bits at its top, and a one below them whose place tells how many are used up.
  std::array<uint64_t, kLanes> words;
  std::array<const uint8_t* volatile, kLanes> addresses;  // Volatile leaves the registers to the words.
#pragma GCC unroll 8
  for (size_t lane = 0; lane < kLanes; ++lane) {
    addresses[lane] = frame + ceil_div<size_t>(starts[lane], 8) - sizeof(uint64_t);
    words[lane] = uint64_t{1} << (0 - starts[lane]) % 8;
  }
  const size_t shift = 64 - table.index_bits;
  for (size_t step = 0; step < num_steps; step += kStepsPerRefill) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t num_used = std::countr_zero(words[lane]);
      const uint8_t* address = addresses[lane] - num_used / 8;
      if (address < frame) [[unlikely]] {
        asm("" : "=r"(address) : "0"(frame));  // A branch is cheaper here than a select.
      }
      addresses[lane] = address;
      words[lane] = (load_unaligned<uint64_t>(address) | 1) << num_used % 8;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < kStepsPerRefill; ++i) {
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const HuffmanEntry entry = table.entries[words[lane] >> shift];
        words[lane] <<= length_of(entry);
        trails[lane][step + i] = entry;
      }
    }
  }
}

#ifdef __AVX2__

/// Takes entries off, 16 at a time, while the stream is sure to want all their symbols. Returns their length.
[[QUERN_VBMI]] size_t accept_by_vectors(Entries& entries, HuffmanStream& stream) {
  constexpr size_t kLanes = 16;
  const __m512i to_first_byte = _mm512_set4_epi32(0x0c0c0c0c, 0x08080808, 0x04040404, 0);
  const __m512i least_counts = _mm512_set1_epi32(static_cast<int32_t>(0xbf7f3fff));  // Less one, and none for byte 0.
  __m512i lengths = _mm512_setzero_si512();
  uint8_t* output = stream.output;
  const uint8_t* end = output + stream.num_symbols;
  Entries rest = entries;
  for (; rest.size() >= kLanes && end - output >= sizeof(__m512i); rest = rest.subspan(kLanes)) {
    const __m512i bytes = _mm512_loadu_si512(rest.data());
    const __mmask64 is_symbol = _mm512_cmpgt_epu8_mask(_mm512_shuffle_epi8(bytes, to_first_byte), least_counts);
    _mm512_storeu_si512(output, _mm512_mask_compress_epi8(bytes, is_symbol, bytes));
    output += std::popcount(uint64_t{is_symbol});
    lengths = _mm512_add_epi32(lengths, _mm512_and_si512(bytes, _mm512_set1_epi32(kOneCode - 1)));
  }
  entries = rest;
  stream.output = output;
  stream.num_symbols = end - output;
  return _mm512_reduce_add_epi32(lengths);
}

/// For four entries, by the upper bits of their counts and then the lower ones: where their symbols lie. The last byte
/// is how many those are.
constexpr auto kSymbolPlaces = [] {
  std::array<std::array<uint8_t, 16>, 256> rows{};
  for (size_t counts = 0; counts < rows.size(); ++counts) {
    for (size_t entry = 0; entry < 4; ++entry) {
      const size_t count = (counts >> (4 + entry) & 1) * 2 + (counts >> entry & 1);
      for (size_t i = 1; i <= count; ++i) rows[counts][rows[counts].back()++] = entry * sizeof(HuffmanEntry) + i;
    }
  }
  return rows;
}();

/// The same, 4 at a time.
size_t accept_by_shuffles(Entries& entries, HuffmanStream& stream) {
  constexpr size_t kLanes = 4;
  __m128i lengths = _mm_setzero_si128();
  uint8_t* output = stream.output;
  const uint8_t* end = output + stream.num_symbols;
  Entries rest = entries;
  for (; rest.size() >= kLanes && end - output >= sizeof(__m128i); rest = rest.subspan(kLanes)) {
    const auto bytes = load_unaligned<__m128i>(rest.data());
    const __m256i counts =
        _mm256_sllv_epi32(_mm256_set_m128i(bytes, bytes), _mm256_set_epi32(24, 24, 24, 24, 25, 25, 25, 25));
    const auto& places = kSymbolPlaces[_mm256_movemask_ps(_mm256_castsi256_ps(counts))];
    store_unaligned(output, _mm_shuffle_epi8(bytes, load_unaligned<__m128i>(&places)));
    output += places.back();
    lengths = _mm_add_epi32(lengths, _mm_and_si128(bytes, _mm_set1_epi32(kOneCode - 1)));
  }
  entries = rest;
  stream.output = output;
  stream.num_symbols = end - output;
  lengths = _mm_hadd_epi32(lengths, lengths);
  return _mm_cvtsi128_si32(_mm_hadd_epi32(lengths, lengths));
}

#endif

/// These write the entries' symbols, as far as the stream wants them, and return the length of their codes.
size_t accept_packed(const HuffmanTable& table, Entries entries, HuffmanStream& stream) {
  size_t length = 0;
#ifdef __AVX2__
  length = (permutes::are_supported() ? accept_by_vectors : accept_by_shuffles)(entries, stream);
#endif
  uint8_t* output = stream.output;
  const uint8_t* end = output + stream.num_symbols;
  for (const HuffmanEntry entry : entries) {
    if (end - output >= sizeof(entry)) {
      store_unaligned(output, entry >> 8);
      output += count_of(entry);
      length += length_of(entry);
      continue;
    }
    for (size_t i = 1; i <= count_of(entry) && output < end; ++i) length += table.lengths[*output++ = entry >> 8 * i];
    if (output == end) break;
  }
  stream.output = output;
  stream.num_symbols = end - output;
  return length;
}

size_t accept_singles(Entries entries, HuffmanStream& stream) {
  const size_t count = std::min(entries.size(), stream.num_symbols);
  uint8_t* __restrict output = stream.output;
  uint32_t length = 0;
  for (size_t i = 0; i < count; ++i) {
    output[i] = entries[i] >> 8;
    length += entries[i] % kOneCode;
  }
  stream.output += count;
  stream.num_symbols -= count;
  return length;
}

/// False if the symbols reach past the stream's bits.
bool accept(const HuffmanTable& table, Entries entries, HuffmanStream& stream) {
  const size_t length = table.is_packed ? accept_packed(table, entries, stream) : accept_singles(entries, stream);
  if (length > stream.bits.top - stream.bits.bottom) return false;
  stream.bits.top -= length;
  return true;
}

/// The entries from `position` on, if a scout that began at `start` met it.
std::optional<Entries> join_scout(Entries entries, size_t start, size_t position) {
  size_t skipped = 0;
  while (start > position && skipped < entries.size()) start -= length_of(entries[skipped++]);
  return start == position ? std::optional(entries.subspan(skipped)) : std::nullopt;
}

/// The steps that a scout is given to fall into step. It moves against the true parse only where their codes differ in
/// length. If none do, it starts in step.
constexpr size_t kMinRunUp = 48;
constexpr size_t kMaxRunUp = 256;
size_t first_run_up(const HuffmanTable& table) {
  constexpr size_t kMoves = 36;
  return table.unequal_pairs == 0 ? kMinRunUp
                                  : std::max(kMinRunUp, kMoves * HuffmanTable::kAllPairs / table.unequal_pairs);
}

/// How far a stream's steps are expected to go. Never zero.
struct Pace {
  size_t bits;
  size_t steps;
};

}  // namespace

bool decode_streams(const HuffmanTable& table, const uint8_t* frame, std::array<HuffmanStream, kStreams> streams) {
  constexpr size_t kTrialSteps = 200;
  size_t run_up = first_run_up(table);
  std::array<Trail, 2 * kStreams> trails;
  std::array<size_t, 2 * kStreams> starts;
  std::array<Pace, kStreams> paces;
  const auto bits_left = [&](size_t i) { return streams[i].bits.top - streams[i].bits.bottom; };
  for (size_t i = 0; i < kStreams; ++i)
    paces[i] = {std::max<size_t>(bits_left(i), 1), std::max<size_t>(streams[i].num_symbols, 1)};
  for (bool knows_pace = !table.is_packed;; knows_pace = true) {
    size_t most = 0;
    for (size_t i = 0; i < kStreams; ++i) {
      if (streams[i].num_symbols > 0) most = std::max(most, bits_left(i) * paces[i].steps / paces[i].bits + 1);
    }
    if (most == 0) break;
    if (!knows_pace) most = std::min(most, kTrialSteps);
    const bool has_scouts = run_up <= kMaxRunUp && most >= 8 * run_up;
    const size_t num_steps = round_up(std::min(has_scouts ? most / 2 + run_up : most, kMaxSteps), kStepsPerRefill);
    for (size_t i = 0; i < kStreams; ++i) {
      starts[i] = streams[i].bits.top;
      if (has_scouts)
        starts[kStreams + i] =
            starts[i] - std::min((num_steps - run_up) * paces[i].bits / paces[i].steps, bits_left(i));
    }
    (has_scouts ? run_lanes<2 * kStreams> : run_lanes<kStreams>)(table, frame, starts.data(), num_steps, trails.data());

    bool has_lost_scout = false;
    for (size_t i = 0; i < kStreams; ++i) {
      HuffmanStream& stream = streams[i];
      if (!accept(table, {trails[i].data(), num_steps}, stream)) return false;
      if (stream.num_symbols == 0) continue;
      paces[i] = {starts[i] - stream.bits.top, num_steps};
      if (!has_scouts) continue;
      const std::optional<Entries> scouted =
          join_scout({trails[kStreams + i].data(), num_steps}, starts[kStreams + i], stream.bits.top);
      if (scouted && !accept(table, *scouted, stream)) return false;
      has_lost_scout |= !scouted;
    }
    run_up = has_lost_scout ? 2 * run_up : run_up;
  }
  return std::ranges::all_of(streams,
                             [](const HuffmanStream& stream) { return stream.bits.top == stream.bits.bottom; });
}

}  // namespace quern::zstd
