// vector/vector_ops.h: rearranges vectors of any type and encoding. Results share the input's text, and keep what is
// known of it (bounds, ASCII). To copy text too, see vector/vector_builder.h.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

/// The vector itself unless it is lazy.
inline const VectorPtr& load(const VectorPtr& vector) {
  return vector->encoding() == Encoding::kLazy ? vector->loaded() : vector;
}

/// A flat vector of the same values. The children of a nested one keep their encodings.
VectorPtr flatten(const VectorPtr& vector, MemoryPool& pool);

/// The given rows, in any order and with repeats. Flat, constant, dictionary and narrow vectors keep their encoding.
VectorPtr take(const VectorPtr& vector, Rows rows, MemoryPool& pool);
Batch take(const Batch& batch, Rows rows, MemoryPool& pool);
/// The same with lazy columns, so that one which passes several filters or joins is gathered once, for the rows that
/// survive them all. `rows` holds `count` uint32_t and must not be written again.
Batch take_lazily(const Batch& batch, const Buffer& rows, size_t count, MemoryPool& pool);

/// As take(), where kNoRow gives a NULL. The result is flat.
inline constexpr uint32_t kNoRow = ~uint32_t{0};
VectorPtr take_or_null(const VectorPtr& vector, Rows rows, MemoryPool& pool);

/// Rows [begin, begin + count), sharing the values.
VectorPtr slice(const VectorPtr& vector, size_t begin, size_t count, MemoryPool& pool);
Batch slice(const Batch& batch, size_t begin, size_t count, MemoryPool& pool);

/// Row i of `values` belongs at rows[i].
struct ScatteredPart {
  VectorPtr values;
  Rows rows;
};
/// A flat vector from parts that do not overlap. Rows that no part covers are NULL.
VectorPtr scatter(const Type& type, size_t size, std::span<const ScatteredPart> parts, MemoryPool& pool);

/// A flat vector, of `values` that all have the type.
VectorPtr make_vector(const Type& type, std::span<const Value> values, MemoryPool& pool);
VectorPtr all_null(const Type& type, size_t size, MemoryPool& pool);

/// The rows that are valid in both flat vectors' bitmaps; either may be empty. Shares a bitmap where it can.
Buffer intersect_validity(const Buffer& left, const Buffer& right, size_t size, MemoryPool& pool);

/// The known bounds, or else measured ones, of a vector stored as integers. Nullopt if the values do not fit int64_t.
std::optional<Bounds> measure_bounds(const VectorPtr& vector);
/// The known answer, or else a measured one, for a vector of strings.
bool measure_ascii(const VectorPtr& vector);

}  // namespace quern
