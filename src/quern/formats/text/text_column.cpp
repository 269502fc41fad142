#include "quern/formats/text/text_column.h"

#include "quern/expr/cast.h"

namespace quern {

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

VectorPtr cast_column(const VectorPtr& values, const Field& field, const TimeZone& zone,
                      const std::function<std::string(size_t row)>& place, MemoryPool& pool) {
  if (values->type() == field.type) return values;
  RowErrors errors;
  VectorPtr result = cast_vector(values, field.type, {pool, zone, &errors});
  if (errors.empty()) return result;
  const RowErrors::Entry& first = errors.entries().front();
  fail(first.code, "{}, column \"{}\": {}", place(first.row), field.name, first.message);
}

}  // namespace quern
