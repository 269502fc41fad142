// vector/compare.h: order and hash of rows of any type and encoding, by the rules of vector/storage.h.
//
// NULL equals NULL and is above every value, inside nested values too. Lists and structs compare element by element.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

inline constexpr uint64_t kNullHash = 0x9ae16a3b2f90404f;

/// Negative, zero or positive, for two values of a storage type.
template <typename T>
int compare_values(const T& left, const T& right) {
  if constexpr (std::is_same_v<T, StringRef>) {
    return left.compare(right);
  } else {
    return static_cast<int>(is_less(right, left)) - static_cast<int>(is_less(left, right));
  }
}

/// Where a row of a vector in any encoding is stored. For a narrow vector, `flat` holds int64_t.
struct StoredRow {
  const Vector* flat;
  size_t row;
  bool is_narrow;

  bool is_null() const { return flat->is_null(row); }
  /// T is the storage type of the vector that was looked into.
  template <typename T>
  T get() const {
    if constexpr (std::is_same_v<T, int128_t>) {
      if (is_narrow) return flat->values<int64_t>()[row];
    }
    return flat->values<T>()[row];
  }
};
StoredRow locate(const Vector& vector, size_t row);

/// Negative, zero or positive. Requires one type. It dispatches for each call, so hot loops use is_less and is_equal.
int compare_rows(const Vector& left, size_t left_row, const Vector& right, size_t right_row);

/// Sets hashes[i] to the hash of row i.
void hash_rows(const VectorPtr& vector, uint64_t* hashes, MemoryPool& pool);
/// Sets hashes[i] to combine_hashes(hashes[i], the hash of row i).
void mix_in_hashes(const VectorPtr& vector, uint64_t* hashes, MemoryPool& pool);

}  // namespace quern
