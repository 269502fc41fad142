// The values and types of number literals.
#include <charconv>
#include <limits>

#include "quern/sql/bind/expression_binder.h"

namespace quern::binding {
namespace {

std::optional<uint128_t> parse_digits(std::string_view digits, unsigned base) {
  uint128_t value = 0;
  for (const char digit : digits) {
    if (digit == '.') continue;
    const unsigned worth = digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
    if (value > (~uint128_t{0} - worth) / base) return std::nullopt;
    value = value * base + worth;
  }
  return value;
}

std::optional<Value> narrowest_integer(uint128_t magnitude, bool is_negative) {
  const auto stored = static_cast<int128_t>(is_negative ? -magnitude : magnitude);
  if (magnitude <= std::numeric_limits<int32_t>::max()) return Value::from_integer(TypeId::kInteger, stored);
  const uint128_t slack = is_negative ? 1 : 0;
  if (magnitude < (uint128_t{1} << 63) + slack) return Value::from_integer(TypeId::kBigInt, stored);
  if (magnitude < (uint128_t{1} << 127) + slack) return Value::from_integer(TypeId::kHugeInt, stored);
  if (!is_negative) return Value::from_integer(TypeId::kUHugeInt, stored);
  return std::nullopt;
}

}  // namespace

Value parse_number(std::string_view text) {
  std::string plain(text);
  std::erase(plain, '_');
  const bool is_negative = plain[0] == '-';
  const std::string_view digits = std::string_view(plain).substr(is_negative ? 1 : 0);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  const size_t point = digits.find('.');
  if (is_hex || digits.find_first_of(".eE") == std::string_view::npos) {
    const std::optional<uint128_t> magnitude = is_hex ? parse_digits(digits.substr(2), 16) : parse_digits(digits, 10);
    if (std::optional<Value> value = magnitude ? narrowest_integer(*magnitude, is_negative) : std::nullopt)
      return *value;
    fail(ErrorCode::kOutOfRange, "the integer {} does not fit in 128 bits; write it with an exponent for a DOUBLE",
         text);
  }
  if (digits.find_first_of("eE") == std::string_view::npos && digits.size() - 1 <= kMaxDecimalDigits) {
    const auto unscaled = static_cast<int128_t>(parse_digits(digits, 10).value_or(0));
    const Type type = Type::decimal(static_cast<int>(digits.size() - 1), static_cast<int>(digits.size() - 1 - point));
    return Value::from_integer(type, is_negative ? -unscaled : unscaled);
  }
  double value = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), value).ec != std::errc()) {
    fail(ErrorCode::kOutOfRange, "the number {} is out of range for DOUBLE", text);
  }
  return Value::from_double(TypeId::kDouble, value);
}

}  // namespace quern::binding
