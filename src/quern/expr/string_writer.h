// expr/string_writer.h: builds strings of unknown length, one after another, in memory that a vector can keep.
//
// Lifetime: a finished string of more than 12 bytes stays in place while buffers() are kept alive. A shorter one is
//   valid only until the next write, since a StringRef holds it inline.
#pragma once

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "quern/memory/buffer.h"
#include "quern/vector/string_ref.h"

namespace quern {

class StringWriter {
 public:
  explicit StringWriter(MemoryPool& pool) : pool_(&pool) {}

  /// Room for `bytes` more, and a Buffer's padding. Throws kOutOfRange if the string would pass StringRef::kMaxSize.
  char* reserve(size_t bytes) {
    if (bytes >= static_cast<size_t>(limit_ - end_)) grow(bytes);
    return end_;
  }
  /// Ends the string so far at `end`, inside the room that reserve() gave.
  void commit(char* end) { end_ = end; }
  /// Adds `bytes` uninitialized bytes and returns them.
  char* extend(size_t bytes) {
    char* room = reserve(bytes);
    end_ += bytes;
    return room;
  }
  void append(std::string_view text) {
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
  }
  void append(char byte) { *extend(1) = byte; }

  /// The string so far.
  std::string_view view() const { return {begin_, static_cast<size_t>(end_ - begin_)}; }
  void discard() { end_ = begin_; }
  /// Ends the string and starts the next.
  std::string_view finish() {
    const std::string_view text = view();
    if (text.size() > StringRef::kInlineSize) begin_ = end_;
    end_ = begin_;
    return text;
  }
  /// A finished copy of `text`.
  std::string_view copy(std::string_view text) {
    append(text);
    return finish();
  }

  /// For Vector::keep_alive.
  std::span<const Buffer> buffers() const { return buffers_; }

 private:
  void grow(size_t bytes);

  MemoryPool* pool_;
  std::vector<Buffer> buffers_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace quern
