// formats/parquet/statistics.h: what can be trusted of a column chunk's statistics.
#pragma once

#include "quern/formats/parquet/footer.h"
#include "quern/formats/pruning.h"

namespace quern::parquet {

struct ChunkStatistics {
  /// In the leaf's type. Those of floats leave NaN out, and those of strings may be cut short.
  std::optional<Value> min;
  std::optional<Value> max;
  std::optional<uint64_t> num_nulls;
  std::optional<uint64_t> num_distinct;
};

/// Requires a leaf that is a top-level column. What is doubtful or damaged is left out.
ChunkStatistics read_statistics(const Leaf& leaf, const ColumnChunk& chunk);

ColumnSummary summarize_chunk(const Leaf& leaf, const ColumnChunk& chunk);

}  // namespace quern::parquet
