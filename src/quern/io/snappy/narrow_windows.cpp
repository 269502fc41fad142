// Decodes in rounds, as wide_windows.cpp does, but with the 16-byte shuffles of AVX2, SSE4 or NEON. SIMD code finds
// the elements in windows of input and turns them into moves; then a short loop carries out each move.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "quern/base/simd.h"
#include "quern/io/snappy.h"
#include "quern/io/snappy/decoders.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/io/snappy/narrow_windows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::snappy::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

/// Without shuffles, one element after another is faster.
bool advance_kernel(Cursor&, uint8_t*, size_t) { return true; }

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWindow = 16;
constexpr size_t kWindowElements = 8;
constexpr size_t kWindowsPerVector = HWY_MAX_BYTES > kWindow ? 2 : 1;
constexpr size_t kStride = kWindowsPerVector * kWindow;
constexpr size_t kRoundInput = 1024;
constexpr size_t kMaxElements = kRoundInput / kWindow * kWindowElements;
/// A round reads so far past its windows.
constexpr size_t kReach = 1 + kMaxCopy;
static_assert(kMaxElements * kMaxCopy <= kMaxRoundOutput && kMaxCopy + kRoundInput + kReach + kMaxCopy <= kOutputSlack);

constexpr hn::FixedTag<uint8_t, kStride> kBytes;
constexpr hn::FixedTag<uint16_t, kStride / 2> kWords;
constexpr hn::FixedTag<uint8_t, kWindow> kWindowBytes;
constexpr hn::FixedTag<uint16_t, kWindowElements> kWindowWords;
using Bytes = hn::Vec<decltype(kBytes)>;
using Words = hn::Vec<decltype(kWords)>;
using Window = hn::Vec<decltype(kWindowBytes)>;

/// A place in a window is kept plus kInside, so that one past the window has its top bit set and picks zero.
constexpr uint8_t kOutside = 0x80;
constexpr uint8_t kInside = kOutside - kWindow;
constexpr uint16_t kLiteralFlag = 0x80;

/// A round's elements. The arrays have room for a vector more than their contents.
struct Elements {
  static constexpr size_t kBefore = 2;

  size_t count = 0;
  std::array<uint16_t, kBefore + kMaxElements + kStride> lengths;  ///< With kLiteralFlag, and after kBefore zeros.
  /// Offsets; for a literal, the distance from its bytes to kRoundInput + kReach.
  std::array<uint16_t, kMaxElements + kStride> distances;
};

/// Positions count from the round's first byte of output.
struct Moves {
  /// In sorted numbers, each copy repeats the one before the last literal, and would wait for that one's store.
  /// It gets a source of at most this, which stands for the source of that copy.
  static constexpr int32_t kAsBefore = INT32_MIN + UINT16_MAX;

  std::array<int32_t, kMaxElements + kStride> from;
  std::array<int16_t, kMaxElements + kStride> to;  ///< With the sign bit if one short move will not do.
};

template <typename V>
HWY_INLINE V pick(V table, V places) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::TableLookupBytes(table, places);  // It ignores the bits of kInside.
#else
  return hn::TableLookupBytesOr0(table, hn::AndNot(hn::Set(hn::DFromV<V>(), kInside), places));
#endif
}

/// Places outside the window stay, and so do those that `held` marks.
template <typename V>
HWY_INLINE V follow(V jumps, V places, V held = hn::Zero(hn::DFromV<V>())) {
  return hn::Max(places, pick(jumps, hn::Or(places, held)));
}

template <typename V>
HWY_INLINE Window window_of(V bytes, size_t number) {
  if constexpr (kWindowsPerVector == 1) {
    return bytes;
  } else {
    return number == 0 ? hn::LowerHalf(kWindowBytes, bytes) : hn::UpperHalf(kWindowBytes, bytes);
  }
}

template <typename Windows>
HWY_INLINE Bytes join(const Windows& windows) {
  if constexpr (kWindowsPerVector == 1) {
    return windows[0];
  } else {
    return hn::Combine(kBytes, windows[1], windows[0]);
  }
}

HWY_INLINE Bytes bytes_of(size_t value) { return hn::Set(kBytes, static_cast<uint8_t>(value)); }
HWY_INLINE Words words_of(size_t value) { return hn::Set(kWords, static_cast<uint16_t>(value)); }
HWY_INLINE Words as_words(Bytes bytes) { return hn::BitCast(kWords, bytes); }

