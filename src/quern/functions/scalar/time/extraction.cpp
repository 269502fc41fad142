// date_part, and the functions that are named for one part.
#include <algorithm>

#include "quern/expr/arithmetic_kernels.h"
#include "quern/expr/cast.h"
#include "quern/expr/time/day_cache.h"
#include "quern/functions/scalar/row_access.h"
#include "quern/functions/scalar/time/wall_clock.h"
#include "quern/vector/calendar.h"
#include "quern/vector/vector_ops.h"

namespace quern::scalar {
namespace {

using enum DatePart;

/// Centuries and millennia start with year 1, and there is no number 0.
constexpr int32_t count_from_one(int32_t year, int32_t length) {
  return year > 0 ? (year - 1) / length + 1 : year / length - 1;
}

[[gnu::noinline]] int32_t part_of_date(DatePart part, int32_t days) {
  const CivilDate date = civil_from_days(days);
  switch (part) {
    case kMillennium:
      return count_from_one(date.year, 1000);
    case kCentury:
      return count_from_one(date.year, 100);
    case kDecade:
      return date.year / 10;
    case kYear:
      return date.year;
    case kQuarter:
      return (date.month + 2) / 3;
    case kMonth:
      return date.month;
    case kEra:
      return date.year > 0 ? 1 : 0;
    case kIsoYear:
      return iso_week(days).year;
    case kYearWeek: {
      const IsoWeek iso = iso_week(days);
      return iso.year * 100 + (iso.year > 0 ? iso.week : -iso.week);
    }
    case kWeek:
      return iso_week(days).week;
    case kDay:
      return date.day;
    case kDayOfWeek:
      return day_of_week(days);
    case kIsoDayOfWeek:
      return days_since_monday(days) + 1;
    default:
      return day_of_year(date);
  }
}

/// A part of the time of day counts units within a longer one. The parts below a minute include the seconds.
struct ClockPart {
  explicit ClockPart(DatePart part)
      : within(part == kHour     ? kMicrosPerDay
               : part == kMinute ? kMicrosPerHour
                                 : kMicrosPerMinute),
        unit(part == kNanosecond ? 1 : unit_length(part).micros),
        factor(part == kNanosecond ? kNanosPerMicro : 1) {}

