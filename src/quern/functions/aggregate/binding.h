// functions/aggregate/binding.h: what the binders of aggregate functions share.
#pragma once

#include <memory>
#include <optional>

#include "quern/expr/accumulator.h"
#include "quern/expr/function_registry.h"

namespace quern::aggregates {

using Bound = Resolved<AggregateFunction>;
using AccumulatorMaker = std::function<std::unique_ptr<Accumulator>(const EvalOptions&, MemoryPool&)>;

/// Makes Kind(args..., pool).
template <typename Kind, typename... Args>
AccumulatorMaker maker(Args... args) {
  return [args...](const EvalOptions&, MemoryPool& pool) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Kind>(args..., pool);
  };
}

struct Traits {
  AggregateRole role = AggregateRole::kOther;
  bool is_zero_when_empty = false;  // Rather than NULL.
  bool depends_on_order = false;
  bool ignores_duplicates = false;
  bool ignores_nulls = true;
};

/// The call of `request` with the given arguments, or no match if one of them is null.
Bound bind_call(const CallRequest& request, std::vector<ExprPtr> args, Type result, AccumulatorMaker make,
                Traits traits = {});

/// The value of an argument that must be constant, as `type`. `what` names it in the error.
Value constant_argument(const CallRequest& request, size_t position, const Type& type, std::string_view what);

/// The same for a count from 1 to a million.
size_t count_argument(const CallRequest& request, size_t position);

// Forms of a function that another family implements. Each gives no match for other arguments.
Bound bind_interval_sum(const CallRequest& request);
Bound bind_time_average(const CallRequest& request);
/// min(x, n) and arg_min(value, x, n), or their opposites.
Bound bind_top_values(const CallRequest& request, bool is_max);

}  // namespace quern::aggregates
