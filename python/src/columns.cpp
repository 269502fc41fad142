#include "python/src/columns.h"

#include <algorithm>
#include <cmath>

#include "python/src/from_objects.h"
#include "quern/base/utf8.h"
#include "quern/expr/cast.h"
#include "quern/vector/calendar.h"
#include "quern/vector/vector_builder.h"

namespace quern::python {
namespace {

constexpr int64_t kNotATime = INT64_MIN;
/// Objects lie anywhere in memory, so they are fetched this many rows ahead.
constexpr size_t kObjectsAhead = 16;

PyObject* object_at(const ArrayView& objects, size_t row, bool keeps_nan) {
  if (row + kObjectsAhead < objects.size()) {
    const auto* ahead = load_unaligned<const char*>(objects.at(row + kObjectsAhead));
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + 64);
  }
  auto* object = load_unaligned<PyObject*>(objects.at(row));
  if (object == nullptr) return Py_None;
  return !keeps_nan && PyFloat_CheckExact(object) && std::isnan(PyFloat_AS_DOUBLE(object)) ? Py_None : object;
}

/// Empty if every value is valid.
template <typename T, typename IsValid>
Buffer validity_of(const T* values, size_t count, MemoryPool& pool, const IsValid& is_valid) {
  using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint8_t>>;
  Lane has_null = 0;
  for (size_t row = 0; row < count; ++row) has_null |= is_valid(values[row]) ? 0 : ~Lane{0};
  if (has_null == 0) return {};
  const Buffer flags = Buffer::allocate(count, pool);
  uint8_t* const bytes = flags.data();
  for (size_t row = 0; row < count; ++row) bytes[row] = is_valid(values[row]) ? 1 : 0;
  Buffer validity = Buffer::of<uint64_t>(bits::num_words(count), pool);
  bits::from_bytes(bytes, count, validity.as<uint64_t>());
  return validity;
}

int64_t to_micros(int64_t ticks, ArrowUnit unit, const Type& type) {
  if (unit == ArrowUnit::kNano) {
    if (ticks % 1000 == 0) return ticks / 1000;
    fail(ErrorCode::kConversion, "a value has nanoseconds, which {} cannot hold. Round it first, as by .dt.floor('us')",
         type.to_string());
  }
  int64_t micros = 0;
  const int64_t factor = unit == ArrowUnit::kSecond ? kMicrosPerSecond : unit == ArrowUnit::kMilli ? 1000 : 1;
  if (__builtin_mul_overflow(ticks, factor, &micros))
    fail(ErrorCode::kOutOfRange, "a value is too large for {}", type.to_string());
  return micros;
}

class NumberColumn final : public ExternalColumn {
 public:
  NumberColumn(ArrayView values, NumberLayout layout) : values_(std::move(values)), layout_(std::move(layout)) {}

  VectorPtr read(uint64_t begin, size_t count, MemoryPool& pool) const override {
    Buffer values = values_.read(begin, count, pool);
    Buffer validity = find_nulls(values, begin, count, pool);
    if (layout_.type == TypeId::kBoolean) {
      values = converted<uint8_t, uint8_t>(values, {}, count, pool, [](uint8_t byte) { return byte != 0; });
    } else if (layout_.unit && layout_.type == TypeId::kInterval) {
      values = converted<int64_t, Interval>(values, validity, count, pool, [&, unit = *layout_.unit](int64_t ticks) {
        return Interval{.micros = to_micros(ticks, unit, layout_.type)};
      });
    } else if (layout_.unit && layout_.unit != ArrowUnit::kMicro) {
      values = converted<int64_t, int64_t>(values, validity, count, pool, [&, unit = *layout_.unit](int64_t ticks) {
        return to_micros(ticks, unit, layout_.type);
      });
    }
    return Vector::flat(layout_.type, count, std::move(values), std::move(validity));
  }

 private:
  template <typename From, typename To, typename Convert>
  static Buffer converted(const Buffer& values, const Buffer& validity, size_t count, MemoryPool& pool,
                          const Convert& convert) {
    Buffer result = Buffer::of<To>(count, pool);
    const From* in = values.as<From>();
    To* out = result.as<To>();
    const uint64_t* valid = validity.as<uint64_t>();
    for (size_t row = 0; row < count; ++row)
      out[row] = valid == nullptr || bits::test(valid, row) ? convert(in[row]) : To{};
    return result;
  }

  Buffer find_nulls(const Buffer& values, size_t begin, size_t count, MemoryPool& pool) const {
    if (layout_.mask) {
      const Buffer mask = layout_.mask->read(begin, count, pool);
      return validity_of(mask.data(), count, pool, [](uint8_t is_null) { return is_null == 0; });
    }
    if (!layout_.has_sentinels) return {};
    const auto is_number = [](auto value) { return !std::isnan(value); };
    if (layout_.type == TypeId::kFloat) return validity_of(values.as<float>(), count, pool, is_number);
    if (layout_.type == TypeId::kDouble) return validity_of(values.as<double>(), count, pool, is_number);
    return validity_of(values.as<int64_t>(), count, pool, [](int64_t ticks) { return ticks != kNotATime; });
  }

