// vector/storage.h: the C++ type behind each Storage, the one dispatch on it, and equality, order and hash of each.
//
// Every operator and pruning share these rules: -0.0 equals 0.0; NaN equals NaN and is above every number; intervals
// compare by length, with months of 30 days. vector/compare.h extends them to NULLs and nested values.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "quern/base/error.h"
#include "quern/base/hash.h"
#include "quern/base/integers.h"
#include "quern/vector/string_ref.h"
#include "quern/vector/type.h"

namespace quern {

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;

  int128_t length_in_micros() const { return (int128_t{months} * 30 + days) * 86'400'000'000 + micros; }
};

/// A list's elements: a range of rows in the child vector. Ranges may overlap and come in any order.
struct ListEntry {
  uint32_t offset = 0;
  uint32_t size = 0;
};

/// Calls visitor.operator()<T>(). Requires an integer storage.
template <typename Visitor>
decltype(auto) visit_integer_storage(Storage storage, Visitor&& visitor) {
  switch (storage) {
    case Storage::kInt8:
      return visitor.template operator()<int8_t>();
    case Storage::kInt16:
      return visitor.template operator()<int16_t>();
    case Storage::kInt32:
      return visitor.template operator()<int32_t>();
    case Storage::kInt64:
      return visitor.template operator()<int64_t>();
    case Storage::kInt128:
      return visitor.template operator()<int128_t>();
    case Storage::kUInt8:
      return visitor.template operator()<uint8_t>();
    case Storage::kUInt16:
      return visitor.template operator()<uint16_t>();
    case Storage::kUInt32:
      return visitor.template operator()<uint32_t>();
    case Storage::kUInt64:
      return visitor.template operator()<uint64_t>();
    case Storage::kUInt128:
      return visitor.template operator()<uint128_t>();
    default:
      QUERN_UNREACHABLE();
  }
}

/// Calls visitor.operator()<T>(). Requires a storage that is not nested.
template <typename Visitor>
decltype(auto) visit_storage(Storage storage, Visitor&& visitor) {
  switch (storage) {
    case Storage::kFloat:
      return visitor.template operator()<float>();
    case Storage::kDouble:
      return visitor.template operator()<double>();
    case Storage::kInterval:
      return visitor.template operator()<Interval>();
    case Storage::kString:
      return visitor.template operator()<StringRef>();
    default:
      return visit_integer_storage(storage, visitor);
  }
}

/// For code that only moves values: calls visitor.operator()<T>() with the unsigned integer of 1 to 16 bytes.
/// T may alias values of another type only in a loop that reads and writes nothing else of them.
template <typename Visitor>
decltype(auto) visit_width(size_t width, Visitor&& visitor) {
  switch (width) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    case 8:
      return visitor.template operator()<uint64_t>();
    case 16:
      return visitor.template operator()<uint128_t>();
    default:
      QUERN_UNREACHABLE();
  }
}

/// The one bit pattern that stands for all equal floats.
template <typename T>
T canonical_float(T value) {
  return value != value ? std::numeric_limits<T>::quiet_NaN() : value + T{0};
}

template <typename T>
bool is_equal(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return (left == right) | ((left != left) & (right != right));
  } else if constexpr (std::is_same_v<T, Interval>) {
    return left.length_in_micros() == right.length_in_micros();
  } else {
    return left == right;
  }
}

template <typename T>
bool is_less(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return !(left >= right) & (left == left);
  } else if constexpr (std::is_same_v<T, Interval>) {
    return left.length_in_micros() < right.length_in_micros();
  } else if constexpr (std::is_same_v<T, StringRef>) {
    return left.compare(right) < 0;
  } else {
    return left < right;
  }
}

/// An integer of up to 64 bits hashes as hash_word of its value extended to 64 bits.
template <typename T>
uint64_t hash_value(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return hash_word(std::bit_cast<uint64_t>(canonical_float<double>(value)));
  } else if constexpr (std::is_same_v<T, Interval>) {
    return hash_value(value.length_in_micros());
  } else if constexpr (std::is_same_v<T, StringRef>) {
    if (value.is_inline()) return hash_word(combine_hashes(value.head(), 0) ^ value.tail());
    return hash_bytes(value.data(), value.size());
  } else if constexpr (sizeof(T) == 16) {
    return hash_word(combine_hashes(static_cast<uint64_t>(value >> 64), static_cast<uint64_t>(value)));
  } else {
    return hash_word(static_cast<uint64_t>(value));
  }
}

}  // namespace quern