  int64_t within;
  int64_t unit;
  int64_t factor;
};

/// Between these days every fourth year is a leap year.
constexpr Bounds kRegularDays{days_from_civil({1900, 3, 1}), days_from_civil({2100, 2, 28})};

/// For days within kRegularDays, in few enough steps that SIMD beats looking them up.
template <DatePart kPart>
void parts_of_regular_dates(const int32_t* __restrict days, size_t size, int64_t* __restrict out) {
  for (size_t row = 0; row < size; ++row) {
    const uint32_t quarter_days = (static_cast<uint32_t>(days[row]) - static_cast<uint32_t>(kRegularDays.min)) * 4 + 3;
    const uint32_t since_march = quarter_days % 1461 / 4;
    const uint32_t place = since_march * 2141 + 197'913;  // Its high half is the month, from 3 to 14.
    const uint32_t wraps = since_march >= 306 ? 1 : 0;
    const uint32_t month = (place >> 16) - wraps * 12;
    out[row] = kPart == kYear      ? 1900 + quarter_days / 1461 + wraps
               : kPart == kMonth   ? month
               : kPart == kQuarter ? (month + 2) / 3
                                   : (place & 0xFFFF) / 2141 + 1;
  }
}

/// Null for the other parts.
auto reader_of_regular_dates(DatePart part) {
  return part == kYear      ? parts_of_regular_dates<kYear>
         : part == kQuarter ? parts_of_regular_dates<kQuarter>
         : part == kMonth   ? parts_of_regular_dates<kMonth>
         : part == kDay     ? parts_of_regular_dates<kDay>
                            : nullptr;
}

/// For the parts of a date.
int64_t part_of_interval(DatePart part, const Interval& interval) {
  if (part == kDay) return interval.days;
  if (part == kMonth) return interval.months % 12;
  if (part == kQuarter) return interval.months % 12 / 3 + 1;
  return interval.months / unit_length(part).months;
}

bool has_part(const Type& type, DatePart part) {
  if (type == TypeId::kTime) return !is_part_of_date(part) && part != kJulian;
  if (type == TypeId::kInterval) return part <= kMonth || part == kDay || is_part_of_time(part) || part == kEpoch;
  return true;
}

std::optional<Bounds> bounds_of_part(DatePart part, std::optional<Bounds> days) {
  switch (part) {
    case kYear:
      if (!days) return std::nullopt;
      return Bounds{civil_from_days(static_cast<int32_t>(days->min)).year,
                    civil_from_days(static_cast<int32_t>(days->max)).year};
    case kQuarter:
      return Bounds{1, 4};
    case kMonth:
      return Bounds{1, 12};
    case kWeek:
      return Bounds{1, 53};
    case kDay:
      return Bounds{1, 31};
    case kDayOfWeek:
    case kIsoDayOfWeek:
      return Bounds{0, 7};
    case kDayOfYear:
      return Bounds{1, 366};
    case kHour:
      return Bounds{0, 24};
    case kMinute:
    case kSecond:
      return Bounds{0, 59};
    default:
      return std::nullopt;
  }
}

struct PartFunction {
  std::string_view name;
  DatePart part;
  FunctionDoc doc;
};

constexpr PartFunction kPartFunctions[] = {
    {"year", kYear, {"The year.", "year(DATE '2024-03-05')", "2024"}},
    {"quarter", kQuarter, {"The quarter, from 1 to 4.", "quarter(DATE '2024-08-05')", "3"}},
    {"month", kMonth, {"The month, from 1 to 12.", "month(DATE '2024-03-05')", "3"}},
    {"week", kWeek, {"The ISO week, from 1 to 53.", "week(DATE '2021-01-03')", "53"}},
    {"day", kDay, {"The day of the month.", "day(DATE '2024-03-05')", "5"}},
    {"dayofweek", kDayOfWeek, {"The day of the week, from 0 for Sunday.", "dayofweek(DATE '2024-03-03')", "0"}},
    {"isodow", kIsoDayOfWeek, {"The day of the week, from 1 for Monday.", "isodow(DATE '2024-03-03')", "7"}},
    {"dayofyear", kDayOfYear, {"The day of the year, from 1.", "dayofyear(DATE '2024-03-05')", "65"}},
    {"isoyear", kIsoYear, {"The year that the ISO week belongs to.", "isoyear(DATE '2021-01-03')", "2020"}},
    {"yearweek", kYearWeek, {"The ISO year and week as one number.", "yearweek(DATE '2021-01-03')", "202053"}},
    {"decade", kDecade, {"The year divided by 10.", "decade(DATE '2024-03-05')", "202"}},
    {"century", kCentury, {"The century.", "century(DATE '2000-12-31')", "20"}},
    {"millennium", kMillennium, {"The millennium.", "millennium(DATE '2001-01-01')", "3"}},
    {"era", kEra, {"1 for AD and 0 for BC.", "era(DATE '2024-03-05')", "1"}},
    {"hour", kHour, {"The hour.", "hour(TIME '14:30:15')", "14"}},
    {"minute", kMinute, {"The minute.", "minute(TIME '14:30:15')", "30"}},
    {"second", kSecond, {"The whole seconds.", "second(TIME '14:30:15.5')", "15"}},
    {"millisecond",
     kMillisecond,
     {"The milliseconds since the minute began.", "millisecond(TIME '14:30:15.5')", "15500"}},
    {"microsecond",
     kMicrosecond,
     {"The microseconds since the minute began.", "microsecond(TIME '14:30:15.5')", "15500000"}},
    {"nanosecond",
     kNanosecond,
     {"The nanoseconds since the minute began.", "nanosecond(TIME '14:30:01')", "1000000000"}},
    {"epoch",
     kEpoch,
     {"The seconds since 1970, or the length of an interval in seconds.", "epoch(TIMESTAMP '1970-01-02 00:00:00.5')",
      "86400.5"}},
    {"julian",
     kJulian,
     {"The Julian day, with the time since midnight as its fraction.", "julian(DATE '2020-01-01')", "2458850.0"}},
    {"timezone", kTimezone},
    {"timezone_hour",
     kTimezoneHour,
     {"The hours of the offset from UTC in the session's zone.", "timezone_hour(now())", "0"}},
    {"timezone_minute", kTimezoneMinute, {"The minutes of that offset.", "timezone_minute(now())", "0"}},
};

Type type_of_part(DatePart part) { return part == kEpoch || part == kJulian ? TypeId::kDouble : TypeId::kBigInt; }

constexpr double kJulianDayOf1970 = 2'440'588;

/// Takes one part of a flat vector. Infinite dates and timestamps give NULL.
class PartReader {
 public:
  PartReader(const VectorPtr& times, const TimeZone& zone, MemoryPool& pool)
      : owner_(times),
        times_(*times),
        type_(times->type().id()),
        size_(times->size()),
        zone_(zone),
        pool_(pool),
        bounds_(type_ == TypeId::kInterval ? std::nullopt : measure_bounds(times)) {}

