// Casts to VARCHAR, and from it to types that are not nested.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "quern/expr/abbreviate.h"
#include "quern/expr/casts/cast_rows.h"
#include "quern/expr/casts/text_column.h"
#include "quern/expr/casts/text_cursor.h"
#include "quern/expr/parse_text.h"
#include "quern/expr/plain_values.h"
#include "quern/expr/string_writer.h"
#include "quern/vector/calendar.h"
#include "quern/vector/logical_type.h"
#include "quern/vector/value_text.h"
#include "quern/vector/vector_ops.h"

namespace quern::casts {
namespace {

/// Makes a string of each text, with a copy in `writer` unless all are short.
void keep_texts(const char (*texts)[kMaxFixedTextSize], std::span<const size_t> sizes, StringWriter& writer,
                StringRef* __restrict out) {
  if (std::ranges::max(sizes) <= StringRef::kInlineSize) {
    for (size_t i = 0; i < sizes.size(); ++i) out[i] = StringRef::from_padded(texts[i], sizes[i]);
    return;
  }
  constexpr size_t kUsualSize = 48;
  char* to = writer.extend(std::reduce(sizes.begin(), sizes.end()));
  for (size_t i = 0; i < sizes.size(); to += sizes[i++]) {
    sizes[i] <= kUsualSize ? std::memcpy(to, texts[i], kUsualSize) : std::memcpy(to, texts[i], sizes[i]);
    out[i] = StringRef::from_padded(to, sizes[i]);
  }
  writer.finish();
}

/// write(value, out) returns the end of what it wrote. The texts of several rows are written before any is read, since
/// a load that spans several fresh stores has to wait for them.
template <typename T, typename Write>
VectorPtr write_rows(const Vector& flat, const CastContext& context, Write write) {
  constexpr size_t kStep = 64;
  const size_t size = flat.size();
  const MutableVectorPtr result = Vector::flat(TypeId::kVarchar, size, context.pool);
  StringWriter writer(context.pool);
  char texts[kStep][kMaxFixedTextSize];
  size_t sizes[kStep];
  for (size_t base = 0; base < size; base += kStep) {
    const size_t count = std::min(kStep, size - base);
    const uint64_t valid = flat.validity() != nullptr ? flat.validity()[base / kStep] : ~uint64_t{0};
    const T* values = flat.values<T>() + base;
    std::fill_n(sizes, kStep, 0);
    bits::for_each(&valid, count, [&](size_t i) { sizes[i] = write(values[i], texts[i]) - texts[i]; });
    keep_texts(texts, {sizes, count}, writer, result->mutable_values<StringRef>() + base);
  }
  result->set_validity(flat.validity_buffer());
  result->keep_alive(writer.buffers());
  result->set_ascii(true);
  return result;
}

VectorPtr write_any_rows(const Vector& flat, const CastContext& context) {
  const UtcOffsetAt offset_at = context.zone.offset_function();
  std::string text;
  return write_strings(flat, TypeId::kVarchar, context.pool, [&](size_t row, StringWriter& writer) {
    text.clear();
    append_text(flat, row, text, offset_at);
    return writer.copy(text);
  });
}

VectorPtr look_up_labels(const Vector& enums, MemoryPool& pool) {
  TextColumn texts(pool);
  for (const std::string& label : enums.type().labels()) texts.append(label);
  PoolArray<uint32_t> places(pool);
  places.append({enums.values<uint32_t>(), enums.size()});
  if (enums.validity() != nullptr)
    bits::for_each<false>(enums.validity(), enums.size(), [&](size_t row) { places[row] = kNoRow; });
  return take_or_null(texts.finish(TypeId::kVarchar), places, pool);
}

/// ASCII stands for itself, and \xAB for any byte.
std::optional<StringRef> parse_blob(std::string_view text, StringWriter& writer) {
  uint8_t marks = 0;
  for (const char byte : text) marks |= byte == '\\' ? 0x80 : byte;
  if (marks < 0x80) return StringRef(text);
  writer.discard();
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0x80) != 0) return std::nullopt;
    if (text[i] != '\\') {
      writer.append(text[i]);
      continue;
    }
    if (i + 3 >= text.size() || text[i + 1] != 'x') return std::nullopt;
    const int high = hex_digit(text[i + 2]);
    const int low = hex_digit(text[i + 3]);
    if (high < 0 || low < 0) return std::nullopt;
    writer.append(static_cast<char>(high * 16 + low));
    i += 3;
  }
  return StringRef(writer.finish());
}

