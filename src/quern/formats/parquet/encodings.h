// formats/parquet/encodings.h: rewrites the values of a page in the plain encoding, so that one decoder serves all.
#pragma once

#include "quern/formats/parquet/pages.h"

namespace quern::parquet {

/// `count` is the number of values that are not NULL. Booleans come out as a byte each.
/// Requires an encoding without a dictionary. Damage throws kDamagedFile.
Buffer to_plain(const Buffer& values, PageEncoding encoding, const Leaf& leaf, size_t count, MemoryPool& pool);

}  // namespace quern::parquet
