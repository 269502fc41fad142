#include "quern/formats/orc/statistics.h"

#include <array>
#include <cmath>

#include "quern/expr/parse_text.h"
#include "quern/formats/orc/times.h"
#include "quern/formats/utf8.h"
#include "quern/io/protobuf.h"
#include "quern/vector/calendar.h"

namespace quern::orc {
namespace {

/// The Java writer's first version whose maxima and strings are right, and its one with wrong decimals.
constexpr uint64_t kFirstSoundVersion = 1;
constexpr uint64_t kWrongDecimalsVersion = 6;

/// The fields of a message about one type, by number. The least value comes first and the greatest second.
using Entries = std::array<std::optional<MessageField>, 6>;
enum class End : uint8_t { kMin, kMax };

/// The field of ColumnStatistics that holds the message about a type, or 0.
uint32_t field_for(Kind kind) {
  switch (kind) {
    case Kind::kByte:
    case Kind::kShort:
    case Kind::kInt:
    case Kind::kLong:
      return 2;
    case Kind::kFloat:
    case Kind::kDouble:
      return 3;
    case Kind::kString:
    case Kind::kVarchar:  // Writers differ in whether the bounds of a CHAR are padded.
      return 4;
    case Kind::kBoolean:
      return 5;
    case Kind::kDecimal:
      return 6;
    case Kind::kDate:
      return 7;
    case Kind::kBinary:
      return 8;
    case Kind::kTimestamp:
    case Kind::kInstant:
      return 9;
    default:
      return 0;
  }
}

struct BoundParser {
  const Footer& footer;
  const Stripe& stripe;
  const Column& column;
  const Entries& entries;
  End end;

  /// Of the pair of fields that starts at `first`.
  const std::optional<MessageField>& entry(size_t first) const { return entries[first + static_cast<size_t>(end)]; }

  std::optional<Value> parse() const {
    if (column.type.is_timestamp()) return entry(3) ? timestamp(entry(3)->signed_integer()) : std::nullopt;
    if (column.type == TypeId::kVarchar) {
      const std::optional<MessageField>& bound = entry(1) ? entry(1) : entry(4);
      return bound ? text(bound->bytes) : std::nullopt;
    }
    if (!entry(1) || column.kind == Kind::kBinary) return std::nullopt;
    if (column.type.is_floating()) return real(entry(1)->real());
    return column.kind == Kind::kDecimal ? decimal(entry(1)->bytes) : integer(entry(1)->signed_integer());
  }

  std::optional<Value> integer(int64_t value) const {
    const int64_t high = value >> (8 * storage_width(column.type.storage()) - 1);
    const bool is_renamed = column.kind == Kind::kDate && footer.is_julian && value < kFirstGregorianDay;
    if ((high != 0 && high != -1) || is_renamed) return std::nullopt;
    return Value::from_integer(column.type, value);
  }

  /// Bounds leave NaN out, which only the sum gives away.
  std::optional<Value> real(double value) const {
    const bool may_have_nan = !entries[3] || std::isnan(entries[3]->real());
    if (std::isnan(value) || (may_have_nan && (end == End::kMax || entries[3]))) return std::nullopt;
    if (column.kind == Kind::kFloat && static_cast<float>(value) != value) return std::nullopt;
    return Value::from_double(column.type, value);
  }

  /// Some writers compare only up to a zero byte.
  std::optional<Value> text(std::string_view value) const {
    if (!is_utf8(value) || value.find('\0') != std::string_view::npos) return std::nullopt;
    return Value::varchar(std::string(value));
  }

  std::optional<Value> decimal(std::string_view digits) const {
    if (footer.is_from_java && footer.writer_version == kWrongDecimalsVersion) return std::nullopt;
    const std::optional<int128_t> value = parse_decimal(digits, column.type.precision(), column.type.scale());
    return value ? std::optional(Value::from_integer(column.type, *value)) : std::nullopt;
  }

  /// Writers differ in how they round before 1970, and in how they apply their zone.
  std::optional<Value> timestamp(int64_t millis) const {
    constexpr int64_t kMillisPerDay = kMicrosPerDay / 1000;
    constexpr int64_t kMaxMillis = INT64_MAX / 2000;
    const bool has_zone = column.kind == Kind::kTimestamp && !stripe.zone.empty();
    const int64_t margin = has_zone ? 2 * kMillisPerDay : millis <= 0 ? 2000 : 1;
    const int64_t least = footer.is_julian ? (kFirstGregorianDay + 3) * kMillisPerDay : -kMaxMillis;
    if (millis < least || millis > kMaxMillis) return std::nullopt;
    return Value::from_integer(column.type, (end == End::kMin ? millis - margin : millis + margin) * 1000);
  }
};

}  // namespace

Statistics parse_statistics(std::string_view message, const Footer& footer, const Stripe& stripe, size_t column,
                            uint64_t num_rows) try {
  const Column& own = footer.columns[column];
  Statistics statistics;
  Entries entries;
  std::vector<uint64_t> num_true;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1) statistics.num_values = field.integer;
    if (field.number != field_for(own.kind)) return;
    for_each_field(field.bytes, [&](const MessageField& entry) {
      if (own.kind == Kind::kBoolean && entry.number == 1) entry.append_to(num_true);
      if (entry.number < entries.size()) entries[entry.number] = entry;
    });
  });
  if (const auto& sum = entries[own.kind == Kind::kBinary ? 1 : 3]; sum && own.type.storage() == Storage::kString) {
    statistics.text_bytes = std::max<int64_t>(sum->signed_integer(), 0);
  }
  if (!statistics.num_values || *statistics.num_values > num_rows) return {.text_bytes = statistics.text_bytes};

  ColumnSummary& summary = statistics.summary;
  // Some writers do not count the values of nested columns.
  summary.may_have_values = *statistics.num_values > 0 || own.type.is_nested();
  summary.may_have_nulls = *statistics.num_values < num_rows || own.kind == Kind::kUnion;
  if (*statistics.num_values == 0 || footer.writer_version < kFirstSoundVersion) return statistics;
  if (own.kind != Kind::kBoolean) {
    summary.min = BoundParser{footer, stripe, own, entries, End::kMin}.parse();
    summary.max = BoundParser{footer, stripe, own, entries, End::kMax}.parse();
  } else if (num_true.size() == 1) {
    summary.min = Value::boolean(num_true[0] == *statistics.num_values);
    summary.max = Value::boolean(num_true[0] > 0);
  }
  if (summary.min && summary.max && summary.min->compare(*summary.max) > 0) summary.min = summary.max = std::nullopt;
  return statistics;
} catch (const Error&) {
  return {};
}

}  // namespace quern::orc
