#include "quern/expr/coercion.h"

#include <algorithm>

#include "quern/base/text.h"
#include "quern/expr/casts/exact_range.h"

namespace quern {
namespace {

/// Among overloads that all fit, the one with the cheapest parameter types wins.
int cost_of_target(const Type& to) {
  switch (to.id()) {
    case TypeId::kBigInt:
      return 101;
    case TypeId::kInteger:
      return 102;
    case TypeId::kHugeInt:
      return 103;
    case TypeId::kDouble:
      return 104;
    case TypeId::kDecimal:
      return 105;
    case TypeId::kTimestamp:
      return 119;
    case TypeId::kTimestampNs:
      return 120;
    case TypeId::kTimestampMs:
    case TypeId::kTimestampS:
      return 121;
    case TypeId::kTimestampTz:
      return 123;
    case TypeId::kVarchar:
      return 149;
    case TypeId::kBlob:
    case TypeId::kJson:
      return 150;
    default:
      return to.is_nested() ? 160 : 110;
  }
}

int integral_digits(const Type& type) { return num_digits(type) - type.scale(); }

bool widens_number(const Type& from, const Type& to) {
  if (to == TypeId::kDouble) return true;
  if (from.is_floating()) return false;
  if (to == TypeId::kFloat || to == TypeId::kDecimal) return true;
  return from.is_integer() && is_lossless_cast(from, to);
}

bool widens_time(TypeId from, TypeId to) {
  if (from == TypeId::kTimestampNs) return to == TypeId::kTimestamp;
  return from == TypeId::kDate || from < to;
}

/// The structs that row() makes have no names, and match by position.
bool has_names(const Type& structure) {
  return !structure.fields().empty() && !structure.fields().front().name.empty();
}

bool has_implicit_cast(const Type& from, const Type& to);

bool widens_struct(const Type& from, const Type& to) {
  if (from.fields().size() != to.fields().size()) return false;
  const std::vector<std::optional<size_t>> sources = match_fields(from, to);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i] || !has_implicit_cast(from.fields()[*sources[i]].type, to.fields()[i].type)) return false;
  }
  return true;
}

bool has_implicit_cast(const Type& from, const Type& to) {
  if (from == to || from == TypeId::kNull) return true;
  if (from.is_numeric() && to.is_numeric()) return widens_number(from, to);
  if ((from == TypeId::kDate || from.is_timestamp()) && to.is_timestamp()) return widens_time(from.id(), to.id());
  if (from == TypeId::kJson || from == TypeId::kEnum) return to == TypeId::kVarchar;
  if (from == TypeId::kTime) return to == TypeId::kTimeTz;
  if (from == TypeId::kVarchar) return to == TypeId::kJson;
  if (!from.is_nested() || from.id() != to.id()) return false;
  return from == TypeId::kStruct ? widens_struct(from, to) : has_implicit_cast(from.element(), to.element());
}

bool is_integer_literal(const Expr& expr) { return expr.is_literal && expr.type.is_integer() && !expr.value.is_null(); }

bool literal_fits(const Expr& literal, const Type& to) {
  if (!is_integer_literal(literal) || !to.is_integer() || literal.type == TypeId::kUHugeInt) return false;
  return exact_range(to).contains(literal.value.as<int128_t>());
}

Type common_integer(const Type& left, const Type& right) {
  if (is_lossless_cast(left, right)) return right;
  if (is_lossless_cast(right, left)) return left;
  for (const TypeId id : {TypeId::kSmallInt, TypeId::kInteger, TypeId::kBigInt}) {
    if (is_lossless_cast(left, id) && is_lossless_cast(right, id)) return id;
  }
  return TypeId::kHugeInt;  // A UHUGEINT past it is an error rather than rounded.
}

Type common_number(const Type& left, const Type& right) {
  if (left == TypeId::kDouble || right == TypeId::kDouble) return TypeId::kDouble;
  if (left == TypeId::kFloat || right == TypeId::kFloat) return TypeId::kFloat;
  if (left.is_integer() && right.is_integer()) return common_integer(left, right);
  // Past 38 digits the fraction stays whole, so a value that is too large is an error rather than another rounded.
  const int scale = std::max(left.scale(), right.scale());
  const int digits = std::max(integral_digits(left), integral_digits(right)) + scale;
  return Type::decimal(std::min(digits, kMaxDecimalDigits), scale);
}