  /// `cache` is for this part alone.
  VectorPtr read(DatePart part, DayCache<int32_t>& cache) const {
    const MutableVectorPtr result = Vector::flat(type_of_part(part), size_, pool_);
    if (part == kEpoch || part == kJulian) {
      double* out = result->mutable_values<double>();
      if (part == kEpoch && times_.type().storage() == Storage::kInt64) {
        divide_as_doubles(times_.values<int64_t>(), size_, type_ == TypeId::kTimestampNs ? 1e9 : 1e6, out);
      } else if (type_ == TypeId::kDate) {
        const double first = part == kEpoch ? 0 : kJulianDayOf1970;
        const double per_day = part == kEpoch ? kSecondsPerDay : 1;
        std::transform(times_.values<int32_t>(), times_.values<int32_t>() + size_, out,
                       [=](int32_t days) { return first + days * per_day; });
      } else {
        for (size_t row = 0; row < size_; ++row) out[row] = part == kEpoch ? epoch_of_interval(row) : julian(row);
      }
    } else {
      read_whole(part, result->mutable_values<int64_t>(), cache);
      if (type_ != TypeId::kInterval) result->set_bounds(bounds_of_part(part, bounds_of_days()));
    }
    result->set_validity(times_.validity_buffer());
    if (type_ != TypeId::kInterval && !is_known_finite()) {
      for (size_t row = 0; row < size_; ++row) {
        if (!is_finite(ticks(row))) result->set_null(row, pool_);
      }
    }
    return result;
  }

 private:
  int64_t ticks(size_t row) const {
    return type_ == TypeId::kDate ? times_.values<int32_t>()[row] : times_.values<int64_t>()[row];
  }
  bool is_finite(int64_t value) const {
    return type_ == TypeId::kDate ? is_finite_date(static_cast<int32_t>(value)) : is_finite_timestamp(value);
  }
  bool is_known_finite() const { return bounds_ && is_finite(bounds_->min) && is_finite(bounds_->max); }

  DayAndTime split(int64_t value) const {
    if (type_ == TypeId::kDate) return {static_cast<int32_t>(value), 0};
    if (type_ == TypeId::kTime) return {0, value};
    return wall_time(type_ == TypeId::kTimestampNs ? floor_div(value, kNanosPerMicro) : value, zone_);
  }

  std::optional<Bounds> bounds_of_days() const {
    if (!is_known_finite()) return std::nullopt;
    const int slack = zone_.is_utc() ? 0 : 1;  // A wall clock can go back.
    return Bounds{split(bounds_->min).days - slack, split(bounds_->max).days + slack};
  }

  void read_whole(DatePart part, int64_t* out, DayCache<int32_t>& cache) const {
    if (part == kNanosecond && type_ == TypeId::kTimestampNs) {
      floor_remainders(times_.values<int64_t>(), size_, 60 * kNanosPerSecond, out);
    } else if (is_part_of_time(part) && type_ != TypeId::kDate) {
      read_clock_part(part, out);
    } else if (type_ == TypeId::kInterval) {
      for (size_t row = 0; row < size_; ++row) out[row] = part_of_interval(part, times_.values<Interval>()[row]);
    } else if (is_part_of_date(part)) {
      read_date_part(part, out, cache);
    } else if (zone_.is_utc()) {  // The time of a DATE, or an offset.
      std::fill_n(out, size_, 0);
    } else {
      for (size_t row = 0; row < size_; ++row) {
        const int32_t offset = times_.is_null(row) ? 0 : offset_in(zone_, ticks(row));
        out[row] = part == kTimezoneHour ? offset / 3600 : part == kTimezoneMinute ? offset / 60 % 60 : offset;
      }
    }
  }

