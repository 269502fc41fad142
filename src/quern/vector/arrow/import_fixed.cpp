// Arrow arrays of values of a fixed width, as vectors.
#include <algorithm>

#include "quern/base/unpack_bits.h"
#include "quern/vector/arrow/slice.h"
#include "quern/vector/calendar.h"

namespace quern::arrow_layout {
namespace {

struct Int256 {
  int128_t low;
  int128_t high;
};

struct DayMilli {
  int32_t days;
  int32_t millis;
};

MutableVectorPtr wrap(const Slice& slice, Buffer values) {
  return Vector::flat(slice.field.type, slice.count, std::move(values), slice.validity);
}

/// `reject` throws for a value that `convert` returned false for.
template <typename From, typename To, typename Convert, typename Reject>
MutableVectorPtr convert_all(const Slice& slice, Convert convert, Reject reject) {
  const Buffer from = slice.values(0, sizeof(From));
  Buffer to = Buffer::of<To>(slice.count, slice.pool);
  const size_t row = convert_checked(from.as<From>(), slice.count, slice.validity.as<uint64_t>(), to.as<To>(), convert);
  if (row < slice.count) reject(from.as<From>()[row]);
  return wrap(slice, std::move(to));
}

template <typename From, typename To, typename Map>
MutableVectorPtr map_all(const Slice& slice, Map map) {
  const auto convert = [=](const From& from, To& to) {
    to = map(from);
    return true;
  };
  return convert_all<From, To>(slice, convert, [](const From&) {});
}

VectorPtr convert_booleans(const Slice& slice) {
  const Buffer packed = slice.bitmap(slice.data.buffers[0]);
  Buffer bytes = Buffer::allocate(slice.count, slice.pool);
  unpack_bits(packed.data(), slice.count, bytes.data());
  return wrap(slice, std::move(bytes));
}

[[noreturn]] void reject_decimal(const Slice& slice) {
  fail(ErrorCode::kOutOfRange, "a decimal has more digits than {} holds", slice.field.type.to_string());
}

template <typename From, typename To>
VectorPtr convert_decimals(const Slice& slice) {
  const int shift = std::max(-slice.field.scale, 0);
  const auto factor = static_cast<To>(kPowersOfTen[shift]);
  const auto limit = static_cast<To>(kPowersOfTen[slice.field.type.precision() - shift]);
  const auto reject = [&](const From&) { reject_decimal(slice); };
  const auto narrow = [=](const From& from, To& to) {
    if constexpr (std::is_same_v<From, Int256>) {
      to = static_cast<To>(from.low);
      return (from.high == from.low >> 127) & (to == from.low) & (to < limit) & (to > -limit);
    } else if constexpr (sizeof(From) > sizeof(To)) {  // In 64-bit halves, which vectorizes.
      const auto* halves = reinterpret_cast<const char*>(&from);
      to = load_unaligned<int64_t>(halves);
      return (load_unaligned<int64_t>(halves + 8) == to >> 63) & (to < limit) & (to > -limit);
    } else {
      to = from;
      return (to < limit) & (to > -limit);
    }
  };
  if (shift == 0) return convert_all<From, To>(slice, narrow, reject);
  return convert_all<From, To>(
      slice, [=](const From& from, To& to) { return narrow(from, to) && !__builtin_mul_overflow(to, factor, &to); },
      reject);
}

template <typename To>
VectorPtr convert_decimals_to(const Slice& slice) {
  switch (slice.field.width) {
    case 4:
      return convert_decimals<int32_t, To>(slice);
    case 8:
      return convert_decimals<int64_t, To>(slice);
    case 16:
      return convert_decimals<int128_t, To>(slice);
    default:
      return convert_decimals<Int256, To>(slice);
  }
}

VectorPtr convert_millisecond_dates(const Slice& slice) {
  constexpr int64_t kMillisPerDay = kMicrosPerDay / 1000;
  const auto convert = [](int64_t millis, int32_t& days) {
    days = static_cast<int32_t>(millis / kMillisPerDay);
    return days * kMillisPerDay == millis && days != INT32_MIN;
  };
  return convert_all<int64_t, int32_t>(slice, convert, [](int64_t millis) {
    fail(ErrorCode::kConversion, "a date of {} milliseconds is not a whole day in the range of DATE", millis);
  });
}

[[noreturn]] void reject_ticks(const Slice& slice, int64_t ticks) {
  const bool is_nanos = slice.field.unit == ArrowUnit::kNano || slice.field.kind == ArrowKind::kInterval;
  if (is_nanos && ticks % kNanosPerMicro != 0 && !slice.options.truncates_nanoseconds) {
    fail(ErrorCode::kConversion,
         "a value has nanoseconds, but {} holds only microseconds. To drop them, use truncate_nanoseconds = true",
         slice.field.type.to_string());
  }
  fail(ErrorCode::kOutOfRange, "the value {} is out of range for {}", ticks, slice.field.type.to_string());
}

/// Gives `finish` the microseconds of each time, timestamp or duration.
template <typename From, typename To, typename Finish>
VectorPtr convert_ticks(const Slice& slice, Finish finish) {
  const auto reject = [&](int64_t ticks) { reject_ticks(slice, ticks); };
  const bool keeps_infinity = slice.field.kind == ArrowKind::kTimestamp;
  const auto run = [&](auto to_micros) {
    const auto convert = [=](int64_t ticks, To& to) {
      int64_t micros = ticks;
      const bool fits = (keeps_infinity && is_infinite_timestamp(ticks)) || to_micros(ticks, micros);
      return finish(micros, to) && fits;
    };
    return convert_all<From, To>(slice, convert, reject);
  };
  if (slice.field.unit == ArrowUnit::kNano) {
    return run([truncates = slice.options.truncates_nanoseconds](int64_t ticks, int64_t& micros) {
      return rescale(ticks, kNanosPerMicro, 1, truncates, micros);
    });
  }
  return run([factor = kMicrosPerSecond / ticks_per_second(slice.field.unit)](int64_t ticks, int64_t& micros) {
    return !__builtin_mul_overflow(ticks, factor, &micros);
  });
}

VectorPtr convert_times(const Slice& slice) {
  const auto finish = [](int64_t micros, int64_t& to) {
    to = micros;
    return micros >= 0 && micros <= kMicrosPerDay;
  };
  return slice.field.width == 4 ? convert_ticks<int32_t, int64_t>(slice, finish)
                                : convert_ticks<int64_t, int64_t>(slice, finish);
}

VectorPtr convert_intervals(const Slice& slice) {
  if (slice.field.width == 4) return map_all<int32_t, Interval>(slice, [](int32_t months) { return Interval{months}; });
  if (slice.field.width == 8) {
    return map_all<DayMilli, Interval>(slice, [](DayMilli from) {
      return Interval{0, from.days, int64_t{from.millis} * 1000};
    });
  }
  const auto convert = [truncates = slice.options.truncates_nanoseconds](const MonthDayNano& from, Interval& to) {
    to = {from.months, from.days};
    return rescale(from.nanos, kNanosPerMicro, 1, truncates, to.micros);
  };
  return convert_all<MonthDayNano, Interval>(slice, convert,
                                             [&](const MonthDayNano& from) { reject_ticks(slice, from.nanos); });
}

}  // namespace

VectorPtr convert_fixed(const Slice& slice) {
  const ArrowField& field = slice.field;
  switch (field.kind) {
    case ArrowKind::kBoolean:
      return convert_booleans(slice);
    case ArrowKind::kSigned:
      if (field.type != TypeId::kBoolean) break;
      return map_all<uint8_t, uint8_t>(slice, [](uint8_t byte) { return byte != 0; });
    case ArrowKind::kFloat:
      if (field.width != 2) break;
      return map_all<_Float16, float>(slice, [](const _Float16& half) { return static_cast<float>(half); });
    case ArrowKind::kDecimal:
      return field.type.storage() == Storage::kInt64 ? convert_decimals_to<int64_t>(slice)
                                                     : convert_decimals_to<int128_t>(slice);
    case ArrowKind::kDate:
      if (field.width == 4) break;
      return convert_millisecond_dates(slice);
    case ArrowKind::kTime:
      return convert_times(slice);
    case ArrowKind::kTimestamp:
      if (field.type != TypeId::kTimestampTz || field.unit == ArrowUnit::kMicro) break;
      return convert_ticks<int64_t, int64_t>(slice, [](int64_t micros, int64_t& to) {
        to = micros;
        return true;
      });
    case ArrowKind::kDuration:
      return convert_ticks<int64_t, Interval>(slice, [](int64_t micros, Interval& to) {
        to = {0, 0, micros};
        return true;
      });
    case ArrowKind::kInterval:
      return convert_intervals(slice);
    case ArrowKind::kFixedBinary:
      return map_all<uint128_t, uint128_t>(slice, swap_bytes);
    default:
      break;
  }
  return wrap(slice, slice.values(0, field.width));
}

}  // namespace quern::arrow_layout
