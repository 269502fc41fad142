// Functions that count in units of time: truncation, buckets and differences.
#include <algorithm>

#include <cmath>
#include "quern/expr/operand.h"
#include "quern/expr/time/day_cache.h"
#include "quern/functions/scalar/time/wall_clock.h"
#include "quern/vector/vector_ops.h"

namespace quern::scalar {
namespace {

using Text = std::string_view;

struct Unit {
  explicit Unit(Text name) : part(parse_date_part(name)), length(unit_length(part)) {}

  DatePart part;
  UnitLength length;
  DayCache<int64_t> by_day;  // What the function that counts in this unit works out for a day.
};

/// What the functions whose arguments are a unit, then times, prepare.
struct ByUnit {
  explicit ByUnit(const CallSetup& setup) : unit(setup, 0), zone(zone_for(setup.call.args[1]->type, setup)) {}

  Compiled<Unit> unit;
  TimeZone zone;
};

/// Decades and longer units count from year 0 in both directions.
int64_t whole_units(int64_t month, int64_t months_per_unit) {
  if (months_per_unit == 1) return month;
  return months_per_unit <= 12 ? floor_div(month, months_per_unit)
                               : floor_div<int64_t>(month, 12) / (months_per_unit / 12);
}

/// Requires a unit of a day or more.
int64_t first_day_of_unit(const Unit& unit, int32_t days) {
  if (unit.length.micros == kMicrosPerDay) return days;
  if (unit.length.months == 0) return int64_t{days} - days_since_monday(days);
  if (unit.part == DatePart::kIsoYear) return start_of_iso_year(iso_week(days).year);
  const CivilDate date = civil_from_days(days);
  if (unit.part == DatePart::kMonth) return int64_t{days} - date.day + 1;
  if (unit.part == DatePart::kYear) return int64_t{days} - day_of_year(date) + 1;
  return days_from_civil(start_of_month(whole_units(month_number(date), unit.length.months) * unit.length.months));
}

bool is_below_a_day(const Unit& unit) { return unit.length.months == 0 && unit.length.micros < kMicrosPerDay; }

struct Truncate : ByUnit {
  static constexpr Role kRole = Role::kPeriod;

  using ByUnit::ByUnit;

  template <typename Time>
  Checked<int64_t> call(Text name, Time given) {
    Unit& to = unit.get(name);
    if constexpr (std::is_same_v<Time, Date>) {
      if (!is_finite_date(given.days)) return *date_to_timestamp(given.days);
      return start_of_unit(to, given.days);
    } else {
      if (!is_finite_timestamp(given)) return given;
      const DayAndTime time = wall_time(given, zone);
      if (!is_below_a_day(to)) return start_of_unit(to, time.days);
      // The offset stays, so that the two passes through a repeated hour stay apart.
      const int64_t past = time.micros % to.length.micros;
      return given > past - kInfiniteTimestamp ? Checked<int64_t>(given - past) : kTimeOutOfRange;
    }
  }

  [[gnu::always_inline]] Checked<int64_t> start_of_unit(Unit& to, int32_t days) const {
    const int64_t start = to.by_day.get(days, [&](int32_t day) { return instant_of_start(to, day); });
    return start != kInfiniteTimestamp ? Checked<int64_t>(start) : kTimeOutOfRange;
  }

