// expr/state/order_images.h: numbers of up to 64 bits as int64_t of the same order, so one kernel serves all.
//
// NaN is above every number. Unlike in comparisons, -0.0 is below 0.0.
#pragma once

#include "quern/memory/pool_array.h"
#include "quern/vector/vector.h"

namespace quern {

bool has_order_image(const Type& type);
/// With `reversed`, the greatest value has the least image. That of a NULL is any number.
PoolArray<int64_t> to_order_images(const Vector& flat, bool reversed, MemoryPool& pool);
MutableVectorPtr from_order_images(const Type& type, std::span<const int64_t> images, bool reversed, MemoryPool& pool);

}  // namespace quern
