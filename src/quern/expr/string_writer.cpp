#include "quern/expr/string_writer.h"

#include <algorithm>

#include "quern/base/error.h"

namespace quern {

void StringWriter::grow(size_t bytes) {
  constexpr size_t kFirstChunk = 4 << 10;
  constexpr size_t kLargestChunk = 128 << 10;
  const size_t written = end_ - begin_;
  if (bytes > StringRef::kMaxSize - written) {
    fail(ErrorCode::kOutOfRange, "A string cannot be longer than {} bytes", StringRef::kMaxSize);
  }
  const size_t usual = buffers_.empty() ? kFirstChunk : std::min(4 * buffers_.back().size(), kLargestChunk);
  Buffer chunk = Buffer::allocate(std::min(std::max(usual, 2 * written + bytes + 1), StringRef::kMaxSize), *pool_);
  if (written > 0) std::memcpy(chunk.data(), begin_, written);
  if (!buffers_.empty() && begin_ == buffers_.back().as<char>()) buffers_.pop_back();  // It holds no finished string.
  begin_ = chunk.as<char>();
  end_ = begin_ + written;
  limit_ = begin_ + chunk.size();
  buffers_.push_back(std::move(chunk));
}

}  // namespace quern