  void read_clock_part(DatePart part, int64_t* out) const {
    const ClockPart clock(part);
    PoolArray<int64_t> within(pool_, size_);
    const int64_t* micros = times_.values<int64_t>();
    if (type_ == TypeId::kInterval) {  // Its hours have no end, and its parts have its sign.
      for (size_t row = 0; row < size_; ++row) {
        const int64_t all = times_.values<Interval>()[row].micros;
        within[row] = part == kHour ? all : part == kMinute ? all % kMicrosPerHour : all % kMicrosPerMinute;
      }
    } else if (type_ == TypeId::kTime && part == kHour) {  // It may be 24.
      std::copy_n(micros, size_, within.data());
    } else {
      if (type_ == TypeId::kTimestampNs || !zone_.is_utc()) {
        for_each_time([&](size_t row, DayAndTime time) { out[row] = time.micros; });
        micros = out;
      }
      floor_remainders(micros, size_, clock.within, within.data());
    }
    clock.factor > 1
        ? compute_unchecked(Operation::kMultiply, Storage::kInt64, {within.data()}, {&clock.factor, true}, size_, out)
        : divide_rounding(within.data(), size_, clock.unit, Rounding::kTowardZero, out);
  }

  void read_date_part(DatePart part, int64_t* __restrict out, DayCache<int32_t>& cache) const {
    const VectorPtr dates = wall_dates();
    const auto read_regular = reader_of_regular_dates(part);
    if (const std::optional<Bounds> days = read_regular != nullptr ? bounds_of_days() : std::nullopt;
        days && days->min >= kRegularDays.min && days->max <= kRegularDays.max) {
      return read_regular(dates->values<int32_t>(), size_, out);
    }
    const auto compute = [part](int32_t day) { return part_of_date(part, day); };
    std::transform(dates->values<int32_t>(), dates->values<int32_t>() + size_, out,
                   [&](int32_t day) { return cache.get(day, compute); });
  }

  VectorPtr wall_dates() const {
    if (zone_.is_utc()) return cast_vector(owner_, TypeId::kDate, {.pool = pool_, .zone = zone_});
    const MutableVectorPtr dates = Vector::flat(TypeId::kDate, size_, pool_);
    for_each_time([days = dates->mutable_values<int32_t>()](size_t row, DayAndTime time) { days[row] = time.days; });
    return dates;
  }

  template <typename Visit>
  void for_each_time(Visit visit) const {
    const int64_t* times = times_.values<int64_t>();
    for (size_t row = 0, size = size_; row < size; ++row) {
      // Unlike split(), this takes no branch on whether the offset has changed.
      const std::optional<int64_t> local = type_ == TypeId::kTimestampTz ? zone_.to_local(times[row]) : std::nullopt;
      visit(row,
            local ? DayAndTime{static_cast<int32_t>(floor_div(*local, kMicrosPerDay)), floor_mod(*local, kMicrosPerDay)}
                  : split(times[row]));
    }
  }

  double epoch_of_interval(size_t row) const {
    const Interval& interval = times_.values<Interval>()[row];
    const int32_t years = interval.months / 12;
    return (years * 365.25 + interval.months % 12 * 30 + interval.days) * kSecondsPerDay +
           static_cast<double>(interval.micros) / 1e6;
  }

  double julian(size_t row) const {
    const DayAndTime time = times_.is_null(row) ? DayAndTime() : split(ticks(row));
    return static_cast<double>(time.micros) / kMicrosPerDay + (kJulianDayOf1970 + time.days);
  }

  VectorPtr owner_;
  const Vector& times_;
  TypeId type_;
  size_t size_;
  const TimeZone& zone_;
  MemoryPool& pool_;
  std::optional<Bounds> bounds_;
};

class PartKernel final : public ScalarKernel {
 public:
  explicit PartKernel(const CallSetup& setup)
      : part_(entry_named(kPartFunctions, setup.call.function->name).part),
        zone_(zone_for(setup.call.args[0]->type, setup)) {}

  VectorPtr apply(const KernelInput& input) override {
    const VectorPtr times = flatten(input.args[0], input.pool);
    return PartReader(times, zone_, input.pool).read(part_, cache_);
  }

 private:
  DatePart part_;
  TimeZone zone_;
  DayCache<int32_t> cache_;
};

/// date_part where the part differs from row to row: each one that occurs is read for the whole batch.
class VaryingPartKernel final : public ScalarKernel {
 public:
  explicit VaryingPartKernel(const CallSetup& setup)
      : part_(setup, 0), zone_(zone_for(setup.call.args[1]->type, setup)) {}

