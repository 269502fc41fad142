// vector/decoded_vector.h: reads a vector of any encoding as a flat base and an index for each row.
//
// Hot loops should test is_identity() and may_have_nulls() once, outside the loop. It keeps the vector alive.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

class DecodedVector {
 public:
  /// Loads a lazy vector and widens a narrow one; copies nothing else.
  DecodedVector(const VectorPtr& vector, MemoryPool& pool);

  size_t size() const { return vector_->size(); }
  const Vector& base() const { return *base_; }
  const VectorPtr& base_ptr() const { return is_identity() ? vector_ : vector_->base(); }
  bool is_identity() const { return base_ == vector_.get(); }
  bool is_constant() const { return row_mask_ == 0; }
  /// Null unless the vector is a dictionary.
  const uint32_t* indices() const { return indices_; }
  bool may_have_nulls() const { return validity_ != nullptr; }

  size_t index(size_t row) const { return indices_ != nullptr ? indices_[row] : row & row_mask_; }
  bool is_null(size_t row) const { return validity_ != nullptr && !bits::test(validity_, index(row)); }
  template <typename T>
  const T& at(size_t row) const {
    return static_cast<const T*>(values_)[index(row)];
  }

 private:
  VectorPtr vector_;
  const Vector* base_;
  const void* values_;
  const uint64_t* validity_;
  const uint32_t* indices_;
  size_t row_mask_;
};

}  // namespace quern
