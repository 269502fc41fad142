#include "quern/formats/json/shape.h"

#include <utility>

#include "quern/base/unique_names.h"
#include "quern/expr/abbreviate.h"

namespace quern::json {
namespace {

/// A string stays a string unless it is a date or a time in a form that can be read only one way.
Spellings spellings_of(JsonKind kind) {
  switch (kind) {
    case JsonKind::kBoolean:
      return {Spelling::kBoolean, Spelling::kText};
    case JsonKind::kNumber:
      return {Spelling::kBigInt, Spelling::kHugeInt, Spelling::kPointNumber, Spelling::kText};
    default:
      return {Spelling::kGivenDate, Spelling::kGivenTimestamp, Spelling::kTime, Spelling::kDate,
              Spelling::kTimestamp, Spelling::kZonedTimestamp, Spelling::kText};
  }
}

}  // namespace

void Shape::widen_to(Form other, JsonKind other_kind) {
  const auto is_scalar = [](Form each) { return each == Form::kScalar || each == Form::kText; };
  if (form == Form::kUnknown) {
    form = other;
    kind = other_kind;
    if (form == Form::kScalar) spellings = spellings_of(kind);
    if (form == Form::kList) children.resize(1);
  } else if (is_scalar(form) && is_scalar(other)) {
    if (other == Form::kText || kind != other_kind) form = Form::kText;
  } else if (form != other && (form != Form::kMap || other != Form::kStruct)) {
    form = Form::kJson;
    children.clear();
    positions.clear();
  }
}

void Shape::observe(const JsonNode& node, const ShapeRules& rules, int depth) {
  if (node.kind == JsonKind::kNull) return;
  const Form nested = depth >= rules.typed_depth      ? Form::kJson
                      : node.kind == JsonKind::kArray ? Form::kList
                                                      : Form::kStruct;
  widen_to(node.is_container() ? nested : Form::kScalar, node.kind);
  if (node.kind == JsonKind::kString && example.empty()) example = abbreviate(std::string(node.text));
  if (form == Form::kScalar) {
    spellings = rules.reader.narrow(spellings, node.text);
  } else if (form == Form::kList || form == Form::kMap) {
    for (const JsonNode& child : node) children[0].observe(child, rules, depth + 1);
  } else if (form == Form::kStruct) {
    observe_members(node, rules, depth);
  }
}

void Shape::observe_members(const JsonNode& node, const ShapeRules& rules, int depth) {
  size_t hint = 0;
  for (const JsonNode& child : node) {
    member(child.key, hint++).observe(child, rules, depth + 1);
    limit_fields(rules, depth);
  }
}

Shape& Shape::member(std::string_view wanted, size_t hint) {
  if (form == Form::kMap) return children[0];
  if (hint < children.size() && children[hint].key == wanted) return children[hint];
  if (const auto found = positions.find(wanted); found != positions.end()) return children[found->second];
  positions.emplace(wanted, children.size());
  children.emplace_back().key = wanted;
  return children.back();
}

void Shape::limit_fields(const ShapeRules& rules, int depth) {
  if (form == Form::kStruct && children.size() > (depth == 0 ? kMaxColumns : rules.struct_fields))
    become_map(rules, depth);
}

void Shape::become_map(const ShapeRules& rules, int depth) {
  form = Form::kMap;
  positions.clear();
  for (const Shape& field : std::exchange(children, std::vector<Shape>(1))) children[0].merge(field, rules, depth + 1);
}

void Shape::merge(const Shape& other, const ShapeRules& rules, int depth) {
  if (other.form == Form::kUnknown) return;
  widen_to(other.form == Form::kMap ? Form::kStruct : other.form, other.kind);
  if (other.form == Form::kMap && form == Form::kStruct) become_map(rules, depth);
  if (example.empty()) example = other.example;
  if (form == Form::kScalar) spellings = spellings.among(other.spellings);
  if (form == Form::kList) children[0].merge(other.children[0], rules, depth + 1);
  if (form != Form::kStruct && form != Form::kMap) return;
  size_t hint = 0;
  for (const Shape& field : other.children) {
    member(field.key, hint++).merge(field, rules, depth + 1);
    limit_fields(rules, depth);
  }
}

size_t Shape::num_parts() const {
  size_t count = 1;
  for (const Shape& child : children) count += child.num_parts();
  return count;
}

Type Shape::type() const {
  switch (form) {
    case Form::kScalar:
      return type_of(spellings.first());
    case Form::kUnknown:
    case Form::kAnyText:
    case Form::kText:
      return TypeId::kVarchar;
    case Form::kList:
      return Type::list(children[0].type());
    case Form::kMap:
      return Type::map(TypeId::kVarchar, children[0].type());
    case Form::kJson:
      return TypeId::kJson;
    case Form::kStruct:
      break;
  }
  if (children.empty()) return TypeId::kJson;
  std::vector<std::string> keys;
  for (const Shape& child : children) keys.push_back(child.key.empty() ? fmt::format("C{}", keys.size()) : child.key);
  std::vector<Field> fields;
  for (const std::string& name : unique_names(std::move(keys)))
    fields.push_back({name, children[fields.size()].type()});
  return Type::structure(std::move(fields));
}

}  // namespace quern::json
