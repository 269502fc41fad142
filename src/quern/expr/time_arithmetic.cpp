#include "quern/expr/time_arithmetic.h"

#include <algorithm>
#include <array>

#include "quern/expr/time/date_parts.h"

namespace quern {

int64_t days_in_months_from(int32_t start, int32_t num_months) {
  const CivilDate date = civil_from_days(start);
  CivilDate end = start_of_month(month_number(date) + num_months);
  end.day = std::min(date.day, days_in_month(end.year, end.month));
  return days_from_civil(end) - start;
}

std::optional<int64_t> add_interval(int64_t micros, const Interval& interval) {
  if (!is_finite_timestamp(micros)) return micros;
  const int64_t days =
      interval.days + (interval.months != 0 ? days_in_months_from(timestamp_to_date(micros), interval.months) : 0);
  return finite_timestamp(int128_t{days} * kMicrosPerDay + micros + interval.micros);
}

std::optional<int64_t> add_interval(int64_t instant, const Interval& interval, const TimeZone& zone) {
  if (interval.months == 0 && (interval.days == 0 || zone.is_utc())) return add_interval(instant, interval);
  std::array<Interval, 3> steps{{{interval.months, 0, 0}, {0, interval.days, 0}, {0, 0, interval.micros}}};
  if (interval.months < 0 || interval.days < 0 || interval.micros < 0) std::ranges::rotate(steps, steps.end() - 1);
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
