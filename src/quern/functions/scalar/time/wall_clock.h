// functions/scalar/time/wall_clock.h: lets one kernel serve TIMESTAMP and TIMESTAMPTZ. The first is its own wall time,
// as if in UTC; the second is read in the session's zone.
#pragma once

#include "quern/expr/time/date_parts.h"
#include "quern/expr/time_arithmetic.h"
#include "quern/functions/scalar/family.h"

namespace quern::scalar {

inline constexpr RowError kTimeOutOfRange{ErrorCode::kOutOfRange, "Time out of range"};

/// The session's zone for a TIMESTAMPTZ, else UTC.
inline TimeZone zone_for(const Type& type, const CallSetup& setup) {
  return type == TypeId::kTimestampTz ? TimeZone::named(setup.options.time_zone) : TimeZone();
}

inline int32_t offset_in(const TimeZone& zone, int64_t instant) { return zone.is_utc() ? 0 : zone.offset_at(instant); }

struct DayAndTime {
  int32_t days = 0;
  int64_t micros = 0;  // Since midnight.

  int128_t total_micros() const { return int128_t{days} * kMicrosPerDay + micros; }
};

/// What the wall clock shows. Requires a finite instant, and is exact for all of them.
inline DayAndTime wall_time(int64_t instant, const TimeZone& zone) {
  DayAndTime time{static_cast<int32_t>(floor_div(instant, kMicrosPerDay)), floor_mod(instant, kMicrosPerDay)};
  if (zone.is_utc()) return time;
  time.micros += zone.offset_at(instant) * kMicrosPerSecond;
  const int32_t carry = (time.micros >= kMicrosPerDay ? 1 : 0) - (time.micros < 0 ? 1 : 0);
  return {time.days + carry, time.micros - carry * kMicrosPerDay};
}

/// When the wall clock shows `micros`.
inline Checked<int64_t> instant_of(int128_t micros, const TimeZone& zone) {
  std::optional<int64_t> instant = finite_timestamp(micros);
  if (instant && !zone.is_utc()) instant = zone.to_instant(*instant);
  return instant ? Checked<int64_t>(*instant) : kTimeOutOfRange;
}

/// Lets a function of one DATE take any timestamp.
inline ExprPtr bind_on_date_of_timestamp(const CallRequest& request) {
  if (request.args.size() != 1 || !request.type(0).is_timestamp()) return nullptr;
  return request.factory.call(request.name, {request.factory.cast(request.args[0], TypeId::kDate)});
}

}  // namespace quern::scalar
