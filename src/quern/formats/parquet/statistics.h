// formats/parquet/statistics.h: what can be trusted of a column chunk's statistics.
#pragma once

#include "quern/connector/summarized_source.h"
#include "quern/formats/parquet/footer.h"
#include "quern/formats/pruning.h"

namespace quern::parquet {

struct ChunkStatistics {
  /// In the leaf's type. Those of floats leave NaN out, and those of strings may be cut short.
  std::optional<Value> min;
  std::optional<Value> max;
  std::optional<uint64_t> num_nulls;
  std::optional<uint64_t> num_distinct;
  /// Whether the bound is a value of the chunk. Absent if the writer does not say.
  std::optional<bool> is_min_exact;
  std::optional<bool> is_max_exact;
};

using StoredBound = std::optional<std::string_view>;

/// Nullopt if it is no value of the type, or NaN. Its bytes need a Buffer's padding.
std::optional<Value> decode_bound(const Leaf& leaf, StoredBound stored);
/// Sets both bounds if they can be trusted, or neither.
ChunkStatistics decode_bounds(const Leaf& leaf, StoredBound min, StoredBound max);

/// Requires a leaf that is not repeated. What is doubtful or damaged is left out.
ChunkStatistics read_statistics(const Leaf& leaf, const ColumnChunk& chunk);

ExactSummary summarize_exactly(const Leaf& leaf, const ColumnChunk& chunk);

/// Of a chunk or a page.
ColumnSummary summarize(const Leaf& leaf, ChunkStatistics statistics, uint64_t num_rows);

}  // namespace quern::parquet
