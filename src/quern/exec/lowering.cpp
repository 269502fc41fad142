#include "quern/exec/lowering.h"

#include <algorithm>
#include <array>
#include <typeinfo>
#include <utility>

#include "quern/exec/host_operator.h"
#include "quern/exec/operators/aggregate.h"
#include "quern/exec/operators/exchange.h"
#include "quern/exec/operators/filter.h"
#include "quern/exec/operators/join.h"
#include "quern/exec/operators/limit.h"
#include "quern/exec/operators/local_exchange.h"
#include "quern/exec/operators/merge_join.h"
#include "quern/exec/operators/partitioned_output.h"
#include "quern/exec/operators/project.h"
#include "quern/exec/operators/recursive.h"
#include "quern/exec/operators/scan.h"
#include "quern/exec/operators/shared_subplan.h"
#include "quern/exec/operators/sort.h"
#include "quern/exec/operators/top_n.h"
#include "quern/exec/operators/union_all.h"
#include "quern/exec/operators/unnest.h"
#include "quern/exec/operators/values.h"
#include "quern/exec/operators/window.h"
#include "quern/exec/stage.h"
#include "quern/plan/column_subset.h"

namespace quern {
namespace {

struct NodeLowering {
  const std::type_info& node_type;
  Stream (*lower)(const PlanNode&, const Demand&, Lowering&);
};

template <typename Node, Stream (*kLower)(const Node&, const Demand&, Lowering&)>
constexpr NodeLowering lowering_of() {
  return {typeid(Node), [](const PlanNode& node, const Demand& demand, Lowering& lowering) {
            return kLower(static_cast<const Node&>(node), demand, lowering);
          }};
}

constexpr std::array kLowerings = {
    lowering_of<Aggregate, lower_aggregate>(),
    lowering_of<AsOfJoin, lower_as_of_join>(),
    lowering_of<Exchange, lower_exchange>(),
    lowering_of<FinalAggregate, lower_final_aggregate>(),
    lowering_of<Join, lower_join>(),
    lowering_of<Filter, lower_filter>(),
    lowering_of<Limit, lower_limit>(),
    lowering_of<LocalExchange, lower_local_exchange>(),
    lowering_of<MergeJoin, lower_merge_join>(),
    lowering_of<PartialAggregate, lower_partial_aggregate>(),
    lowering_of<PartitionedOutput, lower_partitioned_output>(),
    lowering_of<Project, lower_project>(),
    lowering_of<Recursive, lower_recursive>(),
    lowering_of<Scan, lower_scan>(),
    lowering_of<SharedRead, lower_shared_read>(),
    lowering_of<Sort, lower_sort>(),
    lowering_of<StreamingAggregate, lower_streaming_aggregate>(),
    lowering_of<TopN, lower_top_n>(),
    lowering_of<UnionAll, lower_union_all>(),
    lowering_of<Unnest, lower_unnest>(),
    lowering_of<Values, lower_values>(),
    lowering_of<Window, lower_window>(),
    lowering_of<With, lower_with>(),
};

}  // namespace

Stream Stream::from(const PlanNode& node, std::shared_ptr<SourceFactory> source, Schema columns) {
  return {std::move(columns), {Branch{{&node, std::move(source)}, {}}}};
}

void Stream::add(const PlanNode& node, const std::shared_ptr<TransformFactory>& transform, Schema new_columns) {
  for (Branch& branch : branches) branch.transforms.push_back({&node, transform});
  columns = std::move(new_columns);
}

Stream Lowering::lower(const PlanNode& node, const Demand& demand) {
  const auto* found = std::find_if(kLowerings.begin(), kLowerings.end(),
                                   [&](const NodeLowering& entry) { return entry.node_type == typeid(node); });
  const auto* host = found == kLowerings.end() ? dynamic_cast<const HostOperator*>(&node) : nullptr;
  if (found == kLowerings.end() && host == nullptr)
    fail(ErrorCode::kNotSupported, "the executor has no operator for {}", node.name());
  Demand own{ids_among(node.output, demand.columns)};
  ColumnSet filtered;
  for (const SidewaysFilter& filter : demand.filters) filtered.insert(filter.column);
  filtered = ids_among(node.output, filtered);
  std::copy_if(demand.filters.begin(), demand.filters.end(), std::back_inserter(own.filters),
               [&](const SidewaysFilter& filter) { return filtered.contains(filter.column); });
  Stream stream = host != nullptr ? host->lower(own, *this) : found->lower(node, own, *this);
  if (options_.profile) count_rows(stream, node);
  return stream;
}

void Lowering::close(Stream stream, const PlanNode& node, std::shared_ptr<SinkFactory> sink) {
  std::reverse(stream.branches.begin(), stream.branches.end());
  stages_.push_back({.branches = std::move(stream.branches), .sink = {&node, std::move(sink)}});
}

Schema columns_among(const Schema& schema, const ColumnSet& ids) {
  Schema columns;
  ColumnSet seen;
  for (const Column& column : schema) {
    if (ids.contains(column.id) && seen.insert(column.id).second) columns.push_back(column);
  }
  return columns;
}

std::vector<SidewaysFilter> filters_below(const std::vector<Assignment>& assignments,
                                          const std::vector<SidewaysFilter>& filters) {
  std::vector<SidewaysFilter> below;
  for (const SidewaysFilter& filter : filters) {
    for (const auto& [column, expr] : assignments) {
      if (column.id == filter.column && expr->is_column()) below.push_back({expr->column.id, filter.filter});
    }
  }
  return below;
}

}  // namespace quern
