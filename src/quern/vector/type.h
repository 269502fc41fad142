// vector/type.h: SQL types, and how each is stored. A Type is a small immutable value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quern {

enum class TypeId : uint8_t {
  kNull,     // Of a bare NULL. Stored as uint8_t.
  kBoolean,  // uint8_t, 0 or 1.
  kTinyInt,
  kSmallInt,
  kInteger,
  kBigInt,
  kHugeInt,
  kUTinyInt,
  kUSmallInt,
  kUInteger,
  kUBigInt,
  kUHugeInt,
  kFloat,
  kDouble,
  kDecimal,     // The unscaled value: int64_t up to 18 digits, else int128_t.
  kDate,        // int32_t days since 1970-01-01. The largest value is infinity, and its negative -infinity.
  kTime,        // int64_t microseconds since midnight.
  kTimestampS,  // The timestamps are int64_t ticks since 1970-01-01, with infinities as for dates.
  kTimestampMs,
  kTimestamp,  // Microseconds.
  kTimestampNs,
  kTimestampTz,  // Microseconds, UTC.
  kInterval,
  kVarchar,  // Valid UTF-8.
  kBlob,
  kJson,
  kUuid,    // uint128_t, first digit highest.
  kTimeTz,  // int64_t; see vector/time_with_offset.h. This and kEnum reach results and files as VARCHAR.
  kEnum,    // uint32_t, the position of its label.
  kList,
  kMap,  // Stored as a list of STRUCT(key, value).
  kStruct,
};

/// Kernels dispatch on this: see vector/storage.h.
enum class Storage : uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kInt128,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kUInt128,
  kFloat,
  kDouble,
  kInterval,
  kString,
  kList,
  kStruct,
};

/// Bytes for each row in a flat vector's values; 0 for a struct.
size_t storage_width(Storage storage);

struct Field;
struct LogicalType;  // vector/logical_type.h

class Type {
 public:
  Type() = default;
  /// For types without parameters. Implicit, so that a TypeId can stand for its Type.
  Type(TypeId id);  // NOLINT(google-explicit-constructor)
  /// Requires 1 <= precision <= 38 and scale <= precision.
  static Type decimal(int precision, int scale);
  static Type list(Type element);
  static Type map(Type key, Type value);
  static Type structure(std::vector<Field> fields);
  /// Throws kInvalidInput if a label repeats.
  static Type enumeration(std::vector<std::string> labels);
  /// Has the id and the storage of BLOB, but equals only itself.
  static Type logical(std::shared_ptr<const LogicalType> definition);

  TypeId id() const { return id_; }
  Storage storage() const { return storage_; }
  int precision() const { return precision_; }
  int scale() const { return scale_; }
  /// A struct's fields; for a list or map, the one element.
  std::span<const Field> fields() const;
  /// Of a list, or the STRUCT(key, value) of a map.
  const Type& element() const;
  /// Both require an ENUM.
  std::span<const std::string> labels() const;
  std::optional<uint32_t> find_label(std::string_view label) const;

  /// Null unless it is a logical type.
  const LogicalType* as_logical() const;

  bool is_integer() const { return id_ >= TypeId::kTinyInt && id_ <= TypeId::kUHugeInt; }
  bool is_unsigned() const { return id_ >= TypeId::kUTinyInt && id_ <= TypeId::kUHugeInt; }
  bool is_floating() const { return id_ == TypeId::kFloat || id_ == TypeId::kDouble; }
  bool is_numeric() const { return id_ >= TypeId::kTinyInt && id_ <= TypeId::kDecimal; }
  bool is_exact_number() const { return is_integer() || id_ == TypeId::kDecimal; }
  bool is_timestamp() const { return id_ >= TypeId::kTimestampS && id_ <= TypeId::kTimestampTz; }
  bool is_nested() const { return id_ >= TypeId::kList; }
  /// Also true of booleans, decimals, dates, times, timestamps, UUIDs and ENUMs.
  bool is_stored_as_integer() const { return storage_ <= Storage::kUInt128; }

  /// As SQL spells it: DECIMAL(15,2), INTEGER[], STRUCT(a INTEGER).
  std::string to_string() const;
  bool operator==(const Type& other) const;
  bool operator==(TypeId id) const { return id_ == id; }

 private:
  struct Parts;
  Type(TypeId id, Storage storage, std::vector<Field> fields);

  TypeId id_ = TypeId::kNull;
  Storage storage_ = Storage::kUInt8;
  uint8_t precision_ = 0;
  uint8_t scale_ = 0;
  std::shared_ptr<const Parts> parts_;
};

struct Field {
  std::string name;
  Type type;

  bool operator==(const Field&) const = default;
};

}  // namespace quern
