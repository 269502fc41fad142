// A file is "PAR1", the column chunks, the footer, the footer's size in four bytes, and "PAR1".
#include "quern/formats/parquet/footer.h"

#include <algorithm>
#include <array>

namespace quern::parquet {
namespace {

constexpr size_t kMagicSize = 4;
constexpr size_t kTrailerSize = 8;
constexpr int64_t kMaxRows = int64_t{1} << 48;

class FooterParser {
 public:
  explicit FooterParser(Footer& footer) : footer_(footer), thrift_({footer.bytes.data(), footer.bytes.size()}) {}

  void parse() {
    thrift_.read_struct([&](int id) {
      if (id == 2 && footer_.schema.leaves.empty()) {
        footer_.schema = read_schema(thrift_);
      } else if (id == 4) {
        thrift_.read_list([&] { read_row_group(); });
        has_row_groups_ = true;
      } else if (id == 6) {
        allow_for_writer(thrift_.read_binary());
      } else if (id == 7) {
        read_column_orders();
      } else if (id == 8) {
        fail(ErrorCode::kNotSupported, "encrypted files are not supported");
      } else {
        thrift_.skip();
      }
    });
    if (footer_.schema.leaves.empty()) damaged("it has no columns");
    if (!has_row_groups_) damaged("it has no list of row groups");
  }

 private:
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
    const std::vector<Leaf>& leaves = footer_.schema.leaves;
    if (!num_rows || leaves.empty() || footer_.chunks.size() - first_chunk != leaves.size()) {
      damaged("a row group does not match the schema");
    }
    for (size_t i = 0; i < leaves.size(); ++i) check_chunk(footer_.chunks[first_chunk + i], leaves[i], *num_rows);
    footer_.row_group_sizes.push_back(*num_rows);
  }

  void check_chunk(const ColumnChunk& chunk, const Leaf& leaf, uint64_t num_rows) const {
    if (leaf.max_repetition == 0 ? chunk.num_values != num_rows : chunk.num_values < num_rows) {
      damaged("a row group and one of its columns disagree on the number of rows");
    }
    if (num_rows > 0 && (chunk.offset < kMagicSize || chunk.offset + chunk.size > footer_.file.size)) {
      damaged("a column chunk lies outside the file");
    }
  }

  ColumnChunk read_chunk() {
    std::optional<ColumnChunk> chunk;
    thrift_.read_struct([&](int id) {
      if (id == 1) {
        if (!thrift_.read_binary().empty()) fail(ErrorCode::kNotSupported, "columns in other files are not supported");
      } else if (id == 3) {
        chunk = read_chunk_metadata();
      } else if (id == 8) {
        fail(ErrorCode::kNotSupported, "encrypted columns are not supported");
      } else {
        thrift_.skip();
      }
    });
    if (!chunk) damaged("a column chunk has no metadata");
    return *chunk;
  }

  ColumnChunk read_chunk_metadata() {
    ColumnChunk chunk;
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
          chunk.statistics = skip_value();
          break;
        default:
          thrift_.skip();
      }
    });
    return chunk;
  }

  Bytes skip_value() {
    const size_t before = thrift_.remaining();
    thrift_.skip();
    return {footer_.bytes.data() + footer_.bytes.size() - before, before - thrift_.remaining()};
  }

  /// Before it took the name parquet-cpp-arrow, this writer put decimals that are stored as bytes in a wrong order.
  void allow_for_writer(std::string_view writer) {
    if (!writer.starts_with("parquet-cpp version")) return;
    for (Leaf& leaf : footer_.schema.leaves) leaf.has_known_order &= leaf.conversion != Conversion::kBigEndian;
  }

  void read_column_orders() {
    constexpr int kOrderOfType = 1;
    size_t leaf = 0;
    thrift_.read_list([&] {
      thrift_.read_struct([&](int order) {
        if (order != kOrderOfType && leaf < footer_.schema.leaves.size()) {
          footer_.schema.leaves[leaf].has_known_order = false;
        }
        thrift_.skip();
      });
      ++leaf;
    });
  }

  Footer& footer_;
  ThriftReader thrift_;
  bool has_row_groups_ = false;
};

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

FooterPtr read_footer(const File& file, MemoryPool& pool) {
  try {
    const auto footer = std::make_shared<Footer>(pool);
    footer->file = file.info();
    footer->bytes = read_footer_bytes(file, pool);
    FooterParser(*footer).parse();
    return footer;
  } catch (const Error& error) {
    rethrow_in_file(error, file.info().path, "");
  }
}

size_t weight_of(const Footer& footer) {
  return footer.bytes.size() + footer.chunks.capacity() * sizeof(ColumnChunk) +
         footer.schema.leaves.size() * (sizeof(Leaf) + sizeof(SchemaNode));
}

}  // namespace

void rethrow_in_file(const Error& error, const std::string& path, std::string_view place) {
  const ErrorCode code = error.code();
  if (code == ErrorCode::kIo || code == ErrorCode::kOutOfMemory || code == ErrorCode::kCancelled) throw error;
  fail(code, "Cannot read Parquet file \"{}\"{}{}: {}", path, place.empty() ? "" : ", ", place, error.message());
}

FooterPtr FooterCache::get(const File& file) {
  if (FooterPtr known = find(file.info())) return known;
  FooterPtr footer = read_footer(file, *pool_);
  insert(footer);
  return footer;
}

FooterPtr FooterCache::find(const FileInfo& file) {
  const std::lock_guard lock(mutex_);
  const auto entry = by_path_.find(file.path);
  if (entry == by_path_.end() || (*entry->second)->file != file) return nullptr;
  by_use_.splice(by_use_.begin(), by_use_, entry->second);
  return by_use_.front();
}

void FooterCache::insert(const FooterPtr& footer) {
  const size_t capacity = std::min(size_t{128} << 20, pool_->limit() / 16);
  const std::lock_guard lock(mutex_);
  if (const auto stale = by_path_.find(footer->file.path); stale != by_path_.end()) erase(stale->second);
  by_use_.push_front(footer);
  by_path_[footer->file.path] = by_use_.begin();
  bytes_ += weight_of(*footer);
  while (bytes_ > capacity) erase(std::prev(by_use_.end()));
}

void FooterCache::erase(std::list<FooterPtr>::iterator entry) {
  bytes_ -= weight_of(**entry);
  by_path_.erase((*entry)->file.path);
  by_use_.erase(entry);
}

}  // namespace quern::parquet
