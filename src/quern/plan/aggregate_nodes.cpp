#include "quern/plan/aggregate_nodes.h"

#include <utility>

#include "quern/plan/explain.h"

namespace quern {
namespace {

std::string describe_call(const std::string& name, const AggregateCall& call) {
  std::string text = fmt::format("{}({}{}{}{})", name, call.distinct ? "DISTINCT " : "", describe(call.args),
                                 call.order_by.empty() ? "" : " ORDER BY ", describe(call.order_by));
  return call.filter ? fmt::format("{} FILTER ({})", text, to_string(*call.filter)) : text;
}

void edit_call(AggregateCall& call, const ExprEditor& edit) {
  for (ExprPtr& arg : call.args) edit(arg);
  if (call.filter) edit(call.filter);
  for (SortKey& key : call.order_by) edit(key.expr);
}

}  // namespace

std::vector<std::string> Aggregate::details() const {
  std::vector<std::string> lines;
  if (!keys.empty()) lines.push_back("by " + describe(keys));
  if (!grouping_sets.empty()) lines.push_back(fmt::format("in {} grouping sets", grouping_sets.size()));
  for (const AggregateCall& call : aggregates) lines.push_back(describe_call(call.function->name, call));
  return lines;
}

Schema Aggregate::derive_output() const {
  Schema columns;
  for (const Assignment& key : keys) columns.push_back(key.column);
  if (!grouping_sets.empty()) columns.push_back(set_index);
  for (const AggregateCall& call : aggregates) columns.push_back(call.column);
  return columns;
}

void Aggregate::edit_expressions(const ExprEditor& edit) {
  for (Assignment& key : keys) edit(key.expr);
  for (AggregateCall& call : aggregates) edit_call(call, edit);
}

std::vector<std::string> Window::details() const {
  std::vector<std::string> lines;
  if (!partition_by.empty()) lines.push_back("partition by " + describe(partition_by));
  if (!order_by.empty()) lines.push_back("order by " + describe(order_by));
  if (max_rank) lines.push_back(fmt::format("up to rank {}", *max_rank));
  for (const WindowCall& call : calls)
    lines.push_back(describe_call(call.function ? call.function->name : call.call.function->name, call.call));
  return lines;
}

Schema Window::derive_output() const {
  Schema columns = input()->output;
  for (const WindowCall& call : calls) columns.push_back(call.call.column);
  return columns;
}

void Window::edit_expressions(const ExprEditor& edit) {
  for (ExprPtr& key : partition_by) edit(key);
  for (SortKey& key : order_by) edit(key.expr);
  for (WindowCall& call : calls) {
    edit_call(call.call, edit);
    if (call.frame.start.offset) edit(call.frame.start.offset);
    if (call.frame.end.offset) edit(call.frame.end.offset);
  }
}

PlanPtr make_aggregate(PlanPtr input, std::vector<Assignment> keys, std::vector<AggregateCall> aggregates) {
  Aggregate aggregate;
  aggregate.inputs = {std::move(input)};
  aggregate.keys = std::move(keys);
  aggregate.aggregates = std::move(aggregates);
  return make_plan(std::move(aggregate));
}

}  // namespace quern
