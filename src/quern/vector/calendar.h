// vector/calendar.h: days since 1970-01-01 to and from the proleptic Gregorian calendar, in which 1 BC is year 0.
//
// Written without branches or tables, so that loops over dates vectorize.
#pragma once

#include <cstdint>
#include <type_traits>

namespace quern {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr int32_t kInfiniteDate = INT32_MAX;
inline constexpr int64_t kInfiniteTimestamp = INT64_MAX;

constexpr bool is_infinite_timestamp(int64_t ticks) {
  return ticks == kInfiniteTimestamp || ticks == -kInfiniteTimestamp;
}

struct CivilDate {
  int32_t year = 1970;
  int32_t month = 1;
  int32_t day = 1;
};

/// Both require divisor > 0.
template <typename T>
constexpr T floor_div(T value, T divisor) {
  using Unsigned = std::make_unsigned_t<T>;
  const T flip = value < 0 ? -1 : 0;  // Mirrors the negative numbers, since division without a sign is cheaper.
  return static_cast<T>(static_cast<Unsigned>(value ^ flip) / static_cast<Unsigned>(divisor)) ^ flip;
}
template <typename T>
constexpr T floor_mod(T value, T divisor) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Unsigned>(value) -
                        static_cast<Unsigned>(floor_div(value, divisor)) * static_cast<Unsigned>(divisor));
}

constexpr bool is_leap_year(int64_t year) { return (year & (year % 25 == 0 ? 15 : 3)) == 0; }

constexpr int32_t days_in_month(int64_t year, int32_t month) {
  return 30 + ((month + (month >> 3)) & 1) -
         static_cast<int32_t>(month == 2) * (2 - static_cast<int32_t>(is_leap_year(year)));
}

// Both directions count from 1 March, which puts the leap day last, in cycles of 400 years.
inline constexpr int32_t kDaysPerCycle = 146'097;
inline constexpr int32_t kDaysFromMarchOfYearZero = 719'468;

/// Requires a month from 1 to 12.
constexpr int64_t days_from_civil(CivilDate date) {
  constexpr int64_t kCyclesAdded = 6'000'000;  // Makes every year positive, for which division is cheaper.
  const auto wraps = static_cast<uint32_t>(date.month < 3);
  const uint64_t year = date.year + kCyclesAdded * 400 - wraps;
  const uint32_t month = date.month + 12 * wraps - 3;
  const uint64_t centuries = year / 100;
  const uint64_t days = year * 1461 / 4 - centuries + centuries / 4 + (month * 153 + 2) / 5;
  return static_cast<int64_t>(days) - kCyclesAdded * kDaysPerCycle + date.day - 1 - kDaysFromMarchOfYearZero;
}

constexpr CivilDate civil_from_days(int32_t days) {
  // Whole cycles come off first, so that the rest fits 32 bits for every input.
  const int32_t cycles = days / kDaysPerCycle;
  const auto quarter_days = static_cast<uint32_t>(days % kDaysPerCycle + kDaysFromMarchOfYearZero) * 4 + 3;
  const uint32_t century = quarter_days / kDaysPerCycle;
  const uint32_t in_century = quarter_days % kDaysPerCycle | 3;
  const uint32_t in_year = in_century % 1461 / 4;
  const uint32_t month = (in_year * 5 + 2) / 153;
  const uint32_t wraps = month >= 10 ? 1 : 0;
  return {cycles * 400 + static_cast<int32_t>(century * 100 + in_century / 1461 + wraps),
          static_cast<int32_t>(month + 3 - wraps * 12), static_cast<int32_t>(in_year - (month * 153 + 2) / 5 + 1)};
}

}  // namespace quern
