// vector/take_where.h: picks the rows of a vector that a bitmap marks.
#pragma once

#include "quern/memory/pool_array.h"
#include "quern/vector/vector.h"

namespace quern {

/// Of the set bits, rising.
PoolArray<uint32_t> positions_of(const uint64_t* bitmap, size_t size, MemoryPool& pool);

/// As take(), for the `count` rows whose bit is set. Where those are many, it needs no list of them.
VectorPtr take_where(const VectorPtr& vector, const uint64_t* kept, size_t count, MemoryPool& pool);

}  // namespace quern
