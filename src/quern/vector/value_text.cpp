#include "quern/vector/value_text.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "quern/base/ascii.h"
#include "quern/base/byte_spellings.h"
#include "quern/base/hex_digits.h"
#include "quern/base/text.h"
#include "quern/vector/calendar.h"
#include "quern/vector/compare.h"
#include "quern/vector/logical_type.h"
#include "quern/vector/time_with_offset.h"

namespace quern {
namespace {

char* write(std::string_view text, char* out) { return std::copy(text.begin(), text.end(), out); }

constexpr uint64_t kZeros = 0x3030303030303030;
constexpr uint64_t kEightDigits = 100'000'000;

/// The two digits of each number below 100 that has 16 bits to itself, the first in the low byte.
uint64_t split_pairs(uint64_t pairs) {
  const uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
  return tens | (pairs - 10 * tens) << 8;
}

/// The digits of a number below kEightDigits, a byte each, in the order of text.
uint64_t split_digits(uint64_t value) {
  static constexpr auto kTriples = [] {
    std::array<uint32_t, 1000> triples{};
    for (uint32_t i = 0; i < triples.size(); ++i) triples[i] = i / 100 | i / 10 % 10 << 8 | i % 10 << 16;
    return triples;
  }();
  // Neither division waits for the other.
  const auto ones = static_cast<uint32_t>(value);
  const uint32_t thousands = ones / 1000;
  const uint32_t millions = ones / 1'000'000;
  return kTriples[millions] >> 8 | uint64_t{kTriples[thousands - 1000 * millions]} << 16 |
         uint64_t{kTriples[ones - 1000 * thousands]} << 40;
}

char* write_short_digits(uint64_t value, int width, char* out) {
  store_unaligned(out, (split_digits(value) | kZeros) >> 8 * (8 - width));
  return out + width;
}

/// Exactly `width` digits, which is at least one.
template <typename T>
char* write_digits(T value, int width, char* out) {
  if (width <= 8) return write_short_digits(static_cast<uint64_t>(value), width, out);
  out = write_digits(value / kEightDigits, width - 8, out);
  return write_short_digits(static_cast<uint64_t>(value % kEightDigits), 8, out);
}

/// Of a number below kEightDigits. What is written next waits for this, so it does not wait for the digits.
int count_digits(uint64_t value) {
  // By the highest bit: a count in the high half, to which the number carries if it has one more.
  static constexpr auto kAddends = [] {
    std::array<uint64_t, std::bit_width(kEightDigits)> addends{};
    uint64_t count = 1;
    for (size_t bit = 0; bit < addends.size(); ++bit) {
      if (int128_t{1} << bit >= kPowersOfTen[count]) ++count;
      addends[bit] = ((count + 1) << 32) - static_cast<uint64_t>(kPowersOfTen[count]);
    }
    return addends;
  }();
  return static_cast<int>((value + kAddends[std::bit_width(value | 1) - 1]) >> 32);
}

[[gnu::noinline]] char* write_long_word(uint64_t value, char* out) {
  return write_short_digits(value % kEightDigits, 8, write_unsigned(value / kEightDigits, out));
}

[[gnu::always_inline]] inline char* write_word(uint64_t value, char* out) {
  return value < kEightDigits ? write_short_digits(value, count_digits(value), out) : write_long_word(value, out);
}

/// A point and the `width` digits of a fraction, up to eight, but no zeros at their end except for the first digit.
char* write_fraction(uint64_t fraction, int width, char* out) {
  const uint64_t digits = split_digits(fraction) >> 8 * (8 - width);
  *out = '.';
  store_unaligned(out + 1, digits | kZeros);
  return out + 9 - std::countl_zero(digits | 1) / 8;
}

char* write_sign(bool is_negative, char* out) {
  *out = '-';
  return out + (is_negative ? 1 : 0);
}

uint128_t magnitude(int128_t value) { return value < 0 ? -static_cast<uint128_t>(value) : value; }

/// Hours, minutes, seconds, and the fraction without its trailing zeros.
char* write_clock(uint64_t seconds, uint64_t nanos, char* out) {
  const uint64_t hours = seconds / 3600;
  const auto in_hour = static_cast<uint32_t>(seconds % 3600);
  if (hours >= 100) out = write_word(hours / 100, out);
  const uint64_t digits = split_pairs(hours % 100 | in_hour / 60 << 16 | uint64_t{in_hour % 60} << 32);
  constexpr uint64_t kPattern = 0x30303a30303a3030;  // 00:00:00
  store_unaligned(out, (digits & 0xffff) | (digits & 0xffff0000) << 8 | digits >> 32 << 48 | kPattern);
  out += 8;
  if (nanos == 0) return out;
  if (nanos % 10 == 0) return write_fraction(nanos / 10, 8, out);
  return write_digits(nanos, 9, write(".", out));
}

char* write_micros(uint64_t micros, char* out) {
  return write_clock(micros / kMicrosPerSecond, micros % kMicrosPerSecond * 1000, out);
}

char* write_day(int32_t days, char* out) {
  const CivilDate date = civil_from_days(days);
  const auto year = static_cast<uint32_t>(date.year > 0 ? date.year : 1 - date.year);
  if (year >= 10'000) out = write_word(year / 10'000, out);
  const uint64_t digits =
      split_pairs(year / 100 % 100 | year % 100 << 16 | uint64_t(date.month) << 32 | uint64_t(date.day) << 48);
  constexpr uint64_t kPattern = 0x2d30302d30303030;  // 0000-00-
  store_unaligned(out, (digits & 0xffffffff) | (digits & 0xffff00000000) << 8 | kPattern);
  store_unaligned(out + 8, static_cast<uint16_t>(digits >> 48 | kZeros));
  out += 10;
  return date.year > 0 ? out : write(" (BC)", out);
}

char* write_instant(int64_t seconds, int64_t nanos, char* out) {
  out = write_day(static_cast<int32_t>(floor_div(seconds, kSecondsPerDay)), out);
  return write_clock(floor_mod(seconds, kSecondsPerDay), nanos, write(" ", out));
}

char* write_offset(int32_t seconds, char* out) {
  const int32_t offset = std::abs(seconds);
  out = write_digits(offset / 3600, 2, write(seconds < 0 ? "-" : "+", out));
  if (offset % 3600 != 0) out = write_digits(offset / 60 % 60, 2, write(":", out));
  return offset % 60 != 0 ? write_digits(offset % 60, 2, write(":", out)) : out;
}

char* write_infinity(int64_t sign, char* out) { return write(sign < 0 ? "-infinity" : "infinity", out); }

template <typename T>
char* write_floating(T value, char* out) {
  if (value != value) return write("nan", out);  // Its sign depends on the processor, and means nothing.
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  return std::all_of(out, end, [](char c) { return c == '-' || is_digit(c); }) ? write(".0", end) : end;
}

/// The shortest digits of a number, as a count of 10^-scale that may end in zeros.
struct ScaledDigits {
  uint64_t digits;
  int scale;
};

/// Requires 1e-4 <= number < 1e15, where 128 bits hold its digits exactly. The scale makes the gap to the next DOUBLE
/// 1 to 10 units wide: so the nearest unit reads back as the number, and at most one multiple of ten does.
ScaledDigits shortest_digits(double number) {
  static constexpr auto kPowersOfFive = [] {
    std::array<uint64_t, 21> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = 5 * powers[i - 1];
    return powers;
  }();
  constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
  const auto bits = std::bit_cast<uint64_t>(number);
  const int fraction_bits = 1075 - static_cast<int>(bits >> 52);
  const int scale = (fraction_bits * 1233 >> 12) + 1;  // Times log10(2).
  // The gap and the rests count parts of a unit, which has 2^shift.
  const int shift = (fraction_bits - scale) & 63;
  const uint64_t unit = uint64_t{1} << shift;
  const uint64_t gap = kPowersOfFive[scale];
  const uint128_t exact = uint128_t{bits % kLeadingBit + kLeadingBit} * gap;
  const auto below = static_cast<uint64_t>(exact >> shift);
  const uint64_t rest = static_cast<uint64_t>(exact) & (unit - 1);
  const uint64_t nearest = below + (2 * rest + below % 2 > unit ? 1 : 0);
  const uint64_t tens = (below + ((rest + gap / 2) >> shift)) / 10 * 10;  // The last that is not too high.
  const auto distance = static_cast<int64_t>((below - tens) * unit + rest);
  const uint64_t is_near = distance <= static_cast<int64_t>(gap / 2) ? ~uint64_t{0} : 0;
  return {(tens & is_near) | (nearest & ~is_near), scale};
}

/// Requires a number that is written without an exponent.
char* write_plain_double(double number, char* out) {
  constexpr int kWidth = 16;
  const auto power = [](int exponent) { return static_cast<uint64_t>(kPowersOfTen[exponent]); };
  if (number == 0) return write("0.0", out);
  const auto whole = static_cast<int64_t>(number);
  const auto [digits, scale] = shortest_digits(number);
  out = write(".", write_word(whole, out));
  uint64_t fraction = 0;
  if (scale > kWidth) {
    out = write_short_digits(digits / power(kWidth), scale - kWidth, out);
    fraction = digits % power(kWidth);
    if (fraction == 0) return out;
  } else {
    fraction = (digits - whole * power(scale)) * power(kWidth - scale);
  }
  const uint64_t first = split_digits(fraction / kEightDigits);
  const uint64_t last = split_digits(fraction % kEightDigits);
  store_unaligned(out, first | kZeros);
  store_unaligned(out + 8, last | kZeros);
  return out + kWidth - (std::countl_zero(last) + (last == 0 ? std::countl_zero(first | 1) : 0)) / 8;
}

/// The bytes of a set, to be tested without a search.
constexpr std::array<bool, 256> set_of(std::string_view bytes) {
  std::array<bool, 256> set{};
  for (const char byte : bytes) set[static_cast<uint8_t>(byte)] = true;
  return set;
}

void append_blob(std::string_view bytes, std::string& out) {
  const auto is_escaped = [](char c) -> bool {
    return (static_cast<uint8_t>(c - ' ') > '~' - ' ') | (c == '\\') | (c == '\'') | (c == '"');
  };
  uint8_t has_escapes = 0;
  for (const char c : bytes) has_escapes |= is_escaped(c) ? 1 : 0;
  if (has_escapes == 0) return static_cast<void>(out += bytes);
  static const ByteSpellings kSpellings(
      [&](char c) { return is_escaped(c) ? fmt::format("\\x{:02X}", static_cast<uint8_t>(c)) : std::string(1, c); });
  const size_t start = out.size();
  out.resize(start + kSpellings.room_for(bytes));
  out.resize(kSpellings.write(bytes, out.data() + start) - out.data());
}

void append_quoted(std::string_view text, std::string& out) {
  out += '\'';
  for (const char c : text) {
    if (c == '\'' || c == '\\') out += '\\';
    out += c;
  }
  out += '\'';
}

/// Inside a nested value, text is quoted if it could be taken for the punctuation around it.
void append_element(const Vector& vector, size_t row, std::string& out, const UtcOffsetAt& offset_at) {
  const StoredRow stored = locate(vector, row);
  if (vector.type() == TypeId::kBigInt && !stored.is_null()) {
    char digits[kMaxFixedTextSize];
    return static_cast<void>(out.append(digits, write_integer(stored.get<int64_t>(), digits) - digits));
  }
  if (vector.type().is_nested() || vector.type().is_numeric() || vector.type() == TypeId::kJson || stored.is_null()) {
    return append_text(vector, row, out, offset_at);
  }
  std::string written;
  if (vector.type() != TypeId::kVarchar) append_text(vector, row, written, offset_at);
  const std::string_view text =
      vector.type() == TypeId::kVarchar ? stored.flat->values<StringRef>()[stored.row].view() : written;
  static constexpr auto kIsPunctuation = set_of("\"'(),:=[\\]{}");
  bool needs_quotes = text.empty() || is_space(text.front()) || is_space(text.back()) ||
                      (text.size() == 4 && equals_ignoring_case(text, "null"));
  for (const char c : text) needs_quotes |= kIsPunctuation[static_cast<uint8_t>(c)];
  needs_quotes ? append_quoted(text, out) : static_cast<void>(out += text);
}

/// Unlike a text, single bytes are appended without a call.
void append_with_space(char mark, std::string& out) {
  out += mark;
  out += ' ';
}

void append_struct(const StoredRow& stored, std::string& out, const UtcOffsetAt& offset_at) {
  const std::span<const Field> fields = stored.flat->type().fields();
  const bool has_names = fields.empty() || !fields[0].name.empty();
  out += has_names ? '{' : '(';
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) append_with_space(',', out);
    if (has_names) {
      append_quoted(fields[i].name, out);
      append_with_space(':', out);
    }
    append_element(*stored.flat->children()[i], stored.row, out, offset_at);
  }
  out += has_names ? '}' : ')';
}

