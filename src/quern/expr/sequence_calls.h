// expr/sequence_calls.h: finds the calls that number rows, and so must see them in order.
#pragma once

#include <algorithm>
#include <string_view>

#include "quern/expr/expression.h"

namespace quern {

inline constexpr std::string_view kNextValue = "nextval";
inline constexpr std::string_view kCurrentValue = "currval";

inline bool is_sequence_function(std::string_view name) { return name == kNextValue || name == kCurrentValue; }

inline bool uses_sequence(const Expr& expr) {
  if (!expr.is_volatile) return false;
  return (expr.function && is_sequence_function(expr.function->name)) ||
         std::ranges::any_of(expr.args, [](const ExprPtr& arg) { return uses_sequence(*arg); });
}

inline bool advances_sequence(const Expr& expr) {
  if (!expr.is_volatile) return false;
  return (expr.function && expr.function->name == kNextValue) ||
         std::ranges::any_of(expr.args, [](const ExprPtr& arg) { return advances_sequence(*arg); });
}

}  // namespace quern
