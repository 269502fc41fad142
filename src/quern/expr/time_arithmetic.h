// expr/time_arithmetic.h: checked arithmetic on dates, timestamps and intervals, which casts and functions share.
//
// Nullopt means out of range. Infinite dates and timestamps stay as they are.
#pragma once

#include <optional>

#include "quern/expr/time_zone.h"
#include "quern/vector/calendar.h"
#include "quern/vector/storage.h"

namespace quern {

constexpr bool is_finite_date(int32_t days) { return days > -kInfiniteDate && days < kInfiniteDate; }
constexpr bool is_finite_timestamp(int64_t ticks) { return ticks > -kInfiniteTimestamp && ticks < kInfiniteTimestamp; }

/// `ticks`, if it is a finite timestamp.
constexpr std::optional<int64_t> finite_timestamp(int128_t ticks) {
  if (ticks <= -kInfiniteTimestamp || ticks >= kInfiniteTimestamp) return std::nullopt;
  return static_cast<int64_t>(ticks);
}

constexpr std::optional<int64_t> date_to_timestamp(int32_t days, int64_t ticks_per_day = kMicrosPerDay) {
  if (!is_finite_date(days)) return days > 0 ? kInfiniteTimestamp : -kInfiniteTimestamp;
  return finite_timestamp(int128_t{days} * ticks_per_day);
}

constexpr int32_t timestamp_to_date(int64_t micros) {
  if (!is_finite_timestamp(micros)) return micros > 0 ? kInfiniteDate : -kInfiniteDate;
  return static_cast<int32_t>(floor_div(micros, kMicrosPerDay));
}

/// From parts of any size.
constexpr std::optional<Interval> checked_interval(int128_t months, int128_t days, int128_t micros) {
  const Interval result{static_cast<int32_t>(months), static_cast<int32_t>(days), static_cast<int64_t>(micros)};
  if (result.months != months || result.days != days || result.micros != micros) return std::nullopt;
  return result;
}

constexpr std::optional<Interval> negate_interval(const Interval& value) {
  return checked_interval(-int128_t{value.months}, -int128_t{value.days}, -int128_t{value.micros});
}

/// How many days adding the months moves a date.
int64_t days_in_months_from(int32_t start, int32_t num_months);
/// Adds the months, ending at most on the last day of the month, then the days, then the time.
std::optional<int64_t> add_interval(int64_t micros, const Interval& interval);
/// The same for an instant, with the months and days added on the wall clock of `zone`. As in DuckDB, the time goes
/// first if any part is negative.
std::optional<int64_t> add_interval(int64_t instant, const Interval& interval, const TimeZone& zone);

}  // namespace quern
