// The present, dates and intervals from numbers, and conversions between zones and epochs.
#include <cmath>
#include <utility>

#include "quern/expr/time/usual_times.h"
#include "quern/functions/scalar/time/wall_clock.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

/// The start of the statement, as the type shows it in the session's zone.
template <TypeId kType>
ExprPtr bind_now(const CallRequest& request) {
  if (!request.args.empty()) return nullptr;
  const EvalOptions& options = request.factory.options();
  const DayAndTime time = wall_time(options.now_micros, TimeZone::named(options.time_zone));
  const int128_t stored = kType == TypeId::kDate        ? time.days
                          : kType == TypeId::kTime      ? time.micros
                          : kType == TypeId::kTimestamp ? time.total_micros()
                                                        : options.now_micros;
  return make_constant(Value::from_integer(kType, stored));
}

ExprPtr bind_ago(const CallRequest& request) {
  const ExprPtr interval = request.coerced(0, TypeId::kInterval);
  if (!interval || request.args.size() != 1) return nullptr;
  return request.factory.call(Role::kSubtract, {request.factory.call("now", {}), interval});
}

ExprPtr bind_date_add(const CallRequest& request) {
  return request.args.size() == 2 ? request.factory.call(Role::kAdd, request.args) : nullptr;
}

struct MakeDate {
  static constexpr FunctionDoc kDoc{"A date from a year, month and day, or from the days since 1970.",
                                    "make_date(2024, 2, 29)", "2024-02-29"};
  static Checked<Date> call(int64_t year, int64_t month, int64_t day) {
    constexpr RowError kNoSuchDate{ErrorCode::kConversion, "Date out of range"};
    if (!std::in_range<int32_t>(year) || !std::in_range<int32_t>(month) || !std::in_range<int32_t>(day))
      return kNoSuchDate;
    const std::optional<int32_t> days =
        checked_days({static_cast<int32_t>(year), static_cast<int32_t>(month), static_cast<int32_t>(day)});
    return days ? Checked<Date>(Date{*days}) : kNoSuchDate;
  }
};

struct DateFromDays {
  static Checked<Date> call(int32_t days) { return is_finite_date(days) ? Checked<Date>(Date{days}) : kTimeOutOfRange; }
};

struct MakeTime {
  static constexpr FunctionDoc kDoc{"A time from hours, minutes and seconds.", "make_time(14, 30, 1.5)", "14:30:01.5"};
  static Checked<Time> call(int64_t hour, int64_t minute, double seconds) {
    constexpr RowError kNoSuchTime{ErrorCode::kConversion, "Time out of range"};
    if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(seconds >= 0 && seconds < 61)) return kNoSuchTime;
    const auto in_minute = static_cast<int64_t>(std::round(seconds * kMicrosPerSecond));
    const int64_t micros = hour * kMicrosPerHour + minute * kMicrosPerMinute + in_minute;
    return micros <= kMicrosPerDay ? Checked<Time>(Time{micros}) : kNoSuchTime;
  }
};

struct MakeTimestamp {
  static constexpr FunctionDoc kDoc{"A timestamp from six parts, or from the microseconds since 1970.",
                                    "make_timestamp(2024, 2, 29, 14, 30, 0)", "2024-02-29 14:30:00"};
  static Checked<Timestamp> call(int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute,
                                 double seconds) {
    const Checked<Date> date = MakeDate::call(year, month, day);
    const Checked<Time> time = MakeTime::call(hour, minute, seconds);
    if (date.failed() || time.failed()) return date.failed() ? date.error : time.error;
    const std::optional<int64_t> micros =
        finite_timestamp(DayAndTime{date.value.days, time.value.micros}.total_micros());
    return micros ? Checked<Timestamp>(Timestamp{*micros}) : kTimeOutOfRange;
  }
};

