#include "quern/memory/buffer.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "quern/base/error.h"

namespace quern {

// A block from a pool holds the header, then the data, then the padding.
Buffer Buffer::allocate(size_t bytes, MemoryPool& pool) {
  static_assert(sizeof(Header) <= MemoryPool::kAlignment);
  const size_t block_bytes = std::max(bytes, MemoryPool::kAlignment + bytes + kPadding);  // The sum may wrap.
  auto* block = static_cast<uint8_t*>(pool.allocate(block_bytes));
  Buffer buffer;
  buffer.header_ = new (block) Header{.pool = pool.shared_from_this(), .block_bytes = block_bytes};
  buffer.data_ = block + MemoryPool::kAlignment;
  buffer.size_ = bytes;
  return buffer;
}

Buffer Buffer::zeroed(size_t bytes, MemoryPool& pool) {
  Buffer buffer = allocate(bytes, pool);
  std::memset(buffer.data_, 0, bytes + kPadding);
  return buffer;
}

Buffer Buffer::wrap(const void* data, size_t bytes, std::shared_ptr<const void> owner) {
  Buffer buffer;
  buffer.header_ = new Header{.foreign_owner = std::move(owner)};
  buffer.data_ = static_cast<uint8_t*>(const_cast<void*>(data));
  buffer.size_ = bytes;
  return buffer;
}

Buffer Buffer::slice(size_t offset, size_t bytes) const {
  QUERN_CHECK(offset <= size_ && bytes <= size_ - offset);
  Buffer part = *this;
  part.data_ += offset;
  part.size_ = bytes;
  return part;
}

void Buffer::release() noexcept {
  if (header_->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (const MemoryPoolPtr pool = std::move(header_->pool)) {
    const size_t block_bytes = header_->block_bytes;
    header_->~Header();
    pool->free(header_, block_bytes);
  } else {
    delete header_;
  }
}

}  // namespace quern
