#include "quern/expr/time_arithmetic.h"

namespace quern {

std::optional<int64_t> add_interval(int64_t micros, const Interval& interval) {
  if (!is_finite_timestamp(micros)) return micros;
  int64_t days = interval.days;
  if (interval.months != 0) {
    const int32_t start = timestamp_to_date(micros);
    const CivilDate date = civil_from_days(start);
    const int64_t months = int64_t{date.year} * 12 + (date.month - 1) + interval.months;
    const auto year = static_cast<int32_t>(floor_div<int64_t>(months, 12));
    const auto month = static_cast<int32_t>(floor_mod<int64_t>(months, 12) + 1);
    days += days_from_civil({year, month, std::min(date.day, days_in_month(year, month))}) - start;
  }
  return finite_timestamp(int128_t{days} * kMicrosPerDay + micros + interval.micros);
}

std::optional<int64_t> add_interval(int64_t instant, const Interval& interval, const TimeZone& zone) {
  std::array<Interval, 3> steps{{{interval.months, 0, 0}, {0, interval.days, 0}, {0, 0, interval.micros}}};
  if (interval.months < 0 || interval.days < 0 || interval.micros < 0) std::swap(steps.front(), steps.back());
  std::optional<int64_t> result = instant;
  for (const Interval& step : steps) {
    const bool is_on_wall_clock = step.months != 0 || step.days != 0;
    if (result && is_on_wall_clock) result = zone.to_local(*result);
    if (result) result = add_interval(*result, step);
    if (result && is_on_wall_clock) result = zone.to_instant(*result);
  }
  return result;
}

}  // namespace quern
