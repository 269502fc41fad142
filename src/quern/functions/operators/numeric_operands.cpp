#include "quern/functions/operators/numeric_operands.h"

#include "quern/expr/coercion.h"

namespace quern {

std::optional<Type> arithmetic_type(const CallRequest& request, size_t count) {
  if (request.args.size() != count) return std::nullopt;
  bool has_text = false;
  for (const ExprPtr& arg : request.args) {
    has_text |= is_string_literal(*arg);
    if (!arg->type.is_numeric() && arg->type != TypeId::kNull && !is_string_literal(*arg)) return std::nullopt;
  }
  Type type = *common_type(request.args);
  if (type == TypeId::kNull) return TypeId::kBigInt;
  if (!type.is_numeric()) return std::nullopt;
  if (has_text && type == TypeId::kDecimal) return TypeId::kDouble;  // The text may have more decimals.
  const bool has_widest_unsigned = request.type(0) == TypeId::kUHugeInt || request.type(count - 1) == TypeId::kUHugeInt;
  if (has_widest_unsigned && type == TypeId::kHugeInt) return TypeId::kDouble;
  // Signed and unsigned integers of which neither holds the other meet in at least 64 bits.
  const bool is_third_type = type != request.args.front()->type && type != request.args.back()->type;
  if (type.is_integer() && is_third_type && type != TypeId::kHugeInt) return TypeId::kBigInt;
  return type;
}

ExprPtr make_uniform_call(const CallRequest& request, const Implementation& implementation, const Type& type) {
  std::vector<ExprPtr> args;
  for (const ExprPtr& arg : request.args) args.push_back(request.factory.cast(arg, type));
  return make_call(request.name, implementation, type, std::move(args));
}

}  // namespace quern
