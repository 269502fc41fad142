// exec/hash/join_filters.h: what a finished build tells the scans of the probe side about the rows that can match.
#pragma once

#include "quern/exec/hash/join_table.h"
#include "quern/expr/column_filter.h"

namespace quern {

/// A probe column that must equal a column of the build, or lie on one side of an expression over it.
struct JoinFilterSpec {
  std::weak_ptr<DynamicFilter> target;  // Nothing is built for one that no scan holds.
  Type type;                            // Of the probe column. Integers may differ from the build's in width and sign.
  JoinIndexSpec::Key key;
  std::optional<JoinBound> bound;        // In place of the key.
  std::optional<double> num_probe_rows;  // An estimate.
};

/// Adds the steps that make and publish a filter. `own_bitmap` is that of a finished index on this key alone, or null.
void publish_join_filter(const JoinFilterSpec& spec, const JoinRows& rows, const KeyBitmap* own_bitmap,
                         const EvalOptions& options, JoinSteps& steps, MemoryPool& pool);

}  // namespace quern