template <typename To, typename Parse>
MutableVectorPtr parse_rows(const Vector& flat, const Type& to, const CastContext& context, Parse parse) {
  return cast_rows<StringRef, To>(flat, to, context, [&](const StringRef& text) { return parse(text.view()); });
}

/// read_plain(text, To&) is the quick way for the usual form, and parse(text) takes any.
template <typename To, typename ReadPlain, typename Parse>
VectorPtr parse_rows(const Vector& flat, const Type& to, const CastContext& context, ReadPlain read_plain,
                     Parse parse) {
  return parse_rows<To>(flat, to, context, [&](std::string_view text) -> std::optional<To> {
    To value{};
    if (read_plain(text, value)) [[likely]]
      return value;
    return parse(text);
  });
}

VectorPtr parse_numbers(const Vector& flat, const Type& to, const CastContext& context) {
  if (to == TypeId::kFloat) return parse_rows<float>(flat, to, context, parse_floating<float>);
  if (to == TypeId::kDouble) {
    const auto read_plain = [](std::string_view text, double& value) { return plain::read_double<'.'>(text, value); };
    return parse_rows<double>(flat, to, context, read_plain, parse_floating<double>);
  }
  if (to == TypeId::kDecimal) {
    const int precision = to.precision();
    const int scale = to.scale();
    const auto parse = [=](std::string_view text) { return parse_decimal(text, precision, scale); };
    if (to.storage() != Storage::kInt64) return parse_rows<int128_t>(flat, to, context, parse);
    const auto read_plain = [=](std::string_view text, int64_t& value) {
      return plain::read_decimal(text, precision, scale, value);
    };
    return parse_rows<int64_t>(flat, to, context, read_plain, parse);
  }
  return visit_integer_storage(to.storage(), [&]<typename T>() {
    const auto read_plain = [](std::string_view text, T& value) {
      int64_t whole = 0;
      return plain::read_integer(text, whole) && !__builtin_add_overflow(whole, 0, &value);
    };
    return parse_rows<T>(flat, to, context, read_plain, parse_integer<T>);
  });
}

/// Whether the text is a number that a cast to an integer would round.
bool has_fraction(std::string_view text) {
  if (std::ranges::none_of(text, [](char byte) { return byte == '.' || byte == 'e' || byte == 'E'; })) return false;
  const std::optional<double> number = parse_floating<double>(text);
  if (!number || !std::isfinite(*number)) return false;
  if (text.find_first_of("eE") != std::string_view::npos) return *number != std::trunc(*number);
  return text.find_first_of("123456789", text.find('.')) != std::string_view::npos;
}

/// Gives an error to each row that has one.
void refuse_fractions(const Vector& flat, const Type& to, RowErrors& errors) {
  for (size_t row = 0; row < flat.size(); ++row) {
    if (flat.is_null(row) || !has_fraction(flat.values<StringRef>()[row].view())) continue;
    errors.add(row, ErrorCode::kConversion, [&] {
      return fmt::format("\"{}\" has a fraction, which {} would lose. Read it as DOUBLE, and round that",
                         abbreviate(flat.value_at(row).to_string()), to.to_string());
    });
  }
}

}  // namespace

VectorPtr cast_to_text(const Vector& flat, const CastContext& context) {
  const Type& from = flat.type();
  if (from == TypeId::kDecimal) {
    const auto write = [&](int128_t value, char* out) {
      return write_decimal(value, from.precision(), from.scale(), out);
    };
    return from.storage() == Storage::kInt64 ? write_rows<int64_t>(flat, context, write)
                                             : write_rows<int128_t>(flat, context, write);
  }
  if (from.is_integer() && from != TypeId::kUHugeInt) {
    return visit_integer_storage(from.storage(),
                                 [&]<typename T>() { return write_rows<T>(flat, context, write_integer); });
  }
  switch (from.id()) {
    case TypeId::kJson:
      return flat.share_as(TypeId::kVarchar);
    case TypeId::kBoolean: {
      const StringRef words[] = {StringRef("false"), StringRef("true")};
      const MutableVectorPtr result = convert_all<uint8_t, StringRef>(
          flat, TypeId::kVarchar, context.pool, [&](uint8_t value) { return words[value != 0 ? 1 : 0]; });
      result->set_ascii(true);
      return result;
    }
    case TypeId::kTimestamp:
    case TypeId::kTimestampS:
    case TypeId::kTimestampMs:
    case TypeId::kTimestampNs:
      return write_rows<int64_t>(flat, context, [per_second = ticks_per_second(from.id())](int64_t ticks, char* out) {
        return write_timestamp(ticks, per_second, out);
      });
    case TypeId::kTimestampTz:
      return write_rows<int64_t>(flat, context, [&](int64_t micros, char* out) {
        return write_timestamp_tz(micros, context.zone.offset_at(micros), out);
      });
    case TypeId::kTime:
      return write_rows<int64_t>(flat, context, write_time);
    case TypeId::kInterval:
      return write_rows<Interval>(flat, context, write_interval);
    case TypeId::kUuid:
      return write_rows<uint128_t>(flat, context, write_uuid);
    case TypeId::kFloat:
      return write_rows<float>(flat, context, write_float);
    case TypeId::kEnum: {
      const std::span<const std::string> labels = from.labels();
      if (8 * labels.size() <= flat.size()) return look_up_labels(flat, context.pool);
      return write_strings(flat, TypeId::kVarchar, context.pool, [&](size_t row, StringWriter& writer) {
        const std::string_view label = labels[flat.values<uint32_t>()[row]];
        return label.size() <= StringRef::kInlineSize ? label : writer.copy(label);
      });
    }
    case TypeId::kDouble:
      return write_rows<double>(flat, context, write_double);
    case TypeId::kDate:
      return write_rows<int32_t>(flat, context, write_date);
    default:
      return write_any_rows(flat, context);
  }
}

