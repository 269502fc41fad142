// vector/value_text.h: values as text, spelled as the dialect spells them. Casts, output and messages share it.
#pragma once

#include <functional>
#include <string>

#include "quern/vector/vector.h"

namespace quern {

/// Each writer needs this much room at `out`, and returns the end of what it wrote.
inline constexpr size_t kMaxFixedTextSize = 96;

char* write_integer(int128_t value, char* out);
char* write_unsigned(uint128_t value, char* out);
char* write_decimal(int128_t unscaled, int precision, int scale, char* out);
/// The shortest text that reads back as the same number.
char* write_float(float value, char* out);
char* write_double(double value, char* out);
char* write_date(int32_t days, char* out);
char* write_time(int64_t micros, char* out);
char* write_timestamp(int64_t ticks, int64_t ticks_per_second, char* out);
/// Local time and its offset, as in 2024-01-01 05:30:00+05:30.
char* write_timestamp_tz(int64_t micros, int32_t offset_seconds, char* out);
char* write_interval(const Interval& value, char* out);
char* write_uuid(uint128_t value, char* out);

/// Requires a timestamp type.
int64_t ticks_per_second(TypeId timestamp);

/// Seconds east of UTC at an instant in microseconds. An empty function stands for UTC.
using UtcOffsetAt = std::function<int32_t(int64_t)>;

/// Appends the text of a row of any type and encoding; "NULL" for a NULL.
void append_text(const Vector& vector, size_t row, std::string& out, const UtcOffsetAt& offset_at = {});

}  // namespace quern
