#include "quern/vector/decoded_vector.h"

#include "quern/vector/vector_ops.h"

namespace quern {

DecodedVector::DecodedVector(const VectorPtr& vector, MemoryPool& pool)
    : vector_(load(vector)->encoding() == Encoding::kNarrow ? flatten(vector, pool) : load(vector)),
      base_(vector_->is_flat() ? vector_.get() : vector_->base().get()),
      values_(base_->values_buffer().data()),
      validity_(base_->validity()),
      indices_(vector_->is_dictionary() ? vector_->indices() : nullptr),
      row_mask_(vector_->is_constant() ? 0 : ~size_t{0}) {}

}  // namespace quern
