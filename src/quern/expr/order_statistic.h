// expr/order_statistic.h: what an Accumulator also is if its result depends only on a few ranks of its values.
//
// A window can then find those in each frame without reading it.
#pragma once

#include <functional>

#include "quern/vector/vector.h"

namespace quern {

class OrderStatistic {
 public:
  /// The row of a group's value that has `rank` smaller ones.
  using RowAtRank = std::function<uint32_t(size_t group, size_t rank)>;

  virtual ~OrderStatistic() = default;
  /// A result for each group, of which `sizes` counts the rows of `values` that are not NULL.
  virtual VectorPtr results_by_rank(const VectorPtr& values, Rows sizes, const RowAtRank& row_at) = 0;
};

}  // namespace quern
