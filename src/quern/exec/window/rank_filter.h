// exec/window/rank_filter.h: top-N for each partition, without sorting the rest.
//
// A hash table holds the best few first sort keys of each partition. A row that is worse than all of them cannot rank
// high enough, and is dropped before the sort. Where later rows keep beating earlier ones, as the latest of a log do,
// rows are held back and tested again. It stops trying when the partitions are too many to pay, or to fit.
#pragma once

#include "quern/exec/sort/sort_layout.h"
#include "quern/plan/aggregate_nodes.h"

namespace quern {

/// A sink that feeds `sort`; or `sort` itself, unless the window has a small max_rank.
std::shared_ptr<SinkFactory> with_rank_filter(std::shared_ptr<SinkFactory> sort, const Window& window,
                                              const SortLayout& layout);

}  // namespace quern
