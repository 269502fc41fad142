// formats/parquet/write/value_encoding.h: the plain and run-length encodings of values.
#pragma once

#include "quern/formats/parquet/write/written_schema.h"
#include "quern/formats/write/file_encoder.h"

namespace quern::parquet {

/// Appends a flat vector of the leaf's type without NULLs. A boolean takes a byte.
void append_plain(const WrittenLeaf& leaf, const Vector& values, ByteArray& out);
/// The bytes that append_plain adds.
size_t plain_size(const WrittenLeaf& leaf, const Vector& values);

/// Runs and bit-packed groups of `num_bits` bits, up to 32. T is uint8_t or uint32_t.
/// The values need a Buffer's padding.
template <typename T>
void append_hybrid(std::span<const T> values, int num_bits, ByteArray& out);

/// One run of a value.
void append_run(uint32_t value, size_t count, int num_bits, ByteArray& out);
/// A bit for each byte, lowest first. The bytes need a Buffer's padding.
void append_bits(std::span<const uint8_t> bytes, ByteArray& out);

}  // namespace quern::parquet
