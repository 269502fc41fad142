#include "quern/formats/orc/schema.h"

#include <string>

#include "quern/base/integers.h"
#include "quern/base/unique_names.h"
#include "quern/formats/orc/stream.h"
#include "quern/formats/utf8.h"
#include "quern/io/protobuf.h"

namespace quern::orc {
namespace {

/// Hive 0.11 stated none, and later versions read its decimals so.
constexpr int kUnstatedScale = 18;
constexpr size_t kMaxUnionMembers = 256;

struct StoredType {
  uint64_t kind = 0;
  std::vector<uint64_t> children;
  std::vector<std::string> names;
  uint64_t precision = 0;
  uint64_t scale = 0;
};

StoredType parse_type(std::string_view message) {
  StoredType type;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1) type.kind = field.integer;
    if (field.number == 2) field.append_to(type.children);
    if (field.number == 3 && !is_utf8(type.names.emplace_back(field.bytes))) damaged("a name is not valid UTF-8");
    if (field.number == 5) type.precision = field.integer;
    if (field.number == 6) type.scale = field.integer;
  });
  if (type.kind > static_cast<uint64_t>(Kind::kGeography)) {
    fail(ErrorCode::kNotSupported, "a column has the unknown type {}", type.kind);
  }
  return type;
}

Type leaf_type(Kind kind, const StoredType& stored) {
  switch (kind) {
    case Kind::kBoolean:
      return TypeId::kBoolean;
    case Kind::kByte:
      return TypeId::kTinyInt;
    case Kind::kShort:
      return TypeId::kSmallInt;
    case Kind::kInt:
      return TypeId::kInteger;
    case Kind::kLong:
      return TypeId::kBigInt;
    case Kind::kFloat:
      return TypeId::kFloat;
    case Kind::kDouble:
      return TypeId::kDouble;
    case Kind::kString:
    case Kind::kVarchar:
    case Kind::kChar:
      return TypeId::kVarchar;
    case Kind::kTimestamp:
      return TypeId::kTimestamp;
    case Kind::kInstant:
      return TypeId::kTimestampTz;
    case Kind::kDate:
      return TypeId::kDate;
    case Kind::kDecimal:
      if (stored.precision == 0) return Type::decimal(kMaxDecimalDigits, kUnstatedScale);
      if (stored.precision > kMaxDecimalDigits || stored.scale > stored.precision) damaged("a decimal type is invalid");
      return Type::decimal(static_cast<int>(stored.precision), static_cast<int>(stored.scale));
    default:
      return TypeId::kBlob;
  }
}

Type type_of(Kind kind, StoredType stored, const std::vector<Type>& children) {
  const auto require = [](bool is_right) {
    if (!is_right) damaged("a type has the wrong number of children");
  };
  if (kind != Kind::kStruct && kind != Kind::kUnion) {
    require(children.size() == (kind == Kind::kList ? 1 : kind == Kind::kMap ? 2 : 0));
    if (children.empty()) return leaf_type(kind, stored);
    return kind == Kind::kList ? Type::list(children[0]) : Type::map(children[0], children[1]);
  }
  if (kind == Kind::kUnion) {
    require(children.size() <= kMaxUnionMembers);
    stored.names.clear();
    for (size_t i = 0; i < children.size(); ++i) stored.names.push_back(fmt::format("_union_{}", i));
  }
  require(stored.names.size() == children.size());
  std::vector<Field> fields;
  for (std::string& name : unique_names(std::move(stored.names))) {
    fields.push_back({std::move(name), children[fields.size()]});
  }
  return Type::structure(std::move(fields));
}

void add_column(std::span<const std::string_view> types, size_t depth, std::vector<Column>& columns) {
  if (depth > kMaxDepth) fail(ErrorCode::kNotSupported, "a column is nested over {} levels deep", kMaxDepth);
  const size_t number = columns.size();
  if (number == types.size()) damaged("the schema ends early");
  StoredType stored = parse_type(types[number]);
  Column column{.kind = static_cast<Kind>(stored.kind), .children = {stored.children.begin(), stored.children.end()}};
  columns.emplace_back();
  std::vector<Type> children;
  for (const size_t child : column.children) {
    if (child != columns.size()) damaged("the types of the schema are out of order");
    add_column(types, depth + 1, columns);
    children.push_back(columns[child].type);
  }
  column.type = type_of(column.kind, std::move(stored), children);
  column.end = columns.size();
  columns[number] = std::move(column);
}

}  // namespace

std::vector<Column> parse_columns(std::span<const std::string_view> types) {
  std::vector<Column> columns;
  add_column(types, 0, columns);
  return columns;
}

}  // namespace quern::orc
