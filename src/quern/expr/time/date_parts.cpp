#include "quern/expr/time/date_parts.h"

#include <string>
#include <vector>

#include "quern/base/error.h"
#include "quern/base/text.h"

namespace quern {
namespace {

using enum DatePart;

struct PartNames {
  DatePart part;
  std::string_view names[8];  // The usual one first.
};

constexpr PartNames kPartNames[] = {
    {kMillennium, {"millennium", "millennia", "millenniums", "millenium", "mil", "mils"}},
    {kCentury, {"century", "centuries", "cent", "c"}},
    {kDecade, {"decade", "decades", "dec", "decs"}},
    {kYear, {"year", "years", "yr", "yrs", "y"}},
    {kQuarter, {"quarter", "quarters"}},
    {kMonth, {"month", "months", "mon", "mons"}},
    {kEra, {"era"}},
    {kIsoYear, {"isoyear"}},
    {kYearWeek, {"yearweek"}},
    {kWeek, {"week", "weeks", "w", "weekofyear"}},
    {kDay, {"day", "days", "d", "dayofmonth"}},
    {kDayOfWeek, {"dow", "dayofweek", "weekday"}},
    {kIsoDayOfWeek, {"isodow"}},
    {kDayOfYear, {"doy", "dayofyear"}},
    {kHour, {"hour", "hours", "hr", "hrs", "h"}},
    {kMinute, {"minute", "minutes", "min", "mins", "m"}},
    {kSecond, {"second", "seconds", "sec", "secs", "s"}},
    {kMillisecond, {"millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"}},
    {kMicrosecond, {"microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"}},
    {kNanosecond, {"nanosecond", "nanoseconds"}},
    {kEpoch, {"epoch"}},
    {kJulian, {"julian", "jd"}},
    {kTimezone, {"timezone"}},
    {kTimezoneHour, {"timezone_hour"}},
    {kTimezoneMinute, {"timezone_minute"}},
};

}  // namespace

DatePart parse_date_part(std::string_view name) {
  for (const PartNames& entry : kPartNames) {
    for (const std::string_view known : entry.names) {
      if (!known.empty() && equals_ignoring_case(known, name)) return entry.part;
    }
  }
  std::vector<std::string> candidates;
  for (const PartNames& entry : kPartNames) candidates.emplace_back(entry.names[0]);
  fail(ErrorCode::kConversion, "Unknown date part \"{}\".{}", name, did_you_mean(name, candidates));
}

std::string_view date_part_name(DatePart part) { return kPartNames[static_cast<size_t>(part)].names[0]; }

UnitLength unit_length(DatePart part) {
  switch (part) {
    case kMillennium:
      return {.months = 12'000};
    case kCentury:
      return {.months = 1200};
    case kDecade:
      return {.months = 120};
    case kYear:
    case kIsoYear:
      return {.months = 12};
    case kQuarter:
      return {.months = 3};
    case kMonth:
      return {.months = 1};
    case kWeek:
    case kYearWeek:
      return {.micros = 7 * kMicrosPerDay};
    case kDay:
    case kDayOfWeek:
    case kIsoDayOfWeek:
    case kDayOfYear:
    case kJulian:
      return {.micros = kMicrosPerDay};
    case kHour:
      return {.micros = kMicrosPerHour};
    case kMinute:
      return {.micros = kMicrosPerMinute};
    case kSecond:
    case kEpoch:
      return {.micros = kMicrosPerSecond};
    case kMillisecond:
      return {.micros = 1000};
    case kMicrosecond:
      return {.micros = 1};
    default:
      fail(ErrorCode::kNotSupported, "The date part \"{}\" is not supported as a unit of time", date_part_name(part));
  }
}

}  // namespace quern
