// expr/casts/exact_range.h: the values that a type stored as an integer can hold.
#pragma once

#include <limits>

#include "quern/vector/storage.h"

namespace quern {

inline constexpr int128_t kMaxInt128 = std::numeric_limits<int128_t>::max();

/// Of stored values, so unscaled for a decimal.
struct ExactRange {
  int128_t min = 0;
  int128_t max = 0;

  constexpr bool contains(int128_t value) const { return min <= value && value <= max; }
  constexpr bool contains(const ExactRange& other) const { return min <= other.min && other.max <= max; }
};

inline constexpr ExactRange kInt64Range{INT64_MIN, INT64_MAX};

/// That of uint128_t ends where int128_t's does.
inline ExactRange storage_range(Storage storage) {
  return visit_integer_storage(storage, []<typename T>() {
    using Limits = std::numeric_limits<T>;
    return ExactRange{static_cast<int128_t>(Limits::min()),
                      sizeof(T) == 16 ? kMaxInt128 : static_cast<int128_t>(Limits::max())};
  });
}

inline ExactRange exact_range(const Type& type) {
  if (type == TypeId::kBoolean) return {0, 1};
  if (type == TypeId::kDecimal) return {1 - kPowersOfTen[type.precision()], kPowersOfTen[type.precision()] - 1};
  return storage_range(type.storage());
}

}  // namespace quern