ExprPtr bind_make_timestamp_tz(const CallRequest& request) {
  constexpr size_t kNumParts = 6;
  if (request.args.size() != kNumParts && request.args.size() != kNumParts + 1) return nullptr;
  const ExprPtr wall = request.factory.call("make_timestamp", {request.args.begin(), request.args.begin() + kNumParts});
  return request.factory.call(
      "timezone", {coerced_or(request, kNumParts, Value::varchar(request.factory.options().time_zone)), wall});
}

template <int64_t kTicksPerUnit>
struct FromEpoch {
  static Checked<int64_t> call(int64_t units) {
    int64_t ticks = 0;
    return __builtin_mul_overflow(units, kTicksPerUnit, &ticks) || !is_finite_timestamp(ticks)
               ? kTimeOutOfRange
               : Checked<int64_t>(ticks);
  }
};

Checked<int64_t> round_to_micros(double micros) {
  return std::fabs(micros) < 0x1p63 ? Checked<int64_t>(static_cast<int64_t>(std::nearbyint(micros))) : kTimeOutOfRange;
}

struct FromEpochSeconds {
  static Checked<int64_t> call(double seconds) { return round_to_micros(seconds * kMicrosPerSecond); }
};

/// Rounds down, so that a time belongs to the unit that it falls in.
template <int64_t kNanosPerUnit, int64_t kNanosPerTick>
struct ToEpoch {
  static Checked<std::optional<int64_t>> call(int64_t ticks) {
    if (!is_finite_timestamp(ticks)) return std::nullopt;
    if constexpr (kNanosPerUnit >= kNanosPerTick) {
      return floor_div(ticks, kNanosPerUnit / kNanosPerTick);
    } else {
      return __builtin_mul_overflow(ticks, kNanosPerTick / kNanosPerUnit, &ticks)
                 ? RowError::kOverflow
                 : Checked<std::optional<int64_t>>(ticks);
    }
  }
};

template <int64_t kNanosPerUnit>
struct IntervalToEpoch {
  static Checked<int64_t> call(Interval interval) {
    const int128_t units = interval.length_in_micros() * kNanosPerMicro / kNanosPerUnit;
    return units == static_cast<int64_t>(units) ? Checked<int64_t>(static_cast<int64_t>(units)) : RowError::kOverflow;
  }
};

template <int64_t kNanosPerUnit>
void add_epoch(Family& family, std::string_view name, const FunctionDoc& doc) {
  for (const TypeId type : {TypeId::kTimestamp, TypeId::kTimestampTz, TypeId::kTime}) {
    family.add({name}, doc, {type}, TypeId::kBigInt, row_kernel<ToEpoch<kNanosPerUnit, kNanosPerMicro>>());
  }
  family.add({name}, doc, {TypeId::kTimestampNs}, TypeId::kBigInt, row_kernel<ToEpoch<kNanosPerUnit, 1>>());
  family.add<IntervalToEpoch<kNanosPerUnit>>({name});
}

template <bool kToWall>
struct ChangeZone {
  explicit ChangeZone(const CallSetup& setup) : zone(setup, 0) {}
  Checked<int64_t> call(Text name, int64_t micros) {
    const TimeZone& named = zone.get(name, TimeZone::named);
    const std::optional<int64_t> result = kToWall ? named.to_local(micros) : named.to_instant(micros);
    return result ? Checked<int64_t>(*result) : kTimeOutOfRange;
  }

  Compiled<TimeZone> zone;
};

template <bool kWanted>
struct IsFinite {
  template <typename T>
  static bool call(T time) {
    const auto stored = RowType<T>::store(time);
    constexpr auto kInfinity = std::numeric_limits<decltype(stored)>::max();
    return (stored != kInfinity && stored != -kInfinity) == kWanted;
  }
};

struct IntervalUnit {
  std::string_view name;
  Interval length;
  FunctionDoc doc;
};

