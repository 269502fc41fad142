// formats/text/text_column.h: turns a column's texts into a vector. A text without data() is NULL.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "quern/expr/time_zone.h"
#include "quern/vector/vector.h"

namespace quern {

/// The strings point at the texts, which are padded; the caller keeps those alive.
MutableVectorPtr view_texts(const Type& type, std::span<const std::string_view> texts, MemoryPool& pool);

/// To a type that the caller of a reader has asked for. `place` tells where a row that does not fit came from.
VectorPtr cast_column(const VectorPtr& values, const Field& field, const TimeZone& zone,
                      const std::function<std::string(size_t row)>& place, MemoryPool& pool);

}  // namespace quern