/// Named fields meet by name, and the result has those of both.
std::optional<Type> common_struct(const Type& left, const Type& right) {
  const bool by_name = has_names(left) && has_names(right);
  if (!by_name && left.fields().size() != right.fields().size()) return std::nullopt;
  std::vector<Field> fields(left.fields().begin(), left.fields().end());
  const std::vector<std::optional<size_t>> matches = match_fields(left, right);
  for (size_t i = 0; i < matches.size(); ++i) {
    const Field& other = right.fields()[i];
    if (!matches[i]) {
      fields.push_back(other);
      continue;
    }
    Field& field = fields[*matches[i]];
    const std::optional<Type> type = common_type(field.type, other.type);
    if (!type) return std::nullopt;
    field = {has_names(left) ? field.name : other.name, *type};
  }
  return Type::structure(std::move(fields));
}

std::optional<Type> common_nested(const Type& left, const Type& right) {
  if (left == TypeId::kStruct) return common_struct(left, right);
  const std::optional<Type> element = common_type(left.element(), right.element());
  if (!element) return std::nullopt;
  return left == TypeId::kList ? Type::list(*element) : Type::map(element->fields()[0].type, element->fields()[1].type);
}

bool is_text(const Type& type) { return type == TypeId::kVarchar || type == TypeId::kJson; }

/// `type`, with the part of `other` in place of each part that is to be read from text.
Type read_as(const Type& type, const Type& other, bool reads_varchar) {
  if (other == TypeId::kNull || is_text(other)) return type;
  // A JSON number may have a fraction, which an integer would round away.
  if (type == TypeId::kJson && other.is_exact_number() && other.storage() != Storage::kInt128 &&
      other.storage() != Storage::kUInt128) {
    return Type::decimal(kMaxDecimalDigits, kMaxInt64Digits);
  }
  if (type == TypeId::kJson || (type == TypeId::kVarchar && reads_varchar)) return other;
  if (type == TypeId::kList && other == TypeId::kList)
    return Type::list(read_as(type.element(), other.element(), reads_varchar));
  if (type != TypeId::kStruct || other != TypeId::kStruct) return type;
  std::vector<Field> fields(type.fields().begin(), type.fields().end());
  const std::vector<std::optional<size_t>> matches = match_fields(other, type);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (matches[i]) fields[i].type = read_as(fields[i].type, other.fields()[*matches[i]].type, reads_varchar);
  }
  return Type::structure(std::move(fields));
}

bool is_lossless_number_cast(const Type& from, const Type& to) {
  if (from.is_floating()) return to == TypeId::kDouble;
  if (to.is_floating()) return from.is_integer() && storage_width(from.storage()) < storage_width(to.storage());
  if (from == TypeId::kUHugeInt || from.scale() > to.scale()) return false;
  if (to == TypeId::kDecimal) return integral_digits(from) <= integral_digits(to);
  return exact_range(to).contains(exact_range(from).min) && exact_range(to).contains(exact_range(from).max);
}

}  // namespace

std::vector<std::optional<size_t>> match_fields(const Type& from, const Type& to) {
  const std::span<const Field> sources = from.fields();
  const bool by_name = has_names(from) && has_names(to);
  std::vector<std::optional<size_t>> matches(to.fields().size());
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto has_the_name = [&](const Field& field) { return equals_ignoring_case(field.name, to.fields()[i].name); };
    size_t source = i;
    if (by_name && (i >= sources.size() || !has_the_name(sources[i]))) {
      source = std::find_if(sources.begin(), sources.end(), has_the_name) - sources.begin();
    }
    if (source < sources.size()) matches[i] = source;
  }
  return matches;
}

std::optional<int> implicit_cast_cost(const Type& from, const Type& to) {
  if (from == to) return 0;
  if (!has_implicit_cast(from, to)) return std::nullopt;
  return cost_of_target(to);
}

