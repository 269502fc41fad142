// A file is "PAR1", the column chunks, the footer, the footer's size in four bytes, and "PAR1".
#include "quern/formats/parquet/footer.h"

#include <algorithm>
#include <array>

namespace quern::parquet {
namespace {

constexpr size_t kMagicSize = 4;
constexpr size_t kTrailerSize = 8;
constexpr int64_t kMaxRows = int64_t{1} << 48;

/// What a writer is known to get wrong in its statistics.
struct WriterFaults {
  bool misorders_decimals = false;  ///< Those that are stored as bytes.
  bool miscounts_nulls = false;     ///< Of columns that it was given as dictionaries, such as pandas' categories.
  bool bounds_unused_text = false;  ///< It takes the bounds of an enum from all labels, and calls them exact.
};

WriterFaults faults_of(std::string_view writer) {
  if (writer.starts_with("parquet-cpp version")) return {.misorders_decimals = true, .miscounts_nulls = true};
  if (writer.starts_with("DuckDB version v1.")) return {.bounds_unused_text = true};
  return {.miscounts_nulls = writer.starts_with("parquet-cpp-arrow version 4.") ||
                             writer.starts_with("parquet-cpp-arrow version 5.") || writer.starts_with("Arrow2")};
}

class FooterParser {
 public:
  explicit FooterParser(Footer& footer) : footer_(footer), thrift_(bytes_of(footer.bytes)) {}

  /// `similar` is used again if it is this footer's schema too. It may be null.
  void parse(std::shared_ptr<const FileSchema> similar) {
    if (similar) footer_.chunks.reserve(std::min(similar->leaves.size(), footer_.bytes.size() / kSmallestChunk));
    thrift_.read_struct([&](int id) {
      if (id == 2 || id == 7) {
        (id == 2 ? elements_ : orders_) = thrift_.split_off();
      } else if (id == 4) {
        thrift_.read_list([&] { read_row_group(); });
        has_row_groups_ = true;
      } else if (id == 6) {
        faults_ = faults_of(thrift_.read_binary());
      } else if (id == 8) {
        fail(ErrorCode::kNotSupported, "encrypted files are not supported");
      } else {
        thrift_.skip();
      }
    });
    footer_.schema = make_schema(std::move(similar));
    if (!has_row_groups_) damaged("it has no list of row groups");
    check_chunks();
  }

 private:
  static constexpr size_t kSmallestChunk = 16;

  std::shared_ptr<const FileSchema> make_schema(std::shared_ptr<const FileSchema> similar) const {
    if (!elements_) damaged("it has no columns");
    std::string origin{faults_.misorders_decimals ? 'd' : '-', faults_.miscounts_nulls ? 'n' : '-',
                       faults_.bounds_unused_text ? 't' : '-'};
    for (const std::optional<ThriftReader>& part : {elements_, orders_}) {
      if (part) origin.append(reinterpret_cast<const char*>(part->rest().data()), part->remaining());
    }
    if (similar && similar->origin == origin) return similar;
    const auto schema = std::make_shared<FileSchema>(read_schema(*elements_));
    if (schema->leaves.empty()) damaged("it has no columns");
    schema->origin = std::move(origin);
    for (Leaf& leaf : schema->leaves) {
      if (faults_.misorders_decimals && leaf.conversion == Conversion::kBigEndian) leaf.has_known_order = false;
      leaf.has_true_null_counts = !faults_.miscounts_nulls;
      leaf.has_true_exactness = !(faults_.bounds_unused_text && leaf.physical == Physical::kByteArray);
    }
    if (orders_) read_column_orders(*orders_, schema->leaves);
    return schema;
  }

  void read_row_group() {
    const size_t first_chunk = footer_.chunks.size();
    std::optional<uint64_t> num_rows;
    thrift_.read_struct([&](int id) {
      if (id == 1) {
        thrift_.read_list([&] { footer_.chunks.push_back(read_chunk()); });
      } else if (id == 3) {
        num_rows = thrift_.read_size(kMaxRows);
      } else {
        thrift_.skip();
      }
    });
    const size_t num_chunks = footer_.chunks.size() - first_chunk;
    if (!num_rows || first_chunk != num_chunks * footer_.row_group_sizes.size()) {
      damaged("a row group does not match the schema");
    }
    footer_.row_group_sizes.push_back(*num_rows);
  }

  void check_chunks() {
    const std::vector<Leaf>& leaves = footer_.schema->leaves;
    if (footer_.chunks.size() != leaves.size() * footer_.row_group_sizes.size()) {
      damaged("a row group does not match the schema");
    }
    ColumnChunk* chunk = footer_.chunks.data();
    for (const uint64_t num_rows : footer_.row_group_sizes) {
      for (const Leaf& leaf : leaves) check_chunk(*chunk++, leaf, num_rows);
    }
  }

  void check_chunk(ColumnChunk& chunk, const Leaf& leaf, uint64_t num_rows) const {
    const uint64_t file_size = footer_.file.size;
    chunk.num_rows = num_rows;
    if (leaf.max_repetition == 0 ? chunk.num_values != num_rows : chunk.num_values < num_rows) {
      damaged("a row group and one of its columns disagree on the number of rows");
    }
    if (num_rows > 0 && (chunk.offset < kMagicSize || chunk.offset + chunk.size > file_size)) {
      damaged("a column chunk lies outside the file");
    }
    // The rows can be read without these.
    for (ByteRange* index : {&chunk.offset_index, &chunk.column_index}) {
      if (index->offset >= file_size || index->size > file_size - index->offset) *index = {};
    }
    if (chunk.bloom_filter_offset >= file_size) chunk.bloom_filter_offset = 0;
  }

