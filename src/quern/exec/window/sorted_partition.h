// exec/window/sorted_partition.h: a quantile, mode, entropy or DISTINCT call over a whole partition whose values may
// not fit in memory. They are sorted, which can spill, and then read once.
#pragma once

#include "quern/exec/phases.h"
#include "quern/exec/window/paged_rows.h"
#include "quern/exec/window/window_layout.h"

namespace quern {

/// Whether sorting would save memory that a call lacks, or a long step that selects ranks.
bool gains_by_sorting(const CallLayout& call, size_t num_rows, bool do_values_fit, const OperatorContext& context);

/// Sets `result` to one flat row. The arguments must outlive the phases.
Phases aggregate_by_sorting(const CallLayout& call, const PagedRows& pages, RowRange partition, VectorPtr& result,
                            const OperatorContext& context);

}  // namespace quern
