// exec/sort/ordered_number.h: a fixed-width value as an unsigned number that orders as the value does.
#pragma once

#include <bit>
#include <type_traits>

#include "quern/vector/storage.h"

namespace quern {

/// The result fits in sizeof(T) bytes.
template <typename T>
uint128_t ordered_number(const T& value) {
  if constexpr (std::is_same_v<T, Interval>) {
    return ordered_number(value.length_in_micros());
  } else if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    const auto raw = std::bit_cast<Bits>(canonical_float(value));
    return (raw & kSign) != 0 ? static_cast<Bits>(~raw) : raw | kSign;
  } else {
    using Bits = std::make_unsigned_t<T>;
    return static_cast<Bits>(static_cast<Bits>(value) ^ static_cast<Bits>(std::numeric_limits<T>::min()));
  }
}

}  // namespace quern
