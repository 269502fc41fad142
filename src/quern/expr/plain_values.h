// expr/plain_values.h: reads numbers and times in the form that programs write, eight digits at a time.
//
// Each function requires padded text, and returns false for any other form, which the caller then reads the slow way.
// What one accepts, a cast and the spelling of the same name in a file accept with the same value.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "quern/base/integers.h"
#include "quern/expr/time/usual_times.h"

namespace quern::plain {

inline constexpr uint64_t kEachByte = 0x0101010101010101;
inline constexpr size_t kMaxDigits = 19;

template <typename T>
inline constexpr auto kTens = [] {
  std::array<T, kMaxDigits + 1> powers{};
  for (size_t i = 0; i < powers.size(); ++i) powers[i] = static_cast<T>(kPowersOfTen[i]);
  return powers;
}();

/// Eight bytes, in which each digit has become its value.
inline uint64_t word_at(const char* at) { return load_unaligned<uint64_t>(at) ^ kEachByte * '0'; }
/// Zero if all bytes are digits. Its lowest set bit is in the first that is not.
inline uint64_t non_digits(uint64_t word) { return (word | (word + kEachByte * 6)) & kEachByte * 0xf0; }
/// The first `count` bytes, from none to eight, behind zeros.
inline uint64_t first_of(uint64_t word, size_t count) { return word << (32 - 4 * count) << (32 - 4 * count); }

inline uint64_t value_of(uint64_t digits) {
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return (digits * (uint64_t{10'000} << 32 | 1)) >> 32;
}

/// Of the digits at `at`, up to 16.
inline size_t count_digits(const char* at) {
  const uint64_t others = non_digits(word_at(at));
  return others != 0 ? std::countr_zero(others) / 8 : 8 + std::countr_zero(non_digits(word_at(at + 8))) / 8;
}

[[gnu::always_inline]] inline bool read_digits(const char* at, size_t count, uint64_t& value) {
  if (count <= 8) {
    const uint64_t digits = first_of(word_at(at), count);
    value = value_of(digits);
    return non_digits(digits) == 0;
  }
  if (count > kMaxDigits) return false;
  const size_t num_high = count - std::min<size_t>(count, 16);
  const uint64_t high = first_of(word_at(at), num_high);
  const uint64_t middle = first_of(word_at(at + num_high), count - num_high - 8);
  const uint64_t low = word_at(at + count - 8);
  value = (value_of(high) * 100'000'000 + value_of(middle)) * 100'000'000 + value_of(low);
  return (non_digits(high) | non_digits(middle) | non_digits(low)) == 0;
}

/// Whether a value needs its `count` digits, so that there is one, and no zero before others.
inline bool is_whole_number(uint64_t value, size_t count) {
  static constexpr auto kLeast = [] {
    std::array<uint64_t, kMaxDigits + 1> least = {UINT64_MAX, 0};
    for (size_t i = 2; i < least.size(); ++i) least[i] = kTens<uint64_t>[i - 1];
    return least;
  }();
  return value >= kLeast[count];
}

inline int64_t with_sign(uint64_t magnitude, size_t is_negative) {
  return static_cast<int64_t>((magnitude ^ (0 - is_negative)) + is_negative);
}

[[gnu::always_inline]] inline bool read_integer(std::string_view text, int64_t& value) {
  const size_t is_negative = text.starts_with('-') ? 1 : 0;
  const char* digits = text.data() + is_negative;
  const size_t count = text.size() - is_negative;
  uint64_t magnitude = 0;
  if (!read_digits(digits, count, magnitude)) return false;
  value = with_sign(magnitude, is_negative);
  return is_whole_number(magnitude, count) && magnitude <= INT64_MAX;
}

/// The number is digits / 10^scale.
struct Fraction {
  uint64_t digits = 0;
  size_t num_whole = 0;
  size_t scale = 0;
  size_t is_negative = 0;
};

template <char kMark>
[[gnu::always_inline]] inline bool read_fraction(std::string_view text, Fraction& number) {
  number.is_negative = text.starts_with('-') ? 1 : 0;
  const char* at = text.data() + number.is_negative;
  const size_t size = text.size() - number.is_negative;
  number.num_whole = std::min(count_digits(at), size);
  const bool has_more = number.num_whole < size;
  number.scale = size - number.num_whole - (has_more ? 1 : 0);
  uint64_t whole = 0;
  uint64_t part = 0;
  if (size > kMaxDigits + 1 || (has_more & (at[number.num_whole] != kMark))) return false;
  read_digits(at, number.num_whole, whole);
  if (!read_digits(at + number.num_whole + 1, number.scale, part)) return false;
  number.digits = whole * kTens<uint64_t>[number.scale] + part;
  return is_whole_number(whole, number.num_whole);
}

template <char kMark>
[[gnu::always_inline]] inline bool read_double(std::string_view text, double& value) {
  constexpr size_t kExactDigits = 15;
  Fraction number;
  if (!read_fraction<kMark>(text, number)) return false;
  if (number.num_whole + number.scale <= kExactDigits) {  // Both are exact doubles, so one division rounds rightly.
    const double magnitude = static_cast<double>(static_cast<int64_t>(number.digits)) / kTens<double>[number.scale];
    value = std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | uint64_t{number.is_negative} << 63);
    return true;
  }
  const auto binary =
      fast_float::compute_float<fast_float::binary_format<double>>(-static_cast<int64_t>(number.scale), number.digits);
  fast_float::to_float(number.is_negative != 0, binary, value);
  return binary.power2 >= 0 && number.num_whole < kExactDigits;
}

/// Requires precision <= kMaxInt64Digits. Accepts nothing that would be rounded.
[[gnu::always_inline]] inline bool read_decimal(std::string_view text, size_t precision, size_t scale, int64_t& value) {
  Fraction number;
  if (!read_fraction<'.'>(text, number) || number.scale > scale || number.num_whole + scale > precision) return false;
  value = with_sign(number.digits * kTens<uint64_t>[scale - number.scale], number.is_negative);
  return true;
}

inline bool read_boolean(std::string_view text, uint8_t& value) {
  constexpr uint64_t kFalse = 0x65'73'6c'61'66'000000;
  constexpr uint64_t kTrue = 0x65'75'72'74'00000000;
  if (text.size() - 4 > 1) return false;
  const uint64_t letters = first_of(load_unaligned<uint64_t>(text.data()) | kEachByte * ('a' - 'A'), text.size());
  value = letters == kTrue ? 1 : 0;
  return letters == kFalse + (kTrue - kFalse) * value;
}

[[gnu::always_inline]] inline bool read_date(std::string_view text, int32_t& days) {
  return text.size() == kUsualDateSize && read_usual_date(text.data(), days);
}

/// Leaves in `text` what follows the seconds and their fraction.
[[gnu::always_inline]] inline bool read_wall_time(std::string_view& text, int64_t& micros) {
  constexpr size_t kMicroDigits = 6;
  if (text.size() < kUsualTimestampSize || !read_usual_timestamp(text.data(), micros)) return false;
  text.remove_prefix(kUsualTimestampSize);
  if (!text.starts_with('.')) return true;
  const size_t count = std::min(count_digits(text.data() + 1), text.size() - 1);
  if (count - 1 >= kMicroDigits) return false;
  micros +=
      static_cast<int64_t>(value_of(first_of(word_at(text.data() + 1), count)) * kTens<uint64_t>[kMicroDigits - count]);
  text.remove_prefix(1 + count);
  return true;
}

[[gnu::always_inline]] inline bool read_timestamp(std::string_view text, int64_t& micros) {
  return read_wall_time(text, micros) && text.empty();
}

[[gnu::always_inline]] inline bool read_utc_timestamp(std::string_view text, int64_t& micros) {
  return read_wall_time(text, micros) && (text == "Z" || text == "+00" || text == "+00:00");
}

}  // namespace quern::plain