  ColumnChunk read_chunk() {
    ColumnChunk chunk;
    bool has_metadata = false;
    thrift_.read_struct([&](int id) {
      if (id == 1) {
        if (!thrift_.read_binary().empty()) fail(ErrorCode::kNotSupported, "columns in other files are not supported");
      } else if (id == 3) {
        read_chunk_metadata(chunk);
        has_metadata = true;
      } else if (id >= 4 && id <= 7 && thrift_.is_integer()) {
        ByteRange& index = id <= 5 ? chunk.offset_index : chunk.column_index;
        (id % 2 == 0 ? index.offset : index.size) = thrift_.read_integer();
      } else if (id == 8) {
        fail(ErrorCode::kNotSupported, "encrypted columns are not supported");
      } else {
        thrift_.skip();
      }
    });
    if (!has_metadata) damaged("a column chunk has no metadata");
    return chunk;
  }

  void read_chunk_metadata(ColumnChunk& chunk) {
    thrift_.read_struct([&](int id) {
      switch (id) {
        case 4:
          chunk.codec = static_cast<uint8_t>(thrift_.read_size(UINT8_MAX));
          break;
        case 5:
          chunk.num_values = thrift_.read_size();
          break;
        case 6:
          chunk.uncompressed_size = thrift_.read_size();
          break;
        case 7:
          chunk.size = thrift_.read_size();
          break;
        case 9:
        case 11:  // The offsets of the first data page and of the dictionary. Some writers put 0 for "none".
          if (const uint64_t offset = thrift_.read_size(); offset > 0 && (chunk.offset == 0 || offset < chunk.offset)) {
            chunk.offset = offset;
          }
          break;
        case 12:
          chunk.statistics = thrift_.split_off().rest();
          break;
        case 14:
          if (!thrift_.is_integer()) return thrift_.skip();
          chunk.bloom_filter_offset = thrift_.read_integer();
          break;
        default:
          thrift_.skip();
      }
    });
  }

  static void read_column_orders(ThriftReader thrift, std::vector<Leaf>& leaves) {
    constexpr int kOrderOfType = 1;
    size_t leaf = 0;
    thrift.read_list([&] {
      thrift.read_struct([&](int order) {
        if (order != kOrderOfType && leaf < leaves.size()) leaves[leaf].has_known_order = false;
        thrift.skip();
      });
      ++leaf;
    });
  }

  Footer& footer_;
  ThriftReader thrift_;
  std::optional<ThriftReader> elements_;
  std::optional<ThriftReader> orders_;
  WriterFaults faults_;
  bool has_row_groups_ = false;
};

}  // namespace

uint64_t decoded_bytes(const Footer& footer, size_t row_group, const SchemaNode& column) {
  constexpr double kBytesPerElement = 16;  // Its levels and its slot.
  double bytes = 0;
  for (size_t leaf = column.first_leaf; leaf < column.first_leaf + column.num_leaves; ++leaf) {
    const ColumnChunk& chunk = footer.chunk(row_group, leaf);
    bytes += static_cast<double>(chunk.uncompressed_size);
    if (column.type.is_nested()) bytes += static_cast<double>(chunk.num_values) * kBytesPerElement;
  }
  return static_cast<uint64_t>(std::min(bytes, 1e18));
}

Buffer read_footer_bytes(const File& file, MemoryPool& pool) {
  const uint64_t file_size = file.info().size;
  if (file_size < kMagicSize + kTrailerSize) damaged("it is too small to be a Parquet file");
  std::array<uint8_t, kTrailerSize> trailer{};
  file.read_at(file_size - kTrailerSize, trailer);
  const std::string_view magic(reinterpret_cast<const char*>(&trailer[kTrailerSize - kMagicSize]), kMagicSize);
  if (magic == "PARE") fail(ErrorCode::kNotSupported, "encrypted files are not supported");
  if (magic != "PAR1") damaged("it does not end in PAR1, so it is cut short or is not a Parquet file");
  const size_t size = load_unaligned<uint32_t>(trailer.data());
  if (size > file_size - kMagicSize - kTrailerSize) damaged("its footer is said to be larger than the file");
  Buffer bytes = Buffer::allocate(size, pool);
  file.read_at(file_size - kTrailerSize - size, {bytes.data(), size});
  return bytes;
}

FooterPtr read_footer(const File& file, const std::shared_ptr<const FileSchema>& similar, MemoryPool& pool) {
  const auto footer = std::make_shared<Footer>(pool);
  footer->file = file.info();
  footer->bytes = read_footer_bytes(file, pool);
  FooterParser(*footer).parse(similar);

  constexpr size_t kOverhead = 1024;  // The path, a cache's entry, and what allocations are rounded up by.
  footer->memory_bytes = kOverhead + footer->bytes.size() + footer->chunks.capacity() * sizeof(ColumnChunk);
  if (const FileSchema& schema = *footer->schema; &schema != similar.get()) {
    footer->memory_bytes +=
        schema.leaves.size() * (sizeof(Leaf) + sizeof(SchemaNode) + sizeof(Field)) + 3 * schema.origin.size();
  }
  return footer;
}

}  // namespace quern::parquet
