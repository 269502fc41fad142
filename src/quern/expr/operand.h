// expr/operand.h: arguments in the shapes that tight loops take: an array or one repeated value, and 64-bit lanes for
// 128-bit numbers that are small.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

/// An array with a value for each row, or one value for all.
struct Lanes {
  const void* values = nullptr;
  bool is_constant = false;
};

/// A vector that has been flattened unless it is constant. It keeps the values alive.
class Operand {
 public:
  Operand(const VectorPtr& vector, MemoryPool& pool);

  bool is_constant() const { return is_constant_; }
  /// Of a constant, only row 0 counts.
  const Vector& flat() const { return *flat_; }
  template <typename T>
  const T* values() const {
    return flat_->values<T>();
  }
  template <typename T>
  const T& at(size_t row) const {
    return values<T>()[is_constant_ ? 0 : row];
  }
  Lanes lanes() const { return {values<uint8_t>(), is_constant_}; }
  /// A bit for each row, even of a constant. Empty if no row is NULL.
  const Buffer& validity() const { return validity_; }

 private:
  VectorPtr flat_;
  Buffer validity_;
  bool is_constant_;
};

/// What a vector of integers stores, as a vector stored as int64_t, or null if some value does not fit.
/// The result is in any encoding but narrow, and of any type with that storage.
VectorPtr as_int64(const VectorPtr& vector, MemoryPool& pool);

/// A flat vector to fill with int64_t values of `type`, which is stored in 64 or 128 bits...
MutableVectorPtr make_int64_result(const Type& type, size_t size, MemoryPool& pool);
/// ...and the vector of `type` that it stands for.
VectorPtr finish_int64_result(const Type& type, VectorPtr result);

}  // namespace quern
