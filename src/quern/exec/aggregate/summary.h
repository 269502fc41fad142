// exec/aggregate/summary.h: counts, minimums and maximums of a whole table, as its source knows them.
#pragma once

#include <optional>

#include "quern/exec/lowering.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// Nullopt for any other aggregate, or if the source lacks one of the answers.
std::optional<Stream> lower_from_summary(const Aggregate& node, const Lowering& lowering);

}  // namespace quern
