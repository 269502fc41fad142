// exec/join/filters.h: what a finished build tells the scans of the probe side about the rows that can match.
#pragma once

#include "quern/exec/join/table.h"
#include "quern/expr/column_filter.h"
#include "quern/vector/spilled_batches.h"

namespace quern {

/// A probe column that must equal a column of the build, or lie on one side of an expression over it.
struct JoinFilterSpec {
  std::weak_ptr<DynamicFilter> target;  // Nothing is built for one that no scan holds.
  Type type;                            // Of the probe column. Integers may differ from the build's in width and sign.
  JoinIndexSpec::Key key;
  std::optional<JoinBound> bound;        // In place of the key.
  std::optional<double> num_probe_rows;  // An estimate.
};

/// All rows of a build.
struct JoinFilterInput {
  const JoinRows& kept;  // Its facts cover the others too.
  std::span<const SpilledBatches> written;
  const KeyBitmap* bitmap = nullptr;  // Of a finished index on all rows and the one key, if there is that.
  size_t max_bytes = 0;               // For all filters together.
};

/// Adds the steps that make and publish the filters.
void publish_join_filters(std::span<const JoinFilterSpec> specs, JoinFilterInput input, const EvalOptions& options,
                          JoinSteps& steps, MemoryPool& pool);

}  // namespace quern