  /// Infinity if it is out of range.
  [[gnu::noinline]] int64_t instant_of_start(const Unit& to, int32_t day) const {
    const Checked<int64_t> start =
        instant_of(int128_t{is_below_a_day(to) ? day : first_day_of_unit(to, day)} * kMicrosPerDay, zone);
    return start.failed() ? kInfiniteTimestamp : start.value;
  }
};

struct TruncateInterval : ByUnit {
  using ByUnit::ByUnit;
  Checked<Interval> call(Text name, Interval interval) {
    const auto [months, micros] = unit.get(name).length;
    if (months != 0) return Interval{static_cast<int32_t>(interval.months / months * months), 0, 0};
    if (micros < kMicrosPerDay) return Interval{interval.months, interval.days, interval.micros / micros * micros};
    const auto days = static_cast<int32_t>(micros / kMicrosPerDay);
    return Interval{interval.months, interval.days / days * days, 0};
  }
};

using Count = Checked<std::optional<int64_t>>;

Count checked_count(int128_t count) {
  return count == static_cast<int64_t>(count) ? Count(static_cast<int64_t>(count)) : RowError::kOverflow;
}

/// Requires a unit of a month or more.
[[gnu::noinline]] int64_t number_of_unit(const Unit& unit, int32_t day) {
  return unit.part == DatePart::kIsoYear ? iso_week(day).year
                                         : whole_units(month_number(civil_from_days(day)), unit.length.months);
}

/// Requires a unit of a day or more.
[[gnu::always_inline]] inline int64_t boundaries_between_days(Unit& unit, int32_t start, int32_t end) {
  if (unit.length.micros == kMicrosPerDay) return int64_t{end} - start;
  if (unit.length.months == 0) return (int64_t{end} - start) / 7;
  const auto number = [&](int32_t day) { return number_of_unit(unit, day); };
  return unit.by_day.get(end, number) - unit.by_day.get(start, number);
}

struct CountBoundaries : ByUnit {
  using ByUnit::ByUnit;
  Count call(Text name, int64_t start, int64_t end) {
    Unit& of = unit.get(name);
    if (!is_finite_timestamp(start) || !is_finite_timestamp(end)) return std::nullopt;
    if (!is_below_a_day(of)) return boundaries_between_days(of, wall_time(start, zone).days, wall_time(end, zone).days);
    return checked_count(index_of(end, of.length.micros) - index_of(start, of.length.micros));
  }

  /// Hours turn with the wall clock, which in some zones is half an hour off UTC.
  int128_t index_of(int64_t instant, int64_t length) const {
    const int64_t index = floor_div(instant, length);
    if (zone.is_utc()) return index;
    const int64_t shift = floor_mod(zone.offset_at(instant) * kMicrosPerSecond, length);
    return int128_t{index} + (floor_mod(instant, length) + shift >= length ? 1 : 0);
  }
};

struct CountBoundariesOfDates : ByUnit {
  using ByUnit::ByUnit;
  Count call(Text name, Date start, Date end) {
    Unit& of = unit.get(name);
    if (!is_finite_date(start.days) || !is_finite_date(end.days)) return std::nullopt;
    if (!is_below_a_day(of)) return boundaries_between_days(of, start.days, end.days);
    return checked_count((int128_t{end.days} - start.days) * (kMicrosPerDay / of.length.micros));
  }
};

/// For a constant unit of fixed length, without a zone. The compiler turns the division into a multiplication.
template <int64_t kLength>
struct TruncateToLength {
  static constexpr Role kRole = Role::kPeriod;

