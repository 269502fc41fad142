// base/integers.h: 128-bit integers, powers of ten and unaligned access.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace quern {

using int128_t = __int128;
using uint128_t = unsigned __int128;

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int kMaxInt64Digits = 18;

inline constexpr auto kPowersOfTen = [] {
  std::array<int128_t, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <typename T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <typename T>
T load_unaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename T>
void store_unaligned(void* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

}  // namespace quern