/// Byte i of each window is kMake(i).
template <auto kMake>
HWY_INLINE Bytes bytes_from() {
  alignas(kStride) static constexpr auto kValues = [] {
    std::array<uint8_t, kStride> values{};
    for (size_t i = 0; i < kStride; ++i) values[i] = static_cast<uint8_t>(kMake(i % kWindow));
    return values;
  }();
  return hn::Load(kBytes, kValues.data());
}

constexpr size_t place_of(size_t i) { return kInside + i; }
constexpr size_t length_mask_of(size_t kind) { return kind == 1 ? 7 : 63; }
constexpr size_t common_header_size(size_t kind) { return kind == 3 ? 0 : header_size(kind); }

/// Marks the elements of a window whose number lacks that bit.
template <size_t kBit>
HWY_INLINE Bytes held_without() {
  return bytes_from<[](size_t i) { return (i / 2 & kBit) == 0 ? kOutside : 0; }>();
}

/// Each element of a window gets 16 bits. Its place is in the low byte, and the high one picks zero.
constexpr uint16_t kFirstPlace = kOutside << 8 | kInside;

/// What each byte of a stride would mean as a tag.
struct Tags {
  Bytes lengths;  ///< With kLiteralFlag.
  Bytes high_offsets;
  /// Where one, two, four and eight elements lead. One of a rare kind leads nowhere.
  std::array<Bytes, 4> jumps;
};

HWY_INLINE Tags read_tags(const uint8_t* in) {
  constexpr hn::RebindToSigned<decltype(kBytes)> kSigned;
  constexpr int8_t kLargestSize = 61;
  const Bytes bytes = hn::LoadU(kBytes, in);
  const Bytes kinds = bytes & bytes_of(3);
  const Bytes is_literal = hn::VecFromMask(kBytes, kinds == bytes_of(0));
  const Bytes upper = hn::BitCast(kBytes, hn::ShiftRight<2>(as_words(bytes)));
  const Bytes lengths = (upper & pick(bytes_from<length_mask_of>(), kinds)) + pick(bytes_from<length_in_tag>(), kinds);
  const Bytes sizes = (lengths & is_literal) + pick(bytes_from<common_header_size>(), kinds);
  const auto is_too_large = hn::RebindMask(kBytes, hn::BitCast(kSigned, sizes) > hn::Set(kSigned, kLargestSize));
  Tags tags{lengths | (is_literal & bytes_of(kLiteralFlag)),
            hn::IfThenElse(kinds == bytes_of(1), hn::ShiftRight<5>(bytes), hn::LoadU(kBytes, in + 2)),
            {bytes_from<place_of>() + hn::IfThenZeroElse(is_too_large, sizes)}};
  for (size_t i = 1; i < tags.jumps.size(); ++i) tags.jumps[i] = follow(tags.jumps[i - 1], tags.jumps[i - 1]);
  return tags;
}

struct Chain {
  Bytes starts;                                 ///< Those that are left over equal their window's exit.
  std::array<Window, kWindowsPerVector> exits;  ///< Past the window, or on an element of a rare kind.
};

/// Follows the elements from `entry`, and moves that on to the next stride.
HWY_INLINE Chain find_starts(const Tags& tags, Window& entry) {
  Chain chain;
  std::array<Window, kWindowsPerVector> entries;
  for (size_t i = 0; i < kWindowsPerVector; ++i) {
    entries[i] = entry;
    chain.exits[i] = follow(window_of(tags.jumps[3], i), entry);
    entry = chain.exits[i] - window_of(hn::BitCast(kBytes, words_of(kWindow)), 0);
  }
  chain.starts = follow(tags.jumps[0], join(entries), held_without<1>());
  chain.starts = follow(tags.jumps[1], chain.starts, held_without<2>());
  chain.starts = follow(tags.jumps[2], chain.starts, held_without<4>());
  return chain;
}

