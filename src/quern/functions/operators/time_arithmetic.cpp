// + - * / on dates, times, timestamps and intervals.
#include "quern/expr/time_arithmetic.h"

#include <cmath>

#include "quern/expr/row_function.h"
#include "quern/expr/time/day_cache.h"

namespace quern {
namespace {

constexpr RowError kOutOfRange{ErrorCode::kOutOfRange, "Date or time out of range"};
constexpr RowError kInfinite{ErrorCode::kInvalidInput, "Infinite date or timestamp"};

template <typename T, typename From>
Checked<T> checked(const std::optional<From>& value) {
  if (!value) return kOutOfRange;
  return T{*value};
}

template <int kSign>
std::optional<Interval> with_sign(const Interval& interval) {
  return kSign > 0 ? interval : negate_interval(interval);
}

constexpr Role role_of_shift(int sign) { return sign > 0 ? Role::kAdd : Role::kSubtract; }

template <int kSign>
struct ShiftDate {
  static constexpr Role kRole = role_of_shift(kSign);

  static Checked<Date> call(Date date, int64_t days) {
    if (!is_finite_date(date.days)) return date;
    const int64_t result = date.days + kSign * std::clamp<int64_t>(days, -(int64_t{1} << 32), int64_t{1} << 32);
    if (result <= -kInfiniteDate || result >= kInfiniteDate) return kOutOfRange;
    return Date{static_cast<int32_t>(result)};
  }
};

template <int kSign>
Checked<Timestamp> shift_timestamp(Timestamp timestamp, const Interval& interval) {
  const std::optional<Interval> shift = with_sign<kSign>(interval);
  return checked<Timestamp>(shift ? add_interval(timestamp.micros, *shift) : std::nullopt);
}

template <int kSign>
struct ShiftTimestamp {
  static constexpr Role kRole = role_of_shift(kSign);

  explicit ShiftTimestamp(const CallSetup& setup) : is_constant(setup.constant(1) != nullptr) {}

  Checked<Timestamp> call(Timestamp timestamp, const Interval& interval) {
    if (!is_constant || interval.months == INT32_MIN || !is_finite_timestamp(timestamp.micros))
      return shift_timestamp<kSign>(timestamp, interval);
    const auto days_in_months = [&](int32_t day) { return days_in_months_from(day, kSign * interval.months); };
    const int64_t days = kSign * int64_t{interval.days} +
                         (interval.months != 0 ? by_day.get(timestamp_to_date(timestamp.micros), days_in_months) : 0);
    return checked<Timestamp>(
        finite_timestamp(int128_t{days} * kMicrosPerDay + timestamp.micros + kSign * int128_t{interval.micros}));
  }

  bool is_constant;
  DayCache<int64_t> by_day;
};

template <int kSign>
struct ShiftNanos {
  static constexpr Role kRole = role_of_shift(kSign);

  static Checked<int64_t> call(int64_t nanos, const Interval& interval) {
    if (!is_finite_timestamp(nanos)) return nanos;
    const Checked<Timestamp> shifted = shift_timestamp<kSign>({floor_div(nanos, kNanosPerMicro)}, interval);
    if (shifted.failed()) return shifted.error;
    return checked<int64_t>(
        finite_timestamp(int128_t{shifted.value.micros} * kNanosPerMicro + floor_mod(nanos, kNanosPerMicro)));
  }
};

class InSessionZone {
 public:
  explicit InSessionZone(const CallSetup& setup) : zone_(TimeZone::named(setup.options.time_zone)) {}
  const TimeZone& zone() const { return zone_; }

 private:
  TimeZone zone_;
};

template <int kSign>
struct ShiftInstant : InSessionZone {
  static constexpr Role kRole = role_of_shift(kSign);

  explicit ShiftInstant(const CallSetup& setup) : InSessionZone(setup) {}

  Checked<TimestampTz> call(TimestampTz instant, const Interval& interval) const {
    const std::optional<Interval> shift = with_sign<kSign>(interval);
    return checked<TimestampTz>(shift ? add_interval(instant.micros, *shift, zone()) : std::nullopt);
  }
};

/// Wraps around midnight.
template <int kSign>
struct ShiftTime {
  static Time call(Time time, const Interval& interval) {
    return {floor_mod(time.micros + kSign * (interval.micros % kMicrosPerDay), kMicrosPerDay)};
  }
};

template <int kSign>
struct ShiftInterval {
  static Checked<Interval> call(const Interval& left, const Interval& right) {
    const int128_t sign = kSign;
    return checked<Interval>(checked_interval(left.months + sign * right.months, left.days + sign * right.days,
                                              left.micros + sign * right.micros));
  }
};

struct DateAtTime {
  static Checked<Timestamp> call(Date date, Time time) {
    const std::optional<int64_t> midnight = date_to_timestamp(date.days);
    return checked<Timestamp>(midnight ? add_interval(*midnight, {0, 0, time.micros}) : std::nullopt);
  }
};

struct DaysBetween {
  static Checked<int64_t> call(Date end, Date start) {
    if (!is_finite_date(end.days) || !is_finite_date(start.days)) return kInfinite;
    return int64_t{end.days} - start.days;
  }
};

struct TimestampDifference {
  static Checked<Interval> call(Timestamp end, Timestamp start) {
    if (!is_finite_timestamp(end.micros) || !is_finite_timestamp(start.micros)) return kInfinite;
    int64_t micros = 0;
    if (__builtin_sub_overflow(end.micros, start.micros, &micros)) return kOutOfRange;
    return Interval{0, static_cast<int32_t>(micros / kMicrosPerDay), micros % kMicrosPerDay};
  }
};

/// Whole days on the wall clock and then the time left, so that adding the result to the earlier gives the later.
struct InstantDifference : InSessionZone {
  explicit InstantDifference(const CallSetup& setup) : InSessionZone(setup) {}

