#include "quern/plan/plan_node.h"

#include <utility>

namespace quern {

PlanPtr PlanNode::with_inputs(std::vector<PlanPtr> new_inputs) const {
  std::shared_ptr<PlanNode> copy = clone();
  copy->inputs = std::move(new_inputs);
  copy->output = copy->derive_output();
  return copy;
}

PlanPtr PlanNode::with_expressions(const ExprEditor& edit) const {
  std::shared_ptr<PlanNode> copy = clone();
  copy->edit_expressions(edit);
  return copy;
}

void PlanNode::for_each_expression(const std::function<void(const ExprPtr&)>& visit) const {
  // Saves each kind of node a second, read-only listing of its expressions. Nothing is written.
  const_cast<PlanNode*>(this)->edit_expressions([&](ExprPtr& expr) { visit(expr); });
}

ColumnSet PlanNode::columns_read() const {
  ColumnSet columns;
  for_each_expression([&](const ExprPtr& expr) { collect_columns(*expr, columns); });
  return columns;
}

}  // namespace quern
