// formats/parquet/write/value_encoding.h: the plain, dictionary and run-length encodings of values.
#pragma once

#include <optional>

#include "quern/formats/parquet/write/written_schema.h"
#include "quern/formats/write/file_encoder.h"

namespace quern::parquet {

/// Appends a flat vector of the leaf's type without NULLs. A boolean takes a byte.
void append_plain(const WrittenLeaf& leaf, const Vector& values, ByteArray& out);

/// Runs and bit-packed groups of `num_bits` bits, up to 32. T is uint8_t or uint32_t.
template <typename T>
void append_hybrid(std::span<const T> values, int num_bits, ByteArray& out);

struct Dictionary {
  VectorPtr entries;
  PoolArray<uint32_t> codes;  // For all values in turn.
};
/// Nullopt if the values repeat too little, or the entries would be too large for a page.
std::optional<Dictionary> make_dictionary(std::span<const VectorPtr> parts, MemoryPool& pool);

}  // namespace quern::parquet
