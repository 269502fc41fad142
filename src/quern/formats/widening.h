// formats/widening.h: gives a column one type when the files of a set disagree on it, without changing a value.
#pragma once

#include <optional>

#include "quern/vector/vector.h"

namespace quern {

/// The type that both widen to, if there is one. The fields of structs are matched by name.
std::optional<Type> wider_type(const Type& left, const Type& right);

/// The same values as `type`, which came from wider_type, or has VARCHAR where the vector has BLOB.
/// Throws kConversion for a value that would change, such as a BIGINT above 2^53 that must become a DOUBLE.
VectorPtr widen(const VectorPtr& vector, const Type& type, MemoryPool& pool);

}  // namespace quern
