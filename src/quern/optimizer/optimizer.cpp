#include "quern/optimizer/optimizer.h"

namespace quern {

PlanPtr optimize(PlanPtr plan, ColumnIds& ids, const ExprFactory& factory, const OptimizerOptions& options) {
  return plan;
}

std::vector<std::string_view> optimizer_rule_names() { return {}; }

}  // namespace quern
