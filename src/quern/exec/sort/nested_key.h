// exec/sort/nested_key.h: lets lists, maps and structs be sort keys.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

/// A BLOB for each row, whose bytes order as compare_rows orders the rows. NULL stays NULL.
VectorPtr encode_nested_key(const VectorPtr& vector, MemoryPool& pool);

}  // namespace quern