  Checked<Interval> call(TimestampTz end, TimestampTz start) const {
    const Checked<Interval> elapsed = TimestampDifference::call({end.micros}, {start.micros});
    if (elapsed.failed() || zone().is_utc()) return elapsed;
    const int sign = end.micros < start.micros ? -1 : 1;
    const auto [earlier, later] = std::minmax(start.micros, end.micros);
    for (int32_t days = sign * elapsed.value.days + 1;; --days) {
      const std::optional<int64_t> reached = add_interval(earlier, {0, days, 0}, zone());
      if (reached && *reached <= later) return Interval{0, sign * days, sign * (later - *reached)};
    }
  }
};

struct NegateInterval {
  static Checked<Interval> call(const Interval& interval) { return checked<Interval>(negate_interval(interval)); }
};

struct TimeDifference {
  static Interval call(Time end, Time start) { return {0, 0, end.micros - start.micros}; }
};

struct MultiplyInterval {
  static Checked<Interval> call(const Interval& interval, int64_t count) {
    const int128_t factor = count;
    return checked<Interval>(
        checked_interval(interval.months * factor, interval.days * factor, interval.micros * factor));
  }
};

/// From parts that have been scaled. Fractions of a month spill into days, and those of a day into the time.
[[gnu::always_inline]] inline Checked<Interval> spill_fractions(double months, double days, double micros) {
  constexpr double kLimit = 0x1p62;
  if (!(std::fabs(months) < kLimit && std::fabs(days) < kLimit && std::fabs(micros) < 2 * kLimit)) return kOutOfRange;
  const auto to_millionths = [](double value) { return std::nearbyint(value * 1e6) / 1e6; };
  const double spilled_days = months == 0 ? 0 : to_millionths((months - std::trunc(months)) * 30);
  const double day_fraction = (days - std::trunc(days)) + (spilled_days - std::trunc(spilled_days));
  const auto spilled_micros = static_cast<int64_t>(std::nearbyint(day_fraction * kMicrosPerDay));
  return checked<Interval>(
      checked_interval(static_cast<int64_t>(months),
                       static_cast<int64_t>(days) + static_cast<int64_t>(spilled_days) + spilled_micros / kMicrosPerDay,
                       int128_t{static_cast<int64_t>(std::nearbyint(micros))} + spilled_micros % kMicrosPerDay));
}

struct ScaleInterval {
  static Checked<Interval> call(const Interval& interval, double factor) {
    return spill_fractions(interval.months * factor, interval.days * factor,
                           static_cast<double>(interval.micros) * factor);
  }
};

struct DivideInterval {
  static Checked<Interval> call(const Interval& interval, double divisor) {
    if (divisor == 0) return RowError{ErrorCode::kInvalidInput, "Division by zero"};
    return spill_fractions(interval.months / divisor, interval.days / divisor,
                           static_cast<double>(interval.micros) / divisor);
  }
};

/// The overloads have the date or time first, and a product has its interval first.
ExprPtr bind_commuted(const CallRequest& request) {
  if (request.args.size() != 2) return nullptr;
  const auto rank = [](const Type& type) {
    if (type == TypeId::kDate || type.is_timestamp()) return 3;
    return type == TypeId::kTime ? 2 : type == TypeId::kInterval ? 1 : 0;
  };
  if (rank(request.type(0)) >= rank(request.type(1))) return nullptr;
  return request.factory.call(request.name, {request.args[1], request.args[0]});
}

template <int kSign>
void register_shifts(FunctionRegistry& registry, std::string_view name) {
  registry.add<ShiftDate<kSign>>(name);
  registry.add<ShiftTimestamp<kSign>>(name);
  registry.add(name, {}, {TypeId::kTimestampNs, TypeId::kInterval}, TypeId::kTimestampNs,
               row_kernel<ShiftNanos<kSign>>());
  registry.add<ShiftInstant<kSign>>(name);
  registry.add<ShiftTime<kSign>>(name);
  registry.add<ShiftInterval<kSign>>(name);
}

}  // namespace

void register_time_arithmetic(FunctionRegistry& registry) {
  register_shifts<1>(registry, "+");
  registry.add<DateAtTime>("+");
  registry.add_binder("+", {}, bind_commuted);
  register_shifts<-1>(registry, "-");
  registry.add<DaysBetween>("-");
  registry.add<TimestampDifference>("-");
  registry.add<InstantDifference>("-");
  registry.add<TimeDifference>("-");
  registry.add<NegateInterval>("-");
  registry.add<MultiplyInterval>("*");
  registry.add<ScaleInterval>("*");
  registry.add_binder("*", {}, bind_commuted);
  registry.add<DivideInterval>("/");
}

}  // namespace quern
