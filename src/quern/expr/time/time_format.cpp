#include "quern/expr/time/time_format.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "quern/base/ascii.h"
#include "quern/base/error.h"
#include "quern/base/text.h"
#include "quern/expr/time/date_parts.h"
#include "quern/expr/time/usual_times.h"
#include "quern/vector/value_text.h"

namespace quern {
namespace {

constexpr std::string_view kSpecifiers = "aAbBdefgGhHIjmMnpSuUVwWyYzZ";
constexpr size_t kMaxFieldSize = 12;

/// The usual fields of two digits are kept by the low bits of their letters, so that a loop needs no jump table.
constexpr unsigned place_of(char specifier) { return static_cast<uint8_t>(specifier) % 64; }

constexpr bool is_pair(char specifier) {
  constexpr auto kBit = [](char letter) { return uint64_t{1} << place_of(letter); };
  return ((kBit('m') | kBit('d') | kBit('H') | kBit('M') | kBit('S')) & kBit(specifier)) != 0;
}

/// What a specifier that stands for several others stands for.
std::string_view expansion_of(char specifier) {
  switch (specifier) {
    case 'c':
      return "%Y-%m-%d %H:%M:%S";
    case 'x':
    case 'F':
      return "%Y-%m-%d";
    case 'X':
    case 'T':
      return "%H:%M:%S";
    case 'R':
      return "%H:%M";
    case 'D':
      return "%m/%d/%y";
    default:
      return {};
  }
}

constexpr auto kDigitPairs = [] {
  std::array<char, 2 * 100> pairs{};
  for (int i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

template <int kDigits>
char* write_digits(uint32_t value, char* out) {
  for (int i = kDigits - 2; i >= 0; i -= 2, value /= 100) std::memcpy(out + i, &kDigitPairs[value % 100 * 2], 2);
  if (kDigits % 2 != 0) *out = static_cast<char>('0' + value % 10);
  return out + kDigits;
}

/// Unlike write_integer, it needs no room past the end of the text.
char* write_short_integer(int32_t value, char* out) {
  char digits[kMaxFixedTextSize];
  return std::copy(digits, write_integer(value, digits), out);
}

char* write_year(int32_t year, char* out) {
  return year >= 0 && year <= 9999 ? write_digits<4>(year, out) : write_short_integer(year, out);
}

char* write_offset(int32_t seconds, char* out) {
  *out++ = seconds < 0 ? '-' : '+';
  const int32_t minutes = std::abs(seconds) / 60;
  out = write_digits<2>(minutes / 60, out);
  if (minutes % 60 == 0) return out;
  *out++ = ':';
  return write_digits<2>(minutes % 60, out);
}

char* write_text(std::string_view text, char* out) { return std::copy(text.begin(), text.end(), out); }

/// Requires a value below 100. It has no branch, since one on the value cannot be predicted.
char* write_pair(uint32_t value, bool is_padded, char* out) {
  const uint32_t skipped = static_cast<uint32_t>(!is_padded) & static_cast<uint32_t>(value < 10);
  std::memcpy(out, &kDigitPairs[2 * value + skipped], 2);
  return out + 2 - skipped;
}

char* write_short_name(std::string_view name, char* out) {
  std::memcpy(out, name.data(), 3);
  return out + 3;
}

/// Kept out of the loop over a format's items, where the compiler would work out every one of these beforehand.
[[gnu::noinline]] char* write_other_field(char specifier, bool is_padded, const WallTime& time, const CivilDate& date,
                                          char* out) {
  const auto hour = [&] { return static_cast<uint32_t>(time.nanos / (3600 * kNanosPerSecond)); };
  const auto nanos = [&] { return static_cast<uint32_t>(time.nanos % kNanosPerSecond); };
  switch (specifier) {
    case 'y':
      return write_pair(std::abs(date.year) % 100, is_padded, out);
    case 'G':
      return write_year(iso_week(time.days).year, out);
    case 'b':
    case 'h':
      return write_short_name(kMonthNames[date.month - 1], out);
    case 'B':
      return write_text(kMonthNames[date.month - 1], out);
    case 'e':
      return write_pair(date.day, false, is_padded && date.day < 10 ? write_text(" ", out) : out);
    case 'j':
      return is_padded ? write_digits<3>(day_of_year(date), out) : write_short_integer(day_of_year(date), out);
    case 'a':
      return write_short_name(kDayNames[day_of_week(time.days)], out);
    case 'A':
      return write_text(kDayNames[day_of_week(time.days)], out);
    case 'w':
      return write_digits<1>(day_of_week(time.days), out);
    case 'u':
      return write_digits<1>(days_since_monday(time.days) + 1, out);
    case 'U':
      return write_pair((day_of_year(date) + 6 - day_of_week(time.days)) / 7, is_padded, out);
    case 'W':
      return write_pair((day_of_year(date) + 6 - days_since_monday(time.days)) / 7, is_padded, out);
    case 'V':
      return write_pair(iso_week(time.days).week, is_padded, out);
    case 'I':
      return write_pair((hour() + 11) % 12 + 1, is_padded, out);
    case 'p':
      return write_text(hour() < 12 ? "AM" : "PM", out);
    case 'g':
      return write_digits<3>(nanos() / 1'000'000, out);
    case 'f':
      return write_digits<6>(nanos() / 1000, out);
    case 'n':
      return write_digits<9>(nanos(), out);
    case 'z':
      return write_offset(time.offset_seconds.value_or(0), out);
    case 'Z':
      return write_text(time.zone, out);
    default:
      QUERN_UNREACHABLE();
  }
}

/// Takes the fields of one text in turn. After a misfit it reads on harmlessly, and finish() gives nothing.
class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : text_(text) { skip_spaces(); }

  bool fits() const { return fits_; }

  void literal(char byte) {
    if (!is_space(byte)) return require(accept(byte));
    require(!text_.empty() && is_space(text_[0]));
    skip_spaces();
  }

  void field(char specifier) {
    switch (specifier) {
      case 'Y':
        date_.year = number(4, 4, 0, 9999);
        break;
      case 'y':
        date_.year = 1969 + (number(1, 2, 0, 99) + 31) % 100;
        break;
      case 'G':
        iso_year_ = number(4, 4, 0, 9999);
        break;
      case 'm':
        date_.month = number(1, 2, 1, 12);
        has_day_ = true;
        break;
      case 'b':
      case 'h':
      case 'B':
        date_.month = name(kMonthNames) + 1;
        has_day_ = true;
        break;
      case 'e':
        skip_spaces();
        [[fallthrough]];
      case 'd':
        date_.day = number(1, 2, 1, 31);
        has_day_ = true;
        break;
      case 'j':
        day_of_year_ = number(1, 3, 1, 366);
        break;
      case 'a':
      case 'A':
        weekday_ = name(kDayNames);
        break;
      case 'w':
        weekday_ = number(1, 1, 0, 6);
        break;
      case 'u':
        weekday_ = number(1, 1, 1, 7) % 7;
        break;
      case 'U':
      case 'W':
      case 'V':
        week_ = number(1, 2, specifier == 'V' ? 1 : 0, 53);
        week_kind_ = specifier;
        break;
      case 'H':
        hour_ = number(1, 2, 0, 23);
        break;
      case 'I':
        hour_ = number(1, 2, 1, 12);
        break;
      case 'p':
        half_of_day_ = name(kHalves);
        break;
      case 'M':
        minute_ = number(1, 2, 0, 59);
        break;
      case 'S':
        second_ = number(1, 2, 0, 59);
        break;
      case 'g':
        nanos_ = fraction(3);
        break;
      case 'f':
        nanos_ = fraction(6);
        break;
      case 'n':
        nanos_ = fraction(9);
        break;
      case 'z':
        time_.offset_seconds = offset();
        break;
      case 'Z':
        time_.zone = zone();
        break;
      default:
        QUERN_UNREACHABLE();
    }
  }

  std::optional<WallTime> finish() {
    skip_spaces();
    require(text_.empty() && date_.day <= days_in_month(date_.year, date_.month));
    if (half_of_day_) {
      require(hour_ <= 12);
      hour_ = hour_ % 12 + 12 * *half_of_day_;
    }
    time_.days = static_cast<int32_t>(has_day_ ? days_from_civil(date_) : day_without_month());
    time_.nanos = ((hour_ * 60 + minute_) * 60 + second_) * kNanosPerSecond + nanos_;
    return fits_ ? std::optional(time_) : std::nullopt;
  }

 private:
  static constexpr std::string_view kHalves[] = {"AM", "PM"};

  void require(bool condition) { fits_ &= condition; }
  void skip_spaces() {
    while (!text_.empty() && is_space(text_[0])) text_.remove_prefix(1);
  }
  bool accept(char byte) {
    if (!text_.starts_with(byte)) return false;
    text_.remove_prefix(1);
    return true;
  }

  int32_t number(size_t min_digits, size_t max_digits, int32_t min, int32_t max) {
    int32_t value = 0;
    size_t size = 0;
    for (; size < max_digits && size < text_.size() && is_digit(text_[size]); ++size)
      value = value * 10 + (text_[size] - '0');
    text_.remove_prefix(size);
    require(size >= min_digits && value >= min && value <= max);
    return std::clamp(value, min, max);
  }

  int32_t fraction(size_t max_digits) {
    const size_t before = text_.size();
    const int32_t digits = number(1, max_digits, 0, INT32_MAX);
    return digits * static_cast<int32_t>(kPowersOfTen[9 - (before - text_.size())]);
  }

  /// In full, or its first three letters.
  template <size_t kCount>
  int32_t name(const std::string_view (&names)[kCount]) {
    const size_t size = std::min<size_t>(names[0].size(), 3);
    const auto key_of = [size](std::string_view text) {
      uint32_t key = 0;
      for (size_t i = 0; i < size; ++i) key = key << 8 | static_cast<uint8_t>(text[i]) | ('a' - 'A');
      return key;
    };
    const uint32_t key = text_.size() >= size ? key_of(text_) : 0;
    size_t number = 0;  // From 1. A sum needs no branch on which name it is.
#pragma GCC unroll 12
    for (size_t i = 0; i < kCount; ++i) number += static_cast<size_t>(key == key_of(names[i])) * (i + 1);
    require(number > 0);
    if (number == 0) return 0;
    const std::string_view full = names[number - 1];
    const bool is_full =
        text_.size() > size && is_letter(text_[size]) && equals_ignoring_case(text_.substr(0, full.size()), full);
    text_.remove_prefix(is_full ? full.size() : size);
    return static_cast<int32_t>(number - 1);
  }

  int32_t offset() {
    if (accept('Z')) return 0;
    const bool is_west = accept('-');
    require(is_west || accept('+'));
    int32_t seconds = number(2, 2, 0, 23) * 3600;
    for (const int32_t unit : {60, 1}) {
      if (accept(':') || (!text_.empty() && is_digit(text_[0]))) seconds += number(2, 2, 0, 59) * unit;
    }
    return is_west ? -seconds : seconds;
  }

  std::string_view zone() {
    const auto is_in_name = [](char byte) {
      return is_letter_or_digit(byte) || std::string_view("/_+-").find(byte) != std::string_view::npos;
    };
    const std::string_view name =
        text_.substr(0, std::find_if_not(text_.begin(), text_.end(), is_in_name) - text_.begin());
    require(!name.empty());
    text_.remove_prefix(name.size());
    return name;
  }

  int64_t day_without_month() {
    if (iso_year_ || week_kind_ == 'V') {
      const int32_t year = iso_year_.value_or(date_.year);
      const int64_t day = start_of_iso_year(year) + 7 * (week_.value_or(1) - 1) + (weekday_.value_or(1) + 6) % 7;
      require(day < start_of_iso_year(year + 1));
      return day;
    }
    const auto new_year = static_cast<int32_t>(days_from_civil(date_));
    if (day_of_year_ || !week_) {
      require(day_of_year_ != 366 || is_leap_year(date_.year));
      return new_year + day_of_year_.value_or(1) - 1;
    }
    const int32_t first_weekday = week_kind_ == 'W' ? 1 : 0;
    const int32_t week_one = new_year + (first_weekday + 7 - day_of_week(new_year)) % 7;
    return week_one + 7 * (*week_ - 1) + (weekday_.value_or(first_weekday) + 7 - first_weekday) % 7;
  }

  std::string_view text_;
  bool fits_ = true;
  CivilDate date_{1900, 1, 1};
  bool has_day_ = false;
  char week_kind_ = 0;
  std::optional<int32_t> iso_year_, week_, weekday_, day_of_year_, half_of_day_;
  int32_t hour_ = 0, minute_ = 0, second_ = 0, nanos_ = 0;
  WallTime time_;
};

/// For the usual formats, of nothing but %Y %m %d %H %M %S and plain text, when each field has all its digits.
/// Nullopt for any other text, valid or not.
template <typename Items>
std::optional<WallTime> read_full_widths(const Items& items, std::string_view text) {
  std::array<uint8_t, 64> pairs;
  pairs[place_of('m')] = pairs[place_of('d')] = 1;
  pairs[place_of('H')] = pairs[place_of('M')] = pairs[place_of('S')] = 0;
  int32_t year = 1900;
  bool fits = true;
  const char* at = text.data();
  const auto next_pair = [&] {
    const char tens = *at++;
    const char ones = *at++;
    fits &= is_digit(tens) && is_digit(ones);
    return static_cast<uint8_t>((tens - '0') * 10 + (ones - '0'));
  };
  for (const auto item : items) {
    const ptrdiff_t left = text.data() + text.size() - at;
    if (item.specifier == 0 && left >= 1) {
      fits &= *at++ == item.literal;
    } else if (is_pair(item.specifier) && left >= 2) {
      pairs[place_of(item.specifier)] = next_pair();
    } else if (item.specifier == 'Y' && left >= 4) {
      year = next_pair() * 100;
      year += next_pair();
    } else {
      return std::nullopt;
    }
  }
  const std::optional<int32_t> days = checked_days({year, pairs[place_of('m')], pairs[place_of('d')]});
  if (!fits || at != text.data() + text.size() || !days || pairs[place_of('H')] > 23 || pairs[place_of('M')] > 59 ||
      pairs[place_of('S')] > 59)
    return std::nullopt;
  const int64_t seconds = (pairs[place_of('H')] * 60 + pairs[place_of('M')]) * 60 + pairs[place_of('S')];
  return WallTime{*days, seconds * kNanosPerSecond};
}

}  // namespace

TimeFormat::TimeFormat(std::string_view format) : max_size_(kMaxFixedTextSize) { compile(format); }

void TimeFormat::compile(std::string_view format) {
  for (size_t i = 0; i < format.size(); ++i) {
    Item item{.literal = format[i]};
    if (format[i] == '%') {
      item.is_padded = !format.substr(i).starts_with("%-");
      i += item.is_padded ? 1 : 2;
      if (i >= format.size()) fail(ErrorCode::kInvalidInput, "The time format \"{}\" ends inside a specifier", format);
      if (const std::string_view expansion = expansion_of(format[i]); !expansion.empty()) {
        compile(expansion);
        continue;
      }
      if (format[i] != '%') item.specifier = format[i];
      if (format[i] != '%' && kSpecifiers.find(format[i]) == std::string_view::npos) {
        fail(ErrorCode::kInvalidInput, "The time format \"{}\" has an unknown specifier at byte {}", format, i + 1);
      }
    }
    max_size_ += item.specifier == 0 ? 1 : kMaxFieldSize;
    num_zones_ += item.specifier == 'Z' ? 1 : 0;
    items_.push_back(item);
  }
}

bool TimeFormat::has(char specifier) const {
  return std::any_of(items_.begin(), items_.end(), [&](const Item& item) { return item.specifier == specifier; });
}

char* TimeFormat::write(const WallTime& time, char* out) const {
  const CivilDate date = civil_from_days(time.days);
  const auto seconds = static_cast<uint32_t>(time.nanos / kNanosPerSecond);
  std::array<uint8_t, 64> pairs;
  pairs[place_of('m')] = date.month;
  pairs[place_of('d')] = date.day;
  pairs[place_of('H')] = seconds / 3600;
  pairs[place_of('M')] = seconds / 60 % 60;
  pairs[place_of('S')] = seconds % 60;
  for (const Item item : items_) {
    if (item.specifier == 0) {
      *out++ = item.literal;
    } else if (is_pair(item.specifier)) {
      out = write_pair(pairs[place_of(item.specifier)], item.is_padded, out);
    } else {
      out = item.specifier == 'Y' ? write_year(date.year, out)
                                  : write_other_field(item.specifier, item.is_padded, time, date, out);
    }
  }
  return out;
}

std::optional<WallTime> TimeFormat::read(std::string_view text) const {
  if (const std::optional<WallTime> time = read_full_widths(items_, text)) return time;
  FieldReader reader(text);
  bool is_after_space = true;  // One space stands for a run of them, and those at the start are skipped.
  for (const Item& item : items_) {
    const bool is_space_item = item.specifier == 0 && is_space(item.literal);
    if (item.specifier != 0) {
      reader.field(item.specifier);
    } else if (!is_space_item || !is_after_space) {
      reader.literal(item.literal);
    }
    if (!reader.fits()) return std::nullopt;
    is_after_space = is_space_item;
  }
  return reader.finish();
}

}  // namespace quern
