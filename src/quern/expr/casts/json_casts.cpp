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
        if (node == nullptr || node->is_container()) return writer.copy(text);
        if (node->kind == JsonKind::kNull) null_rows.push_back(row);
        if (node->kind == JsonKind::kBoolean && to.is_numeric()) return writer.copy(node->text == "true" ? "1" : "0");
        if (node->kind == JsonKind::kNumber && to == TypeId::kBoolean)
          return writer.copy(parse_floating<double>(node->text) != 0.0 ? "1" : "0");
        return writer.copy(node->text);
      });
  for (const size_t row : null_rows) result->set_null(row, context.pool);
  return result;
}

/// The type that the part at `position` will be cast to, if it has one.
const Type* type_of_part(const Type& to, const JsonNode& part, bool has_key, size_t position) {
  if (to == TypeId::kList) return &to.element();
  if (to == TypeId::kMap) return &to.element().fields()[1].type;
  for (size_t i = 0; i < to.fields().size(); ++i) {
    if (has_key ? equals_ignoring_case(to.fields()[i].name, part.key) : i == position) return &to.fields()[i].type;
  }
  return nullptr;
}

/// A TRY_CAST ignores the members that a struct has no field for.
SplitOutcome split_json(const JsonNode* node, const Type& to, bool is_try, std::vector<TextPart>& parts) {
  if (node != nullptr && node->kind == JsonKind::kNull) return SplitOutcome::kNull;
  const bool has_keys = to == TypeId::kMap || (to == TypeId::kStruct && !to.fields().front().name.empty());
  if (node == nullptr || node->kind != (has_keys ? JsonKind::kObject : JsonKind::kArray))
    return SplitOutcome::kMalformed;
  for (const JsonNode& child : *node) {
    const Type* type = type_of_part(to, child, has_keys, parts.size());
    if (type == nullptr && is_try) continue;
    if (type == nullptr) return SplitOutcome::kMalformed;
    TextPart& part = parts.emplace_back();
    if (has_keys) part.key = child.key;
    if (child.kind == JsonKind::kString && *type == TypeId::kVarchar) {
      part.value = child.text;  // JSON becomes VARCHAR as it stands, so this gives the string without quotes.
    } else if (child.kind == JsonKind::kNumber) {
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