  static Checked<int64_t> call(Text, int64_t time) {
    if (!is_finite_timestamp(time)) return time;
    const int64_t past = floor_mod(time, kLength);
    return time > past - kInfiniteTimestamp ? Checked<int64_t>(time - past) : kTimeOutOfRange;
  }
};

/// The same for differences, of dates too. Requires kLength > 1 for timestamps.
template <int64_t kLength, typename Ticks = int64_t>
VectorPtr count_lengths(const KernelInput& input) {
  constexpr Ticks kInfinity = std::numeric_limits<Ticks>::max();
  const size_t size = input.size;
  const MutableVectorPtr result = Vector::flat(input.type(), size, input.pool);
  auto* __restrict out = result->mutable_values<int64_t>();
  const Operand start(input.args[1], input.pool);
  const Operand end(input.args[2], input.pool);
  const auto is_infinite = [](Ticks time) -> bool { return (time == kInfinity) | (time <= -kInfinity); };
  unsigned any_infinite = 0;
  std::fill_n(out, size, 0);
  for (const Operand* side : {&start, &end}) {
    const Ticks* times = side->values<Ticks>();
    const auto add = [&](auto time_at) {
      const int64_t flip = side == &start ? -1 : 0;
      for (size_t row = 0; row < size; ++row) {
        out[row] += (floor_div<int64_t>(time_at(row), kLength) ^ flip) - flip;
        any_infinite |= is_infinite(time_at(row));
      }
    };
    side->is_constant() ? add([time = times[0]](size_t) { return time; })
                        : add([times](size_t row) { return times[row]; });
  }
  result->set_validity(intersect_validity(start.validity(), end.validity(), size, input.pool));
  for (size_t row = 0; any_infinite != 0 && row < size; ++row) {
    if (is_infinite(start.at<Ticks>(row)) || is_infinite(end.at<Ticks>(row))) result->set_null(row, input.pool);
  }
  return result;
}

struct FixedUnit {
  int64_t micros;
  Implementation truncate;
  Implementation count;
};

template <int64_t... kLengths>
std::array<FixedUnit, sizeof...(kLengths)> fixed_units() {
  return {FixedUnit{kLengths, row_kernel<TruncateToLength<kLengths>>(),
                    stateless_kernel<count_lengths<kLengths>>(kCannotFail)}...};
}

/// Null unless the first argument is a constant that names one.
const FixedUnit* fixed_unit(const CallRequest& request) {
  static const auto kUnits = fixed_units<kMicrosPerDay, kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond>();
  const Value& name = request.args[0]->value;
  if (name.is_null() || name.type() != TypeId::kVarchar) return nullptr;
  const int64_t micros = unit_length(parse_date_part(name.bytes())).micros;
  const auto found =
      std::find_if(kUnits.begin(), kUnits.end(), [&](const FixedUnit& unit) { return unit.micros == micros; });
  return found == kUnits.end() ? nullptr : &*found;
}

ExprPtr bind_fixed_truncation(const CallRequest& request) {
  const FixedUnit* unit = request.args.size() == 2 ? fixed_unit(request) : nullptr;
  return unit != nullptr && request.type(1) == TypeId::kTimestamp
             ? bind_call(request, unit->truncate, TypeId::kTimestamp, request.args)
             : nullptr;
}

ExprPtr bind_fixed_difference(const CallRequest& request) {
  const FixedUnit* unit = request.args.size() == 3 ? fixed_unit(request) : nullptr;
  if (unit == nullptr || request.type(1) != request.type(2)) return nullptr;
  if (request.type(1) == TypeId::kTimestamp) return bind_call(request, unit->count, TypeId::kBigInt, request.args);
  const bool counts_dates = request.type(1) == TypeId::kDate && unit->micros == kMicrosPerDay;
  return counts_dates ? bind_call(request, stateless_kernel<count_lengths<1, int32_t>>(kCannotFail), TypeId::kBigInt,
                                  request.args)
                      : nullptr;
}

/// Requires start <= end. A month is full on its last day, if it is too short to have the day of the start.
int64_t whole_months(DayAndTime start, DayAndTime end) {
  const CivilDate from = civil_from_days(start.days);
  const CivilDate to = civil_from_days(end.days);
  const int32_t due_day = std::min(from.day, days_in_month(to.year, to.month));
  const bool is_short = to.day != due_day ? to.day < due_day : end.micros < start.micros;
  return std::max<int64_t>(month_number(to) - month_number(from) - (is_short ? 1 : 0), 0);
}

struct CountWholeUnits : ByUnit {
  using ByUnit::ByUnit;
  Count call(Text name, int64_t start, int64_t end) {
    const Unit& of = unit.get(name);
    if (!is_finite_timestamp(start) || !is_finite_timestamp(end)) return std::nullopt;
    if (is_below_a_day(of) || (of.length.months == 0 && zone.is_utc())) {
      int64_t elapsed = 0;
      return __builtin_sub_overflow(end, start, &elapsed) ? checked_count((int128_t{end} - start) / of.length.micros)
                                                          : Count(elapsed / of.length.micros);
    }
    const DayAndTime from = wall_time(std::min(start, end), zone);
    const DayAndTime to = wall_time(std::max(start, end), zone);
    const int64_t days = std::max<int64_t>(int64_t{to.days} - from.days - (to.micros < from.micros ? 1 : 0), 0);
    const int64_t count =
        of.length.months != 0 ? whole_months(from, to) / of.length.months : days / (of.length.micros / kMicrosPerDay);
    return end < start ? -count : count;
  }
};

struct Age {
  explicit Age(const CallSetup& setup) : zone(zone_for(setup.call.args[0]->type, setup)) {}