void append_list(const StoredRow& stored, std::string& out, const UtcOffsetAt& offset_at) {
  const bool is_map = stored.flat->type() == TypeId::kMap;
  const auto list = stored.get<ListEntry>();
  const Vector& elements = *stored.flat->children()[0];
  out += is_map ? '{' : '[';
  for (size_t i = 0; i < list.size; ++i) {
    if (i > 0) append_with_space(',', out);
    if (is_map) {
      const StoredRow entry = locate(elements, list.offset + i);
      append_element(*entry.flat->children()[0], entry.row, out, offset_at);
      out += '=';
      append_element(*entry.flat->children()[1], entry.row, out, offset_at);
    } else {
      append_element(elements, list.offset + i, out, offset_at);
    }
  }
  out += is_map ? '}' : ']';
}

char* write_fixed(const Type& type, const StoredRow& stored, const UtcOffsetAt& offset_at, char* out) {
  switch (type.id()) {
    case TypeId::kBoolean:
      return write(stored.get<uint8_t>() != 0 ? "true" : "false", out);
    case TypeId::kUHugeInt:
      return write_unsigned(stored.get<uint128_t>(), out);
    case TypeId::kFloat:
      return write_float(stored.get<float>(), out);
    case TypeId::kDouble:
      return write_double(stored.get<double>(), out);
    case TypeId::kDate:
      return write_date(stored.get<int32_t>(), out);
    case TypeId::kTime:
      return write_time(stored.get<int64_t>(), out);
    case TypeId::kTimeTz: {
      const auto time = TimeWithOffset::unpack(stored.get<int64_t>());
      return write_offset(time.offset, write_time(time.micros, out));
    }
    case TypeId::kInterval:
      return write_interval(stored.get<Interval>(), out);
    case TypeId::kUuid:
      return write_uuid(stored.get<uint128_t>(), out);
    case TypeId::kTimestampTz: {
      const auto micros = stored.get<int64_t>();
      return write_timestamp_tz(micros, offset_at ? offset_at(micros) : 0, out);
    }
    default:
      break;
  }
  if (type.is_timestamp()) return write_timestamp(stored.get<int64_t>(), ticks_per_second(type.id()), out);
  const int128_t value =
      visit_integer_storage(type.storage(), [&]<typename T>() { return static_cast<int128_t>(stored.get<T>()); });
  return write_decimal(value, type.precision(), type.scale(), out);
}

}  // namespace

