#include "quern/functions/aggregate/binding.h"

namespace quern::aggregates {

Bound bind_call(const CallRequest& request, std::vector<ExprPtr> args, Type result, AccumulatorMaker make,
                Traits traits) {
  if (args.size() != request.args.size() || std::count(args.begin(), args.end(), nullptr) > 0) return {};
  Value empty = Value::null(result);
  if (traits.is_zero_when_empty)
    empty = result.is_floating() ? Value::from_double(result, 0) : Value::from_integer(result, 0);
  return {std::make_shared<const AggregateFunction>(AggregateFunction{
              .name = std::string(request.name),
              .role = traits.role,
              .type = std::move(result),
              .empty_result = std::move(empty),
              .depends_on_order = traits.depends_on_order,
              .ignores_duplicates = traits.ignores_duplicates,
              .ignores_nulls = traits.ignores_nulls,
              .make_accumulator = std::move(make),
          }),
          std::move(args)};
}

Value constant_argument(const CallRequest& request, size_t position, const Type& type, std::string_view what) {
  const ExprPtr& arg = request.args[position];
  if (arg->reads_columns || arg->is_volatile)
    fail(ErrorCode::kBinder, "the {} of {} must be a constant", what, request.name);
  return request.factory.evaluate(request.factory.cast(arg, type));
}

size_t count_argument(const CallRequest& request, size_t position) {
  constexpr int64_t kMaxCount = 1'000'000;
  const Value count = constant_argument(request, position, TypeId::kBigInt, "count");
  if (count.is_null() || count.as<int64_t>() < 1 || count.as<int64_t>() > kMaxCount) {
    fail(ErrorCode::kBinder, "the count of {} must be from 1 to {}, not {}", request.name, kMaxCount,
         count.to_string());
  }
  return count.as<size_t>();
}

}  // namespace quern::aggregates
