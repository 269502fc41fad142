#include "quern/plan/order_nodes.h"

#include <utility>

#include "quern/plan/explain.h"

namespace quern {

std::vector<std::string> Sort::details() const { return {"by " + describe(keys)}; }

void Sort::edit_expressions(const ExprEditor& edit) {
  for (SortKey& key : keys) edit(key.expr);
}

std::vector<std::string> TopN::details() const { return {fmt::format("first {} by {}", count, describe(keys))}; }

void TopN::edit_expressions(const ExprEditor& edit) {
  for (SortKey& key : keys) edit(key.expr);
}

std::vector<std::string> Limit::details() const {
  const std::string kept = count ? std::to_string(*count) : "all";
  return {offset == 0 ? kept : fmt::format("{} after {}", kept, offset)};
}

PlanPtr make_sort(PlanPtr input, std::vector<SortKey> keys) {
  Sort sort;
  sort.inputs = {std::move(input)};
  sort.keys = std::move(keys);
  return make_plan(std::move(sort));
}

PlanPtr make_top_n(PlanPtr input, std::vector<SortKey> keys, uint64_t count) {
  TopN top_n;
  top_n.inputs = {std::move(input)};
  top_n.keys = std::move(keys);
  top_n.count = count;
  return make_plan(std::move(top_n));
}

PlanPtr make_limit(PlanPtr input, std::optional<uint64_t> count, uint64_t offset) {
  Limit limit;
  limit.inputs = {std::move(input)};
  limit.count = count;
  limit.offset = offset;
  return make_plan(std::move(limit));
}

}  // namespace quern
