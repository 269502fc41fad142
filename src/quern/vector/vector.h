// vector/vector.h: the values of one column for some rows, in one of a few encodings.
//
// Code that reads a vector of unknown encoding calls flatten() (vector/vector_ops.h) or uses a DecodedVector.
// Invariants: only a flat vector has validity, so the NULLs of a constant or dictionary are in its base, which is flat.
//   The slot behind a NULL holds any bits, except that a StringRef or ListEntry there is still safe to follow,
//   and its text is UTF-8. The fields of a NULL struct are NULL.
// Threads: a vector is filled through a MutableVectorPtr by one thread, and is immutable once it is a VectorPtr.
// Lifetime: a vector keeps its buffers and the text of its strings alive. A lazy one is valid only on its own driver,
//   until its producer makes the next batch; it never crosses a sink, and is never a base or a child.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "quern/base/bits.h"
#include "quern/memory/buffer.h"
#include "quern/vector/storage.h"

namespace quern {

class Value;
class Vector;
using VectorPtr = std::shared_ptr<const Vector>;
using MutableVectorPtr = std::shared_ptr<Vector>;

/// Positions of rows in a vector.
using Rows = std::span<const uint32_t>;

enum class Encoding : uint8_t {
  kFlat,        // values<T>(), children() and validity().
  kConstant,    // Every row is row 0 of base().
  kDictionary,  // Row i is row indices()[i] of base(). The address of a base that is kept alive is its identity.
  kNarrow,      // A type stored as int128_t whose values all fit the flat BIGINT vector base().
  kLazy,        // Not yet decoded: see loaded().
};

/// No value that is not NULL lies outside. Measured from the data, so arithmetic may rely on it; need not be tight.
struct Bounds {
  int64_t min = 0;
  int64_t max = 0;
};

/// Makes the values of a lazy vector, in any encoding but lazy.
class LazyLoader {
 public:
  virtual ~LazyLoader() = default;
  virtual VectorPtr load() = 0;
  /// Only the given rows, in that order, or null if that would be no cheaper than load().
  virtual VectorPtr load_rows(Rows rows) { return nullptr; }
};

class Vector {
  struct Private {};

 public:
  /// No NULLs. Numbers are uninitialized, and so are strings and lists: set every row, NULL or not.
  /// A list or struct still needs set_children().
  static MutableVectorPtr flat(Type type, size_t size, MemoryPool& pool);
  /// `validity` may be an empty Buffer.
  static MutableVectorPtr flat(Type type, size_t size, Buffer values, Buffer validity = {});
  static VectorPtr constant(const Value& value, size_t size, MemoryPool& pool);
  /// Repeats row 0 of the flat `base`.
  static VectorPtr constant(VectorPtr base, size_t size);
  /// `indices` holds `size` uint32_t, each below the size of the flat `base`.
  static VectorPtr dictionary(VectorPtr base, Buffer indices, size_t size);
  static VectorPtr narrow(Type type, VectorPtr base);
  static VectorPtr lazy(Type type, size_t size, std::shared_ptr<LazyLoader> loader);

  Vector(Private, Type type, Encoding encoding, size_t size);
  ~Vector();

  const Type& type() const { return type_; }
  size_t size() const { return size_; }
  Encoding encoding() const { return encoding_; }
  bool is_flat() const { return encoding_ == Encoding::kFlat; }
  bool is_constant() const { return encoding_ == Encoding::kConstant; }
  bool is_dictionary() const { return encoding_ == Encoding::kDictionary; }

  /// In any encoding. False and nullopt mean "not known". Bounds are only for types stored as integers.
  bool may_have_nulls() const { return base_ ? base_->may_have_nulls() : validity_ || encoding_ == Encoding::kLazy; }
  bool is_ascii() const { return base_ ? base_->is_ascii_ : is_ascii_; }
  const std::optional<Bounds>& bounds() const { return base_ ? base_->bounds_ : bounds_; }
  /// In any encoding. Slow: for constants, messages and tests.
  Value value_at(size_t row) const;

  // Flat vectors.
  template <typename T>
  const T* values() const {
    QUERN_DCHECK(is_flat());
    return values_.as<T>();
  }
  /// A set bit is a value; null if no row is NULL.
  const uint64_t* validity() const { return validity_.as<uint64_t>(); }
  bool is_null(size_t row) const {
    QUERN_DCHECK(is_flat());
    return validity_ && !bits::test(validity(), row);
  }
  /// The fields of a struct, each of this size, or the one element vector of a list or map. In any encoding but lazy.
  const std::vector<VectorPtr>& children() const { return children_; }
  /// A flat vector's values or a dictionary's indices.
  const Buffer& values_buffer() const { return values_; }
  const Buffer& validity_buffer() const { return validity_; }
  const std::vector<Buffer>& string_buffers() const { return string_buffers_; }

  // Other encodings.
  const VectorPtr& base() const { return base_; }
  const uint32_t* indices() const { return values_.as<uint32_t>(); }
  /// Of a lazy vector: its values, loaded by the first call.
  const VectorPtr& loaded() const;
  /// Of a lazy vector; null once it is loaded.
  const std::shared_ptr<LazyLoader>& loader() const { return loader_; }

  // Filling a flat vector.
  template <typename T>
  T* mutable_values() {
    return values_.as<T>();
  }
  /// The first call makes a bitmap with every row valid; one that is shared is copied first.
  uint64_t* mutable_validity(MemoryPool& pool);
  /// Also empties the slot of a string or list. The fields of a struct are the caller's to set.
  void set_null(size_t row, MemoryPool& pool);
  void set_validity(Buffer validity) { validity_ = std::move(validity); }
  void set_children(std::vector<VectorPtr> children) { children_ = std::move(children); }
  void set_bounds(std::optional<Bounds> bounds) { bounds_ = bounds; }
  void set_ascii(bool is_ascii) { is_ascii_ = is_ascii; }
  /// Keeps the memory that long strings point into alive.
  void keep_alive(const Buffer& text);
  void keep_alive(std::span<const Buffer> text);
  /// Requires size <= size(), and that the vector is not a struct.
  void truncate(size_t size) { size_ = size; }
  /// Another flat vector over the same buffers, as a type of the same storage.
  MutableVectorPtr share_as(Type type) const;

 private:
  Type type_;
  Encoding encoding_;
  bool is_ascii_ = false;
  size_t size_;
  Buffer values_;
  Buffer validity_;
  VectorPtr base_;
  std::optional<Bounds> bounds_;
  std::vector<VectorPtr> children_;
  std::vector<Buffer> string_buffers_;
  mutable std::shared_ptr<LazyLoader> loader_;
  mutable VectorPtr loaded_;
};

/// Rows of several columns. Every row is live. There may be no columns.
struct Batch {
  size_t size = 0;
  std::vector<VectorPtr> columns;
};

}  // namespace quern
