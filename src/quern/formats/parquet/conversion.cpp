#include "quern/formats/parquet/conversion.h"

#include <algorithm>
#include <cmath>

#include "quern/vector/calendar.h"
#include "quern/vector/storage.h"

namespace quern::parquet {
namespace {

constexpr int64_t kThousand = 1000;

/// out[i] = convert(address of value i)
template <typename Convert>
void convert_each(StoredValues stored, void* out, const Convert& convert) {
  auto* __restrict values = static_cast<decltype(convert(stored.data))*>(out);
  for (size_t i = 0; i < stored.count; ++i) values[i] = convert(stored.data + i * stored.width);
}

int64_t load_integer(const uint8_t* value, size_t width) {
  return width == sizeof(int32_t) ? load_unaligned<int32_t>(value) : load_unaligned<int64_t>(value);
}

int64_t millis_to_micros(int64_t millis) {
  int64_t micros = millis;
  if (!is_infinite_timestamp(millis) && __builtin_mul_overflow(millis, kThousand, &micros)) {
    fail(ErrorCode::kOutOfRange, "a timestamp of {} milliseconds is out of range", millis);
  }
  return micros;
}

int64_t nanos_to_micros(int64_t nanos, bool truncates) {
  if (is_infinite_timestamp(nanos)) return nanos;
  if (nanos % kThousand != 0 && !truncates) {
    fail(ErrorCode::kConversion,
         "a value has nanoseconds, but the column's type holds only microseconds. To drop them, use "
         "read_parquet(..., truncate_nanoseconds = true)");
  }
  return floor_div(nanos, kThousand);
}

/// Nanoseconds of the day, then the Julian day. Sums wrap around, as they did when Spark wrote far dates.
int64_t int96_to_micros(const uint8_t* value, bool truncates) {
  constexpr uint64_t kJulianEpoch = 2'440'588;
  const uint64_t days = load_unaligned<int32_t>(value + 8) - kJulianEpoch;
  return static_cast<int64_t>(days * kMicrosPerDay + nanos_to_micros(load_unaligned<int64_t>(value), truncates));
}

float half_to_float(uint16_t half) {
  const int exponent = half >> 10 & 0x1f;
  const int fraction = half & 0x3ff;
  const float magnitude = exponent == 0x1f ? (fraction == 0 ? INFINITY : NAN)
                                           : std::ldexp(static_cast<float>(fraction | (exponent != 0 ? 0x400 : 0)),
                                                        std::max(exponent, 1) - 25);
  return half >> 15 != 0 ? -magnitude : magnitude;
}

Interval to_interval(const uint8_t* value) {
  return {load_unaligned<int32_t>(value), load_unaligned<int32_t>(value + 4),
          int64_t{load_unaligned<uint32_t>(value + 8)} * kThousand};
}

/// Requires 1 <= width <= 8.
int64_t short_big_endian(const uint8_t* value, size_t width) {
  return static_cast<int64_t>(__builtin_bswap64(load_unaligned<uint64_t>(value))) >> (64 - 8 * width);
}

template <typename T>
T big_endian(const uint8_t* value, size_t width) {
  if (width <= sizeof(int64_t)) return width == 0 ? 0 : short_big_endian(value, width);
  const size_t excess = width - std::min(width, sizeof(int128_t));
  const auto high = static_cast<uint128_t>(short_big_endian(value + excess, width - excess - 8));
  const auto wide = static_cast<int128_t>(high << 64 | __builtin_bswap64(load_unaligned<uint64_t>(value + width - 8)));
  if (static_cast<T>(wide) != wide || std::count(value, value + excess, wide < 0 ? 0xff : 0) != excess) {
    damaged("a decimal has more digits than its type");
  }
  return static_cast<T>(wide);
}

void convert_big_endian(StoredValues stored, size_t out_width, void* out) {
  const size_t width = stored.width;
  if (out_width == sizeof(int128_t)) {
    convert_each(stored, out, [=](const uint8_t* value) { return big_endian<int128_t>(value, width); });
  } else if (width >= 1 && width <= sizeof(int64_t)) {
    convert_each(stored, out, [=](const uint8_t* value) { return short_big_endian(value, width); });
  } else {
    convert_each(stored, out, [=](const uint8_t* value) { return big_endian<int64_t>(value, width); });
  }
}

void resize_integers(StoredValues stored, size_t out_width, void* out) {
  visit_width(out_width, [&]<typename T>() {
    if (stored.width == sizeof(int32_t)) {  // Spelled out, so that the usual case is vectorized.
      convert_each({stored.data, sizeof(int32_t), stored.count}, out,
                   [](const uint8_t* value) { return static_cast<T>(load_unaligned<int32_t>(value)); });
    } else {
      convert_each(stored, out, [](const uint8_t* value) { return static_cast<T>(load_unaligned<int64_t>(value)); });
    }
  });
}

}  // namespace

void convert_values(const Leaf& leaf, StoredValues stored, bool truncates_nanoseconds, void* out) {
  const size_t width = stored.width;
  const auto each = [&](const auto& convert) { convert_each(stored, out, convert); };
  switch (leaf.conversion) {
    case Conversion::kNone:
      std::copy_n(stored.data, stored.count * width, static_cast<uint8_t*>(out));
      return;
    case Conversion::kResize:
      return resize_integers(stored, storage_width(leaf.type.storage()), out);
    case Conversion::kMillisToMicros:
      return each([=](const uint8_t* value) { return millis_to_micros(load_integer(value, width)); });
    case Conversion::kNanosToMicros:
      return each(
          [=](const uint8_t* value) { return nanos_to_micros(load_integer(value, width), truncates_nanoseconds); });
    case Conversion::kInt96:
      return each([=](const uint8_t* value) { return int96_to_micros(value, truncates_nanoseconds); });
    case Conversion::kBigEndian:
      return convert_big_endian(stored, storage_width(leaf.type.storage()), out);
    case Conversion::kFloat16:
      return each([](const uint8_t* value) { return half_to_float(load_unaligned<uint16_t>(value)); });
    case Conversion::kInterval:
      return each(to_interval);
    case Conversion::kBytes:
      return each(
          [=](const uint8_t* value) { return StringRef::from_padded(reinterpret_cast<const char*>(value), width); });
  }
}

}  // namespace quern::parquet
