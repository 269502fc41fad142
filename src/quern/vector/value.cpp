#include "quern/vector/value.h"

#include <algorithm>
#include <utility>

#include "quern/vector/compare.h"
#include "quern/vector/value_text.h"
#include "quern/vector/vector_ops.h"

namespace quern {

Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

Value::Value(Type type) : type_(std::move(type)), is_null_(false) {}

Value Value::null(Type type) {
  Value value;
  value.type_ = std::move(type);
  return value;
}

Value Value::boolean(bool value) { return from_integer(TypeId::kBoolean, value ? 1 : 0); }
Value Value::integer(int32_t value) { return from_integer(TypeId::kInteger, value); }
Value Value::bigint(int64_t value) { return from_integer(TypeId::kBigInt, value); }
Value Value::varchar(std::string text) { return from_bytes(TypeId::kVarchar, std::move(text)); }

Value Value::from_integer(Type type, int128_t stored) {
  QUERN_CHECK(type.is_stored_as_integer());
  Value value(std::move(type));
  value.fixed_ = stored;
  return value;
}

Value Value::from_double(Type type, double value) {
  QUERN_CHECK(type.is_floating());
  Value result(std::move(type));
  store_unaligned<double>(&result.fixed_, result.type_ == TypeId::kFloat ? static_cast<float>(value) : value);
  return result;
}

Value Value::from_bytes(Type type, std::string bytes) {
  QUERN_CHECK(type.storage() == Storage::kString);
  Value value(std::move(type));
  value.bytes_ = std::move(bytes);
  return value;
}

Value Value::from_interval(Interval value) {
  Value result(TypeId::kInterval);
  store_unaligned(&result.fixed_, value);
  return result;
}

Value Value::nested(Type type, std::vector<Value> children) {
  QUERN_CHECK(type.storage() == Storage::kList || (type == TypeId::kStruct && children.size() == type.fields().size()));
  Value value(std::move(type));
  value.children_ = std::move(children);
  return value;
}

int Value::compare(const Value& other) const {
  if (is_null_ || other.is_null_) return static_cast<int>(is_null_) - static_cast<int>(other.is_null_);
  if (!type_.is_nested()) {
    return visit_storage(type_.storage(), [&]<typename T>() { return compare_values(as<T>(), other.as<T>()); });
  }
  for (size_t i = 0; i < std::min(children_.size(), other.children_.size()); ++i) {
    if (const int order = children_[i].compare(other.children_[i]); order != 0) return order;
  }
  return compare_values(children_.size(), other.children_.size());
}

bool Value::operator==(const Value& other) const {
  return is_null_ == other.is_null_ && fixed_ == other.fixed_ && type_ == other.type_ && bytes_ == other.bytes_ &&
         children_ == other.children_;
}

uint64_t Value::hash() const {
  if (is_null_) return kNullHash;
  if (!type_.is_nested()) return visit_storage(type_.storage(), [&]<typename T>() { return hash_value(as<T>()); });
  uint64_t hash = 0;
  for (const Value& child : children_) hash = combine_hashes(hash, child.hash());
  return hash;
}

std::string Value::to_string() const {
  if (is_null_) return "NULL";
  if (type_ == TypeId::kVarchar) return bytes_;
  std::string text;
  append_text(*make_vector(type_, {this, 1}, *MemoryPool::make_root()), 0, text);
  return text;
}

}  // namespace quern