/// Reads whole strides until an element of a rare kind comes. Returns the bytes consumed.
size_t find_elements(const uint8_t* in, size_t size, Elements& elements) {
  Window entry = window_of(hn::BitCast(kBytes, words_of(kFirstPlace)), 0);
  Words literal_distances =
      words_of(kRoundInput + kReach - 1 + kFirstPlace) - hn::ShiftLeft<4>(hn::ShiftRight<3>(hn::Iota(kWords, 0)));
  size_t count = 0;
  Tags next = read_tags(in);
  for (size_t begin = 0; begin < size; begin += kStride) {
    // Reading a stride ahead lets two long chains of instructions overlap.
    const Tags tags = std::exchange(next, read_tags(in + begin + kStride));
    const auto [starts, exits] = find_starts(tags, entry);
    const Bytes flagged = pick(tags.lengths, starts);
    const Words offsets = as_words(pick(hn::LoadU(kBytes, in + begin + 1), starts)) |
                          hn::ShiftLeft<8>(as_words(pick(tags.high_offsets, starts)));
    const Words distances = hn::IfThenElse(hn::TestBit(as_words(flagged), words_of(kLiteralFlag)),
                                           literal_distances - as_words(starts), offsets);
    literal_distances = literal_distances - words_of(kStride);
    std::array<uint8_t, sizeof(uint64_t)> left_over{};
    hn::StoreMaskBits(kBytes, starts == join(exits), left_over.data());
    for (size_t i = 0; i < kWindowsPerVector; ++i) {
      hn::StoreU(hn::BitCast(kWindowWords, window_of(flagged, i)), kWindowWords,
                 &elements.lengths[Elements::kBefore + count]);
      hn::StoreU(hn::BitCast(kWindowWords, window_of(hn::BitCast(kBytes, distances), i)), kWindowWords,
                 &elements.distances[count]);
      count += std::popcount(~load_unaligned<uint32_t>(left_over.data()) & 0x5555U << i * kWindow);
      if (const uint8_t exit = hn::GetLane(exits[i]); exit < kOutside) [[unlikely]] {
        elements.count = count;
        return begin + i * kWindow + exit - kInside;
      }
    }
  }
  elements.count = count;
  return size + hn::GetLane(entry) - kInside;
}

/// The sums of the lengths before each. `filled` is what came before them all, and grows by them.
HWY_INLINE Words running_sums(Words lengths, hn::Vec<decltype(kWindowWords)>& filled) {
  Words ends = lengths + hn::ShiftLeftLanes<1>(kWords, lengths);
  ends = ends + hn::ShiftLeftLanes<2>(kWords, ends);
  ends = ends + hn::ShiftLeftLanes<4>(kWords, ends);
  const Bytes totals = hn::BitCast(kBytes, hn::Broadcast<kWindowElements - 1>(ends));
  std::array<Window, kWindowsPerVector> bases;
  for (size_t i = 0; i < kWindowsPerVector; ++i) {
    bases[i] = hn::BitCast(kWindowBytes, filled);
    filled = filled + hn::BitCast(kWindowWords, window_of(totals, i));
  }
  return as_words(join(bases)) + ends - lengths;
}

/// Returns the size of the output, which follows `num_before` bytes. A short move has `width` bytes.
HWY_NOINLINE size_t plan_moves(Elements& elements, size_t num_before, size_t literals_end, size_t width, Moves& moves) {
  const size_t count = elements.count;
  uint16_t* flagged = &elements.lengths[Elements::kBefore];
  hn::StoreU(words_of(0), kWords, flagged + count);  // These become moves of nothing.
  hn::StoreU(words_of(0), kWords, &elements.distances[count]);
  auto filled = hn::Zero(kWindowWords);
  for (size_t i = 0; i < count; i += hn::Lanes(kWords)) {
    const Words lengths = hn::LoadU(kWords, flagged + i) & words_of(kLiteralFlag - 1);
    const Words distances = hn::LoadU(kWords, &elements.distances[i]);
    const auto is_copy = hn::LoadU(kWords, flagged + i) == lengths;
    const Words to = running_sums(lengths, filled);
    const Words reach = hn::SaturatedAdd(to, words_of(std::min<size_t>(num_before, UINT16_MAX)));
    const Words excess =
        hn::SaturatedSub(lengths, hn::Min(distances, words_of(width))) | hn::SaturatedSub(distances, reach);
    hn::StoreU(hn::IfThenElse(excess == words_of(0), to, to | words_of(0x8000)), kWords,
               reinterpret_cast<uint16_t*>(&moves.to[i]));

    const Words last = hn::LoadU(kWords, flagged + i - 1) & words_of(kLiteralFlag - 1);
    const Words last_but_one = hn::LoadU(kWords, flagged + i - 2) & words_of(kLiteralFlag - 1);
    const Words misfit = excess | hn::SaturatedSub(lengths, last_but_one) | (distances ^ (last + last_but_one));
    // A source is a base less the distance, worked out in two halves.
    const Words low_base = hn::IfThenElse(is_copy, to, words_of(literals_end));
    const Words high = hn::IfThenElse(is_copy, words_of(UINT16_MAX), words_of((literals_end >> 16) - 1)) -
                       hn::VecFromMask(kWords, hn::SaturatedSub(distances, low_base) == words_of(0));
    hn::StoreInterleaved2(low_base - distances,
                          hn::IfThenElse(hn::And(is_copy, misfit == words_of(0)), words_of(0x8000), high), kWords,
                          reinterpret_cast<uint16_t*>(&moves.from[i]));
  }
  return hn::GetLane(filled);
}

