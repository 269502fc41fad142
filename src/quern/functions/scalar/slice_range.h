// functions/scalar/slice_range.h: the positions that x[index] and x[first:last] mean, for text and lists alike.
//
// In SQL they count from 1, or from the end if negative. Here they count from 0.
#pragma once

#include <algorithm>
#include <cstdint>

namespace quern::scalar {

/// Stands for a bound that was left out, as in x[2:].
inline constexpr int64_t kAbsentBound = INT64_MIN;

/// Outside [0, size) if nothing is there.
constexpr int64_t position_of_index(int64_t index, int64_t size) { return index < 0 ? size + index : index - 1; }

struct SliceRange {
  int64_t begin = 0;
  int64_t end = 0;
};

/// Always 0 <= begin <= end <= size.
constexpr SliceRange slice_range(int64_t first, int64_t last, int64_t size) {
  const int64_t begin = std::clamp<int64_t>(position_of_index(first, size), 0, size);
  return {begin, last == kAbsentBound ? size : std::clamp(position_of_index(last, size) + 1, begin, size)};
}

}  // namespace quern::scalar