VectorPtr cast_from_text(const Vector& flat, const Type& to, const CastContext& context) {
  if (context.refuses_fractions && to.is_integer()) refuse_fractions(flat, to, *context.errors);
  if (to.is_numeric()) return parse_numbers(flat, to, context);
  switch (to.id()) {
    case TypeId::kBoolean:
      return parse_rows<uint8_t>(flat, to, context, parse_boolean);
    case TypeId::kDate:
      return parse_rows<int32_t>(flat, to, context, parse_date);
    case TypeId::kTime:
      return parse_rows<int64_t>(flat, to, context, parse_time);
    case TypeId::kTimeTz:
      return parse_rows<int64_t>(flat, to, context,
                                 [&](auto text) { return parse_time_tz(text, context.zone, context.now_micros); });
    case TypeId::kEnum:
      return parse_rows<uint32_t>(flat, to, context, [&](auto text) { return to.find_label(text); });
    case TypeId::kInterval:
      return parse_rows<Interval>(flat, to, context, parse_interval);
    case TypeId::kUuid:
      return parse_rows<uint128_t>(flat, to, context, parse_uuid);
    case TypeId::kTimestampTz:
      return parse_rows<int64_t>(flat, to, context, [&](auto text) { return parse_timestamp_tz(text, context.zone); });
    case TypeId::kBlob: {
      StringWriter writer(context.pool);
      const auto result = parse_rows<StringRef>(flat, to, context, [&](auto text) { return parse_blob(text, writer); });
      result->keep_alive(flat.string_buffers());
      result->keep_alive(writer.buffers());
      return result;
    }
    default: {
      const int64_t per_second = ticks_per_second(to.id());
      return parse_rows<int64_t>(flat, to, context, [=](auto text) { return parse_timestamp(text, per_second); });
    }
  }
}

VectorPtr cast_to_logical(const Vector& flat, const Type& to, const CastContext& context) {
  const LogicalType& logical = *to.as_logical();
  const bool is_text = flat.type() == TypeId::kVarchar;
  StringWriter writer(context.pool);
  const auto result = parse_rows<StringRef>(flat, to, context, [&](std::string_view given) -> std::optional<StringRef> {
    const std::optional<std::string> bytes = logical.parse(is_text ? given : logical.format(given));
    return bytes && (is_text || *bytes == given) ? std::optional(StringRef(writer.copy(*bytes))) : std::nullopt;
  });
  result->keep_alive(writer.buffers());
  return result;
}

VectorPtr cast_uuid_bytes(const Vector& flat, const Type& to, const CastContext& context) {
  constexpr size_t kUuidBytes = 16;
  if (to == TypeId::kBlob) {
    return write_strings(flat, to, context.pool, [&](size_t row, StringWriter& writer) {
      const uint128_t uuid = flat.values<uint128_t>()[row];
      for (size_t i = kUuidBytes; i-- > 0;) writer.append(static_cast<char>(uuid >> 8 * i));
      return writer.finish();
    });
  }
  return parse_rows<uint128_t>(flat, to, context, [](std::string_view bytes) -> std::optional<uint128_t> {
    if (bytes.size() != kUuidBytes) return std::nullopt;
    uint128_t uuid = 0;
    for (const char byte : bytes) uuid = uuid << 8 | static_cast<uint8_t>(byte);
    return uuid;
  });
}

}  // namespace quern::casts
