// formats/parquet/write/encoder.h: Parquet files. A block is a row group.
#pragma once

#include <optional>

#include "quern/formats/write/file_encoder.h"
#include "quern/io/codec.h"

namespace quern::parquet {

/// Throws kNotSupported for a type that Parquet cannot hold.
std::unique_ptr<FileEncoder> make_encoder(const std::vector<Field>& fields, Codec codec,
                                          std::optional<int64_t> row_group_size);

}  // namespace quern::parquet