std::optional<int> implicit_cast_cost(const Expr& from, const Type& to) {
  constexpr int kLiteralDiscount = 90;  // A literal adapts before a column is cast.
  if (from.type == to) return 0;
  if (is_string_literal(from) || literal_fits(from, to)) return cost_of_target(to) - kLiteralDiscount;
  return implicit_cast_cost(from.type, to);
}

std::optional<Type> common_type(const Type& left, const Type& right) {
  if (left == right || right == TypeId::kNull) return left;
  if (left == TypeId::kNull) return right;
  if (left.is_numeric() && right.is_numeric()) return common_number(left, right);
  if (left == TypeId::kBoolean && right.is_numeric()) return right;
  if (right == TypeId::kBoolean && left.is_numeric()) return left;
  if (left == TypeId::kJson || right == TypeId::kJson) return Type(TypeId::kJson);
  if (left == TypeId::kEnum && right == TypeId::kEnum) return Type(TypeId::kVarchar);
  if (left.is_nested() && left.id() == right.id()) return common_nested(left, right);
  if (left.is_timestamp() && right.is_timestamp()) return Type(std::max(left.id(), right.id()));
  if (has_implicit_cast(left, right)) return right;
  if (has_implicit_cast(right, left)) return left;
  return std::nullopt;
}

std::optional<Type> common_type(const std::vector<ExprPtr>& exprs) {
  std::optional<Type> type = Type();
  for (const ExprPtr& expr : exprs) {
    if (type && !is_integer_literal(*expr) && !is_string_literal(*expr)) type = common_type(*type, expr->type);
  }
  for (const ExprPtr& expr : exprs) {
    if (type && is_integer_literal(*expr) && !literal_fits(*expr, *type)) type = common_type(*type, expr->type);
  }
  const auto is_text = [](const ExprPtr& expr) { return is_string_literal(*expr); };
  if (type && *type == TypeId::kNull && std::any_of(exprs.begin(), exprs.end(), is_text)) return Type(TypeId::kVarchar);
  const auto is_no_label = [&](const ExprPtr& expr) { return is_text(expr) && !type->find_label(expr->value.bytes()); };
  if (type && *type == TypeId::kEnum && std::any_of(exprs.begin(), exprs.end(), is_no_label))
    return Type(TypeId::kVarchar);
  return type;
}

Type comparison_type(const std::vector<ExprPtr>& exprs, bool is_equality) {
  const std::optional<Type> plain = common_type(exprs);
  // An ENUM is never put in the order of text for a literal's sake.
  const bool orders_enum = !is_equality && std::any_of(exprs.begin(), exprs.end(),
                                                       [](const ExprPtr& expr) { return expr->type == TypeId::kEnum; });
  if (plain && !plain->is_nested() && *plain != TypeId::kJson && !orders_enum) return *plain;
  Type type;
  for (const ExprPtr& expr : exprs) {
    if (is_string_literal(*expr)) continue;
    const std::optional<Type> next =
        common_type(read_as(type, expr->type, is_equality), read_as(expr->type, type, is_equality));
    if (!next) {
      fail(ErrorCode::kBinder, "Cannot compare values of type {} and {}: an explicit cast is required",
           type.to_string(), expr->type.to_string());
    }
    type = *next;
  }
  return type;
}

bool is_lossless_cast(const Type& from, const Type& to) {
  if (from == to || from == TypeId::kNull) return true;
  if (from.is_numeric() && to.is_numeric()) return is_lossless_number_cast(from, to);
  if (from == TypeId::kBoolean) return to.is_integer() || to.is_floating();
  if (from == TypeId::kList && to == TypeId::kList) return is_lossless_cast(from.element(), to.element());
  return (from == TypeId::kDate && to == TypeId::kTimestampS) || (from == TypeId::kJson && to == TypeId::kVarchar);
}

int num_digits(const Type& type) {
  QUERN_CHECK(type.is_exact_number());
  if (type == TypeId::kDecimal) return type.precision();
  return static_cast<int>(std::upper_bound(kPowersOfTen.begin(), kPowersOfTen.end(), exact_range(type).max) -
                          kPowersOfTen.begin());
}

Type as_decimal(const Type& type) { return Type::decimal(std::min(num_digits(type), kMaxDecimalDigits), type.scale()); }

}  // namespace quern
