// exec/spill/row_layout.h: where each column lies in a fixed-width row.
//
// Layout: the owner's extra bytes, the columns in order and unaligned, then a bit for each column that is set for NULL.
//   The slot of a NULL is zero. A nested value is a StringRef to its encoded bytes (exec/spill/row_nested.h).
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "quern/vector/storage.h"

namespace quern {

class RowLayout {
 public:
  /// Each row starts with `extra_bytes` that only the owner reads and writes, at a multiple of `alignment` (up to 64).
  explicit RowLayout(std::vector<Type> types, size_t extra_bytes = 0, size_t alignment = 1);

  size_t num_columns() const { return types_.size(); }
  const std::vector<Type>& types() const { return types_; }
  size_t width() const { return width_; }
  size_t offset(size_t column) const { return offsets_[column]; }
  size_t nulls_offset() const { return offsets_.back(); }

  bool is_null(const uint8_t* row, size_t column) const {
    return (row[nulls_offset() + column / 8] >> (column % 8) & 1) != 0;
  }
  template <typename T>
  T value(const uint8_t* row, size_t column) const {
    return load_unaligned<T>(row + offset(column));
  }

 private:
  std::vector<Type> types_;
  std::vector<size_t> offsets_;
  size_t width_ = 0;
};
using RowLayoutPtr = std::shared_ptr<const RowLayout>;

}  // namespace quern
