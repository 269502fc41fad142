// expr/time/date_parts.h: the parts of a date or time that functions name, and the calendar behind them.
#pragma once

#include <cstdint>
#include <string_view>

#include "quern/vector/calendar.h"

namespace quern {

inline constexpr int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;
inline constexpr int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;

enum class DatePart : uint8_t {
  kMillennium,  // From here to kDayOfYear, a part depends only on the day.
  kCentury,
  kDecade,
  kYear,
  kQuarter,
  kMonth,
  kEra,
  kIsoYear,
  kYearWeek,
  kWeek,
  kDay,
  kDayOfWeek,
  kIsoDayOfWeek,
  kDayOfYear,
  kHour,  // From here to kNanosecond, only on the time of day.
  kMinute,
  kSecond,
  kMillisecond,
  kMicrosecond,
  kNanosecond,
  kEpoch,
  kJulian,
  kTimezone,
  kTimezoneHour,
  kTimezoneMinute,
};

constexpr bool is_part_of_date(DatePart part) { return part <= DatePart::kDayOfYear; }
constexpr bool is_part_of_time(DatePart part) { return part >= DatePart::kHour && part <= DatePart::kNanosecond; }

/// Case-blind, with the usual plurals and short forms. Throws kConversion for an unknown name.
DatePart parse_date_part(std::string_view name);
std::string_view date_part_name(DatePart part);

/// The length of a part as a unit: months for kMonth and longer, else microseconds. The other is 0.
struct UnitLength {
  int64_t months = 0;
  int64_t micros = 0;
};
/// Throws kNotSupported for a part that is no unit, such as kEra.
UnitLength unit_length(DatePart part);

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
inline constexpr std::string_view kDayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                 "Thursday", "Friday", "Saturday"};

/// Sunday is 0.
constexpr int32_t day_of_week(int32_t days) { return (days % 7 + 11) % 7; }
/// Monday is 0.
constexpr int32_t days_since_monday(int32_t days) { return (days % 7 + 10) % 7; }
/// 1 January is 1.
constexpr int32_t day_of_year(CivilDate date) {
  const int32_t short_february = date.month > 2 ? (is_leap_year(date.year) ? 1 : 2) : 0;
  return (date.month * 367 - 362) / 12 - short_february + date.day;
}

/// Months since January of year 0, and back to the first day of that month.
constexpr int64_t month_number(CivilDate date) { return int64_t{date.year} * 12 + date.month - 1; }
constexpr CivilDate start_of_month(int64_t number) {
  return {static_cast<int32_t>(floor_div<int64_t>(number, 12)),
          static_cast<int32_t>(floor_mod<int64_t>(number, 12)) + 1, 1};
}

struct IsoWeek {
  int32_t year = 0;
  int32_t week = 0;
};

/// A week belongs to the year that holds its Thursday.
constexpr IsoWeek iso_week(int32_t days) {
  // The calendar repeats each cycle, so moving one cycle towards 1970 keeps the Thursday within 32 bits.
  const int32_t cycles = days < 0 ? -1 : 1;
  const CivilDate thursday = civil_from_days(days - cycles * kDaysPerCycle - days_since_monday(days) + 3);
  return {thursday.year + cycles * 400, (day_of_year(thursday) + 6) / 7};
}

/// The Monday of week 1.
constexpr int64_t start_of_iso_year(int32_t year) {
  const int64_t fourth = days_from_civil({year, 1, 4});
  return fourth - floor_mod<int64_t>(fourth + 3, 7);
}

}  // namespace quern
