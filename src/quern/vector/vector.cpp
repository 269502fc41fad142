#include "quern/vector/vector.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "quern/vector/compare.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_ops.h"

namespace quern {

Vector::Vector(Private, Type type, Encoding encoding, size_t size)
    : type_(std::move(type)), encoding_(encoding), size_(size) {}

Vector::~Vector() = default;

MutableVectorPtr Vector::flat(Type type, size_t size, MemoryPool& pool) {
  Buffer values = type == TypeId::kStruct ? Buffer() : Buffer::allocate(size * storage_width(type.storage()), pool);
  return flat(std::move(type), size, std::move(values));
}

MutableVectorPtr Vector::flat(Type type, size_t size, Buffer values, Buffer validity) {
  auto vector = std::make_shared<Vector>(Private(), std::move(type), Encoding::kFlat, size);
  vector->values_ = std::move(values);
  vector->validity_ = std::move(validity);
  return vector;
}

VectorPtr Vector::constant(const Value& value, size_t size, MemoryPool& pool) {
  return constant(make_vector(value.type(), {&value, 1}, pool), size);
}

VectorPtr Vector::constant(VectorPtr base, size_t size) {
  QUERN_CHECK(base->is_flat() && base->size() > 0);
  auto vector = std::make_shared<Vector>(Private(), base->type(), Encoding::kConstant, size);
  vector->base_ = std::move(base);
  return vector;
}

VectorPtr Vector::dictionary(VectorPtr base, Buffer indices, size_t size) {
  QUERN_CHECK(base->is_flat());
  auto vector = std::make_shared<Vector>(Private(), base->type(), Encoding::kDictionary, size);
  vector->base_ = std::move(base);
  vector->values_ = std::move(indices);
  return vector;
}

VectorPtr Vector::narrow(Type type, VectorPtr base) {
  QUERN_CHECK(type.storage() == Storage::kInt128 && base->is_flat() && base->type().storage() == Storage::kInt64);
  auto vector = std::make_shared<Vector>(Private(), std::move(type), Encoding::kNarrow, base->size());
  vector->base_ = std::move(base);
  return vector;
}

VectorPtr Vector::lazy(Type type, size_t size, std::shared_ptr<LazyLoader> loader) {
  auto vector = std::make_shared<Vector>(Private(), std::move(type), Encoding::kLazy, size);
  vector->loader_ = std::move(loader);
  return vector;
}

const VectorPtr& Vector::loaded() const {
  QUERN_CHECK(encoding_ == Encoding::kLazy);
  if (loader_) {
    loaded_ = loader_->load();
    loader_.reset();
    QUERN_CHECK(loaded_->size() == size_ && loaded_->encoding() != Encoding::kLazy);
  }
  return loaded_;
}

Value Vector::value_at(size_t row) const {
  const StoredRow stored = locate(*this, row);
  if (stored.is_null()) return Value::null(type_);
  if (!type_.is_nested()) {
    return visit_storage(type_.storage(), [&]<typename T>() { return Value::from_stored(type_, stored.get<T>()); });
  }
  std::vector<Value> children;
  if (type_ == TypeId::kStruct) {
    for (const VectorPtr& field : stored.flat->children_) children.push_back(field->value_at(stored.row));
  } else {
    const auto list = stored.get<ListEntry>();
    for (size_t i = 0; i < list.size; ++i) children.push_back(stored.flat->children_[0]->value_at(list.offset + i));
  }
  return Value::nested(type_, std::move(children));
}

uint64_t* Vector::mutable_validity(MemoryPool& pool) {
  if (!validity_.is_unique()) {
    Buffer own = Buffer::of<uint64_t>(bits::num_words(size_), pool);
    if (validity_) {
      std::memcpy(own.data(), validity_.data(), own.size());
    } else {
      std::memset(own.data(), 0xff, own.size());
    }
    validity_ = std::move(own);
  }
  return validity_.as<uint64_t>();
}

void Vector::set_null(size_t row, MemoryPool& pool) {
  bits::clear(mutable_validity(pool), row);
  if (type_.storage() == Storage::kString) mutable_values<StringRef>()[row] = {};
  if (type_.storage() == Storage::kList) mutable_values<ListEntry>()[row] = {};
}

void Vector::keep_alive(const Buffer& text) {
  if (string_buffers_.empty() || !string_buffers_.back().shares_memory_with(text)) string_buffers_.push_back(text);
}

void Vector::keep_alive(std::span<const Buffer> text) {
  if (string_buffers_.empty()) string_buffers_.reserve(text.size());
  for (const Buffer& buffer : text) keep_alive(buffer);
}

MutableVectorPtr Vector::share_as(Type type) const {
  QUERN_CHECK(is_flat() && type.storage() == type_.storage());
  MutableVectorPtr vector = flat(std::move(type), size_, values_, validity_);
  vector->is_ascii_ = is_ascii_;
  vector->bounds_ = bounds_;
  vector->children_ = children_;
  vector->string_buffers_ = string_buffers_;
  return vector;
}

}  // namespace quern
