#include "quern/formats/text/text_chunks.h"

#include <algorithm>
#include <cstring>

#include "quern/base/error.h"
#include "quern/base/text.h"
#include "quern/formats/kernels.h"
#include "quern/formats/utf8.h"

namespace quern {
namespace {

/// Counts in bytes, a block at a time, which vectorizes well.
size_t count_lines(std::string_view text, char line_end) {
  constexpr size_t kBlock = 224;
  size_t total = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t count = 0;
    for (size_t i = 0; i < kBlock; ++i) count += text[i] == line_end ? 1 : 0;
    total += count;
  }
  return total + std::count(text.begin(), text.end(), line_end);
}

void check_encoding(TextChunk& chunk) {
  chunk.is_ascii = kernels::is_ascii(chunk.bytes.data(), chunk.text.size());
  if (chunk.is_ascii || is_utf8(chunk.text)) return;
  std::string_view rest = chunk.text;
  for (size_t end = 0; (end = rest.find(chunk.line_end)) < rest.size() && is_utf8(rest.substr(0, end));)
    rest.remove_prefix(end + 1);
  fail(ErrorCode::kInvalidInput,
       "{}: the text is not UTF-8. Name its encoding, as in encoding = 'windows-1252' or 'utf-16'",
       chunk.place(rest.data()));
}

}  // namespace

std::string TextChunk::place(const char* position) const {
  return fmt::format("\"{}\", line {}", file->info.path,
                     first_line + count_lines(text.substr(0, position - text.data()), line_end));
}

size_t TextChunks::read(std::span<uint8_t> bytes, MemoryPool& pool) {
  try {
    if (!stream_) {
      stream_ = file_.open(pool);
      const Buffer skipped = Buffer::allocate(layout_.skipped_bytes, pool);
      next_line_ +=
          count_lines({skipped.as<char>(), stream_->read({skipped.data(), skipped.size()})}, layout_.line_end);
    }
    return stream_->read(bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamagedFile && error.code() != ErrorCode::kInvalidInput) throw;
    fail(error.code(), "\"{}\", at or after line {}: {}", file_.info.path, next_line_, error.message());
  }
}

std::optional<TextChunk> TextChunks::next(size_t size, MemoryPool& pool) {
  if (has_ended_) return std::nullopt;
  TextChunk chunk{.file = &file_, .line_end = layout_.line_end};
  while (chunk.text.empty() && !has_ended_) {
    if (rest_.size() > kMaxRecordBytes) {
      fail(ErrorCode::kInvalidInput, "\"{}\", line {}: a record is longer than the limit of {}. Is a quote left open?",
           file_.info.path, next_line_, format_bytes(kMaxRecordBytes));
    }
    const size_t wanted = std::max(size, rest_.size());
    chunk.bytes = Buffer::allocate(rest_.size() + wanted + 1, pool);
    if (rest_.size() > 0) std::memcpy(chunk.bytes.data(), rest_.data(), rest_.size());
    const size_t count = read({chunk.bytes.data() + rest_.size(), wanted}, pool);
    const std::string_view text(chunk.bytes.as<char>(), rest_.size() + count);
    has_ended_ = count < wanted;
    if (has_ended_) {
      chunk.bytes.as<char>()[text.size()] = layout_.line_end;
      chunk.text = {text.data(), text.size() + (text.empty() || text.back() == layout_.line_end ? 0 : 1)};
      stream_.reset();
    } else {
      chunk.text = text.substr(0, layout_.whole_records(text, pool));
      rest_ = chunk.bytes.slice(chunk.text.size(), text.size() - chunk.text.size());
    }
  }
  chunk.first_line = next_line_;
  chunk.is_last = has_ended_;
  next_line_ += count_lines(chunk.text, layout_.line_end);
  check_encoding(chunk);
  return chunk;
}

TextChunk first_lines(const TextFile& file, size_t size, MemoryPool& pool) {
  // A file that is one long line, as JSON often is, is cut after any ASCII character.
  const RecordLayout layout{.whole_records = [](std::string_view text, MemoryPool&) -> size_t {
    if (const size_t end = text.find_last_of("\r\n"); end != std::string_view::npos) return end + 1;
    return text.rend() - std::find_if(text.rbegin(), text.rend(), [](char c) { return (c & 0x80) == 0; });
  }};
  return TextChunks(file, layout).next(size, pool).value();
}

size_t byte_order_mark_size(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? kMark.size() : 0;
}

}  // namespace quern
