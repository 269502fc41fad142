// python/src/columns.h: NumPy arrays and sequences of objects, as columns that a query can scan.
//
// Making one needs the GIL. Only a column of objects other than str takes it again, for each batch that is read.
// No object may be taken out of an array while a column of it lives.
#pragma once

#include "python/src/interpreter.h"
#include "quern/formats/memory/external_table.h"

namespace quern::python {

/// A one-dimensional array with the buffer protocol, or a tuple. It keeps the object alive.
class ArrayView {
 public:
  explicit ArrayView(nb::handle array);

  size_t size() const { return size_; }
  size_t width() const { return width_; }
  bool holds_objects() const { return holds_objects_; }
  const uint8_t* at(size_t row) const { return data_ + static_cast<ptrdiff_t>(row) * stride_; }
  /// Values side by side, aligned and padded, as a vector needs them. Shared where the array has them so.
  Buffer read(size_t begin, size_t count, MemoryPool& pool) const;

 private:
  const uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t width_ = sizeof(PyObject*);
  ptrdiff_t stride_ = sizeof(PyObject*);
  bool holds_objects_ = true;
  Buffer memory_;
};

/// How an array of numbers stands for a type.
struct NumberLayout {
  Type type;
  /// Of a TIMESTAMPTZ or INTERVAL. Other types have the array's own values.
  std::optional<ArrowUnit> unit;
  /// Whether NaN or NaT is NULL.
  bool has_sentinels = false;
  /// A set byte is a NULL.
  std::optional<ArrayView> mask;
};

ExternalColumnPtr make_number_column(ArrayView values, NumberLayout layout);
/// NaN is NULL, as in pandas, unless `keeps_nan`.
ExternalColumnPtr make_object_column(ArrayView objects, Type type, bool keeps_nan);
/// A negative code is a NULL.
ExternalColumnPtr make_category_column(ArrayView codes, const VectorPtr& categories);
/// Text as an ENUM, whose labels are all its values.
ExternalColumnPtr make_enum_column(ExternalColumnPtr text, Type type);

/// The distinct classes of the objects other than None, up to the first str. A NaN counts as None, unless `keeps_nan`.
nb::set classes_of(const ArrayView& objects, bool keeps_nan);
/// The most digits before and after the point among Decimals, or None if one has an exponent or is no number.
nb::object digits_of(const ArrayView& decimals);

}  // namespace quern::python
