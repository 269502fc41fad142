// formats/text/spelled_time.h: dates and times as people and spreadsheets write them.
//
// Stricter than a cast, as it decides types: years have four digits, and nothing is rounded or left over.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace quern {

/// How to take 01/02/2024. Every order accepts 2024-02-01, 1 Feb 2024 and February 1, 2024.
enum class DateOrder : uint8_t { kPlain, kDayFirst, kMonthFirst };

struct SpelledTime {
  int32_t days = 0;
  std::optional<int64_t> micros;  // Since midnight.
  std::optional<int32_t> offset_seconds;
};

std::optional<SpelledTime> read_spelled_time(std::string_view text, DateOrder order);
/// Microseconds since midnight. Without a date, seconds or AM or PM are needed, since 1:30 may be anything.
std::optional<int64_t> read_spelled_clock(std::string_view text);

}  // namespace quern