  ArrayView values_;
  NumberLayout layout_;
};

/// Nullopt for a str with a surrogate, which UTF-8 cannot hold.
std::optional<StringRef> encode_utf8(PyObject* text, Arena& arena, std::string& scratch) {
  const auto length = static_cast<size_t>(PyUnicode_GET_LENGTH(text));
  scratch.resize(std::max(scratch.size(), length * kMaxCharacterBytes));
  char* out = scratch.data();
  for (size_t i = 0; i < length; ++i) {
    const Py_UCS4 code = PyUnicode_READ_CHAR(text, static_cast<Py_ssize_t>(i));
    if (Py_UNICODE_IS_SURROGATE(code)) return std::nullopt;
    out = write_character(code, out);
  }
  return copy_string({scratch.data(), out}, arena);
}

/// Needs no GIL, since a str never changes. Null if an object is neither a plain str nor a NULL.
template <typename ObjectAt>
VectorPtr read_plain_text(size_t count, MemoryPool& pool, const ObjectAt& object_at) {
  const MutableVectorPtr vector = Vector::flat(TypeId::kVarchar, count, pool);
  auto* out = vector->mutable_values<StringRef>();
  Arena arena(pool);
  std::string scratch;
  bool is_ascii = true;
  for (size_t row = 0; row < count; ++row) {
    PyObject* const object = object_at(row);
    if (object == Py_None) {
      vector->set_null(row, pool);
      continue;
    }
    if (!PyUnicode_CheckExact(object) || !PyUnicode_IS_COMPACT(object)) return nullptr;
    const auto length = static_cast<size_t>(PyUnicode_GET_LENGTH(object));
    if (length > StringRef::kMaxSize / kMaxCharacterBytes) return nullptr;
    if (PyUnicode_IS_ASCII(object)) {
      out[row] = copy_string({static_cast<const char*>(PyUnicode_DATA(object)), length}, arena);
      continue;
    }
    const std::optional<StringRef> encoded = encode_utf8(object, arena, scratch);
    if (!encoded) return nullptr;
    out[row] = *encoded;
    is_ascii = false;
  }
  vector->keep_alive(arena.chunks());
  vector->set_ascii(is_ascii);
  return vector;
}

class ObjectColumn final : public ExternalColumn {
 public:
  ObjectColumn(ArrayView objects, Type type, bool keeps_nan)
      : objects_(std::move(objects)), type_(std::move(type)), keeps_nan_(keeps_nan) {}

  VectorPtr read(uint64_t begin, size_t count, MemoryPool& pool) const override {
    return convert(count, pool, [&](size_t i) { return begin + i; });
  }
  VectorPtr read_rows(uint64_t begin, Rows rows, MemoryPool& pool) const override {
    return convert(rows.size(), pool, [&](size_t i) { return begin + rows[i]; });
  }

 private:
  template <typename RowOf>
  VectorPtr convert(size_t count, MemoryPool& pool, const RowOf& row_of) const {
    const auto object_of = [&](size_t i) { return object_at(objects_, row_of(i), keeps_nan_); };
    if (VectorPtr text = type_ == TypeId::kVarchar ? read_plain_text(count, pool, object_of) : nullptr) return text;
    const GilHeld gil;
    std::vector<nb::object> objects;
    objects.reserve(count);
    for (size_t i = 0; i < count; ++i) objects.push_back(nb::borrow(object_of(i)));
    return vector_from_objects(type_, objects, pool);
  }

  ArrayView objects_;
  Type type_;
  bool keeps_nan_;
};

class CategoryColumn final : public ExternalColumn {
 public:
  CategoryColumn(ArrayView codes, const VectorPtr& categories) : codes_(std::move(codes)), categories_(categories) {
    VectorBuilder builder(categories->type(), host_pool(), categories->size() + 1);
    builder.append(categories);
    builder.append_nulls(1);
    with_null_ = builder.finish();
  }

  VectorPtr read(uint64_t begin, size_t count, MemoryPool& pool) const override {
    const Buffer codes = codes_.read(begin, count, pool);
    Buffer indices = Buffer::of<uint32_t>(count, pool);
    const auto null_index = static_cast<uint32_t>(categories_->size());
    uint32_t largest = 0;
    visit_width(codes_.width(), [&, in = codes.data(), out = indices.as<uint32_t>()]<typename T>() {
      uint32_t seen = 0;
      for (size_t row = 0; row < count; ++row) {
        const auto code = reinterpret_cast<const std::make_signed_t<T>*>(in)[row];
        out[row] = std::min(static_cast<uint32_t>(static_cast<int32_t>(code)), null_index);
        seen = std::max(seen, out[row]);
      }
      largest = seen;
    });
    return Vector::dictionary(largest == null_index ? with_null_ : categories_, std::move(indices), count);
  }