  std::optional<Interval> call(int64_t end, int64_t start) {
    if (!is_finite_timestamp(start) || !is_finite_timestamp(end)) return std::nullopt;
    const DayAndTime from = wall_time(std::min(start, end), zone);
    const DayAndTime to = wall_time(std::max(start, end), zone);
    const CivilDate first = dates.get(from.days, civil_from_days);
    const CivilDate last = dates.get(to.days, civil_from_days);
    Interval age{static_cast<int32_t>(month_number(last) - month_number(first)), last.day - first.day,
                 to.micros - from.micros};
    if (age.micros < 0 && to.days > from.days) age = {age.months, age.days - 1, age.micros + kMicrosPerDay};
    if (age.days < 0) age = {age.months - 1, age.days + days_in_month(first.year, first.month), age.micros};
    return end < start ? negate_interval(age) : age;
  }

  TimeZone zone;
  DayCache<CivilDate> dates;
};

ExprPtr bind_age_today(const CallRequest& request) {
  if (request.args.size() != 1) return nullptr;
  return request.factory.call("age", {request.factory.call("today", {}), request.args[0]});
}

constexpr int64_t kFirstOf2000 = days_from_civil({2000, 1, 1}) * kMicrosPerDay;
constexpr int64_t kFirstMondayOf2000 = kFirstOf2000 + 2 * kMicrosPerDay;

/// The start of the bucket of a wall time. Buckets of months start on the first.
Checked<int64_t> bucket_start(const Interval& width, int64_t time, std::optional<int64_t> origin) {
  if (!is_finite_timestamp(time)) return time;
  if (origin && !is_finite_timestamp(*origin)) return RowError{ErrorCode::kInvalidInput, "Infinite origin"};
  if (width.months != 0 && (width.days != 0 || width.micros != 0))
    return RowError{ErrorCode::kInvalidInput, "Bucket width of both months and days"};
  const int128_t length = width.length_in_micros();
  if (length <= 0 || (width.months == 0 && length > INT64_MAX))
    return RowError{ErrorCode::kInvalidInput, "Bucket width out of range"};
  int128_t start = 0;
  if (width.months != 0) {
    const auto month_of = [](int64_t micros) { return month_number(civil_from_days(timestamp_to_date(micros))); };
    const int64_t past = floor_mod<int64_t>(month_of(time) - month_of(origin.value_or(kFirstOf2000)), width.months);
    start = int128_t{days_from_civil(start_of_month(month_of(time) - past))} * kMicrosPerDay;
  } else if (int64_t since = 0; !__builtin_sub_overflow(time, origin.value_or(kFirstMondayOf2000), &since)) {
    start = int128_t{time} - floor_mod(since, static_cast<int64_t>(length));
  } else {
    return kTimeOutOfRange;
  }
  return finite_timestamp(start) ? Checked<int64_t>(static_cast<int64_t>(start)) : kTimeOutOfRange;
}

struct Bucket {
  static constexpr Role kRole = Role::kPeriod;

  explicit Bucket(const CallSetup& setup) {
    const Interval width = setup.constant(0) != nullptr ? setup.constant(0)->as<Interval>() : Interval{};
    if (width.months == 0 && width.length_in_micros() > 0 && width.length_in_micros() < kNear)
      length = static_cast<int64_t>(width.length_in_micros());
    is_of_months = width.months > 0 && width.days == 0 && width.micros == 0;
    reciprocal = 1 / static_cast<double>(std::max<int64_t>(length, 1));
  }

