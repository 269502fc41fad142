#include "quern/plan/row_nodes.h"

#include <utility>

#include "quern/plan/explain.h"

namespace quern {

std::vector<std::string> Filter::details() const { return {to_string(*predicate)}; }

void Filter::edit_expressions(const ExprEditor& edit) { edit(predicate); }

std::vector<std::string> Project::details() const { return {describe(assignments)}; }

Schema Project::derive_output() const {
  Schema columns;
  for (const Assignment& assignment : assignments) columns.push_back(assignment.column);
  return columns;
}

void Project::edit_expressions(const ExprEditor& edit) {
  for (Assignment& assignment : assignments) edit(assignment.expr);
}

std::vector<std::string> Unnest::details() const { return {describe(lists)}; }

Schema Unnest::derive_output() const {
  Schema columns = input()->output;
  for (const Assignment& list : lists) columns.push_back(list.column);
  if (ordinality) columns.push_back(*ordinality);
  return columns;
}

void Unnest::edit_expressions(const ExprEditor& edit) {
  for (Assignment& list : lists) edit(list.expr);
}

PlanPtr make_filter(PlanPtr input, ExprPtr predicate) {
  Filter filter;
  filter.inputs = {std::move(input)};
  filter.predicate = std::move(predicate);
  return make_plan(std::move(filter));
}

PlanPtr make_project(PlanPtr input, std::vector<Assignment> assignments) {
  Project project;
  project.inputs = {std::move(input)};
  project.assignments = std::move(assignments);
  return make_plan(std::move(project));
}

std::vector<Assignment> pass_on(const Schema& columns) {
  std::vector<Assignment> assignments;
  assignments.reserve(columns.size());
  for (const Column& column : columns) assignments.push_back({column, make_column(column)});
  return assignments;
}

}  // namespace quern
