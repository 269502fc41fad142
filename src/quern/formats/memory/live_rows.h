// formats/memory/live_rows.h: reads a chunk's column that still stores the values of removed rows.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

/// Rows [begin, begin + count) among those whose bit is set in `live`, perhaps lazy.
VectorPtr read_live_rows(const VectorPtr& stored, const uint64_t* live, size_t begin, size_t count, MemoryPool& pool);

/// As slice(), but what a chunk gave stays lazy, so that only a batch at a time is gathered, if anyone reads it.
VectorPtr slice_chunk_column(const VectorPtr& column, size_t begin, size_t count, MemoryPool& pool);

}  // namespace quern