char* write_unsigned(uint128_t value, char* out) {
  if (value <= UINT64_MAX) return write_word(static_cast<uint64_t>(value), out);
  return std::to_chars(out, out + kMaxDecimalDigits + 1, value).ptr;
}

char* write_integer(int128_t value, char* out) {
  out = write_sign(value < 0, out);
  const uint128_t digits = magnitude(value);
  return digits <= UINT64_MAX ? write_word(static_cast<uint64_t>(digits), out) : write_unsigned(digits, out);
}

char* write_decimal(int128_t unscaled, int precision, int scale, char* out) {
  if (scale == 0) return write_integer(unscaled, out);
  out = write_sign(unscaled < 0, out);
  const auto write_parts = [&]<typename T>(T digits) {
    const auto unit = static_cast<T>(kPowersOfTen[scale]);
    if (precision > scale) out = write_unsigned(digits / unit, out);
    return write_digits(digits % unit, scale, write(".", out));
  };
  const uint128_t digits = magnitude(unscaled);
  return digits <= UINT64_MAX && scale <= kMaxInt64Digits ? write_parts(static_cast<uint64_t>(digits))
                                                          : write_parts(digits);
}

char* write_float(float value, char* out) {
  const float number = std::abs(value);
  if (!(number >= 1e-3F && number < 1e7F)) return write_floating(value, out);
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(number);
  const auto whole = static_cast<uint64_t>(number);
  out = write_word(whole, write_sign(value < 0, out));
  if (exponent >= 0) return write(".0", out);
  return write_digits(digits - whole * static_cast<uint64_t>(kPowersOfTen[-exponent]), -exponent, write(".", out));
}

