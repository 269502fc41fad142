#include "quern/formats/parquet/write/encoder.h"

#include <algorithm>
#include <utility>

#include "quern/formats/parquet/write/chunk_writer.h"
#include "quern/formats/parquet/write/thrift_writer.h"
#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr size_t kRowsPerPart = 4096;

class Encoder final : public FileEncoder {
 public:
  Encoder(const std::vector<Field>& fields, Codec codec, size_t row_group_size)
      : schema_(fields), codec_(codec), row_group_size_(row_group_size) {}

  size_t block_rows() const override { return row_group_size_; }
  size_t block_bytes() const override { return 128 << 20; }

  ByteArray header(MemoryPool& pool) const override {
    ByteArray bytes(pool);
    bytes.append(text_bytes(kMagic));
    return bytes;
  }

  EncodedBlock encode(std::span<const Batch> batches, MemoryPool& pool) const override {
    EncodedBlock block{ByteArray(pool)};
    std::vector<WrittenChunk> chunks;
    for (size_t column = 0; column < batches[0].columns.size(); ++column) {
      for (const std::vector<LeafPart>& parts : shred_column(batches, column, pool)) {
        chunks.push_back(write_chunk(schema_.leaves[chunks.size()], parts, codec_, block.bytes, pool));
      }
    }
    int64_t num_rows = 0;
    for (const Batch& batch : batches) num_rows += static_cast<int64_t>(batch.size);
    block.describe = [chunks = std::move(chunks), num_rows,
                      size = static_cast<int64_t>(block.bytes.size())](uint64_t offset) {
      std::vector<std::string> columns;
      int64_t uncompressed_bytes = 0;
      for (const WrittenChunk& chunk : chunks) {
        columns.push_back(chunk.describe(offset));
        uncompressed_bytes += chunk.uncompressed_bytes;
      }
      return ThriftStruct()
          .children(1, columns)
          .i64(2, uncompressed_bytes)
          .i64(3, num_rows)
          .i64(5, static_cast<int64_t>(offset))
          .i64(6, size)
          .bytes();
    };
    return block;
  }

  ByteArray footer(std::span<const std::string> row_groups, uint64_t num_rows, MemoryPool& pool) const override {
    const std::vector<std::string> orders(schema_.leaves.size(),
                                          ThriftStruct().child(1).bytes());  // Each that of its type.
    const std::string metadata = ThriftStruct()
                                     .i32(1, 1)
                                     .children(2, schema_.elements)
                                     .i64(3, static_cast<int64_t>(num_rows))
                                     .children(4, row_groups)
                                     .binary(6, "Quern")
                                     .children(7, orders)
                                     .bytes();
    ByteArray bytes(pool);
    bytes.append(text_bytes(metadata));
    bytes.resize(metadata.size() + sizeof(uint32_t));
    store_unaligned(&bytes[metadata.size()], static_cast<uint32_t>(metadata.size()));
    bytes.append(text_bytes(kMagic));
    return bytes;
  }

 private:
  /// By leaf.
  static std::vector<std::vector<LeafPart>> shred_column(std::span<const Batch> batches, size_t column,
                                                         MemoryPool& pool) {
    std::vector<std::vector<LeafPart>> leaves;
    for (const Batch& batch : batches) {
      for (size_t begin = 0; begin < batch.size; begin += kRowsPerPart) {
        std::vector<LeafPart> parts =
            shred(slice(batch.columns[column], begin, std::min(kRowsPerPart, batch.size - begin), pool), pool);
        leaves.resize(parts.size());
        for (size_t leaf = 0; leaf < parts.size(); ++leaf) leaves[leaf].push_back(std::move(parts[leaf]));
      }
    }
    return leaves;
  }

  WrittenSchema schema_;
  Codec codec_;
  size_t row_group_size_;
};

}  // namespace

std::unique_ptr<FileEncoder> make_encoder(const std::vector<Field>& fields, Codec codec,
                                          std::optional<int64_t> row_group_size) {
  constexpr int64_t kUsualSize = 122'880;
  if (row_group_size.value_or(1) < 1) fail(ErrorCode::kBinder, "ROW_GROUP_SIZE must be at least 1");
  return std::make_unique<Encoder>(fields, codec, row_group_size.value_or(kUsualSize));
}

}  // namespace quern::parquet
