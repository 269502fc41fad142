// expr/null_rows.h: finds and makes the NULLs of a vector of any type and encoding but lazy.
#pragma once

#include "quern/expr/row_errors.h"
#include "quern/vector/vector.h"

namespace quern {

/// A bit for each row that is not NULL. Empty if no row is NULL.
Buffer validity_of(const VectorPtr& vector, MemoryPool& pool);

/// The same values, but NULL in each row that has an error.
VectorPtr null_failed_rows(const VectorPtr& vector, const RowErrors& errors, MemoryPool& pool);

}  // namespace quern
