#include "quern/plan/set_nodes.h"

#include <utility>

namespace quern {

Schema UnionAll::derive_output() const { return columns; }

std::vector<std::string> With::details() const { return {fmt::format("subplan {} {}", id, label)}; }

Schema With::derive_output() const { return inputs[1]->output; }

std::vector<std::string> Recursive::details() const {
  return {fmt::format("subplan {}, union{}", id, distinct ? "" : " all")};
}

Schema Recursive::derive_output() const { return columns; }

std::vector<std::string> SharedRead::details() const { return {fmt::format("subplan {}", id)}; }

Schema SharedRead::derive_output() const { return columns; }

PlanPtr make_union_all(std::vector<PlanPtr> inputs, Schema columns) {
  UnionAll union_all;
  union_all.inputs = std::move(inputs);
  union_all.columns = std::move(columns);
  return make_plan(std::move(union_all));
}

}  // namespace quern
