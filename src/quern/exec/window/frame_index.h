// exec/window/frame_index.h: the aggregates that get their results from a ValueIndex.
//
// They follow the rows that enter and leave the frame (exec/window/frame_counts.h), at no more than a logarithm for
// each. Where frames jump, quantiles and distinct counts ask a wavelet matrix instead.
// Threads: one at a time.
#pragma once

#include <memory>

#include "quern/exec/window/value_index.h"

namespace quern {

class IndexedAggregate {
 public:
  virtual ~IndexedAggregate() = default;
  /// The frames count from the index's first row.
  virtual VectorPtr results(const FrameParts& frame_parts) = 0;
};

/// Requires call.uses_index(). The arguments must outlive the result.
std::unique_ptr<IndexedAggregate> make_indexed_aggregate(const CallLayout& call, const ValueIndex& index,
                                                         const OperatorContext& context);

}  // namespace quern
