// formats/parquet/write/thrift_writer.h: builds one struct in Thrift's compact protocol, field by field.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "quern/base/varint.h"

namespace quern::parquet {

/// Fields are added in the order of their ids, each at most 15 above the last.
class ThriftStruct {
 public:
  ThriftStruct& boolean(int id, bool value) { return start(id, value ? kTrue : kFalse); }
  ThriftStruct& byte(int id, int8_t value) { return start(id, kByte).raw(std::string(1, static_cast<char>(value))); }
  ThriftStruct& i32(int id, int64_t value) { return start(id, kI32).raw(integer(value)); }
  ThriftStruct& i64(int id, int64_t value) { return start(id, kI64).raw(integer(value)); }
  ThriftStruct& binary(int id, std::string_view bytes) { return start(id, kBinary).raw(sized(bytes)); }
  ThriftStruct& encoded_child(int id, std::string_view bytes) { return start(id, kStruct).raw(bytes); }
  ThriftStruct& child(int id, const ThriftStruct& value) { return encoded_child(id, value.bytes()); }
  ThriftStruct& child(int id) { return child(id, ThriftStruct()); }

  ThriftStruct& i32s(int id, std::span<const int> values) {
    start_list(id, kI32, values.size());
    for (const int value : values) raw(integer(value));
    return *this;
  }
  ThriftStruct& i64s(int id, std::span<const int64_t> values) {
    start_list(id, kI64, values.size());
    for (const int64_t value : values) raw(integer(value));
    return *this;
  }
  ThriftStruct& booleans(int id, const std::vector<bool>& values) {
    start_list(id, kTrue, values.size());
    for (const bool value : values) fields_ += static_cast<char>(value ? kTrue : kFalse);
    return *this;
  }
  ThriftStruct& binaries(int id, std::span<const std::string> values) {
    start_list(id, kBinary, values.size());
    for (const std::string& value : values) raw(sized(value));
    return *this;
  }
  /// Each is the bytes() of a struct.
  ThriftStruct& children(int id, std::span<const std::string> values) {
    start_list(id, kStruct, values.size());
    for (const std::string& value : values) raw(value);
    return *this;
  }

  std::string bytes() const { return fields_ + '\0'; }

 private:
  enum WireType : uint8_t { kTrue = 1, kFalse, kByte, kI32 = 5, kI64, kBinary = 8, kList, kStruct = 12 };

  static std::string varint(uint64_t value) {
    std::string bytes;
    append_varint(value, bytes);
    return bytes;
  }
  static std::string integer(int64_t value) {
    return varint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  static std::string sized(std::string_view bytes) { return varint(bytes.size()).append(bytes); }

  ThriftStruct& raw(std::string_view bytes) {
    fields_ += bytes;
    return *this;
  }
  ThriftStruct& start(int id, WireType type) {
    fields_ += static_cast<char>((id - last_id_) << 4 | type);
    last_id_ = id;
    return *this;
  }
  void start_list(int id, WireType element, size_t size) {
    constexpr size_t kLong = 15;
    start(id, kList).raw(std::string(1, static_cast<char>((size < kLong ? size : kLong) << 4 | element)));
    if (size >= kLong) raw(varint(size));
  }

  std::string fields_;
  int last_id_ = 0;
};

}  // namespace quern::parquet
