// functions/scalar/row_access.h: reads arguments and writes results row by row, for the kernels that a row function
// cannot express: those that are variadic, see NULLs or make lists.
#pragma once

#include <string_view>
#include <vector>

#include "quern/expr/scalar_kernel.h"
#include "quern/expr/string_writer.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/decoded_vector.h"

namespace quern::scalar {

/// The most elements that the lists of one vector hold together.
inline constexpr size_t kMaxListElements = INT32_MAX;
/// Throws kOutOfRange past kMaxListElements. Call it before making room for the elements.
void check_list_size(uint128_t num_elements);

/// Appends a part of a vector's string. A short one takes one fixed copy, which the padding on both sides allows.
inline void append_padded(std::string_view text, StringWriter& out) {
  constexpr size_t kShort = 32;
  char* to = out.extend(text.size());
  text.size() <= kShort ? std::memmove(to, text.data(), kShort) : std::memcpy(to, text.data(), text.size());
}

class Arguments {
 public:
  explicit Arguments(const KernelInput& input);
  ~Arguments();

  size_t size() const { return args_.size(); }
  const DecodedVector& operator[](size_t position) const { return args_[position]; }
  std::string_view text(size_t position, size_t row) const { return args_[position].at<StringRef>(row).view(); }
  int64_t bigint(size_t position, size_t row) const { return args_[position].at<int64_t>(row); }
  bool has_null(size_t row) const {
    for (size_t i = 0; may_have_nulls_ && i < args_.size(); ++i) {
      if (args_[i].is_null(row)) return true;
    }
    return false;
  }

 private:
  std::vector<DecodedVector> args_;
  bool may_have_nulls_ = false;
};

/// A flat vector over `values`, in which `null_rows` are NULL.
MutableVectorPtr make_flat(const Type& type, size_t size, Buffer values, Rows null_rows, MemoryPool& pool);

/// Collects the rows of a flat vector whose storage type is T.
template <typename T>
class ColumnWriter {
 public:
  explicit ColumnWriter(MemoryPool& pool, size_t expected_size = 1) : pool_(&pool), values_(pool), null_rows_(pool) {
    values_.reserve(expected_size);
  }

  size_t size() const { return values_.size(); }
  void add(T value) { values_.push_back(value); }
  void add_null() {
    null_rows_.push_back(static_cast<uint32_t>(size()));
    add(T{});
  }
  MutableVectorPtr finish(const Type& type) {
    const size_t num_rows = size();
    return make_flat(type, num_rows, values_.release(), null_rows_, *pool_);
  }

 private:
  MemoryPool* pool_;
  PoolArray<T> values_;
  PoolArray<uint32_t> null_rows_;
};

class TextColumnWriter {
 public:
  explicit TextColumnWriter(MemoryPool& pool, size_t expected_size = 1) : rows_(pool, expected_size), text_(pool) {}

  size_t size() const { return rows_.size(); }
  /// Write a row's text here, then call add_written().
  StringWriter& text() { return text_; }
  void add_written() { add_shared(text_.finish()); }
  void add_copy(std::string_view text) { add_shared(text.size() > StringRef::kInlineSize ? text_.copy(text) : text); }
  /// Static text, or a part of a string of the vector that finish() is given.
  void add_shared(std::string_view text) { rows_.add(StringRef(text)); }
  /// The same without a branch, for such a part only.
  void add_padded(std::string_view text) { rows_.add(StringRef::from_padded(text.data(), text.size())); }
  void add_null() {
    text_.discard();
    rows_.add_null();
  }
  /// With `shared`, every row must be a part of one of its strings.
  MutableVectorPtr finish(const Type& type, const Vector* shared = nullptr);

 private:
  ColumnWriter<StringRef> rows_;
  StringWriter text_;
};

/// Collects the rows of a list or map vector, whose elements the caller collects in the same order.
class ListWriter {
 public:
  explicit ListWriter(MemoryPool& pool, size_t expected_size = 1) : rows_(pool, expected_size) {}

  /// Adds a list of the elements from the end of the one before up to `end`.
  void add_up_to(size_t end) {
    if (end > kMaxListElements) check_list_size(end);
    rows_.add({end_, static_cast<uint32_t>(end - end_)});
    end_ = static_cast<uint32_t>(end);
  }
  void add_null() { rows_.add_null(); }
  MutableVectorPtr finish(const Type& type, VectorPtr elements);

 private:
  ColumnWriter<ListEntry> rows_;
  uint32_t end_ = 0;
};

/// A flat struct without NULL rows. No field may be lazy.
MutableVectorPtr make_struct(const Type& type, size_t size, std::vector<VectorPtr> fields, MemoryPool& pool);

}  // namespace quern::scalar
