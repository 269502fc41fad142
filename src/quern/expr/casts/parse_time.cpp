// The parsers of expr/parse_text.h for dates, times, timestamps and intervals.
#include <algorithm>
#include "quern/base/ascii.h"
#include "quern/expr/casts/text_cursor.h"
#include "quern/expr/parse_text.h"
#include "quern/expr/time/date_parts.h"
#include "quern/expr/time/usual_times.h"
#include "quern/expr/time_arithmetic.h"
#include "quern/vector/time_with_offset.h"

namespace quern {
namespace {

using casts::TextCursor;

std::optional<int32_t> read_date(TextCursor& cursor) {
  const bool is_negative = cursor.skip('-');
  std::optional<int64_t> year = cursor.number(7);
  const char separator = cursor.peek();
  if (!year || (separator != '-' && separator != '/' && separator != ' ' && separator != '\\')) return std::nullopt;
  const std::optional<int64_t> month = cursor.skip(separator) ? cursor.number(2) : std::nullopt;
  const std::optional<int64_t> day = cursor.skip(separator) ? cursor.number(2) : std::nullopt;
  if (!month || !day || is_digit(cursor.peek())) return std::nullopt;
  if (is_negative) {
    year = -*year;
  } else if (cursor.peek() == ' ' && cursor.skip_word(" (BC)")) {
    if (*year == 0) return std::nullopt;
    year = 1 - *year;
  }
  return checked_days({static_cast<int32_t>(*year), static_cast<int32_t>(*month), static_cast<int32_t>(*day)});
}

/// H:M[:S[.fraction]], in nanoseconds.
std::optional<int128_t> read_clock(TextCursor& cursor, size_t max_hour_digits) {
  const std::optional<int64_t> hours = cursor.number(max_hour_digits);
  const std::optional<int64_t> minutes = hours && cursor.skip(':') ? cursor.number(2) : std::nullopt;
  if (!minutes || *minutes >= 60) return std::nullopt;
  const bool has_seconds = cursor.skip(':');
  const std::optional<int64_t> seconds = has_seconds ? cursor.number(2) : 0;
  if (!seconds || *seconds >= 60) return std::nullopt;
  const int64_t fraction = has_seconds && cursor.skip('.') ? cursor.billionths() : 0;
  return int128_t{(*hours * 60 + *minutes) * 60 + *seconds} * kNanosPerSecond + fraction;
}

/// [+-]HH[[:]MM[:SS]], in seconds.
std::optional<int64_t> read_offset(TextCursor& cursor) {
  const bool is_negative = cursor.skip_sign();
  const std::optional<int64_t> hours = cursor.number(2);
  const std::optional<int64_t> minutes = cursor.skip(':') || is_digit(cursor.peek()) ? cursor.number(2) : 0;
  const std::optional<int64_t> seconds = cursor.skip(':') ? cursor.number(2) : 0;
  if (!hours || !minutes || !seconds || *hours >= 24 || *minutes >= 60 || *seconds >= 60) return std::nullopt;
  return ((*hours * 60 + *minutes) * 60 + *seconds) * (is_negative ? -1 : 1);
}

/// A date and time as written.
struct WallTime {
  int32_t days = 0;  // May be infinite.
  int64_t nanos = 0;
  std::optional<int64_t> offset_seconds;
  std::optional<TimeZone> zone;
};

/// Reads AM or PM if one is there. Returns false if the hour does not go with it.
bool read_half_of_day(TextCursor& cursor, WallTime& time) {
  constexpr int64_t kHour = kNanosPerDay / 24;
  TextCursor after = cursor;
  const std::string_view word = after.take_while(is_letter);
  const bool is_afternoon = equals_ignoring_case(word, "pm");
  if (!is_afternoon && !equals_ignoring_case(word, "am")) return true;
  if (time.nanos < kHour || time.nanos >= 13 * kHour) return false;
  time.nanos = time.nanos % (12 * kHour) + (is_afternoon ? 12 * kHour : 0);
  cursor = after;
  cursor.skip_spaces();
  return true;
}

/// Reads a time of day and its zone, up to the end of the text.
bool read_time(TextCursor& cursor, WallTime& time) {
  const std::optional<int128_t> nanos = read_clock(cursor, 2);
  if (!nanos || *nanos > kNanosPerDay) return false;
  time.nanos = static_cast<int64_t>(*nanos);
  cursor.skip_spaces();
  if (is_letter(cursor.peek()) && !read_half_of_day(cursor, time)) return false;
  if (cursor.at_end()) return true;
  if (cursor.rest().starts_with("UTC+") || cursor.rest().starts_with("UTC-")) cursor.skip_word("UTC");
  if (cursor.peek() == '+' || cursor.peek() == '-') {
    time.offset_seconds = read_offset(cursor);
    return time.offset_seconds && cursor.at_end();
  }
  if (equals_ignoring_case(cursor.rest(), "Z")) {
    time.offset_seconds = 0;
    return true;
  }
  time.zone = TimeZone::find(cursor.rest());
  return time.zone.has_value();
}

std::optional<WallTime> parse_wall_time(std::string_view text) {
  text = trim_spaces(text);
  TextCursor cursor(text);
  if (const std::optional<int32_t> days = read_date(cursor)) {
    WallTime time{*days};
    if (cursor.at_end()) return time;
    if (!cursor.skip('T') && !cursor.skip(' ')) return std::nullopt;
    cursor.skip_spaces();
    return read_time(cursor, time) ? std::optional(std::move(time)) : std::nullopt;
  }
  if (equals_ignoring_case(text, "epoch")) return WallTime{.offset_seconds = 0};
  cursor = TextCursor(text);
  const bool is_negative = cursor.skip_sign();
  if (!equals_ignoring_case(cursor.rest(), "infinity") && !equals_ignoring_case(cursor.rest(), "inf"))
    return std::nullopt;
  return WallTime{is_negative ? -kInfiniteDate : kInfiniteDate};
}

/// A date before the time is checked and dropped.
std::optional<WallTime> parse_time_of_day(std::string_view text) {
  TextCursor cursor(trim_spaces(text));
  if (WallTime time; read_time(cursor, time)) return time;
  std::optional<WallTime> dated = parse_wall_time(text);
  if (!dated || !is_finite_date(dated->days)) return std::nullopt;
  dated->nanos %= kNanosPerDay;
  return dated;
}

/// `fallback` is the zone of a time that has none; null for UTC.
std::optional<int64_t> to_ticks(const WallTime& time, int64_t per_second, const TimeZone* fallback) {
  if (!is_finite_date(time.days)) return date_to_timestamp(time.days);
  const int64_t nanos_per_tick = kNanosPerSecond / per_second;
  // Digits past the microsecond are dropped, while seconds and milliseconds are rounded.
  const int64_t in_day = (time.nanos + (nanos_per_tick > kNanosPerMicro ? nanos_per_tick / 2 : 0)) / nanos_per_tick;
  int64_t offset_seconds = time.offset_seconds.value_or(0);
  const TimeZone* zone = time.zone ? &*time.zone : fallback;
  if (!time.offset_seconds && zone != nullptr && !zone->is_utc()) {
    const auto local = finite_timestamp(int128_t{time.days} * kMicrosPerDay + time.nanos / kNanosPerMicro);
    const std::optional<int64_t> instant = local ? zone->to_instant(*local) : std::nullopt;
    if (!instant) return std::nullopt;
    offset_seconds = (*local - *instant) / kMicrosPerSecond;
  }
  return finite_timestamp(int128_t{int64_t{time.days} * 86'400 - offset_seconds} * per_second + in_day);
}

/// The microseconds of up to six digits after a point; 0 without one.
[[gnu::always_inline]] inline int64_t read_micros(TextCursor& cursor) {
  if (!cursor.skip('.')) return 0;
  const size_t before = cursor.rest().size();
  const int64_t fraction = cursor.number(6).value_or(0);
  return fraction * static_cast<int64_t>(kPowersOfTen[6 - (before - cursor.rest().size())]);
}

/// As 2024-03-05 14:30:00.25, which may end in Z or a whole number of hours from UTC.
struct UsualTimestamp {
  int64_t micros;
  bool has_offset;
};

std::optional<UsualTimestamp> parse_usual_timestamp(std::string_view text) {
  int64_t micros = 0;
  if (text.size() < kUsualTimestampSize || !read_usual_timestamp(text.data(), micros)) return std::nullopt;
  TextCursor cursor(text.substr(kUsualTimestampSize));
  micros += read_micros(cursor);
  const std::string_view zone = cursor.rest();
  if (zone.empty() || zone == "Z") return UsualTimestamp{micros, !zone.empty()};
  if (zone.size() != 3 || (zone[0] != '+' && zone[0] != '-') || !is_digit(zone[1]) || !is_digit(zone[2]))
    return std::nullopt;
  const int64_t hours = (zone[1] - '0') * 10 + (zone[2] - '0');
  if (hours > 23) return std::nullopt;
  return UsualTimestamp{micros + (zone[0] == '-' ? hours : -hours) * kMicrosPerHour, true};
}

struct IntervalUnit {
  std::string_view names;  // Each between spaces.
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
};

const IntervalUnit* find_unit(std::string_view name) {
  static constexpr IntervalUnit kUnits[] = {
      {.names = " day days d dayofmonth ", .days = 1},
      {.names = " month months mon mons ", .months = 1},
      {.names = " year years y yr yrs ", .months = 12},
      {.names = " hour hours h hr hrs ", .micros = kMicrosPerHour},
      {.names = " minute minutes m min mins ", .micros = kMicrosPerMinute},
      {.names = " second seconds s sec secs ", .micros = kMicrosPerSecond},
      {.names = " week weeks w weekofyear ", .days = 7},
      {.names = " quarter quarters ", .months = 3},
      {.names = " millisecond milliseconds ms msec msecs msecond mseconds ", .micros = 1000},
      {.names = " microsecond microseconds us usec usecs usecond useconds ", .micros = 1},
      {.names = " decade decades dec decs ", .months = 120},
      {.names = " century centuries c cent ", .months = 1200},
      {.names = " millennium millennia millenniums mil mils ", .months = 12'000},
  };
  char spaced[16] = {' '};
  if (name.size() + 2 > sizeof spaced) return nullptr;
  *std::transform(name.begin(), name.end(), spaced + 1, [](char byte) { return static_cast<char>(byte | 0x20); }) = ' ';
  const std::string_view word(spaced, name.size() + 2);
  for (const IntervalUnit& unit : kUnits) {
    if (unit.names.find(word) != std::string_view::npos) return &unit;
  }
  return nullptr;
}

class IntervalSum {
 public:
  /// The fraction of a month or day spills into the smaller parts; that of a year ends at whole months.
  void add(int128_t billionths, const IntervalUnit& unit) {
    if (const auto small = static_cast<int64_t>(billionths); small == billionths && small % kNanosPerSecond == 0) {
      const int128_t count = small / kNanosPerSecond;  // Spares the divisions of 128 bits.
      months_ += count * unit.months;
      days_ += count * unit.days;
      micros_ += count * unit.micros;
      return;
    }
    const int128_t months = billionths * unit.months;
    const int128_t days = billionths * unit.days + (unit.months < 12 ? months % kNanosPerSecond * 30 : 0);
    months_ += months / kNanosPerSecond;
    days_ += days / kNanosPerSecond;
    micros_ += (billionths * unit.micros + days % kNanosPerSecond * kMicrosPerDay) / kNanosPerSecond;
  }
  void add_nanos(int128_t nanos) {
    micros_ +=
        nanos == static_cast<int64_t>(nanos) ? static_cast<int64_t>(nanos) / kNanosPerMicro : nanos / kNanosPerMicro;
  }
  std::optional<Interval> times(int sign) const {
    return checked_interval(months_ * sign, days_ * sign, micros_ * sign);
  }

 private:
  int128_t months_ = 0;
  int128_t days_ = 0;
  int128_t micros_ = 0;
};

/// A number without a sign, in billionths.
std::optional<int128_t> read_amount(TextCursor& cursor) {
  const std::optional<int64_t> whole = cursor.number(kMaxInt64Digits);
  const bool has_point = cursor.skip('.');
  if (!whole && !(has_point && is_digit(cursor.peek()))) return std::nullopt;
  return int128_t{whole.value_or(0)} * kNanosPerSecond + (has_point ? cursor.billionths() : 0);
}

/// Reads "1.5 days" or "-10:30". A number that is the whole text counts seconds, and one before a clock counts days.
bool read_interval_term(TextCursor& cursor, bool is_first, IntervalSum& sum) {
  const int sign = cursor.skip_sign() ? -1 : 1;
  cursor.skip_spaces();
  TextCursor clock = cursor;
  if (const std::optional<int128_t> nanos = read_clock(clock, 10)) {
    sum.add_nanos(*nanos * sign);
    cursor = clock;
    return true;
  }
  const std::optional<int128_t> amount = read_amount(cursor);
  if (!amount) return false;
  cursor.skip_spaces();
  clock = cursor;
  const IntervalUnit* unit = find_unit(is_first && cursor.at_end() ? "s"
                                       : read_clock(clock, 10)     ? "d"
                                                                   : cursor.take_while(is_letter));
  if (unit != nullptr) sum.add(*amount * sign, *unit);
  return unit != nullptr;
}

/// What follows the P of ISO 8601, as in P1Y2M3DT4H5M6.5S.
std::optional<Interval> read_iso_duration(TextCursor& cursor) {
  IntervalSum sum;
  bool is_time = false;
  do {
    is_time = is_time || cursor.skip('T');
    const int sign = cursor.skip_sign() ? -1 : 1;
    const std::optional<int128_t> amount = read_amount(cursor);
    const std::string_view letter = cursor.take(1);
    if (!amount || letter.empty() || std::string_view(is_time ? "HMS" : "YMWD").find(letter) == std::string_view::npos)
      return std::nullopt;
    sum.add(*amount * sign, *find_unit(letter == "M" && !is_time ? "month" : letter));
  } while (!cursor.at_end());
  return sum.times(1);
}

}  // namespace

std::optional<int32_t> parse_date(std::string_view text) {
  if (int32_t days = 0; text.size() == kUsualDateSize && read_usual_date(text.data(), days)) return days;
  TextCursor cursor(text);
  const std::optional<int32_t> days = read_date(cursor);
  if (days && cursor.at_end()) return days;
  const std::optional<WallTime> time = parse_wall_time(text);
  return time ? std::optional(time->days) : std::nullopt;
}

std::optional<int64_t> parse_time(std::string_view text) {
  if (int64_t micros = 0; text.size() >= kUsualClockSize && read_usual_clock(text.data(), micros)) {
    TextCursor cursor(text.substr(kUsualClockSize));
    micros += read_micros(cursor);
    if (cursor.at_end()) return micros;
  }
  const std::optional<WallTime> time = parse_time_of_day(text);
  return time ? std::optional(time->nanos / kNanosPerMicro) : std::nullopt;
}

std::optional<int64_t> parse_time_tz(std::string_view text, const TimeZone& zone, int64_t now) {
  const std::optional<WallTime> time = parse_time_of_day(text);
  if (!time) return std::nullopt;
  const int64_t offset =
      time->offset_seconds ? *time->offset_seconds : (time->zone ? *time->zone : zone).offset_at(now);
  return TimeWithOffset{time->nanos / kNanosPerMicro, static_cast<int32_t>(offset)}.pack();
}

std::optional<int64_t> parse_timestamp(std::string_view text, int64_t ticks_per_second) {
  if (const std::optional<UsualTimestamp> usual = parse_usual_timestamp(text)) {
    if (ticks_per_second >= kMicrosPerSecond)
      return finite_timestamp(int128_t{usual->micros} * (ticks_per_second > kMicrosPerSecond ? kNanosPerMicro : 1));
    return ticks_per_second == 1 ? floor_div(usual->micros + kMicrosPerSecond / 2, kMicrosPerSecond)
                                 : floor_div<int64_t>(usual->micros + 500, 1000);
  }
  const std::optional<WallTime> time = parse_wall_time(text);
  return time ? to_ticks(*time, ticks_per_second, nullptr) : std::nullopt;
}

std::optional<int64_t> parse_timestamp_tz(std::string_view text, const TimeZone& zone) {
  if (const std::optional<UsualTimestamp> usual = parse_usual_timestamp(text))
    return usual->has_offset ? usual->micros : zone.to_instant(usual->micros);
  const std::optional<WallTime> time = parse_wall_time(text);
  return time ? to_ticks(*time, kMicrosPerSecond, &zone) : std::nullopt;
}

std::optional<Interval> parse_interval(std::string_view text) {
  TextCursor cursor(trim_spaces(text));
  if (cursor.skip('P')) return read_iso_duration(cursor);
  if (cursor.skip('@')) cursor.skip_spaces();
  IntervalSum sum;
  for (bool is_first = true; read_interval_term(cursor, is_first, sum); is_first = false) {
    cursor.skip_spaces();
    if (cursor.at_end()) return sum.times(1);
    if (equals_ignoring_case(cursor.rest(), "ago")) return sum.times(-1);
  }
  return std::nullopt;
}

}  // namespace quern