constexpr IntervalUnit kIntervalUnits[] = {
    {"to_millennia", {.months = 12'000}, {"An interval of that many millennia.", "to_millennia(1)", "1000 years"}},
    {"to_centuries", {.months = 1200}, {"An interval of that many centuries.", "to_centuries(2)", "200 years"}},
    {"to_decades", {.months = 120}, {"An interval of that many decades.", "to_decades(2)", "20 years"}},
    {"to_years", {.months = 12}, {"An interval of that many years.", "to_years(2)", "2 years"}},
    {"to_quarters", {.months = 3}, {"An interval of that many quarters.", "to_quarters(2)", "6 months"}},
    {"to_months", {.months = 1}, {"An interval of that many months.", "to_months(14)", "1 year 2 months"}},
    {"to_weeks", {.days = 7}, {"An interval of that many weeks.", "to_weeks(2)", "14 days"}},
    {"to_days", {.days = 1}, {"An interval of that many days.", "to_days(2)", "2 days"}},
    {"to_hours", {.micros = kMicrosPerHour}, {"An interval of that many hours.", "to_hours(36)", "36:00:00"}},
    {"to_minutes", {.micros = kMicrosPerMinute}, {"An interval of that many minutes.", "to_minutes(90)", "01:30:00"}},
    {"to_seconds",
     {.micros = kMicrosPerSecond},
     {"An interval of that many seconds, with any fraction.", "to_seconds(1.5)", "00:00:01.5"}},
    {"to_milliseconds",
     {.micros = 1000},
     {"An interval of that many milliseconds, with any fraction.", "to_milliseconds(250)", "00:00:00.25"}},
    {"to_microseconds",
     {.micros = 1},
     {"An interval of that many microseconds.", "to_microseconds(5)", "00:00:00.000005"}},
};

struct ToInterval {
  explicit ToInterval(const CallSetup& setup) : unit(entry_named(kIntervalUnits, setup.call.function->name).length) {}

  template <typename T>
  Checked<Interval> call(T count) const {
    if constexpr (std::is_floating_point_v<T>) {
      const Checked<int64_t> micros = round_to_micros(count * static_cast<double>(unit.micros));
      return micros.failed() ? micros.error : Checked<Interval>(Interval{.micros = micros.value});
    } else {
      const std::optional<Interval> interval =
          checked_interval(int128_t{count} * unit.months, int128_t{count} * unit.days, int128_t{count} * unit.micros);
      return interval ? Checked<Interval>(*interval) : kTimeOutOfRange;
    }
  }

  Interval unit;
};

struct NormalizeInterval {
  static constexpr FunctionDoc kDoc{"An equal interval with under 30 days and under 24 hours.",
                                    "normalized_interval(INTERVAL '45 days 50 hours')", "1 month 17 days 02:00:00"};
  static Checked<Interval> call(Interval interval) {
    const int64_t days = floor_div(interval.micros, kMicrosPerDay) + interval.days;
    const std::optional<Interval> result =
        checked_interval(floor_div<int64_t>(days, 30) + interval.months, floor_mod<int64_t>(days, 30),
                         floor_mod(interval.micros, kMicrosPerDay));
    return result ? Checked<Interval>(*result) : kTimeOutOfRange;
  }
};

}  // namespace

void register_time_construction(FunctionRegistry& registry) {
  using enum TypeId;
  using Times = TypeList<Date, Timestamp, TimestampTz>;
  Family family(registry, "Dates and times");
  family.add({"now", "current_timestamp", "get_current_timestamp", "transaction_timestamp", "statement_timestamp"},
             {"When the statement began, as a TIMESTAMPTZ.", "now() > DATE '2020-01-01'", "true"},
             bind_now<kTimestampTz>);
  family.add({"today", "current_date"}, {"Its date in the session's zone.", "today() = now()::DATE", "true"},
             bind_now<kDate>);
  family.add({"current_localtimestamp", "localtimestamp"},
             {"Its wall time there, as a TIMESTAMP.", "current_localtimestamp() = now()::TIMESTAMP", "true"},
             bind_now<kTimestamp>);
  family.add({"current_localtime", "localtime", "current_time", "get_current_time"},
             {"Its time of day there.", "typeof(current_localtime())", "TIME"}, bind_now<kTime>);
  family.add({"ago"}, {"`now()` minus an interval.", "ago(INTERVAL 1 HOUR) < now()", "true"}, bind_ago);
  family.add(
      {"date_add"},
      {"A date or time plus an interval.", "date_add(DATE '2024-01-31', INTERVAL 1 MONTH)", "2024-02-29 00:00:00"},
      bind_date_add);
  family.add<MakeDate>({"make_date"});
  family.add<DateFromDays>({"make_date"});
  family.add<MakeTime>({"make_time"});
  family.add<MakeTimestamp>({"make_timestamp"});
  family.add({"make_timestamp"}, {}, {kBigInt}, kTimestamp, row_kernel<FromEpoch<1>>());
  family.add({"make_timestamptz"},
             {"The same as a TIMESTAMPTZ, in the session's zone or one named last.",
              "make_timestamptz(2024, 1, 1, 9, 0, 0, 'Asia/Tokyo')", "2024-01-01 00:00:00+00"},
             bind_make_timestamp_tz);
  family.add({"make_timestamptz"}, {}, {kBigInt}, kTimestampTz, row_kernel<FromEpoch<1>>());
  family.add({"make_timestamp_ms"},
             {"A timestamp from the milliseconds since 1970.", "make_timestamp_ms(1500)", "1970-01-01 00:00:01.5"},
             {kBigInt}, kTimestamp, row_kernel<FromEpoch<1000>>());
  family.add(
      {"make_timestamp_ns"},
      {"A TIMESTAMP_NS from the nanoseconds since 1970.", "make_timestamp_ns(5)", "1970-01-01 00:00:00.000000005"},
      {kBigInt}, kTimestampNs, row_kernel<FromEpoch<1>>());
  family.add({"to_timestamp"},
             {"A TIMESTAMPTZ from the seconds since 1970.", "to_timestamp(86400.5)", "1970-01-02 00:00:00.5+00"},
             {kDouble}, kTimestampTz, row_kernel<FromEpochSeconds>());
  add_epoch<1'000'000>(family, "epoch_ms",
                       {"The whole milliseconds since 1970; of a number, the timestamp that it stands for.",
                        "epoch_ms(TIMESTAMP '1970-01-01 00:00:01.5')", "1500"});
  family.add({"epoch_ms"}, {}, {kBigInt}, kTimestamp, row_kernel<FromEpoch<1000>>());
  add_epoch<1000>(family, "epoch_us",
                  {"The microseconds since 1970.", "epoch_us(TIMESTAMP '1970-01-01 00:00:01.5')", "1500000"});
  add_epoch<1>(family, "epoch_ns",
               {"The nanoseconds since 1970.", "epoch_ns(TIMESTAMP '1970-01-01 00:00:01.5')", "1500000000"});
  family.add({"timezone"},
             {"Given a zone and a TIMESTAMP, the instant when clocks there show it; given a TIMESTAMPTZ, what they "
              "show. Also written `x AT TIME ZONE zone`. Of one argument, its offset from UTC in seconds.",
              "timezone('Asia/Tokyo', TIMESTAMPTZ '2024-01-01 00:00:00+00')", "2024-01-01 09:00:00"},
             {kVarchar, kTimestamp}, kTimestampTz, row_kernel<ChangeZone<false>>());
  family.add({"timezone"}, {}, {kVarchar, kTimestampTz}, kTimestamp, row_kernel<ChangeZone<true>>());
  family.add<IsFinite<true>, Times>({"isfinite"});
  family.add<IsFinite<false>, Times>({"isinf"});

  Family intervals(registry, "Intervals");
  for (const IntervalUnit& unit : kIntervalUnits)
    intervals.add({unit.name}, unit.doc, row_overload<ToInterval, int64_t>());
  for (const std::string_view name : {"to_seconds", "to_milliseconds"})
    intervals.add({name}, {}, row_overload<ToInterval, double>());
  intervals.add<NormalizeInterval>({"normalized_interval"});
}

}  // namespace quern::scalar
