// formats/text/text_chunks.h: cuts a text file into chunks of whole records, which workers can parse side by side.
//
// One reader goes through the file in order, so every chunk starts at a true record boundary and knows its line.
// Threads: one at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "quern/io/byte_stream.h"

namespace quern {

inline constexpr size_t kMaxRecordBytes = 256 << 20;

struct TextFile {
  FileInfo info;
  /// The text as UTF-8, from its start.
  std::function<ByteStreamPtr(MemoryPool&)> open;
};

/// Where a file's records are.
struct RecordLayout {
  size_t skipped_bytes = 0;  // Of a byte order mark, a title or a header.
  char line_end = '\n';
  /// The length of the whole records at the start of some text.
  std::function<size_t(std::string_view, MemoryPool&)> whole_records;
};

struct TextChunk {
  Buffer bytes;           // Padded.
  std::string_view text;  // Valid UTF-8. That of the last chunk ends in a line end, even if the file does not.
  const TextFile* file = nullptr;
  uint64_t first_line = 1;
  char line_end = '\n';
  bool is_ascii = false;
  bool is_last = false;

  /// Such as `"a.csv", line 7`, for the byte at `position`, which points into `text`.
  std::string place(const char* position) const;
};

class TextChunks {
 public:
  /// Lifetime: the file and the layout must outlive it.
  TextChunks(const TextFile& file, const RecordLayout& layout) : file_(file), layout_(layout) {}

  /// About `size` bytes, or more if one record is longer. Nullopt after the last chunk, which may be empty.
  std::optional<TextChunk> next(size_t size, MemoryPool& pool);

 private:
  size_t read(std::span<uint8_t> bytes, MemoryPool& pool);

  const TextFile& file_;
  const RecordLayout& layout_;
  ByteStreamPtr stream_;
  Buffer rest_;  // The start of a record that the last chunk did not hold whole.
  uint64_t next_line_ = 1;
  bool has_ended_ = false;
};

/// The whole lines among a file's first `size` bytes or so, for finding out its layout.
TextChunk first_lines(const TextFile& file, size_t size, MemoryPool& pool);
/// The length of the byte order mark that `text` starts with, or 0.
size_t byte_order_mark_size(std::string_view text);

}  // namespace quern
