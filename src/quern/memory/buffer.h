// memory/buffer.h: a counted reference to a run of bytes.
//
// Invariant: a buffer from a pool starts on a 64-byte boundary and is followed by kPadding bytes that a kernel may read
//   and, while it fills the buffer, overwrite. Foreign memory (Buffer::wrap) has the padding that its owner gave it.
// Threads: copies may live on any thread. Write only before sharing.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "quern/memory/memory_pool.h"

namespace quern {

class Buffer {
 public:
  static constexpr size_t kPadding = 64;

  Buffer() = default;
  /// Uninitialized.
  static Buffer allocate(size_t bytes, MemoryPool& pool);
  static Buffer zeroed(size_t bytes, MemoryPool& pool);
  template <typename T>
  static Buffer of(size_t count, MemoryPool& pool) {
    return allocate(count * sizeof(T), pool);
  }
  /// Memory that stays valid while `owner` lives.
  static Buffer wrap(const void* data, size_t bytes, std::shared_ptr<const void> owner);

  Buffer(const Buffer& other) noexcept : data_(other.data_), size_(other.size_), header_(other.header_) {
    if (header_ != nullptr) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (header_ != nullptr) release();
  }

  explicit operator bool() const { return header_ != nullptr; }
  size_t size() const { return size_; }
  uint8_t* data() const { return data_; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  /// A part that shares the memory.
  Buffer slice(size_t offset, size_t bytes) const;
  /// Whether no other Buffer refers to the memory, so that it can be written again.
  bool is_unique() const { return header_ != nullptr && header_->references.load(std::memory_order_acquire) == 1; }
  bool shares_memory_with(const Buffer& other) const { return header_ == other.header_; }

 private:
  struct Header {
    std::atomic<size_t> references{1};
    MemoryPoolPtr pool;  // Null for foreign memory.
    size_t block_bytes = 0;
    std::shared_ptr<const void> foreign_owner;
  };

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(header_, other.header_);
  }
  void release() noexcept;

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  Header* header_ = nullptr;
};

}  // namespace quern
