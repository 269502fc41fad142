#include "quern/functions/aggregate/fractions.h"

#include <cmath>

#include "quern/memory/pool_array.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {

Fractions Fractions::of(const CallRequest& request) {
  Fractions fractions{.is_list = request.type(1) == TypeId::kList};
  const Value given = constant_argument(request, 1, fractions.result_type(TypeId::kDouble), "fraction");
  for (const Value& fraction : fractions.is_list && !given.is_null() ? given.children() : std::vector{given}) {
    if (fraction.is_null() || !(std::fabs(fraction.as<double>()) <= 1)) {
      fail(ErrorCode::kBinder, "the fraction of {} must be from -1 to 1, not {}", request.name, fraction.to_string());
    }
    fractions.values.push_back(fraction.as<double>());
  }
  return fractions;
}

VectorPtr Fractions::results(const VectorPtr& quantiles, size_t num_groups, Buffer validity, MemoryPool& pool) const {
  const auto is_null = [&](size_t group) { return validity && !bits::test(validity.as<uint64_t>(), group); };
  if (!is_list) {
    if (!validity) return quantiles;
    PoolArray<uint32_t> rows(pool, num_groups);
    for (uint32_t group = 0; group < num_groups; ++group) rows[group] = is_null(group) ? kNoRow : group;
    return take_or_null(quantiles, rows, pool);
  }
  MutableVectorPtr lists = Vector::flat(Type::list(quantiles->type()), num_groups, pool);
  const auto size = static_cast<uint32_t>(values.size());
  for (uint32_t group = 0; group < num_groups; ++group)
    lists->mutable_values<ListEntry>()[group] = {group * size, is_null(group) ? 0 : size};
  lists->set_validity(std::move(validity));
  lists->set_children({quantiles});
  return lists;
}

}  // namespace quern::aggregates