 private:
  ArrayView codes_;
  VectorPtr categories_;
  VectorPtr with_null_;
};

class EnumColumn final : public ExternalColumn {
 public:
  EnumColumn(ExternalColumnPtr text, Type type) : text_(std::move(text)), type_(std::move(type)) {}

  uint64_t end_of_piece(uint64_t row) const override { return text_->end_of_piece(row); }
  VectorPtr read(uint64_t begin, size_t count, MemoryPool& pool) const override {
    return cast_vector(text_->read(begin, count, pool), type_, {pool, TimeZone()});
  }

 private:
  ExternalColumnPtr text_;
  Type type_;
};

}  // namespace

ArrayView::ArrayView(nb::handle array) {
  nb::object owner = nb::borrow(array);
  if (PyTuple_Check(array.ptr())) {
    data_ = reinterpret_cast<const uint8_t*>(PySequence_Fast_ITEMS(array.ptr()));
    size_ = PyTuple_GET_SIZE(array.ptr());
  } else {
    owner = checked(PyMemoryView_FromObject(array.ptr()));
    const Py_buffer& view = *PyMemoryView_GET_BUFFER(owner.ptr());
    if (view.ndim != 1) fail(ErrorCode::kInvalidInput, "a column must have one dimension, not {}", view.ndim);
    data_ = static_cast<const uint8_t*>(view.buf);
    size_ = view.shape[0];
    width_ = view.itemsize;
    stride_ = view.strides[0];
    holds_objects_ = std::string_view(view.format) == "O";
  }
  const bool can_share =
      std::cmp_equal(stride_, width_) && width_ > 0 && reinterpret_cast<uintptr_t>(data_) % width_ == 0;
  memory_ = Buffer::wrap(data_, can_share ? size_ * width_ : 0, share(owner));
}

Buffer ArrayView::read(size_t begin, size_t count, MemoryPool& pool) const {
  if ((begin + count) * width_ + Buffer::kPadding <= memory_.size())
    return memory_.slice(begin * width_, count * width_);
  Buffer copy = Buffer::allocate(count * width_, pool);
  visit_width(width_, [&, in = at(begin), stride = stride_]<typename T>() {
    T* out = copy.as<T>();
    for (size_t row = 0; row < count; ++row) out[row] = load_unaligned<T>(in + static_cast<ptrdiff_t>(row) * stride);
  });
  return copy;
}

ExternalColumnPtr make_number_column(ArrayView values, NumberLayout layout) {
  QUERN_CHECK(values.width() == (layout.unit ? sizeof(int64_t) : storage_width(layout.type.storage())));
  QUERN_CHECK(!layout.mask || (layout.mask->width() == 1 && layout.mask->size() == values.size()));
  return std::make_shared<NumberColumn>(std::move(values), std::move(layout));
}

ExternalColumnPtr make_object_column(ArrayView objects, Type type, bool keeps_nan) {
  QUERN_CHECK(objects.holds_objects());
  return std::make_shared<ObjectColumn>(std::move(objects), std::move(type), keeps_nan);
}

ExternalColumnPtr make_category_column(ArrayView codes, const VectorPtr& categories) {
  return std::make_shared<CategoryColumn>(std::move(codes), categories);
}

ExternalColumnPtr make_enum_column(ExternalColumnPtr text, Type type) {
  return std::make_shared<EnumColumn>(std::move(text), std::move(type));
}

nb::set classes_of(const ArrayView& objects, bool keeps_nan) {
  QUERN_CHECK(objects.holds_objects());
  nb::set classes;
  const PyTypeObject* last = nullptr;
  for (size_t row = 0; row < objects.size(); ++row) {
    PyObject* object = object_at(objects, row, keeps_nan);
    if (object == Py_None || Py_TYPE(object) == last) continue;
    last = Py_TYPE(object);
    classes.add(nb::handle(object).type());
    if (PyUnicode_CheckExact(object)) break;
  }
  return classes;
}

nb::object digits_of(const ArrayView& decimals) {
  size_t num_whole = 0;
  size_t scale = 0;
  for (size_t row = 0; row < decimals.size(); ++row) {
    PyObject* object = object_at(decimals, row, /*keeps_nan=*/false);
    if (object == Py_None) continue;
    const nb::object held = checked(PyObject_Str(object));
    std::string_view text = utf8_of(held);
    if (text.find_first_not_of("-.0123456789") != std::string_view::npos) return nb::none();
    text.remove_prefix(std::min(text.find_first_not_of("-0"), text.size()));
    const size_t point = std::min(text.find('.'), text.size());
    num_whole = std::max(num_whole, point);
    scale = std::max(scale, text.size() - std::min(point + 1, text.size()));
  }
  return nb::make_tuple(num_whole, scale);
}

}  // namespace quern::python
