#include "quern/exec/operators/union_all.h"

#include <utility>

#include "quern/exec/operators/project.h"

namespace quern {

Stream lower_union_all(const UnionAll& node, const Demand& demand, Lowering& lowering) {
  Stream all{.columns = columns_among(node.columns, demand.columns)};
  for (const PlanPtr& input : node.inputs) {
    Schema columns;
    for (size_t i = 0; i < node.columns.size(); ++i) {
      if (demand.columns.contains(node.columns[i].id)) columns.push_back(input->output[i]);
    }
    std::vector<SidewaysFilter> filters = demand.filters;
    for (SidewaysFilter& filter : filters) filter.column = input->output[position_of(node.columns, filter.column)].id;
    for (Branch& branch : lower_exactly(*input, columns, node, lowering, std::move(filters)).branches)
      all.branches.push_back(std::move(branch));
  }
  return all;
}

}  // namespace quern
