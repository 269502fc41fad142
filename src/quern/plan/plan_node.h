// plan/plan_node.h: what all plan nodes share. A plan says what to compute, and holds no positions or run state.
//
// Invariants: a node is immutable once make_plan has returned it. Its expressions read only columns of its inputs (or,
//   under a dependent join, of that join's left side). One node defines each column id, and those above pass it on.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <vector>

#include "quern/expr/expression.h"

namespace quern {

struct PlanNode;
using PlanPtr = std::shared_ptr<const PlanNode>;

/// A column and how it is computed. To pass a column on, assign it to itself.
struct Assignment {
  Column column;
  ExprPtr expr;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = false;
};

using ExprEditor = std::function<void(ExprPtr&)>;

struct PlanNode {
  std::vector<PlanPtr> inputs;
  Schema output;                         // make_plan sets it.
  std::optional<double> estimated_rows;  // A hint from the optimizer.

  PlanNode() = default;
  PlanNode(const PlanNode&) = default;
  PlanNode(PlanNode&&) = default;
  virtual ~PlanNode() = default;

  /// Null if the node is of another kind.
  template <typename Node>
  const Node* as() const {
    return typeid(*this) == typeid(Node) ? static_cast<const Node*>(this) : nullptr;
  }
  const PlanPtr& input() const { return inputs.front(); }

  PlanPtr with_inputs(std::vector<PlanPtr> new_inputs) const;
  PlanPtr with_input(PlanPtr new_input) const { return with_inputs({std::move(new_input)}); }
  /// A copy in which `edit` has had the chance to replace each of the node's own expressions.
  PlanPtr with_expressions(const ExprEditor& edit) const;
  void for_each_expression(const std::function<void(const ExprPtr&)>& visit) const;
  /// The columns that the node itself reads.
  ColumnSet columns_read() const;

  // What each kind of node defines.
  virtual std::string name() const = 0;
  /// Lines for EXPLAIN.
  virtual std::vector<std::string> details() const { return {}; }
  virtual Schema derive_output() const { return input()->output; }
  /// Calls `edit` on each expression that is not null.
  virtual void edit_expressions(const ExprEditor& edit) {}
  virtual std::shared_ptr<PlanNode> clone() const = 0;
};

/// The base of each kind of node.
template <typename Node>
struct PlanNodeOf : PlanNode {
  std::shared_ptr<PlanNode> clone() const final { return std::make_shared<Node>(static_cast<const Node&>(*this)); }
};

/// Finishes a node whose fields and inputs are set. To change a node, copy it, edit the copy and call this.
template <typename Node>
PlanPtr make_plan(Node node) {
  node.output = node.derive_output();
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace quern
