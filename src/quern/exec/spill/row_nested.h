// exec/spill/row_nested.h: a list, map or struct as one run of bytes that holds no pointer, so that a row can treat it
// as a string.
//
// Layout: a byte that is 0 for NULL; else 1, and then a struct's fields, a list's 32-bit size and elements, a string's
//   32-bit size and text, or the stored value. Equal values may differ in their bytes, as -0.0 and 0.0 do.
#pragma once

#include <string_view>
#include <vector>

#include "quern/memory/pool_array.h"
#include "quern/vector/decoded_vector.h"

namespace quern {

class NestedEncoder {
 public:
  NestedEncoder(const VectorPtr& vector, MemoryPool& pool);

  /// Valid until the next call.
  StringRef encode(size_t row);

 private:
  void write(size_t row, PoolArray<uint8_t>& out) const;

  DecodedVector decoded_;
  std::vector<NestedEncoder> children_;
  PoolArray<uint8_t> bytes_;
};

class NestedDecoder {
 public:
  NestedDecoder(Type type, MemoryPool& pool);

  /// No bytes stand for NULL.
  void append(std::string_view bytes);
  /// Long strings point into the appended bytes, which `text` must keep alive. Call it once.
  VectorPtr finish(const Buffer& text);

 private:
  void read(const char*& bytes);
  void append_null();

  Type type_;
  MemoryPool* pool_;
  PoolArray<uint8_t> values_;
  PoolArray<uint8_t> valid_;
  std::vector<NestedDecoder> children_;
};

}  // namespace quern