  VectorPtr apply(const KernelInput& input) override {
    const Arguments args(input);
    const VectorPtr times = flatten(input.args[1], input.pool);
    std::array<VectorPtr, std::size(kPartFunctions)> by_part;
    ColumnWriter<double> result(input.pool, input.size);
    for (size_t row = 0; row < input.size; ++row) {
      const Vector* values = nullptr;
      if (!args.has_null(row)) {
        const DatePart part = part_.get(args.text(0, row), parse_date_part);
        if (!has_part(times->type(), part))
          fail(ErrorCode::kInvalidInput, "{} has no part \"{}\"", times->type().to_string(), date_part_name(part));
        VectorPtr& known = by_part[static_cast<size_t>(part)];
        if (!known) known = PartReader(times, zone_, input.pool).read(part, caches_[static_cast<size_t>(part)]);
        values = known.get();
      }
      if (values == nullptr || values->is_null(row)) {
        result.add_null();
      } else {
        result.add(values->type() == TypeId::kDouble ? values->values<double>()[row]
                                                     : static_cast<double>(values->values<int64_t>()[row]));
      }
    }
    return result.finish(input.type());
  }

 private:
  Compiled<DatePart> part_;
  std::array<DayCache<int32_t>, std::size(kPartFunctions)> caches_;
  TimeZone zone_;
};

/// As a type that PartReader takes, or null.
ExprPtr time_argument(const CallRequest& request, size_t position) {
  for (const TypeId type :
       {TypeId::kDate, TypeId::kTime, TypeId::kTimestampNs, TypeId::kTimestampTz, TypeId::kInterval}) {
    if (request.type(position) == type) return request.args[position];
  }
  return request.coerced(position, TypeId::kTimestamp);
}

ExprPtr call_part(DatePart part, const ExprPtr& time) {
  if (!has_part(time->type, part))
    fail(ErrorCode::kBinder, "{} has no part \"{}\"", time->type.to_string(), date_part_name(part));
  const auto* function = std::find_if(std::begin(kPartFunctions), std::end(kPartFunctions),
                                      [&](const PartFunction& entry) { return entry.part == part; });
  const FunctionTraits traits{.role = part == kYear || part == kIsoYear ? Role::kPeriod : Role::kOther,
                              .can_fail = false};
  return make_call(function->name, {&make_kernel<PartKernel>, traits}, type_of_part(part), {time});
}

ExprPtr bind_part(const CallRequest& request) {
  const ExprPtr time = request.args.size() == 1 ? time_argument(request, 0) : nullptr;
  return time ? call_part(entry_named(kPartFunctions, request.name).part, time) : nullptr;
}

ExprPtr bind_several_parts(const CallRequest& request, const ExprPtr& time) {
  const Value parts = required_constant(request, 0, Type::list(TypeId::kVarchar));
  std::vector<ExprPtr> fields;
  std::vector<std::string> names;
  for (const Value& part : parts.children()) {
    names.push_back(part.to_string());
    fields.push_back(call_part(parse_date_part(names.back()), time));
  }
  const ExprPtr packed = request.factory.call("struct_pack", std::move(fields), std::move(names));
  return request.factory.case_when({request.factory.call(Role::kIsNotNull, {time}), packed});
}

ExprPtr bind_date_part(const CallRequest& request) {
  const ExprPtr time = request.args.size() == 2 ? time_argument(request, 1) : nullptr;
  if (!time) return nullptr;
  if (request.type(0) == TypeId::kList) return bind_several_parts(request, time);
  const ExprPtr part = request.coerced(0, TypeId::kVarchar);
  if (part && part->is_constant() && !part->value.is_null())
    return call_part(parse_date_part(part->value.bytes()), time);
  return bind_call(request, {&make_kernel<VaryingPartKernel>}, TypeId::kDouble, {part, time});
}

}  // namespace

void register_time_extraction(FunctionRegistry& registry) {
  Family family(registry, "Parts of dates and times");
  family.add({"date_part", "datepart"},
             {"A part of a date, time, timestamp or interval, by the name of one of the functions below; NULL of an "
              "infinite one. A list of names gives a struct. Also written `extract(part FROM x)`.",
              "date_part('month', DATE '2024-03-05')", "3"},
             bind_date_part);
  for (const PartFunction& function : kPartFunctions) family.add({function.name}, function.doc, bind_part);
  registry.add_alias("dayofmonth", "day");
  registry.add_alias("weekday", "dayofweek");
  registry.add_alias("weekofyear", "week");
}

}  // namespace quern::scalar
