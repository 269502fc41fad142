// exec/hash/struct_keys.h: a struct key as several plain ones, which can be packed and compared a column at a time.
//
// A struct becomes a flag that is NULL where it is, and then its fields, which are split in turn. Other keys stay.
#pragma once

#include <span>
#include <vector>

#include "quern/vector/vector.h"

namespace quern {

std::vector<Type> split_struct_types(std::span<const Type> types);
/// `keys` are not lazy.
std::vector<VectorPtr> split_structs(std::span<const VectorPtr> keys, MemoryPool& pool);
/// The keys of those types again, from flat parts.
std::vector<VectorPtr> join_structs(std::span<const Type> types, std::span<const VectorPtr> parts, MemoryPool& pool);

}  // namespace quern