/// Returns false if a move is invalid.
template <size_t kWidth>
HWY_NOINLINE bool run_moves(const Elements& elements, const Moves& moves, uint8_t* output, size_t num_before) {
  constexpr size_t kAtOnce = 4;
  ptrdiff_t last = 0;
  ptrdiff_t last_but_one = 0;
  for (size_t first = 0, count = elements.count; first < count; first += kAtOnce) {
#pragma GCC unroll 4
    for (size_t step = 0; step < kAtOnce; ++step) {
      const size_t i = first + step;
      ptrdiff_t from = moves.from[i];
      asm("" : "+r"(from));  // With both at hand the compiler selects one; a branch would mispredict.
      from = from <= Moves::kAsBefore ? last_but_one : from;
      if (const ptrdiff_t to = moves.to[i]; to >= 0) [[likely]] {
        move_bytes<kWidth>(output + to, output + from);
      } else if (from != (to & INT16_MAX) && from >= -static_cast<ptrdiff_t>(num_before)) {
        move_long(output + (to & INT16_MAX), output + from, elements.lengths[Elements::kBefore + i]);
      } else {
        return false;
      }
      last_but_one = std::exchange(last, from);
    }
  }
  return true;
}

bool advance_kernel(Cursor& cursor, uint8_t* output, size_t margin) {
  Elements elements;
  std::fill_n(elements.lengths.begin(), Elements::kBefore, 0);
  Moves moves;
  constexpr double kTinyLength = 5.25;  // Up to this mean, moves of a word do, and wait less for each other.
  bool are_tiny = false;
  while (static_cast<size_t>(cursor.in_end - cursor.in) >= kStride + kReach && cursor.out + margin <= cursor.out_end) {
    if (is_rare(*cursor.in)) {
      if (!step_carefully(cursor, output)) return true;
      continue;
    }
    const size_t whole_strides = (cursor.in_end - cursor.in - kReach) / kStride * kStride;
    const size_t consumed = find_elements(cursor.in, std::min(kRoundInput, whole_strides), elements);
    const size_t staging = cursor.out_end + kMaxCopy;
    std::memcpy(output + staging, cursor.in, consumed);
    const size_t literals_end = staging + kRoundInput + kReach - cursor.out;
    const size_t size = plan_moves(elements, cursor.out, literals_end, are_tiny ? sizeof(uint64_t) : kShort, moves);
    const auto run = are_tiny ? run_moves<sizeof(uint64_t)> : run_moves<kShort>;
    if (size > cursor.out_end - cursor.out || !run(elements, moves, output + cursor.out, cursor.out)) return false;
    cursor.in += consumed;
    cursor.out += size;
    are_tiny = static_cast<double>(size) <= kTinyLength * static_cast<double>(elements.count);
  }
  return true;
}

#endif

}  // namespace
}  // namespace quern::snappy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::snappy {

QUERN_SIMD_EXPORT(advance_kernel);

bool advance_by_narrow_windows(Cursor& cursor, uint8_t* output, size_t margin) {
  return QUERN_SIMD_DISPATCH(advance_kernel)(cursor, output, margin);
}

}  // namespace quern::snappy
#endif