char* write_double(double value, char* out) {
  const double number = std::abs(value);
  const bool is_plain = number < 1e15 && (number >= 1e-4 || number == 0);
  return is_plain ? write_plain_double(number, write_sign(std::signbit(value), out)) : write_floating(value, out);
}

char* write_date(int32_t days, char* out) {
  return days == kInfiniteDate || days == -kInfiniteDate ? write_infinity(days, out) : write_day(days, out);
}

char* write_time(int64_t micros, char* out) { return write_micros(micros, out); }

char* write_timestamp(int64_t ticks, int64_t ticks_per_second, char* out) {
  if (is_infinite_timestamp(ticks)) return write_infinity(ticks, out);
  if (ticks_per_second == kMicrosPerSecond)  // A known divisor costs no division.
    return write_instant(floor_div(ticks, kMicrosPerSecond), floor_mod(ticks, kMicrosPerSecond) * 1000, out);
  return write_instant(floor_div(ticks, ticks_per_second),
                       floor_mod(ticks, ticks_per_second) * (1'000'000'000 / ticks_per_second), out);
}

char* write_timestamp_tz(int64_t micros, int32_t offset_seconds, char* out) {
  if (is_infinite_timestamp(micros)) return write_infinity(micros, out);
  out = write_instant(floor_div(micros, kMicrosPerSecond) + offset_seconds, floor_mod(micros, kMicrosPerSecond) * 1000,
                      out);
  return write_offset(offset_seconds, out);
}

char* write_interval(const Interval& value, char* out) {
  const char* const begin = out;
  const auto write_part = [&](int32_t count, std::string_view unit) {
    if (count == 0) return;
    out = write(unit, write_integer(count, out == begin ? out : write(" ", out)));
    if (count != 1 && count != -1) out = write("s", out);
  };
  write_part(value.months / 12, " year");
  write_part(value.months % 12, " month");
  write_part(value.days, " day");
  if (value.micros == 0 && out != begin) return out;
  if (out != begin) out = write(" ", out);
  return write_micros(static_cast<uint64_t>(magnitude(value.micros)), value.micros < 0 ? write("-", out) : out);
}

char* write_uuid(uint128_t value, char* out) {
  static constexpr auto kPairs = [] {
    std::array<uint16_t, 256> pairs{};
    for (uint32_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = hex_digits(byte, 'a') >> 48;
    return pairs;
  }();
#pragma GCC unroll 16
  for (size_t i = 0; i < sizeof value; ++i, out += 2) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *out++ = '-';
    store_unaligned(out, kPairs[static_cast<uint8_t>(value >> (120 - 8 * i))]);
  }
  return out;
}

int64_t ticks_per_second(TypeId timestamp) {
  switch (timestamp) {
    case TypeId::kTimestampS:
      return 1;
    case TypeId::kTimestampMs:
      return 1000;
    case TypeId::kTimestampNs:
      return 1'000'000'000;
    default:
      return kMicrosPerSecond;
  }
}

void append_text(const Vector& vector, size_t row, std::string& out, const UtcOffsetAt& offset_at) {
  const StoredRow stored = locate(vector, row);
  const Type& type = vector.type();
  if (stored.is_null()) {
    out += "NULL";
  } else if (type == TypeId::kEnum) {
    out += type.labels()[stored.get<uint32_t>()];
  } else if (type == TypeId::kBlob) {
    const LogicalType* logical = type.as_logical();
    if (logical != nullptr) out += logical->format(stored.get<StringRef>().view());
    if (logical == nullptr) append_blob(stored.get<StringRef>().view(), out);
  } else if (type.storage() == Storage::kString) {
    out += stored.get<StringRef>().view();
  } else if (type.storage() == Storage::kStruct) {
    append_struct(stored, out, offset_at);
  } else if (type.storage() == Storage::kList) {
    append_list(stored, out, offset_at);
  } else {
    char text[kMaxFixedTextSize];
    out.append(text, write_fixed(type, stored, offset_at, text) - text);
  }
}

}  // namespace quern
