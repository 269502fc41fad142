// formats/parquet/footer.h: what a file's footer says, as far as reading needs it, and a cache of footers.
//
// Invariant: a footer has one chunk for each leaf and row group, and the chunks of row groups with rows lie in the
// file. Threads: a footer is immutable, and the cache may be used from any thread.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "quern/formats/parquet/schema.h"
#include "quern/io/file_system.h"
#include "quern/memory/pool_array.h"

namespace quern::parquet {

struct ColumnChunk {
  uint64_t offset = 0;  ///< Of its first page.
  uint64_t size = 0;
  uint64_t uncompressed_size = 0;
  uint64_t num_values = 0;
  Bytes statistics;   ///< A Thrift struct in the footer, parsed when it is needed; or empty.
  uint8_t codec = 0;  ///< Numbered as in the format.
};

struct Footer {
  explicit Footer(MemoryPool& pool) : row_group_sizes(pool), chunks(pool) {}

  const ColumnChunk& chunk(size_t row_group, size_t leaf) const {
    return chunks[row_group * schema.leaves.size() + leaf];
  }

  FileInfo file;
  Buffer bytes;
  FileSchema schema;
  PoolArray<uint64_t> row_group_sizes;  ///< In rows.
  PoolArray<ColumnChunk> chunks;
};
using FooterPtr = std::shared_ptr<const Footer>;

/// Throws `error` again, naming the file and `place` (if not empty) where it is about the file's contents.
[[noreturn]] void rethrow_in_file(const Error& error, const std::string& path, std::string_view place);

/// Keeps the footers that were used last.
class FooterCache {
 public:
  explicit FooterCache(MemoryPoolPtr pool) : pool_(std::move(pool)) {}

  /// Reads the footer unless the file is as it was when that was last done.
  FooterPtr get(const File& file);

 private:
  FooterPtr find(const FileInfo& file);
  void insert(const FooterPtr& footer);
  void erase(std::list<FooterPtr>::iterator entry);

  MemoryPoolPtr pool_;
  std::mutex mutex_;
  std::list<FooterPtr> by_use_;  // The latest first.
  std::unordered_map<std::string, std::list<FooterPtr>::iterator> by_path_;
  size_t bytes_ = 0;
};

}  // namespace quern::parquet
