// optimizer/rule_context.h: what a rule may use while it rewrites one plan.
#pragma once

#include "quern/expr/expr_factory.h"
#include "quern/plan/plan_node.h"

namespace quern::optimizer {

class Estimator;  // optimizer/estimates/estimator.h

struct RuleContext {
  ColumnIds& ids;
  const ExprFactory& factory;
  Estimator& estimator;
};

}  // namespace quern::optimizer
