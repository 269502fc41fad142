#include "quern/formats/orc/times.h"

#include <cstdio>

#include "quern/base/text.h"
#include "quern/expr/time/date_parts.h"
#include "quern/formats/orc/stream.h"
#include "quern/vector/calendar.h"

namespace quern::orc {
namespace {

constexpr int64_t kEpochSeconds = days_from_civil({2015, 1, 1}) * 86'400;
/// Leaves room for the epoch, a zone and a change of calendar.
constexpr int64_t kMaxSeconds = 9'200'000'000'000;
constexpr int64_t kNanosPerMilli = 1'000'000;

}  // namespace

int64_t from_julian_day(int64_t day) {
  // Counts from 1 March of the Julian year 0, which is two days before the Gregorian one, so that leap days come last.
  constexpr int64_t kDaysInFourYears = 1461;
  const int64_t quarter_days = (day + kDaysFromMarchOfYearZero + 2) * 4 + 3;
  const auto year = static_cast<int32_t>(floor_div(quarter_days, kDaysInFourYears));
  return days_from_civil({year, 3, 1}) + floor_mod(quarter_days, kDaysInFourYears) / 4;
}

TimestampConverter::TimestampConverter(const std::string& zone, bool is_julian, bool truncates_nanoseconds)
    : is_julian_(is_julian), truncates_nanoseconds_(truncates_nanoseconds) {
  char sign[2];
  unsigned hours = 0;
  unsigned minutes = 0;
  if (std::sscanf(zone.c_str(), "GMT%1[+-]%2u:%2u", sign, &hours, &minutes) == 3 && hours < 24 && minutes < 60) {
    fixed_offset_ = (sign[0] == '-' ? -60 : 60) * int64_t{hours * 60 + minutes};
  } else if (!zone.empty()) {
    const std::optional<TimeZone> found = TimeZone::find(zone);
    if (!found) fail(ErrorCode::kNotSupported, "it was written in the unknown time zone {}", quote(zone, '\''));
    zone_ = *found;
  }
  epoch_ = *zone_.to_instant(kEpochSeconds * kMicrosPerSecond) / kMicrosPerSecond - fixed_offset_;
}

void TimestampConverter::convert(int64_t* values, const uint64_t* stored_nanos, size_t count) const {
  constexpr int64_t kFactors[] = {1, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  bool has_nanoseconds = false;
  for (size_t i = 0; i < count; ++i) {
    int64_t nanos = 0;  // Some writers make them negative before 1970.
    if (__builtin_mul_overflow(static_cast<int64_t>(stored_nanos[i]) >> 3, kFactors[stored_nanos[i] & 7], &nanos) ||
        nanos >= kNanosPerSecond || nanos <= -kNanosPerSecond) {
      damaged("a timestamp has too many nanoseconds");
    }
    if (values[i] > kMaxSeconds || values[i] < -kMaxSeconds)
      fail(ErrorCode::kOutOfRange, "a timestamp is out of range");
    int64_t seconds = values[i] + epoch_;
    if (seconds < 0 && nanos >= kNanosPerMilli) --seconds;  // Writers round milliseconds toward zero to get seconds.
    const int64_t micros = floor_div<int64_t>(nanos, 1000);
    has_nanoseconds |= micros * 1000 != nanos;
    values[i] = (seconds + fixed_offset_) * kMicrosPerSecond + micros;
  }
  if (has_nanoseconds && !truncates_nanoseconds_) {
    fail(ErrorCode::kConversion,
         "a value has nanoseconds, but the column's type holds only microseconds. To drop them, use "
         "read_orc(..., truncate_nanoseconds = true)");
  }
  for (size_t i = 0; !zone_.is_utc() && i < count; ++i) values[i] += zone_.offset_at(values[i]) * kMicrosPerSecond;
  for (size_t i = 0; is_julian_ && i < count; ++i) {
    if (values[i] >= kFirstGregorianDay * kMicrosPerDay) continue;
    const int64_t day = floor_div(values[i], kMicrosPerDay);
    values[i] += (from_julian_day(day) - day) * kMicrosPerDay;
  }
}

}  // namespace quern::orc
