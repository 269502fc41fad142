// formats/text/text_column.h: turns a column's texts into a vector. A text without data() is NULL.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "quern/formats/text/spelling.h"
#include "quern/memory/arena.h"
#include "quern/vector/vector.h"

namespace quern {

/// The strings point at the texts, which are padded; the caller keeps those alive.
MutableVectorPtr view_texts(const Type& type, std::span<const std::string_view> texts, MemoryPool& pool);

/// Tells where a row came from.
using PlaceOfRow = std::function<std::string(size_t row)>;

/// Rewrites 1.234,5 as 1234.5, which a cast reads. A point that does not mark thousands is an error.
void use_decimal_points(std::span<std::string_view> texts, const Field& field, const PlaceOfRow& place, Arena& arena);

/// To a type that the caller of a reader has asked for, by the reader's format if it has one. `values` is flat.
VectorPtr cast_column(const VectorPtr& values, const Field& field, const SpellingReader& reader,
                      const PlaceOfRow& place, MemoryPool& pool);

}  // namespace quern
