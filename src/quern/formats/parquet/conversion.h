// formats/parquet/conversion.h: turns stored values into those of the SQL type. One that does not fit is an error.
#pragma once

#include "quern/formats/parquet/schema.h"

namespace quern::parquet {

/// `count` values of `width` bytes each, followed by a Buffer's padding.
struct StoredValues {
  const uint8_t* data = nullptr;
  size_t width = 0;
  size_t count = 0;
};

/// Fills an array of the leaf's storage type. Strings point into `stored`, and are not checked for UTF-8.
void convert_values(const Leaf& leaf, StoredValues stored, bool truncates_nanoseconds, void* out);

}  // namespace quern::parquet
