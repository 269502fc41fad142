// vector/calendar.h: days since 1970-01-01 to and from the proleptic Gregorian calendar, in which 1 BC is year 0.
//
// Written without branches or tables, so that loops over dates vectorize.
#pragma once

#include <cstdint>

namespace quern {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr int32_t kInfiniteDate = INT32_MAX;
inline constexpr int64_t kInfiniteTimestamp = INT64_MAX;

struct CivilDate {
  int32_t year = 1970;
  int32_t month = 1;
  int32_t day = 1;
};

/// Both require divisor > 0.
template <typename T>
constexpr T floor_div(T value, T divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
template <typename T>
constexpr T floor_mod(T value, T divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr bool is_leap_year(int64_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

constexpr int32_t days_in_month(int64_t year, int32_t month) {
  return month == 2 ? 28 + (is_leap_year(year) ? 1 : 0) : 30 + ((month + month / 8) & 1);
}

// Both directions count from 1 March, which puts the leap day last, in cycles of 400 years.
inline constexpr int32_t kDaysPerCycle = 146'097;
inline constexpr int32_t kDaysFromMarchOfYearZero = 719'468;

/// Requires a month from 1 to 12.
constexpr int64_t days_from_civil(CivilDate date) {
  const int64_t year = int64_t{date.year} - (date.month < 3 ? 1 : 0);
  const int64_t month = (date.month + 9) % 12;
  const int64_t leap_days = floor_div<int64_t>(year, 4) - floor_div<int64_t>(year, 100) + floor_div<int64_t>(year, 400);
  return year * 365 + leap_days + (month * 153 + 2) / 5 + date.day - 1 - kDaysFromMarchOfYearZero;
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
