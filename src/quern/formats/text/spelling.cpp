#include "quern/formats/text/spelling.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "quern/base/ascii.h"
#include "quern/base/text.h"
#include "quern/expr/plain_values.h"
#include "quern/formats/text/short_numbers.h"
#include "quern/formats/text/spelled_time.h"
#include "quern/vector/calendar.h"

namespace quern {
namespace {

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

/// The text without the marks between its thousands; nullopt unless it has them, each in its place.
std::optional<std::string> ungrouped(std::string_view text, std::string_view group_mark) {
  constexpr size_t kLongest = 60;
  const size_t sign = text.starts_with('-') ? 1 : 0;
  const size_t lead = text.size() > kLongest ? text.size() : std::min(text.find(group_mark), text.size());
  const auto are_digits = [](std::string_view part) { return std::all_of(part.begin(), part.end(), is_digit); };
  if (lead == text.size() || lead <= sign || lead > sign + 3 || !are_digits(text.substr(sign, lead - sign)))
    return std::nullopt;
  std::string plain(text.substr(0, lead));
  for (text.remove_prefix(lead); text.starts_with(group_mark); text.remove_prefix(3)) {
    text.remove_prefix(group_mark.size());
    if (text.size() < 3 || !are_digits(text.substr(0, 3))) return std::nullopt;
    plain += text.substr(0, 3);
  }
  const bool ends_well = text.empty() || ((text[0] == '.' || text[0] == ',') && are_digits(text.substr(1)));
  return ends_well ? std::optional(plain += text) : std::nullopt;
}

template <char kMark, char kGroupMark>
bool read_number(std::string_view text, double& value) {
  if (read_plain_number<kMark>(text, value)) return true;
  const std::optional<std::string> plain = ungrouped(text, std::string{kGroupMark});
  return plain && read_plain_number<kMark>(*plain, value);
}

template <char kGroupMark>
bool read_grouped_integer(std::string_view text, int64_t& value) {
  return read_integer(text, value) || read_integer(ungrouped(text, std::string{kGroupMark}).value_or(""), value);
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

// The quick ways of numbers, which can also read a block of texts.

struct PlainInteger {
  bool operator()(std::string_view text, int64_t& value) const { return plain::read_integer(text, value); }
  static uint64_t read_block(Texts texts, int64_t* values) { return short_numbers::read_integers(texts, values); }
};

template <char kMark>
struct PlainDouble {
  bool operator()(std::string_view text, double& value) const { return plain::read_double<kMark>(text, value); }
  static uint64_t read_block(Texts texts, double* values) { return short_numbers::read_doubles(texts, kMark, values); }
};

struct PlainDecimal {
  bool operator()(std::string_view text, int64_t& value) const {
    return plain::read_decimal(text, precision, scale, value);
  }
  uint64_t read_block(Texts texts, int64_t* values) const {
    return short_numbers::read_decimals(texts, precision, scale, values);
  }

  int precision;
  int scale;
};

/// Calls use(T(), read_plain, read), where read(text, T&) tells whether the spelling accepts the text, and read_plain
/// is its quick way for the usual form.
template <typename Use>
auto with_spelling(const SpellingReader& reader, Spelling spelling, Use&& use) {
  const auto given = [](const std::optional<TimeFormat>& format) {
    return [&format](std::string_view text, auto& value) { return read_formatted(text, format, value); };
  };
  const auto number = [&reader]<typename T>(bool (*read)(std::string_view, T&)) {
    return [&reader, read](std::string_view text, T& value) {
      return read(text, value) || read(reader.bare_number(text).value_or("?"), value);
    };
  };
  const auto none = [](std::string_view, auto&) { return false; };
  const PlainInteger integer;
  const auto date = [](std::string_view text, int32_t& value) { return plain::read_date(text, value); };
  const auto timestamp = [](std::string_view text, int64_t& value) { return plain::read_timestamp(text, value); };
  switch (spelling) {
    case Spelling::kBoolean:
      return use(
          uint8_t{}, [](std::string_view text, uint8_t& value) { return plain::read_boolean(text, value); },
          read_boolean);
    case Spelling::kBigInt:
      return use(int64_t{}, integer, number(read_integer<int64_t>));
    case Spelling::kHugeInt:
      return use(int128_t{}, none, number(read_integer<int128_t>));
    case Spelling::kPointNumber:
      return use(double{}, PlainDouble<'.'>(), number(read_number<'.', ','>));
    case Spelling::kCommaNumber:
      return use(double{}, PlainDouble<','>(), number(read_number<',', '.'>));
    case Spelling::kPointInteger:
      return use(int64_t{}, integer, number(read_grouped_integer<','>));
    case Spelling::kCommaInteger:
      return use(int64_t{}, integer, number(read_grouped_integer<'.'>));
    case Spelling::kGivenDate:
      return use(int32_t{}, none, given(reader.date_format));
    case Spelling::kGivenTimestamp:
      return use(int64_t{}, none, given(reader.timestamp_format));
    case Spelling::kTime:
      return use(int64_t{}, none, read_time);
    case Spelling::kDate:
      return use(int32_t{}, date, read_date<DateOrder::kPlain>);
    case Spelling::kDayFirstDate:
      return use(int32_t{}, date, read_date<DateOrder::kDayFirst>);
    case Spelling::kMonthFirstDate:
      return use(int32_t{}, date, read_date<DateOrder::kMonthFirst>);
    case Spelling::kTimestamp:
      return use(int64_t{}, timestamp, read_timestamp<DateOrder::kPlain>);
    case Spelling::kDayFirstTimestamp:
      return use(int64_t{}, timestamp, read_timestamp<DateOrder::kDayFirst>);
    case Spelling::kMonthFirstTimestamp:
      return use(int64_t{}, timestamp, read_timestamp<DateOrder::kMonthFirst>);
    case Spelling::kZonedTimestamp:
      return use(
          int64_t{}, [](std::string_view text, int64_t& value) { return plain::read_utc_timestamp(text, value); },
          [&](std::string_view text, int64_t& value) { return read_zoned_timestamp(text, reader.zone, value); });
    case Spelling::kText:
      break;
  }
  QUERN_UNREACHABLE();
}

template <typename T, typename ReadPlain, typename Read>
[[gnu::noinline]] std::optional<size_t> read_rows(const SpellingReader& reader, ReadPlain read_plain, const Read& read,
                                                  Texts texts, Vector& values, MemoryPool& pool, size_t first) {
  T* out = values.mutable_values<T>();
  uint64_t* validity = nullptr;
  for (; first < texts.size(); first += short_numbers::kMostTexts) {
    const Texts block = texts.subspan(first, std::min(short_numbers::kMostTexts, texts.size() - first));
    uint64_t unread = bits::low_mask(block.size());
    if constexpr (requires { read_plain.read_block(block, out); }) unread &= ~read_plain.read_block(block, out + first);
    for (; unread != 0; unread &= unread - 1) {
      const size_t row = first + std::countr_zero(unread);
      const std::string_view text = texts[row];
      if (text.data() != nullptr) {
        if (read_plain(text, out[row])) [[likely]]
          continue;
        const std::string_view inner = trimmed(text);
        if (!inner.empty() && read(inner, out[row])) continue;
        if (!inner.empty() || !reader.takes_blank_for_null) return row;
      }
      if (validity == nullptr) validity = values.mutable_validity(pool);
      bits::clear(validity, row);
      out[row] = {};
    }
  }
  return std::nullopt;
}

/// A negative number with a hyphen at its start; nullopt unless its sign is written in another way.
std::optional<std::string> with_plain_sign(std::string_view text, bool has_accounting_signs) {
  for (const std::string_view minus : {"\u2212", "\u2013"}) {
    if (text.starts_with(minus)) return "-" + std::string(text.substr(minus.size()));
  }
  if (!has_accounting_signs || text.size() < 2) return std::nullopt;
  if (text.starts_with('(') && text.ends_with(')')) return "-" + std::string(text.substr(1, text.size() - 2));
  return text.ends_with('-') ? std::optional("-" + std::string(text.substr(0, text.size() - 1))) : std::nullopt;
}

/// Those that accept whatever texts `spelling` accepts, and itself.
Spellings implied_by(Spelling spelling, Texts texts) {
  using enum Spelling;
  constexpr size_t kExactSize = 15;
  switch (spelling) {
    case kBigInt:
      if (std::all_of(texts.begin(), texts.end(), [](std::string_view text) { return text.size() <= kExactSize; }))
        return {kBigInt, kHugeInt, kPointInteger, kCommaInteger, kPointNumber, kCommaNumber};
      return {kBigInt, kHugeInt, kPointInteger, kCommaInteger};
    case kDate:
      return {kDate,          kDayFirstDate, kMonthFirstDate, kTimestamp, kDayFirstTimestamp, kMonthFirstTimestamp,
              kZonedTimestamp};
    case kDayFirstDate:
      return {kDayFirstDate, kDayFirstTimestamp};
    case kMonthFirstDate:
      return {kMonthFirstDate, kMonthFirstTimestamp};
    case kTimestamp:
      return {kTimestamp, kDayFirstTimestamp, kMonthFirstTimestamp, kZonedTimestamp};
    default:
      return {spelling};
  }
}

}  // namespace

Type type_of(Spelling spelling) {
  using enum TypeId;
  constexpr std::array kTypes = {kBoolean, kBigInt,    kHugeInt,   kDouble,    kDouble,      kBigInt,
                                 kBigInt,  kDate,      kTimestamp, kTime,      kDate,        kDate,
                                 kDate,    kTimestamp, kTimestamp, kTimestamp, kTimestampTz, kVarchar};
  static_assert(kTypes.size() == static_cast<size_t>(Spelling::kText) + 1);
  return kTypes[static_cast<size_t>(spelling)];
}

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::string> SpellingReader::bare_number(std::string_view text) const {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  std::optional<std::string> bare = with_plain_sign(text, has_accounting_signs);
  if (bare) text = *bare;
  if (const size_t at = currency.empty() ? text.size() : text.find(currency); at < text.size()) {
    std::string_view before = trimmed(text.substr(0, at));
    const std::string_view after = trimmed(text.substr(at + currency.size()));
    if (before.ends_with(kNoBreakSpace)) before.remove_suffix(kNoBreakSpace.size());
    if (!after.empty() && !before.empty() && before != "-") return std::nullopt;
    bare = std::string(before) += after;
    text = *bare;
  }
  const bool has_spaced_groups = has_spaced_thousands || text.find_first_of(".,") != std::string_view::npos;
  for (const std::string_view mark :
       std::array<std::string_view, 6>{" ", kNoBreakSpace, "\u202f", "\u2009", "'", "\u2019"}) {
    if (mark == " " && !has_spaced_groups) continue;
    if (std::optional<std::string> plain = ungrouped(text, mark)) return plain;
  }
  return bare;
}

Spellings SpellingReader::narrow(Spellings candidates, std::string_view text) const {
  text = trimmed(text);
  for (Spellings untried = candidates; untried.first() != Spelling::kText;
       untried = untried.without({untried.first()})) {
    const bool is_accepted =
        with_spelling(*this, untried.first(), [&](auto value, auto, auto read) { return read(text, value); });
    if (!is_accepted) candidates = candidates.without({untried.first()});
  }
  return candidates;
}

Spellings SpellingReader::narrow(Spellings candidates, Texts texts, MemoryPool& pool) const {
  if (candidates.first() == Spelling::kText) return candidates;
  const MutableVectorPtr scratch = Vector::flat(TypeId::kHugeInt, texts.size(), pool);  // Holds values of any width.
  for (Spellings untried = candidates; untried.first() != Spelling::kText;) {
    const Spelling spelling = untried.first();
    const bool is_refused = read(spelling, texts, *scratch, pool).has_value();
    if (is_refused) candidates = candidates.without({spelling});
    untried = untried.without(is_refused ? Spellings{spelling} : implied_by(spelling, texts));
  }
  return candidates;
}

std::optional<size_t> SpellingReader::read(Spelling spelling, Texts texts, Vector& values, MemoryPool& pool,
                                           size_t first) const {
  return with_spelling(*this, spelling, [&]<typename T>(T, auto read_plain, auto read) {
    return read_rows<T>(*this, read_plain, read, texts, values, pool, first);
  });
}

std::optional<size_t> SpellingReader::read_decimals(int precision, int scale, Texts texts, Vector& values,
                                                    MemoryPool& pool, size_t first) const {
  const PlainDecimal read_plain{precision, scale};
  return read_rows<int64_t>(*this, read_plain, read_plain, texts, values, pool, first);
}

}  // namespace quern
