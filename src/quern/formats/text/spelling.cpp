#include "quern/formats/text/spelling.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "quern/base/ascii.h"
#include "quern/base/text.h"
#include "quern/formats/text/spelled_time.h"
#include "quern/vector/calendar.h"

namespace quern {
namespace {

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && text.front() == ' ') text.remove_prefix(1);
  while (!text.empty() && text.back() == ' ') text.remove_suffix(1);
  return text;
}

bool read_boolean(std::string_view text, uint8_t& value) {
  value = equals_ignoring_case(text, "true") ? 1 : 0;
  return value != 0 || equals_ignoring_case(text, "false");
}

/// A plus sign or a leading zero marks a code, such as a telephone number.
template <typename T>
bool read_integer(std::string_view text, T& value) {
  using Unsigned = std::make_unsigned_t<T>;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (text.empty() || text.size() > std::numeric_limits<Unsigned>::digits10 || (text[0] == '0' && text.size() > 1))
    return false;
  Unsigned magnitude = 0;
  for (const char c : text) {
    if (!is_digit(c)) return false;
    magnitude = magnitude * 10 + (c - '0');
  }
  value = static_cast<T>(is_negative ? 0 - magnitude : magnitude);
  return magnitude <= static_cast<Unsigned>(std::numeric_limits<T>::max()) + (is_negative ? 1 : 0);
}

template <char kMark>
bool read_plain_number(std::string_view text, double& value) {
  constexpr size_t kExactDigits = 15;
  constexpr size_t kShortestRoundTrip = 17;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, kMark));
  if (result.ec != std::errc() || result.ptr != end) return false;
  text.remove_prefix(text[0] == '-' ? 1 : 0);
  if (text[0] == '0' && text.size() > 1 && is_digit(text[1])) return false;
  if (std::abs(value) < 1e15 && value != 0) return true;
  if (!is_digit(text[0]) && text[0] != kMark) return true;  // inf or nan
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  if (value == 0) return digits.find_first_of("123456789") == std::string_view::npos;
  if (digits.size() < text.size()) return std::isfinite(value);
  // Written out in full, so the digits are meant, as those of an id are.
  if (digits.find(kMark) == std::string_view::npos)
    return digits.size() <= kExactDigits + 1 && std::abs(value) < 0x1p53;
  return digits.find_last_not_of(std::string{'0', kMark}) <= kShortestRoundTrip;
}

/// Up to 15 digits and their power of ten are exact doubles, so one division rounds rightly.
template <char kMark>
bool read_short_number(std::string_view text, double& value) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (text.empty() || text.size() > 15 || !is_digit(text[0]) || (text[0] == '0' && text.size() > 1 && text[1] != kMark))
    return false;
  int64_t digits = 0;
  size_t i = 0;
  for (; i < text.size() && is_digit(text[i]); ++i) digits = digits * 10 + (text[i] - '0');
  int64_t unit = 1;
  if (i < text.size() && text[i] == kMark) {
    for (++i; i < text.size() && is_digit(text[i]); ++i, unit *= 10) digits = digits * 10 + (text[i] - '0');
  }
  value = static_cast<double>(digits) / static_cast<double>(is_negative ? -unit : unit);
  return i == text.size();
}

template <char kMark, char kGroupMark>
bool read_number(std::string_view text, double& value) {
  if (read_short_number<kMark>(text, value) || read_plain_number<kMark>(text, value)) return true;
  const size_t first = text.starts_with('-') ? 1 : 0;
  const size_t whole_end = std::min(text.find(kMark), text.size());
  std::array<char, 40> plain{};
  if (text.size() > plain.size() || whole_end < first + 5 || (whole_end - first) % 4 == 0) return false;
  size_t size = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_gap = i > first && i < whole_end && (whole_end - i) % 4 == 0;
    if (is_gap ? text[i] != kGroupMark : i >= first && i != whole_end && !is_digit(text[i])) return false;
    if (!is_gap) plain[size++] = text[i];
  }
  return read_plain_number<kMark>({plain.data(), size}, value);
}

template <DateOrder kOrder>
bool read_date(std::string_view text, int32_t& days) {
  const std::optional<SpelledTime> time = read_spelled_time(text, kOrder);
  if (time) days = time->days;
  return time && !time->micros;
}

int64_t wall_micros(const SpelledTime& time) { return time.days * kMicrosPerDay + time.micros.value_or(0); }

template <DateOrder kOrder>
bool read_timestamp(std::string_view text, int64_t& micros) {
  const std::optional<SpelledTime> time = read_spelled_time(text, kOrder);
  if (time) micros = wall_micros(*time);
  return time && !time->offset_seconds;
}

bool read_zoned_timestamp(std::string_view text, const TimeZone& zone, int64_t& micros) {
  const std::optional<SpelledTime> time = read_spelled_time(text, DateOrder::kPlain);
  if (!time) return false;
  micros = time->offset_seconds ? wall_micros(*time) - *time->offset_seconds * kMicrosPerSecond
                                : zone.to_instant(wall_micros(*time)).value();
  return true;
}

