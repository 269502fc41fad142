// expr/coercion.h: which types convert to which without being asked, and the type that two meet in.
//
// The rules are DuckDB's. A literal adapts: 1 is any integer type that holds it, and '2024-01-01' any type at all.
#pragma once

#include <optional>

#include "quern/expr/expression.h"

namespace quern {

/// Nullopt if there is no implicit cast; 0 for the same type; lower is preferred when overloads compete.
std::optional<int> implicit_cast_cost(const Type& from, const Type& to);
std::optional<int> implicit_cast_cost(const Expr& from, const Type& to);

/// The type that both convert to, as in CASE or UNION, or nullopt.
std::optional<Type> common_type(const Type& left, const Type& right);
/// The same for any number of expressions, where literals adapt. The type of a bare NULL if there are none.
std::optional<Type> common_type(const std::vector<ExprPtr>& exprs);

/// The type that expressions are compared in; throws kBinder if there is none. Beyond common_type(), JSON is read as
/// the type that it meets, and for equality so is any text.
Type comparison_type(const std::vector<ExprPtr>& exprs, bool is_equality);

/// Whether every value of `from` has an equal value in `to`, so that the cast cannot fail and keeps order.
bool is_lossless_cast(const Type& from, const Type& to);

/// For each field of the struct `to`, the field of the struct `from` that it takes: by name, or by position if either
/// has no names.
std::vector<std::optional<size_t>> match_fields(const Type& from, const Type& to);

/// The digits that an integer type needs, or a decimal's precision. 39 for the 128-bit integers.
int num_digits(const Type& type);
/// The narrowest DECIMAL, up to 38 digits, for an integer or decimal type.
Type as_decimal(const Type& type);

inline bool is_string_literal(const Expr& expr) { return expr.is_literal && expr.type == TypeId::kVarchar; }

}  // namespace quern
