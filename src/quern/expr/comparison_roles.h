// expr/comparison_roles.h: what is known of the roles that compare two values.
#pragma once

#include "quern/expr/expression.h"

namespace quern {

/// Those that give NULL for a NULL, so not IS DISTINCT FROM.
constexpr bool is_comparison(Role role) { return role >= Role::kEqual && role <= Role::kGreaterEqual; }
constexpr bool is_inequality(Role role) { return role >= Role::kLess && role <= Role::kGreaterEqual; }

/// The comparison that means the same with its operands swapped.
constexpr Role mirrored(Role comparison) {
  switch (comparison) {
    case Role::kLess:
      return Role::kGreater;
    case Role::kLessEqual:
      return Role::kGreaterEqual;
    case Role::kGreater:
      return Role::kLess;
    case Role::kGreaterEqual:
      return Role::kLessEqual;
    default:
      return comparison;
  }
}

}  // namespace quern
