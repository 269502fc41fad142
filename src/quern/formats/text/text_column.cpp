#include "quern/formats/text/text_column.h"

#include <algorithm>

#include "quern/expr/abbreviate.h"
#include "quern/expr/cast.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

[[noreturn]] void refuse(const std::string& place, const Field& field, std::string_view text,
                         std::string_view problem) {
  fail(ErrorCode::kConversion, "{}, column \"{}\": \"{}\" {}", place, field.name, abbreviate(std::string(text)),
       problem);
}

const char* format_option(const Type& type) { return type == TypeId::kDate ? "dateformat" : "timestampformat"; }

PoolArray<std::string_view> texts_of(const Vector& strings, MemoryPool& pool) {
  PoolArray<std::string_view> texts(pool, strings.size());
  for (size_t row = 0; row < texts.size(); ++row)
    texts[row] = strings.is_null(row) ? std::string_view() : strings.values<StringRef>()[row].view();
  return texts;
}

/// Gives a DATE or a TIMESTAMP.
VectorPtr read_by_format(std::span<const std::string_view> texts, const Field& field, const SpellingReader& reader,
                         const PlaceOfRow& place, MemoryPool& pool) {
  const Spelling spelling = field.type == TypeId::kDate ? Spelling::kGivenDate : Spelling::kGivenTimestamp;
  MutableVectorPtr values = Vector::flat(type_of(spelling), texts.size(), pool);
  if (const std::optional<size_t> row = reader.read(spelling, texts, *values, pool))
    refuse(place(*row), field, texts[*row], fmt::format("does not fit the {}", format_option(field.type)));
  return values;
}

/// A cast would put 13/02/24 in the year 13.
void check_years(std::span<const std::string_view> texts, const Field& field, const PlaceOfRow& place) {
  for (size_t row = 0; row < texts.size(); ++row) {
    const std::string_view text = texts[row].substr(std::min(texts[row].find_first_not_of(' '), texts[row].size()));
    if (const size_t num_digits = text.find_first_not_of("0123456789"); num_digits == 1 || num_digits == 2) {
      refuse(place(row), field, text,
             fmt::format("does not start with a whole year. Say how to read it with {}", format_option(field.type)));
    }
  }
}

VectorPtr cast_or_fail(const VectorPtr& values, const Field& field, const TimeZone& zone, const PlaceOfRow& place,
                       MemoryPool& pool) {
  if (values->type() == field.type) return values;
  RowErrors errors;
  VectorPtr result = cast_vector(values, field.type, {pool, zone, &errors});
  if (errors.empty()) return result;
  const RowErrors::Entry& first = errors.entries().front();
  fail(first.code, "{}, column \"{}\": {}", place(first.row), field.name, first.message);
}

}  // namespace

MutableVectorPtr view_texts(const Type& type, std::span<const std::string_view> texts, MemoryPool& pool) {
  MutableVectorPtr vector = Vector::flat(type, texts.size(), pool);
  auto* strings = vector->mutable_values<StringRef>();
  for (size_t row = 0; row < texts.size(); ++row) {
    if (texts[row].data() == nullptr) {
      vector->set_null(row, pool);
    } else {
      strings[row] = StringRef::from_padded(texts[row].data(), texts[row].size());
    }
  }
  return vector;
}

void use_decimal_points(std::span<std::string_view> texts, const Field& field, const PlaceOfRow& place, Arena& arena) {
  const SpellingReader reader;
  for (size_t row = 0; row < texts.size(); ++row) {
    const std::string_view text = texts[row];
    if (text.find_first_of(".,") == std::string_view::npos) continue;
    if (text.find('.') != std::string_view::npos &&
        reader.narrow({Spelling::kCommaNumber, Spelling::kText}, text).first() == Spelling::kText)
      refuse(place(row), field, text, "is not a number with a decimal comma");
    char* plain = arena.allocate(text.size());
    char* end = std::remove_copy(text.begin(), text.end(), plain, '.');
    std::replace(plain, end, ',', '.');
    texts[row] = {plain, end};
  }
}

VectorPtr cast_column(const VectorPtr& values, const Field& field, const SpellingReader& reader,
                      const PlaceOfRow& place, MemoryPool& pool) {
  if (values->type() != TypeId::kVarchar || (field.type != TypeId::kDate && !field.type.is_timestamp()))
    return cast_or_fail(values, field, reader.zone, place, pool);
  const PoolArray<std::string_view> texts = texts_of(*values, pool);
  if (!reader.has_format_for(field.type)) {
    check_years(texts, field, place);
    return cast_or_fail(values, field, reader.zone, place, pool);
  }
  const bool is_in_utc = reader.timestamp_format && reader.timestamp_format->has('z');
  return cast_or_fail(read_by_format(texts, field, reader, place, pool), field, is_in_utc ? TimeZone() : reader.zone,
                      place, pool);
}

}  // namespace quern
