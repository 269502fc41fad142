// exec/operators/aggregate.h: GROUP BY, DISTINCT and grouping sets, as one or more levels of plain groupings.
//
// A DISTINCT call reads the output of a grouping by the keys and its arguments. Where one grouping set holds all of
// another's keys, the smaller set merges the larger one's states instead of reading the input.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/sorted_input_nodes.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern {

Stream lower_aggregate(const Aggregate& node, const Demand& demand, Lowering& lowering);
/// For a consumer that takes any `num_groups` of the groups. It may give more.
Stream lower_some_groups(const Aggregate& node, uint64_t num_groups, const Demand& demand, Lowering& lowering);
/// Groups the rows that `node` has kept, as `spec` says. The inputs of `spec` are ignored.
Stream aggregate_stream(Stream rows, const PlanNode& node, const Aggregate& spec, Lowering& lowering);
Stream lower_partial_aggregate(const PartialAggregate& node, const Demand& demand, Lowering& lowering);
Stream lower_final_aggregate(const FinalAggregate& node, const Demand& demand, Lowering& lowering);
Stream lower_streaming_aggregate(const StreamingAggregate& node, const Demand& demand, Lowering& lowering);

}  // namespace quern
