// vector/bounds.h: the bounds of a vector that is put together from others.
#pragma once

#include <algorithm>
#include <optional>

#include "quern/vector/vector.h"

namespace quern {

/// Where merging starts. No vector carries it: see finish_bounds.
inline constexpr Bounds kNoValues{INT64_MAX, INT64_MIN};

inline std::optional<Bounds> merge_bounds(const std::optional<Bounds>& left, const std::optional<Bounds>& right) {
  if (!left || !right) return std::nullopt;
  return Bounds{std::min(left->min, right->min), std::max(left->max, right->max)};
}

inline std::optional<Bounds> finish_bounds(const std::optional<Bounds>& merged) {
  return merged && merged->min <= merged->max ? merged : std::nullopt;
}

}  // namespace quern
