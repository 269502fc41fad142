// memory/pool_array.h: a growable array of plain values in a pool's memory, aligned and padded like any Buffer.
//
// Unlike std::vector, resize(size) leaves new elements uninitialized. Lifetime: the pool must be alive when it grows.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "quern/memory/buffer.h"

namespace quern {

template <typename T>
class PoolArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit PoolArray(MemoryPool& pool, size_t size = 0) : pool_(&pool) { resize(size); }
  PoolArray(PoolArray&& other) noexcept
      : pool_(other.pool_), buffer_(std::move(other.buffer_)), size_(std::exchange(other.size_, 0)) {}
  PoolArray& operator=(PoolArray&& other) noexcept {
    pool_ = other.pool_;
    buffer_ = std::move(other.buffer_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t capacity() const { return buffer_.size() / sizeof(T); }
  T* data() { return buffer_.as<T>(); }
  const T* data() const { return buffer_.as<T>(); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

  void reserve(size_t count) {
    if (count > capacity()) grow(count);
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void resize(size_t size, const T& fill) {
    reserve(size);
    if (size > size_) std::fill(end(), data() + size, fill);
    size_ = size;
  }
  void assign(size_t size, const T& fill) {
    clear();
    resize(size, fill);
  }
  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    std::copy(values.begin(), values.end(), end());
    size_ += values.size();
  }
  void clear() { size_ = 0; }

  /// Gives the memory away, and leaves the array empty.
  Buffer release() {
    size_ = 0;
    return std::move(buffer_);
  }

 private:
  [[gnu::noinline]] void grow(size_t count) {
    Buffer larger = Buffer::of<T>(std::max(count, 2 * capacity()), *pool_);
    if (size_ > 0) std::memcpy(larger.data(), buffer_.data(), size_ * sizeof(T));
    buffer_ = std::move(larger);
  }

  MemoryPool* pool_;
  Buffer buffer_;
  size_t size_ = 0;
};

}  // namespace quern
