// Casts to and from JSON. A VARCHAR is taken as JSON text, but one inside a nested value as a string.
#include "quern/base/text.h"
#include "quern/expr/casts/cast_rows.h"
#include "quern/expr/casts/split_rows.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/json_text.h"
#include "quern/expr/parse_text.h"

namespace quern::casts {
namespace {

VectorPtr validate_json(const Vector& flat, const CastContext& context) {
  JsonParser parser(context.pool);
  const MutableVectorPtr result = cast_rows<StringRef, StringRef>(
      flat, TypeId::kJson, context,
      [&](const StringRef& text) { return parser.parse(text.view()) != nullptr ? std::optional(text) : std::nullopt; });
  result->keep_alive(flat.string_buffers());
  result->set_ascii(flat.is_ascii());
  return result;
}

/// The text that a cast to `to` reads: a string without its quotes, and a boolean as a digit if a number is wanted.
VectorPtr unwrap_scalars(const Vector& flat, const Type& to, const CastContext& context) {
  JsonParser parser(context.pool);
  std::vector<size_t> null_rows;
  const MutableVectorPtr result =
      write_strings(flat, TypeId::kVarchar, context.pool, [&](size_t row, StringWriter& writer) {
        const std::string_view text = flat.values<StringRef>()[row].view();
        const bool is_plain_number = !text.empty() && text[0] >= '0' && text[0] <= '9' && to.is_numeric();
        const JsonNode* node = is_plain_number ? nullptr : parser.parse(text);
        if (node == nullptr || node->is_container()) return text;
        if (node->kind == JsonKind::kNull) null_rows.push_back(row);
        if (node->kind == JsonKind::kBoolean && to.is_numeric()) return writer.copy(node->text == "true" ? "1" : "0");
        if (node->kind == JsonKind::kNumber && to == TypeId::kBoolean)
          return writer.copy(parse_floating<double>(node->text) != 0.0 ? "1" : "0");
        return writer.copy(node->text);
      });
  result->keep_alive(flat.string_buffers());
  for (const size_t row : null_rows) result->set_null(row, context.pool);
  return result;
}

/// The type of the struct's field that the part at `position` belongs to, if there is one.
const Type* type_of_part(std::span<const Field> fields, const JsonNode& part, bool has_key, size_t position) {
  if (!has_key) return position < fields.size() ? &fields[position].type : nullptr;
  if (position < fields.size() && fields[position].name == part.key) return &fields[position].type;
  for (const Field& field : fields) {
    if (field.name.size() == part.key.size() && equals_ignoring_case(field.name, part.key)) return &field.type;
  }
  return nullptr;
}

/// A TRY_CAST ignores the members that a struct has no field for.
SplitOutcome split_json(const JsonNode* node, const Type& to, bool is_try, std::vector<TextPart>& parts) {
  if (node != nullptr && node->kind == JsonKind::kNull) return SplitOutcome::kNull;
  const std::span<const Field> fields = to.fields();
  const bool has_keys = to == TypeId::kMap || (to == TypeId::kStruct && !fields.front().name.empty());
  const Type* element = to == TypeId::kList  ? &fields[0].type
                        : to == TypeId::kMap ? &fields[0].type.fields()[1].type
                                             : nullptr;
  if (node == nullptr || node->kind != (has_keys ? JsonKind::kObject : JsonKind::kArray))
    return SplitOutcome::kMalformed;
  for (const JsonNode& child : *node) {
    const Type* type = element != nullptr ? element : type_of_part(fields, child, has_keys, parts.size());
    if (type == nullptr && is_try) continue;
    if (type == nullptr) return SplitOutcome::kMalformed;
    TextPart& part = parts.emplace_back();
    if (has_keys) part.key = child.key;
    if (child.kind == JsonKind::kString && *type == TypeId::kVarchar) {
      part.value = child.text;  // JSON becomes VARCHAR as it stands, so this gives the string without quotes.
    } else if (child.kind == JsonKind::kNumber || (child.is_container() && !child.text.empty())) {
      part.value = child.text;
    } else if (child.kind != JsonKind::kNull) {
      append_json(child, part.value.emplace());
    }
  }
  return SplitOutcome::kParts;
}

}  // namespace

VectorPtr cast_to_json(const Vector& flat, const CastContext& context) {
  if (flat.type() == TypeId::kVarchar) return validate_json(flat, context);
  const UtcOffsetAt offset_at = context.zone.offset_function();
  std::string text;
  return write_strings(flat, TypeId::kJson, context.pool, [&](size_t row, StringWriter& writer) {
    text.clear();
    append_json(flat, row, text, offset_at);
    return writer.copy(text);
  });
}

VectorPtr cast_from_json(const Vector& flat, const Type& to, const CastContext& context) {
  if (!to.is_nested()) return cast_vector(unwrap_scalars(flat, to, context), to, context);
  JsonParser parser(context.pool);
  return cast_by_splitting(flat, to, context, [&](std::string_view text, std::vector<TextPart>& parts) {
    return split_json(parser.parse(text), to, context.errors == nullptr, parts);
  });
}

}  // namespace quern::casts
