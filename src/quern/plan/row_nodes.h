// plan/row_nodes.h: the nodes that handle each row by itself, and keep the order of their input.
#pragma once

#include "quern/plan/plan_node.h"

namespace quern {

struct Filter final : PlanNodeOf<Filter> {
  ExprPtr predicate;

  std::string name() const override { return "Filter"; }
  std::vector<std::string> details() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

/// Gives only the assigned columns.
struct Project final : PlanNodeOf<Project> {
  std::vector<Assignment> assignments;

  std::string name() const override { return "Project"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

/// Repeats each row for the elements of its lists, which advance together; the shorter ones are filled with NULL.
struct Unnest final : PlanNodeOf<Unnest> {
  std::vector<Assignment> lists;     // Each column has its list's element type. They follow the input's columns.
  std::optional<Column> ordinality;  // BIGINT, from 1; the last column.

  std::string name() const override { return "Unnest"; }
  std::vector<std::string> details() const override;
  Schema derive_output() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

PlanPtr make_filter(PlanPtr input, ExprPtr predicate);
PlanPtr make_project(PlanPtr input, std::vector<Assignment> assignments);
/// Assignments that pass the columns on.
std::vector<Assignment> pass_on(const Schema& columns);

}  // namespace quern