  [[gnu::always_inline]] Checked<int64_t> call(const Interval& width, int64_t time) {
    if (is_of_months && time > -2 * kNear && time < 2 * kNear) {
      const auto start_for = [&](int32_t day) {
        const Checked<int64_t> start = in_general(width, day * kMicrosPerDay);
        return start.failed() ? kInfiniteTimestamp : start.value;
      };
      const int64_t start = by_day.get(timestamp_to_date(time), start_for);
      return start != kInfiniteTimestamp ? Checked<int64_t>(start) : kTimeOutOfRange;
    }
    if (length == 0 || time <= kFirstMondayOf2000 - kNear || time >= kFirstMondayOf2000 + kNear) [[unlikely]]
      return in_general(width, time);
    // A DOUBLE holds the distance exactly, so the quotient is at most one too high or too low.
    const int64_t since = time - kFirstMondayOf2000;
    int64_t past = since - static_cast<int64_t>(std::floor(static_cast<double>(since) * reciprocal)) * length;
    past += past < 0 ? length : past >= length ? -length : 0;
    return time - past;
  }

  [[gnu::noinline]] static Checked<int64_t> in_general(const Interval& width, int64_t time) {
    return bucket_start(width, time, std::nullopt);
  }

  static constexpr int64_t kNear = int64_t{1} << 51;  // 71 years.
  int64_t length = 0;                                 // If the width is a constant of days and time.
  double reciprocal = 1;
  bool is_of_months = false;  // Whether the width is a constant of those.
  DayCache<int64_t> by_day;
};

/// A TIME counts as one on 1970-01-01.
ExprPtr bind_bucket_of_time(const CallRequest& request) {
  if (request.args.size() < 2 || request.type(1) != TypeId::kTime) return nullptr;
  std::vector<ExprPtr> args = request.args;
  for (ExprPtr& arg : args) {
    if (arg->type == TypeId::kTime)
      arg = request.factory.call(Role::kAdd, {make_constant(Value::from_integer(TypeId::kDate, 0)), arg});
  }
  return request.factory.cast(request.factory.call(request.name, std::move(args)), TypeId::kTime);
}

struct BucketFromOrigin {
  static Checked<int64_t> call(Interval width, int64_t time, int64_t origin) {
    return bucket_start(width, time, origin);
  }
};

struct BucketWithOffset {
  static Checked<int64_t> call(Interval width, int64_t time, Interval offset) {
    const std::optional<Interval> back = negate_interval(offset);
    const std::optional<int64_t> moved = back ? add_interval(time, *back) : std::nullopt;
    const Checked<int64_t> start = moved ? bucket_start(width, *moved, std::nullopt) : kTimeOutOfRange;
    if (start.failed()) return start;
    const std::optional<int64_t> result = add_interval(start.value, offset);
    return result ? Checked<int64_t>(*result) : kTimeOutOfRange;
  }
};

/// Days and months follow the zone's wall clock; shorter buckets all have one length.
struct BucketInZone {
  explicit BucketInZone(const CallSetup& setup) : zone(setup, 2) {}

  Checked<int64_t> call(Interval width, int64_t instant, Text name) {
    const TimeZone& named = zone.get(name, TimeZone::named);
    if (width.micros != 0) return bucket_start(width, instant, named.to_instant(kFirstMondayOf2000));
    if (!is_finite_timestamp(instant)) return instant;
    const std::optional<int64_t> wall = named.to_local(instant);
    const Checked<int64_t> start = wall ? bucket_start(width, *wall, std::nullopt) : kTimeOutOfRange;
    return start.failed() ? start : instant_of(start.value, named);
  }

  Compiled<TimeZone> zone;
};

ExprPtr bind_bucket_of_date(const CallRequest& request) {
  if (request.args.size() < 2 || request.type(1) != TypeId::kDate) return nullptr;
  if (request.args.size() > 2 && request.type(2) != TypeId::kDate && request.type(2) != TypeId::kInterval)
    return nullptr;
  std::vector<ExprPtr> args = request.args;
  args[1] = request.factory.cast(args[1], TypeId::kTimestamp);
  return request.factory.cast(request.factory.call(request.name, std::move(args)), TypeId::kDate);
}

struct LastDay {
  static constexpr FunctionDoc kDoc{"The last day of the month.", "last_day(DATE '2024-02-05')", "2024-02-29"};

  std::optional<Date> call(Date day) {
    const int32_t last = by_day.get(day.days, last_day_of);
    return last != kInfiniteDate ? std::optional(Date{last}) : std::nullopt;
  }

