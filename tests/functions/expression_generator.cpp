#include "functions/expression_generator.h"

#include <algorithm>

#include "quern/expr/cast.h"

namespace quern::test {

ExpressionGenerator::ExpressionGenerator(const ExprFactory& factory, SampleValues& sample)
    : factory_(factory), sample_(sample), types_(SampleValues::plain_types()) {
  const Type pair = Type::structure({{"a", TypeId::kInteger}, {"day", TypeId::kVarchar}});
  const Type integers = Type::list(TypeId::kInteger);
  types_.insert(types_.end(), {pair, integers, Type::list(integers), Type::list(pair), Type::list(TypeId::kVarchar),
                               Type::list(TypeId::kDouble), Type::list(TypeId::kBoolean),
                               Type::list(Type::decimal(25, 2)), Type::map(TypeId::kVarchar, TypeId::kInteger)});
}

Type ExpressionGenerator::any_type() {
  if (sample_.one_in(2)) return sample_.pick(types_);
  return sample_.pick<Type>({TypeId::kInteger, TypeId::kInteger, TypeId::kVarchar, TypeId::kVarchar, TypeId::kTimestamp,
                             TypeId::kBoolean, Type::list(TypeId::kInteger)});
}

/// The type itself or one of its parts, or text that may name a part.
Type ExpressionGenerator::related_type(const Type& type) {
  if (sample_.one_in(4)) return TypeId::kVarchar;
  if (!type.is_nested() || sample_.one_in(3)) return type;
  const std::span<const Field> parts = (type == TypeId::kMap ? type.element() : type).fields();
  return parts[sample_.below(parts.size())].type;
}

ExprPtr ExpressionGenerator::column(const Type& type) {
  const auto has_the_type = [&](const Column& column) { return column.type == type; };
  const size_t first = std::find_if(columns_.begin(), columns_.end(), has_the_type) - columns_.begin();
  while (columns_.size() < first + 2) columns_.push_back(ids_.make(type, fmt::format("c{}", columns_.size())));
  return make_column(columns_[first + sample_.below(2)]);
}

Schema ExpressionGenerator::schema_of(const Expr& expr) const {
  const ColumnSet read = columns_of(expr);
  Schema schema;
  std::copy_if(columns_.begin(), columns_.end(), std::back_inserter(schema),
               [&](const Column& column) { return read.contains(column.id); });
  return schema;
}

ExprPtr ExpressionGenerator::argument(const Type& type, int depth) {
  if (sample_.one_in(4)) return make_constant(sample_.one_in(20) ? Value::null(type) : sample_.value(type, false));
  const std::vector<Signature>& known = by_result_type_[type.to_string()];
  if (depth > 0 && !known.empty() && !sample_.one_in(3)) {
    const Signature signature = sample_.pick(known);
    const ExprPtr nested = try_call(*signature.function, signature.types, depth - 1);
    if (nested && nested->type == type) return nested;
  }
  return column(type);
}

/// Its body compares or picks between a parameter and a column of the outer row.
ExprPtr ExpressionGenerator::lambda(const FunctionEntry& function, const std::vector<ExprPtr>& args, size_t position) {
  Expr result{.kind = ExprKind::kLambda};
  for (const Type& type : factory_.lambda_parameters(function.name, args, position)) {
    if (result.parameters.empty() || !sample_.one_in(3))
      result.parameters.push_back(ids_.make(type, "p"));
    else
      break;
  }
  if (result.parameters.empty()) return column(TypeId::kInteger);
  const ExprPtr parameter = make_column(sample_.pick(result.parameters));
  const std::vector<ExprPtr> operands{parameter, column(parameter->type)};
  result.args = {sample_.one_in(3) ? factory_.coalesce(operands)
                                   : factory_.call(sample_.one_in(2) ? "<" : "%", operands)};
  result.type = result.args[0]->type;
  return make_expr(std::move(result));
}

ExprPtr ExpressionGenerator::try_call(const FunctionEntry& function, const std::vector<Type>& types, int depth) {
  try {
    std::vector<ExprPtr> args;
    std::vector<std::string> names;
    for (const Type& type : types) args.push_back(argument(type, depth));
    if (function.lambda_typer && args.size() >= 2) {
      args[1] = nullptr;
      args[1] = lambda(function, args, 1);
    }
    for (size_t i = function.overloads.empty() && sample_.one_in(4) ? 0 : args.size(); i < args.size(); ++i) {
      names.push_back(fmt::format("n{}", i));
    }
    const ExprPtr expr = factory_.call(function.name, std::move(args), std::move(names));
    return expr->is_volatile ? nullptr : expr;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return nullptr;
  }
}

std::vector<Type> ExpressionGenerator::guess_signature(const FunctionEntry& function) {
  if (!function.overloads.empty() && (function.binders.empty() || sample_.one_in(4))) {
    const Overload overload = sample_.pick(function.overloads);
    return {overload.parameters.begin(), overload.parameters.begin() + overload.num_parameters};
  }
  std::vector<Type> types{any_type()};
  for (auto count = sample_.pick<size_t>({1, 1, 2, 2, 2, 3, 3, 4}); types.size() < count;) {
    types.push_back(sample_.one_in(2) ? related_type(types.front()) : any_type());
  }
  return types;
}

ExprPtr ExpressionGenerator::call(const FunctionEntry& function) {
  constexpr int kMaxMisses = 7;
  if (num_misses_[&function] == kMaxMisses) return nullptr;
  // Some need a rare constant, so each round that misses one makes the next try harder.
  const int num_tries = 150 << num_misses_[&function];
  for (int i = 0; i < num_tries; ++i) {
    const std::vector<Type> types = guess_signature(function);
    const ExprPtr expr = try_call(function, types, sample_.one_in(3) ? 1 : 0);
    if (!expr || !expr->reads_columns) continue;
    num_misses_[&function] = 0;
    by_result_type_[expr->type.to_string()].push_back({&function, types});
    return expr;
  }
  ++num_misses_[&function];
  return nullptr;
}

ExprPtr ExpressionGenerator::special_form() {
  const Type type = any_type();
  const auto value = [&] { return argument(type, 2); };
  const auto condition = [&] {
    return sample_.one_in(2) ? argument(TypeId::kBoolean, 2) : factory_.call("<", {value(), value()});
  };
  switch (sample_.below(6)) {
    case 0: {
      const ExprPtr shared = value();
      return factory_.case_when(
          {condition(), shared, factory_.call("is_null", {shared}), value(), condition(), value(), shared});
    }
    case 1:
      return factory_.coalesce({value(), value(), value()});
    case 2:
      return make_and({condition(), factory_.call("not", {make_or({condition(), condition()})}), condition()});
    case 3:
      return make_or({condition(), make_and({condition(), condition()}), condition()});
    case 4:
      return factory_.try_cast(value(), sample_.pick(types_));
    default: {
      const Type to = sample_.pick(types_);
      return can_cast(type, to) ? factory_.cast(value(), to)
                                : make_expr({.kind = ExprKind::kTry, .type = type, .args = {value()}});
    }
  }
}

}  // namespace quern::test
