// vector/compare.h: order and hash of rows of any type and encoding, by the rules of vector/storage.h.
//
// NULL equals NULL and is above every value, inside nested values too. Lists and structs compare element by element.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

inline constexpr uint64_t kNullHash = 0x9ae16a3b2f90404f;

/// Negative, zero or positive. Requires one type. It dispatches for each call, so hot loops use is_less and is_equal.
int compare_rows(const Vector& left, size_t left_row, const Vector& right, size_t right_row);

/// Sets hashes[i] to the hash of row i.
void hash_rows(const VectorPtr& vector, uint64_t* hashes, MemoryPool& pool);
/// Sets hashes[i] to combine_hashes(hashes[i], the hash of row i).
void mix_in_hashes(const VectorPtr& vector, uint64_t* hashes, MemoryPool& pool);

}  // namespace quern