bool read_time(std::string_view text, int64_t& micros) {
  const std::optional<int64_t> time = read_spelled_clock(text);
  micros = time.value_or(0);
  return time.has_value();
}

template <typename T>
bool read_formatted(std::string_view text, const std::optional<TimeFormat>& format, T& value) {
  const std::optional<WallTime> time = format ? format->read(text) : std::nullopt;
  if (!time || !time->zone.empty()) return false;
  if constexpr (std::is_same_v<T, int32_t>) {
    value = time->days;
    return time->nanos == 0;
  } else {
    value = time->days * kMicrosPerDay + time->nanos / 1000 - time->offset_seconds.value_or(0) * kMicrosPerSecond;
    return time->nanos % 1000 == 0;
  }
}

/// Calls use(T(), read), where read(text, T&) tells whether the spelling accepts the text.
template <typename Use>
auto with_spelling(const SpellingReader& reader, Spelling spelling, Use&& use) {
  const auto given = [](const std::optional<TimeFormat>& format) {
    return [&format](std::string_view text, auto& value) { return read_formatted(text, format, value); };
  };
  switch (spelling) {
    case Spelling::kBoolean:
      return use(uint8_t{}, read_boolean);
    case Spelling::kBigInt:
      return use(int64_t{}, [](std::string_view text, int64_t& value) { return read_integer(text, value); });
    case Spelling::kHugeInt:
      return use(int128_t{}, read_integer<int128_t>);
    case Spelling::kPointNumber:
      return use(double{}, read_number<'.', ','>);
    case Spelling::kCommaNumber:
      return use(double{}, read_number<',', '.'>);
    case Spelling::kGivenDate:
      return use(int32_t{}, given(reader.date_format));
    case Spelling::kGivenTimestamp:
      return use(int64_t{}, given(reader.timestamp_format));
    case Spelling::kTime:
      return use(int64_t{}, read_time);
    case Spelling::kDate:
      return use(int32_t{}, read_date<DateOrder::kPlain>);
    case Spelling::kDayFirstDate:
      return use(int32_t{}, read_date<DateOrder::kDayFirst>);
    case Spelling::kMonthFirstDate:
      return use(int32_t{}, read_date<DateOrder::kMonthFirst>);
    case Spelling::kTimestamp:
      return use(int64_t{}, read_timestamp<DateOrder::kPlain>);
    case Spelling::kDayFirstTimestamp:
      return use(int64_t{}, read_timestamp<DateOrder::kDayFirst>);
    case Spelling::kMonthFirstTimestamp:
      return use(int64_t{}, read_timestamp<DateOrder::kMonthFirst>);
    case Spelling::kZonedTimestamp:
      return use(int64_t{},
                 [&](std::string_view text, int64_t& value) { return read_zoned_timestamp(text, reader.zone, value); });
    case Spelling::kText:
      break;
  }
  QUERN_UNREACHABLE();
}

}  // namespace

Type type_of(Spelling spelling) {
  constexpr std::array kTypes = {TypeId::kBoolean,   TypeId::kBigInt,    TypeId::kHugeInt,     TypeId::kDouble,
                                 TypeId::kDouble,    TypeId::kDate,      TypeId::kTimestamp,   TypeId::kTime,
                                 TypeId::kDate,      TypeId::kDate,      TypeId::kDate,        TypeId::kTimestamp,
                                 TypeId::kTimestamp, TypeId::kTimestamp, TypeId::kTimestampTz, TypeId::kVarchar};
  static_assert(kTypes.size() == static_cast<size_t>(Spelling::kText) + 1);
  return kTypes[static_cast<size_t>(spelling)];
}

Spellings SpellingReader::narrow(Spellings candidates, std::string_view text) const {
  text = trimmed(text);
  for (Spellings untried = candidates; untried.first() != Spelling::kText;
       untried = untried.without({untried.first()})) {
    const bool is_accepted =
        with_spelling(*this, untried.first(), [&](auto value, auto read) { return read(text, value); });
    if (!is_accepted) candidates = candidates.without({untried.first()});
  }
  return candidates;
}

std::optional<size_t> SpellingReader::read(Spelling spelling, std::span<const std::string_view> texts, Vector& values,
                                           MemoryPool& pool) const {
  return with_spelling(*this, spelling, [&]<typename T>(T, auto read) -> std::optional<size_t> {
    T* out = values.mutable_values<T>();
    for (size_t row = 0; row < texts.size(); ++row) {
      if (texts[row].data() == nullptr) {
        out[row] = {};
        values.set_null(row, pool);
      } else if (!read(texts[row], out[row]) && !read(trimmed(texts[row]), out[row])) {
        return row;
      }
    }
    return std::nullopt;
  });
}

}  // namespace quern
