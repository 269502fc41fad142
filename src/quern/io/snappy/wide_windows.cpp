// Decodes in rounds. SIMD code finds the elements in 64-byte windows of input and turns them into moves; then a short
// loop carries out each move. Parsing needs permutes across 64 bytes, which only AVX-512 VBMI has and Highway
// does not offer, so this file uses intrinsics.
#include "quern/io/snappy.h"
#include "quern/io/snappy/moves.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>

namespace quern::snappy {
namespace {

constexpr size_t kStagingSize = (kWindowsPerRound + 2) * kWindow;
static_assert(kMaxMoves * kMaxCopy <= kMaxRoundOutput);
static_assert(kMaxCopy + 2 * kStagingSize <= kOutputSlack);

template <typename Lane, typename Make>
constexpr std::array<Lane, kWindow / sizeof(Lane)> make_lanes(Make make) {
  std::array<Lane, kWindow / sizeof(Lane)> lanes{};
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = static_cast<Lane>(make(i));
  return lanes;
}

constexpr auto kByteIndex = make_lanes<uint8_t>([](size_t i) { return i; });
constexpr auto kWordIndex = make_lanes<uint16_t>([](size_t i) { return i; });
constexpr auto kCopySizes = make_lanes<uint8_t>([](size_t i) { return i % 4 == 3 ? 0 : header_size(i % 4); });

/// A round's elements as they lie in the input. The arrays have room for a vector more than their contents.
struct Tokens {
  size_t count = 0;
  alignas(kWindow) std::array<uint16_t, kMaxMoves + kWindowElements> tags;  ///< In both bytes.
  /// The two bytes after a copy's tag; for a literal, the distance from its bytes to the end of the staging area.
  alignas(kWindow) std::array<uint16_t, kMaxMoves + kWindowElements> operands;
};

/// Up to 32 elements, one in each 16-bit lane.
struct Elements {
  __m512i length;
  __m512i offset;
  __mmask32 is_copy;
};

[[QUERN_VBMI]] __m512i bytes_of(size_t value) { return _mm512_set1_epi8(static_cast<char>(value)); }
[[QUERN_VBMI]] __m512i words_of(size_t value) { return _mm512_set1_epi16(static_cast<int16_t>(value)); }
[[QUERN_VBMI]] __m512i ints_of(size_t value) { return _mm512_set1_epi32(static_cast<int32_t>(value)); }
[[QUERN_VBMI]] __m512i widen_lower(__m512i words) { return _mm512_cvtepu16_epi32(_mm512_castsi512_si256(words)); }
[[QUERN_VBMI]] __m512i widen_upper(__m512i words) { return _mm512_cvtepu16_epi32(_mm512_extracti64x4_epi64(words, 1)); }
[[QUERN_VBMI]] uint32_t first_int(__m512i lanes) { return _mm_cvtsi128_si32(_mm512_castsi512_si128(lanes)); }

/// Lane i gets lane i - distance, or zero.
[[QUERN_VBMI]] __m512i shift_words(__m512i words, size_t distance) {
  const __m512i index = _mm512_sub_epi16(_mm512_loadu_si512(kWordIndex.data()), words_of(distance));
  return _mm512_maskz_permutexvar_epi16(~0U << distance, index, words);
}

/// Follows the chain of elements from `entry` by pointer doubling. Both bytes of lane i get the start of element i, and
/// `entry` becomes the chain's end: past the window, or on an element of a rare kind.
[[QUERN_VBMI, gnu::always_inline]] inline __m512i find_starts(__m512i window, __m512i& entry) {
  const __m512i index = _mm512_loadu_si512(kByteIndex.data());
  const __m512i beyond = _mm512_add_epi8(index, bytes_of(kWindow));
  const __m512i kind = _mm512_and_si512(window, bytes_of(3));
  const __m512i upper = _mm512_and_si512(_mm512_srli_epi16(window, 2), bytes_of(63));
  const __mmask64 literal = _mm512_testn_epi8_mask(kind, kind);
  const __m512i literal_size = _mm512_maskz_add_epi8(_mm512_cmplt_epu8_mask(upper, bytes_of(60)), upper, bytes_of(2));
  const __m512i copy_size = _mm512_shuffle_epi8(_mm512_loadu_si512(kCopySizes.data()), kind);
  __m512i jump = _mm512_add_epi8(index, _mm512_mask_blend_epi8(literal, copy_size, literal_size));
  __m512i starts = entry;
  constexpr std::array<uint32_t, 5> kLanesWithBit{0xaaaaaaaa, 0xcccccccc, 0xf0f0f0f0, 0xff00ff00, 0xffff0000};
#pragma GCC unroll 5
  for (const uint32_t lanes : kLanesWithBit) {
    starts = _mm512_mask_blend_epi16(lanes, starts, _mm512_permutex2var_epi8(jump, starts, beyond));
    jump = _mm512_permutex2var_epi8(jump, jump, beyond);
  }
  entry = _mm512_permutex2var_epi8(jump, entry, beyond);
  return starts;
}

/// Reads whole windows, and copies them to `staging`, until an element of a rare kind comes. Returns the bytes
/// consumed.
[[QUERN_VBMI]] size_t find_tokens(const uint8_t* in, size_t num_windows, uint8_t* staging, Tokens& tokens,
                                  Backlog& shared_backlog) {
  Backlog backlog = shared_backlog;  // A copy can stay in registers.
  size_t count = 0;
  size_t consumed = 0;
  __m512i entry = _mm512_setzero_si512();
  __m512i distance = words_of(kStagingSize - 1);
  __m512i window = _mm512_loadu_si512(in);
  _mm512_storeu_si512(staging, window);
  for (size_t begin = 0; begin < num_windows * kWindow; begin += kWindow) {
    const __m512i next_window = _mm512_loadu_si512(in + begin + kWindow);
    _mm512_storeu_si512(staging + begin + kWindow, next_window);
    const __m512i starts = find_starts(window, entry);
    const __m512i tags = _mm512_permutexvar_epi8(starts, window);
    const __m512i trailers = _mm512_permutex2var_epi8(window, _mm512_add_epi16(starts, words_of(0x0201)), next_window);
    _mm512_storeu_si512(&tokens.tags[count], tags);
    _mm512_storeu_si512(&tokens.operands[count],
                        _mm512_mask_sub_epi16(trailers, _mm512_testn_epi16_mask(tags, words_of(3)), distance,
                                              _mm512_srli_epi16(starts, 8)));
    count += std::popcount(_mm512_cmpneq_epu16_mask(starts, entry));
    backlog.run_some<10>();
    const size_t end = first_int(entry) & 0xff;
    consumed = begin + end;
    if (end < kWindow) break;
    entry = _mm512_sub_epi8(entry, bytes_of(kWindow));
    distance = _mm512_sub_epi16(distance, words_of(kWindow));
    window = next_window;
  }
  shared_backlog = backlog;
  tokens.count = count;
  return consumed;
}

/// Lanes past the last token get length 0.
[[QUERN_VBMI, gnu::always_inline]] inline Elements parse_elements(const Tokens& tokens, size_t first) {
  const __mmask32 present = _bzhi_u32(~0U, static_cast<uint32_t>(std::min(tokens.count - first, kWindowElements)));
  const __m512i tag = _mm512_load_si512(&tokens.tags[first]);
  const __m512i operand = _mm512_maskz_loadu_epi16(present, &tokens.operands[first]);
  const __m512i upper = _mm512_srli_epi16(tag, 10);
  const __mmask32 near = _mm512_mask_test_epi16_mask(present, tag, words_of(1));
  const __m512i near_offset = _mm512_or_si512(_mm512_and_si512(operand, words_of(0xff)),
                                              _mm512_and_si512(_mm512_slli_epi16(tag, 3), words_of(0x700)));
  return {.length = _mm512_mask_add_epi16(_mm512_maskz_add_epi16(present, upper, words_of(1)), near,
                                          _mm512_and_si512(upper, words_of(7)), words_of(4)),
          .offset = _mm512_mask_blend_epi16(near, operand, near_offset),
          .is_copy = _mm512_mask_test_epi16_mask(present, tag, words_of(3))};
}

[[QUERN_VBMI, gnu::always_inline]] inline __m512i running_sums(__m512i words) {
  words = _mm512_add_epi16(words, _mm512_slli_epi64(words, 16));
  words = _mm512_add_epi16(words, _mm512_slli_epi64(words, 32));
  __m512i totals = _mm512_shuffle_epi8(words, _mm512_set4_epi32(0x0f0e0f0e, 0x0f0e0f0e, 0x07060706, 0x07060706));
  const __m512i zero = _mm512_setzero_si512();
  words = _mm512_sub_epi16(words, totals);
  totals = _mm512_add_epi16(totals, _mm512_alignr_epi64(totals, zero, 7));
  totals = _mm512_add_epi16(totals, _mm512_alignr_epi64(totals, zero, 6));
  totals = _mm512_add_epi16(totals, _mm512_alignr_epi64(totals, zero, 4));
  return _mm512_add_epi16(words, totals);
}

/// In sorted numbers, each copy repeats the one before the last literal, and would wait for that one's store.
/// Points all of such a chain at the source of its first link.
[[QUERN_VBMI, gnu::always_inline]] inline void shorten_chains(const Elements& elements, __mmask32 hard,
                                                              __m512i& from_lower, __m512i& from_upper) {
  constexpr int kWorthwhile = 4;
  const __m512i link_length = shift_words(elements.length, 2);
  const __m512i link_distance = _mm512_add_epi16(link_length, shift_words(elements.length, 1));
  __mmask32 linked = _mm512_mask_cmpeq_epu16_mask(elements.is_copy, elements.offset, link_distance);
  if (std::popcount(linked) < kWorthwhile) return;
  linked = _mm512_mask_cmple_epu16_mask(linked & ~(hard << 2), elements.length, link_length);
  const __m512i index = _mm512_loadu_si512(kWordIndex.data());
  __m512i first = _mm512_mask_sub_epi16(index, linked, index, words_of(2));
  for (int step = 0; step < 4; ++step) first = _mm512_permutexvar_epi16(first, first);
  from_upper = _mm512_permutex2var_epi32(from_lower, widen_upper(first), from_upper);
  from_lower = _mm512_permutexvar_epi32(widen_lower(first), from_lower);
}

/// Advances the cursor's output. Returns false if a move would leave it.
[[QUERN_VBMI]] bool plan_moves(const Tokens& tokens, size_t staging, Cursor& cursor, Moves& moves,
                               Backlog& shared_backlog) {
  Backlog backlog = shared_backlog;
  const __m512i staging_end = ints_of(staging + kStagingSize);
  __m512i out = ints_of(cursor.out);
  __m512i any_from = _mm512_setzero_si512();
  size_t num_hard = 0;
  for (size_t first = 0; first < tokens.count; first += kWindowElements) {
    const Elements elements = parse_elements(tokens, first);
    const __m512i ends = running_sums(elements.length);
    const __m512i begins = _mm512_sub_epi16(ends, elements.length);
    const __m512i to_lower = _mm512_add_epi32(out, widen_lower(begins));
    const __m512i to_upper = _mm512_add_epi32(out, widen_upper(begins));
    out = _mm512_add_epi32(out, _mm512_maskz_permutexvar_epi16(0x55555555, words_of(kWindowElements - 1), ends));
    __m512i from_lower = _mm512_mask_blend_epi32(static_cast<__mmask16>(elements.is_copy), staging_end, to_lower);
    __m512i from_upper = _mm512_mask_blend_epi32(static_cast<__mmask16>(elements.is_copy >> 16), staging_end, to_upper);
    from_lower = _mm512_sub_epi32(from_lower, widen_lower(elements.offset));
    from_upper = _mm512_sub_epi32(from_upper, widen_upper(elements.offset));
    any_from = _mm512_or_si512(any_from, _mm512_or_si512(from_lower, from_upper));

    const __mmask32 hard =
        _mm512_cmpgt_epu16_mask(elements.length, _mm512_min_epu16(elements.offset, words_of(kShort)));
    const __m512i numbers = _mm512_add_epi16(_mm512_loadu_si512(kWordIndex.data()), words_of(first));
    _mm512_storeu_si512(&moves.hard[num_hard], _mm512_maskz_compress_epi16(hard, numbers));
    num_hard += std::popcount(hard);
    shorten_chains(elements, hard, from_lower, from_upper);
    _mm512_store_si512(&moves.from[first], from_lower);
    _mm512_store_si512(&moves.from[first + kWindowElements / 2], from_upper);
    _mm512_store_si512(&moves.to[first], to_lower);
    _mm512_store_si512(&moves.to[first + kWindowElements / 2], to_upper);
    backlog.run_some<20>();
  }
  shared_backlog = backlog;
  cursor.out = first_int(out);
  moves.count = tokens.count;
  moves.num_hard = num_hard;
  moves.to[moves.count] = static_cast<int32_t>(cursor.out);
  return cursor.out <= cursor.out_end && _mm512_cmplt_epi32_mask(any_from, _mm512_setzero_si512()) == 0;
}

}  // namespace

bool advance_by_wide_windows(Cursor& cursor, uint8_t* output, size_t margin) {
  const uint8_t* idle = cursor.in;
  Tokens tokens;
  std::array<Moves, 2> moves;
  Backlog backlog;
  for (size_t turn = 0;
       static_cast<size_t>(cursor.in_end - cursor.in) >= 2 * kWindow && cursor.out + margin <= cursor.out_end;
       turn ^= 1) {
    if (is_rare(*cursor.in)) {
      if (!backlog.finish(idle)) return false;
      if (!step_carefully(cursor, output)) return true;
      continue;
    }
    const size_t num_windows = std::min(kWindowsPerRound, (cursor.in_end - cursor.in) / kWindow - 1);
    const size_t staging = cursor.out_end + kMaxCopy + turn * kStagingSize;
    cursor.in += find_tokens(cursor.in, num_windows, output + staging, tokens, backlog);
    if (!plan_moves(tokens, staging, cursor, moves[turn], backlog) || !backlog.finish(idle)) return false;
    backlog = Backlog(moves[turn], output);
  }
  return backlog.finish(idle);
}

}  // namespace quern::snappy

#endif
