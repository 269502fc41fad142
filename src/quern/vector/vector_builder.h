// vector/vector_builder.h: builds a flat vector of any type from rows of other vectors. It copies text and elements, so
// the result pins none of its inputs.
#pragma once

#include <string_view>
#include <vector>

#include "quern/memory/arena.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/vector.h"

namespace quern {

/// A string with the same text that lives in `arena`. Requires text.size() <= StringRef::kMaxSize.
inline StringRef copy_string(std::string_view text, Arena& arena) {
  if (text.size() <= StringRef::kInlineSize) return StringRef(text);
  char* copy = arena.allocate(text.size());
  std::memcpy(copy, text.data(), text.size());
  return {copy, text.size()};
}

class VectorBuilder {
 public:
  /// `expected_size` is only a hint.
  VectorBuilder(Type type, MemoryPool& pool, size_t expected_size = 0);

  size_t size() const { return size_; }
  void append(const VectorPtr& vector);
  void append(const VectorPtr& vector, size_t begin, size_t count);
  void append(const VectorPtr& vector, Rows rows);
  void append(const Value& value);
  void append_nulls(size_t count);
  /// Leaves the builder empty and usable.
  MutableVectorPtr finish();

 private:
  void append_flat(const Vector& flat, size_t begin, size_t count);
  void append_lists(const Vector& flat, size_t begin, size_t count);
  /// Adds `count` valid rows and returns their uninitialized slots.
  uint8_t* add_rows(size_t count);
  uint64_t* validity();

  Type type_;
  MemoryPool* pool_;
  size_t expected_size_;
  size_t size_ = 0;
  PoolArray<uint8_t> values_;
  PoolArray<uint64_t> validity_;  // Empty until the first NULL.
  Arena text_;
  std::vector<VectorBuilder> children_;
  bool is_ascii_ = true;
  std::optional<Bounds> bounds_;
};

/// A copy that pins nothing else and holds no lazy vector: what a sink may keep. Its vectors are flat or constant.
Batch deep_copy(const Batch& batch, MemoryPool& pool);

}  // namespace quern
