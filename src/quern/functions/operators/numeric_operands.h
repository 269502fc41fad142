// functions/operators/numeric_operands.h: the type that arithmetic on some numbers is done in.
#pragma once

#include <optional>

#include "quern/expr/function_registry.h"

namespace quern {

/// Nullopt unless the call has `count` arguments that are numbers, or NULLs and string literals beside a number.
std::optional<Type> arithmetic_type(const CallRequest& request, size_t count);

/// A call whose arguments and result all have `type`.
ExprPtr make_uniform_call(const CallRequest& request, const Implementation& implementation, const Type& type);

}  // namespace quern
