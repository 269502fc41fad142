#include "quern/expr/null_rows.h"

#include <numeric>

#include "quern/expr/bitmap_kernels.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/vector_ops.h"

namespace quern {

Buffer validity_of(const VectorPtr& vector, MemoryPool& pool) {
  if (!vector->may_have_nulls()) return {};
  if (vector->is_flat()) return vector->validity_buffer();
  const Vector& base = *vector->base();
  if (vector->encoding() == Encoding::kNarrow) return base.validity_buffer();
  Buffer valid = Buffer::zeroed(bits::num_words(vector->size()) * sizeof(uint64_t), pool);
  if (vector->is_constant()) return base.is_null(0) ? valid : Buffer();
  look_up_bits(base.validity(), base.size(), vector->indices(), vector->size(), valid.as<uint64_t>());
  return valid;
}

VectorPtr null_failed_rows(const VectorPtr& vector, const RowErrors& errors, MemoryPool& pool) {
  if (errors.empty()) return vector;
  PoolArray<uint32_t> rows(pool, vector->size());
  std::iota(rows.begin(), rows.end(), 0);
  for (const RowErrors::Entry& entry : errors.entries()) rows[entry.row] = kNoRow;
  return take_or_null(vector, rows, pool);
}

}  // namespace quern
