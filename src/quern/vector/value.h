// vector/value.h: one value of any type that owns its data. For constants, statistics and tests; never for each row.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "quern/vector/storage.h"

namespace quern {

class Value {
 public:
  /// NULL of the type of a bare NULL.
  Value() = default;
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  static Value null(Type type);
  static Value boolean(bool value);
  static Value integer(int32_t value);
  static Value bigint(int64_t value);
  static Value varchar(std::string text);
  /// Any type that is stored as an integer, from what is stored: days for a date, the unscaled value for a decimal.
  static Value from_integer(Type type, int128_t stored);
  static Value from_double(Type type, double value);
  static Value from_bytes(Type type, std::string bytes);
  static Value from_interval(Interval value);
  /// A list's elements, a map's STRUCT(key, value) entries or a struct's fields.
  static Value nested(Type type, std::vector<Value> children);
  /// From the storage type of `type`.
  template <typename T>
  static Value from_stored(const Type& type, const T& stored) {
    if constexpr (std::is_floating_point_v<T>) {
      return from_double(type, stored);
    } else if constexpr (std::is_same_v<T, Interval>) {
      return from_interval(stored);
    } else if constexpr (std::is_same_v<T, StringRef>) {
      return from_bytes(type, std::string(stored.view()));
    } else {
      return from_integer(type, static_cast<int128_t>(stored));
    }
  }

  const Type& type() const { return type_; }
  bool is_null() const { return is_null_; }
  /// What is stored, as T: any integer or bool for a type stored as an integer, else the storage type.
  /// A StringRef points into this value.
  template <typename T>
  T as() const {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(load_unaligned<double>(&fixed_));
    } else if constexpr (std::is_same_v<T, Interval>) {
      return load_unaligned<Interval>(&fixed_);
    } else if constexpr (std::is_same_v<T, StringRef>) {
      return StringRef(bytes_);
    } else {
      return static_cast<T>(fixed_);
    }
  }
  /// Of a VARCHAR, BLOB or JSON.
  const std::string& bytes() const { return bytes_; }
  const std::vector<Value>& children() const { return children_; }

  /// Negative, zero or positive. Requires one type. NULL equals NULL and is above every value.
  int compare(const Value& other) const;
  /// Whether one can stand for the other: same type and same contents, so that -0.0 differs from 0.0.
  bool operator==(const Value& other) const;
  uint64_t hash() const;

  /// As a cast to VARCHAR gives it, with TIMESTAMPTZ in UTC, or "NULL".
  std::string to_string() const;

 private:
  explicit Value(Type type);

  int128_t fixed_ = 0;
  Type type_;
  bool is_null_ = true;
  std::string bytes_;
  std::vector<Value> children_;
};

}  // namespace quern
