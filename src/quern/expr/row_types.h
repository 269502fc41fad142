// expr/row_types.h: the C++ types that stand for SQL types in the signature of a row function.
//
// bool, the integers, float, double and Interval stand for themselves, and std::string_view for VARCHAR.
#pragma once

#include <string_view>

#include "quern/vector/storage.h"

namespace quern {

struct Date {
  int32_t days = 0;
};
struct Time {
  int64_t micros = 0;
};
struct Timestamp {
  int64_t micros = 0;
};
struct TimestampTz {
  int64_t micros = 0;
};
struct Uuid {
  uint128_t bits = 0;
};
struct Blob {
  std::string_view bytes;
};
struct Json {
  std::string_view text;
};

template <typename... Types>
struct TypeList {};
using SignedIntegers = TypeList<int8_t, int16_t, int32_t, int64_t, int128_t>;
using UnsignedIntegers = TypeList<uint8_t, uint16_t, uint32_t, uint64_t, uint128_t>;
using Integers =
    TypeList<int8_t, int16_t, int32_t, int64_t, int128_t, uint8_t, uint16_t, uint32_t, uint64_t, uint128_t>;
using Floats = TypeList<float, double>;
using SignedNumbers = TypeList<int8_t, int16_t, int32_t, int64_t, int128_t, float, double>;

/// The SQL type of T, and how to read T from a vector's slot and store it in one.
template <typename T>
struct RowType;

namespace detail {
template <typename T, TypeId kTypeId, typename Slot = T>
struct PlainRowType {
  static constexpr TypeId kId = kTypeId;
  using Stored = Slot;
  static T read(const Stored& slot) { return static_cast<T>(slot); }
  static Stored store(T value) { return static_cast<Stored>(value); }
};

template <typename T, TypeId kTypeId, typename Inner>
struct WrappedRowType {
  static constexpr TypeId kId = kTypeId;
  using Stored = typename RowType<Inner>::Stored;
  static T read(const Stored& slot) { return {RowType<Inner>::read(slot)}; }
  static Stored store(T value) {
    const auto [inner] = value;
    return RowType<Inner>::store(inner);
  }
};
}  // namespace detail

template <>
struct RowType<std::string_view> {
  static constexpr TypeId kId = TypeId::kVarchar;
  using Stored = StringRef;
  static std::string_view read(const StringRef& slot) { return slot.view(); }
  static StringRef store(std::string_view text) { return StringRef(text); }
};

// clang-format off
template <> struct RowType<bool> : detail::PlainRowType<bool, TypeId::kBoolean, uint8_t> {};
template <> struct RowType<int8_t> : detail::PlainRowType<int8_t, TypeId::kTinyInt> {};
template <> struct RowType<int16_t> : detail::PlainRowType<int16_t, TypeId::kSmallInt> {};
template <> struct RowType<int32_t> : detail::PlainRowType<int32_t, TypeId::kInteger> {};
template <> struct RowType<int64_t> : detail::PlainRowType<int64_t, TypeId::kBigInt> {};
template <> struct RowType<int128_t> : detail::PlainRowType<int128_t, TypeId::kHugeInt> {};
template <> struct RowType<uint8_t> : detail::PlainRowType<uint8_t, TypeId::kUTinyInt> {};
template <> struct RowType<uint16_t> : detail::PlainRowType<uint16_t, TypeId::kUSmallInt> {};
template <> struct RowType<uint32_t> : detail::PlainRowType<uint32_t, TypeId::kUInteger> {};
template <> struct RowType<uint64_t> : detail::PlainRowType<uint64_t, TypeId::kUBigInt> {};
template <> struct RowType<uint128_t> : detail::PlainRowType<uint128_t, TypeId::kUHugeInt> {};
template <> struct RowType<float> : detail::PlainRowType<float, TypeId::kFloat> {};
template <> struct RowType<double> : detail::PlainRowType<double, TypeId::kDouble> {};
template <> struct RowType<Interval> : detail::PlainRowType<Interval, TypeId::kInterval> {};
template <> struct RowType<Date> : detail::WrappedRowType<Date, TypeId::kDate, int32_t> {};
template <> struct RowType<Time> : detail::WrappedRowType<Time, TypeId::kTime, int64_t> {};
template <> struct RowType<Timestamp> : detail::WrappedRowType<Timestamp, TypeId::kTimestamp, int64_t> {};
template <> struct RowType<TimestampTz> : detail::WrappedRowType<TimestampTz, TypeId::kTimestampTz, int64_t> {};
template <> struct RowType<Uuid> : detail::WrappedRowType<Uuid, TypeId::kUuid, uint128_t> {};
template <> struct RowType<Blob> : detail::WrappedRowType<Blob, TypeId::kBlob, std::string_view> {};
template <> struct RowType<Json> : detail::WrappedRowType<Json, TypeId::kJson, std::string_view> {};
// clang-format on

}  // namespace quern
