// formats/parquet/write/chunk_writer.h: one column chunk, as a dictionary page if that pays and version 1 data pages.
#pragma once

#include <functional>
#include <span>

#include "quern/formats/parquet/write/shredder.h"
#include "quern/formats/parquet/write/written_schema.h"
#include "quern/formats/write/file_encoder.h"
#include "quern/io/codec.h"

namespace quern::parquet {

struct WrittenChunk {
  int64_t uncompressed_bytes = 0;
  /// The footer's ColumnChunk, given where the first byte of `out` lies in the file.
  std::function<std::string(uint64_t offset)> describe;
};

/// Appends the pages to `out`. A page ends only between parts.
WrittenChunk write_chunk(const WrittenLeaf& leaf, std::span<const LeafPart> parts, Codec codec, ByteArray& out,
                         MemoryPool& pool);

}  // namespace quern::parquet