  [[gnu::noinline]] static int32_t last_day_of(int32_t day) {
    const CivilDate date = civil_from_days(day);
    const int64_t last = int64_t{day} + days_in_month(date.year, date.month) - date.day;
    return is_finite_date(day) && last < kInfiniteDate ? static_cast<int32_t>(last) : kInfiniteDate;
  }

  DayCache<int32_t> by_day;
};

ExprPtr bind_days_in_month(const CallRequest& request) {
  return request.factory.call("day", {request.factory.call("last_day", request.args)});
}

}  // namespace

void register_time_units(FunctionRegistry& registry) {
  using enum TypeId;
  Family family(registry, "Dates and times");
  family.add({"date_trunc", "datetrunc"},
             {"The start of the unit, such as `'hour'`, `'week'` or `'month'`, that a time falls in.",
              "date_trunc('month', DATE '2024-03-05')", "2024-03-01 00:00:00"},
             {kVarchar, kTimestamp}, kTimestamp, row_kernel<Truncate, int64_t>());
  family.add({"date_trunc"}, {}, {kVarchar, kTimestampTz}, kTimestampTz, row_kernel<Truncate, int64_t>());
  family.add({"date_trunc"}, {}, {kVarchar, kDate}, kTimestamp, row_kernel<Truncate, Date>());
  family.add<TruncateInterval>({"date_trunc"});
  family.add({"date_trunc"}, {}, bind_fixed_truncation);
  family.add<CountBoundariesOfDates>({"date_diff", "datediff"},
                                     {"How many boundaries of a unit lie between a start and an end.",
                                      "date_diff('year', DATE '2023-12-31', DATE '2024-01-01')", "1"});
  family.add({"date_diff"}, {}, bind_fixed_difference);
  family.add({"date_sub", "datesub"},
             {"How many whole units lie between a start and an end.",
              "date_sub('year', DATE '2023-12-31', DATE '2024-01-01')", "0"},
             {kVarchar, kTimestamp, kTimestamp}, kBigInt, row_kernel<CountWholeUnits>());
  for (const TypeId type : {kTimestamp, kTimestampTz, kTime})
    family.add({"date_diff"}, {}, {kVarchar, type, type}, kBigInt, row_kernel<CountBoundaries>());
  for (const TypeId type : {kTimestampTz, kTime})
    family.add({"date_sub"}, {}, {kVarchar, type, type}, kBigInt, row_kernel<CountWholeUnits>());
  family.add({"age"},
             {"An end, today by default, minus a start, in years, months and days.",
              "age(DATE '2024-03-10', DATE '2023-01-20')", "1 year 1 month 21 days"},
             bind_age_today);
  family.add({"time_bucket"},
             {"The start of the bucket of some width that a time falls in. Buckets count from Monday 2000-01-03, or "
              "2000-01-01 for months, in UTC; a third argument is another origin, an offset or a zone.",
              "time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-03-05 10:20:00')", "2024-03-05 10:15:00"},
             bind_bucket_of_date);
  for (const TypeId type : {kTimestamp, kTimestampTz}) {
    family.add({"age"}, {}, {type, type}, kInterval, row_kernel<Age>());
    family.add({"time_bucket"}, {}, {kInterval, type}, type, row_kernel<Bucket>());
    family.add({"time_bucket"}, {}, {kInterval, type, type}, type, row_kernel<BucketFromOrigin>());
    family.add({"time_bucket"}, {}, {kInterval, type, kInterval}, type, row_kernel<BucketWithOffset>());
  }
  family.add({"time_bucket"}, {}, bind_bucket_of_time);
  family.add({"time_bucket"}, {}, {kInterval, kTimestampTz, kVarchar}, kTimestampTz, row_kernel<BucketInZone>());
  family.add<LastDay>({"last_day"});
  family.add({"last_day"}, {}, bind_on_date_of_timestamp);
  family.add({"days_in_month"}, {"The number of days of the month.", "days_in_month(DATE '2024-02-05')", "29"},
             bind_days_in_month);
}

}  // namespace quern::scalar
