// vector/arrow/layout.h: what the conversions to and from Arrow's layouts share.
#pragma once

#include "quern/vector/arrow/data.h"

namespace quern::arrow_layout {

/// Of an array, with its offset. It keeps products of a size and a width from overflowing.
inline constexpr size_t kMaxRows = size_t{1} << 48;

constexpr int64_t ticks_per_second(ArrowUnit unit) {
  constexpr int64_t kTicks[] = {1, 1'000, 1'000'000, 1'000'000'000};
  return kTicks[static_cast<size_t>(unit)];
}

constexpr bool has_validity(ArrowKind kind) {
  return kind != ArrowKind::kNull && kind != ArrowKind::kSparseUnion && kind != ArrowKind::kDenseUnion &&
         kind != ArrowKind::kRunEnd;
}

/// Beside the bitmap, and the text of views.
constexpr size_t num_buffers(ArrowKind kind) {
  switch (kind) {
    case ArrowKind::kNull:
    case ArrowKind::kFixedList:
    case ArrowKind::kStruct:
    case ArrowKind::kRunEnd:
      return 0;
    case ArrowKind::kBinary:
    case ArrowKind::kListView:
    case ArrowKind::kDenseUnion:
      return 2;
    default:
      return 1;
  }
}

/// An element of the layout kBinaryView. Up to 12 bytes of text lie over all but the size.
struct View {
  uint32_t size;
  uint32_t prefix;
  uint32_t buffer;
  uint32_t offset;
};

struct MonthDayNano {
  int32_t months;
  int32_t days;
  int64_t nanos;
};

inline uint128_t swap_bytes(uint128_t value) {
  return uint128_t{__builtin_bswap64(static_cast<uint64_t>(value))} << 64 |
         __builtin_bswap64(static_cast<uint64_t>(value >> 64));
}

/// Changes the unit of a time. False if that overflows or, unless it `truncates`, loses a part.
inline bool rescale(int64_t ticks, int64_t from_per_second, int64_t to_per_second, bool truncates, int64_t& out) {
  if (from_per_second <= to_per_second) return !__builtin_mul_overflow(ticks, to_per_second / from_per_second, &out);
  const int64_t divisor = from_per_second / to_per_second;
  out = ticks / divisor - (ticks % divisor < 0 ? 1 : 0);
  return truncates || ticks % divisor == 0;
}

/// Calls convert(from[i], to[i]) for each row. Returns the first valid row for which that is false, or else `count`.
template <typename From, typename To, typename Convert>
size_t convert_checked(const From* from, size_t count, const uint64_t* validity, To* __restrict to, Convert convert) {
  unsigned num_failed = 0;
  for (size_t i = 0; i < count; ++i) num_failed |= convert(from[i], to[i]) ? 0 : 1;
  for (size_t i = 0; num_failed != 0 && i < count; ++i) {
    if ((validity == nullptr || bits::test(validity, i)) && !convert(from[i], to[i])) return i;
  }
  return count;
}

}  // namespace quern::arrow_layout
