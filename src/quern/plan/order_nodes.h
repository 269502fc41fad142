// plan/order_nodes.h: the nodes that order rows or depend on their order.
#pragma once

#include "quern/plan/plan_node.h"

namespace quern {

struct Sort final : PlanNodeOf<Sort> {
  std::vector<SortKey> keys;

  std::string name() const override { return "Sort"; }
  std::vector<std::string> details() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

/// The first `count` rows of a Sort.
struct TopN final : PlanNodeOf<TopN> {
  std::vector<SortKey> keys;
  uint64_t count = 0;

  std::string name() const override { return "TopN"; }
  std::vector<std::string> details() const override;
  void edit_expressions(const ExprEditor& edit) override;
};

struct Limit final : PlanNodeOf<Limit> {
  std::optional<uint64_t> count;
  uint64_t offset = 0;

  std::string name() const override { return "Limit"; }
  std::vector<std::string> details() const override;
};

PlanPtr make_sort(PlanPtr input, std::vector<SortKey> keys);
PlanPtr make_top_n(PlanPtr input, std::vector<SortKey> keys, uint64_t count);
PlanPtr make_limit(PlanPtr input, std::optional<uint64_t> count, uint64_t offset);

}  // namespace quern
