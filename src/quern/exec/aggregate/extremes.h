// exec/aggregate/extremes.h: the input of an aggregate that only takes minimums and maximums of a scan.
//
// The parts that promise the most are read first, and a part whose statistics beat none of the values so far is
// skipped. So rows may be missing or come twice, which changes no extreme.
#pragma once

#include <optional>

#include "quern/exec/lowering.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Nullopt for any other aggregate. `spec` is the node or its grouping, and `demand` is that on its input.
std::optional<Stream> lower_input_of_extremes(const PlanNode& node, const Aggregate& spec, const Demand& demand,
                                              Lowering& lowering);

}  // namespace quern
