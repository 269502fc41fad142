// Limit(count, offset) over Sort  =>  Limit over TopN(count + offset), since no later row can pass the limit.
#include "quern/optimizer/plans.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {

PlanPtr fuse_top_n(const PlanPtr& plan, const RuleContext&) {
  const auto* limit = plan->as<Limit>();
  if (limit == nullptr || !limit->count) return nullptr;
  const auto* sort = limit->input()->as<Sort>();
  uint64_t num_kept = 0;
  if (sort == nullptr || __builtin_add_overflow(*limit->count, limit->offset, &num_kept)) return nullptr;
  PlanPtr top = make_top_n(sort->input(), sort->keys, num_kept);
  return limit->offset == 0 ? top : plan->with_input(std::move(top));
}

}  // namespace quern::optimizer
