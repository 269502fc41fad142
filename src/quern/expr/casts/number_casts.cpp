// Casts between booleans, integers, decimals and floats. The first three are all exact numbers with a scale.
#include <bit>
#include <cmath>
#include <functional>

#include "quern/expr/arithmetic_kernels.h"
#include "quern/expr/casts/cast_rows.h"
#include "quern/expr/casts/exact_range.h"
#include "quern/vector/vector_ops.h"

namespace quern::casts {
namespace {

/// Calls visitor.operator()<T>() for a storage of numbers.
template <typename Visitor>
VectorPtr visit_number(Storage storage, Visitor&& visitor) {
  if (storage == Storage::kFloat) return visitor.template operator()<float>();
  if (storage == Storage::kDouble) return visitor.template operator()<double>();
  return visit_integer_storage(storage, visitor);
}

/// Multiplies by 10 to the power of `shift`.
std::optional<int128_t> rescale(int128_t value, int shift) {
  if (shift < 0) return divide_rounding(value, kPowersOfTen[-shift], Rounding::kHalfAway);
  if (shift > 0 && __builtin_mul_overflow(value, kPowersOfTen[shift], &value)) return std::nullopt;
  return value;
}

/// The values of a flat vector of Wide, which all fit `to`.
template <typename Wide>
VectorPtr truncate_to(const Vector& wide, const Type& to, MemoryPool& pool) {
  const MutableVectorPtr result = visit_width(
      storage_width(to.storage()), [&]<typename T>() { return convert_all<Wide, T>(wide, to, pool, std::identity()); });
  result->set_bounds(wide.bounds());
  return result;
}

MutableVectorPtr rescale_lanes(const Vector& lanes, int shift, const Type& type, MemoryPool& pool) {
  if (shift == 0) return lanes.share_as(type);
  const size_t size = lanes.size();
  MutableVectorPtr result = Vector::flat(type, size, pool);
  result->set_validity(lanes.validity_buffer());
  const auto factor = static_cast<int64_t>(kPowersOfTen[std::abs(shift)]);
  const auto* values = lanes.values<int64_t>();
  auto* out = result->mutable_values<int64_t>();
  if (shift > 0) {
    compute_unchecked(Operation::kMultiply, Storage::kInt64, {values}, {&factor, true}, size, out);
  } else {
    divide_rounding(values, size, factor, Rounding::kHalfAway, out);
  }
  return result;
}

/// Lanes of unscaled values within `range`, which `to` holds, as that type.
VectorPtr finish_lanes(const MutableVectorPtr& lanes, Bounds range, const Type& to, MemoryPool& pool) {
  lanes->set_bounds(range);
  if (to.storage() == Storage::kInt64 || to.storage() == Storage::kInt128) return finish_int64_result(to, lanes);
  if (to.storage() == Storage::kUInt64) {
    const MutableVectorPtr same = Vector::flat(to, lanes->size(), lanes->values_buffer(), lanes->validity_buffer());
    same->set_bounds(range);
    return same;
  }
  return truncate_to<int64_t>(*lanes, to, pool);
}

Type lane_type(const Type& to) { return to.storage() == Storage::kInt64 ? to : Type(TypeId::kBigInt); }

/// Null unless the bounds show that every value converts within 64 bits.
VectorPtr cast_exact_unchecked(const VectorPtr& vector, const Type& to, MemoryPool& pool) {
  const int shift = to.scale() - vector->type().scale();
  if (std::abs(shift) > kMaxInt64Digits) return nullptr;
  const std::optional<Bounds> bounds = vector->type() == TypeId::kBoolean ? Bounds{0, 1} : measure_bounds(vector);
  if (!bounds) return nullptr;
  const ExactRange range{*rescale(bounds->min, shift), *rescale(bounds->max, shift)};
  if (!kInt64Range.contains(range) || !exact_range(to).contains(range)) return nullptr;

  return finish_lanes(rescale_lanes(*as_int64(vector, pool), shift, lane_type(to), pool),
                      {static_cast<int64_t>(range.min), static_cast<int64_t>(range.max)}, to, pool);
}

/// Null unless every value, rounded, is well within what `to` holds and what a DOUBLE holds exactly.
template <typename T, typename Round>
VectorPtr cast_float_unchecked(const Vector& flat, const Type& to, MemoryPool& pool, Round round) {
  // Adding it leaves the nearest integer in the low bits, and a float without a place there changes the high ones.
  constexpr double kShift = 0x1.8p52;
  const size_t size = flat.size();
  const MutableVectorPtr lanes = Vector::flat(lane_type(to), size, pool);
  const T* __restrict values = flat.values<T>();
  auto* __restrict out = lanes->mutable_values<uint64_t>();
  uint64_t magnitudes = 0;
  uint64_t signs = 0;
  for (size_t row = 0; row < size; ++row) {
    out[row] = std::bit_cast<uint64_t>(round(values[row]) + kShift) - std::bit_cast<uint64_t>(kShift);
    magnitudes |= out[row] ^ (0 - (out[row] >> 63));
    signs |= out[row];
  }
  if (magnitudes >= uint64_t{1} << 50) return nullptr;
  const int64_t max = (int64_t{1} << std::bit_width(magnitudes)) - 1;
  const Bounds bounds{signs >> 63 != 0 ? ~max : 0, max};
  if (!exact_range(to).contains(ExactRange{bounds.min, bounds.max})) return nullptr;
  lanes->set_validity(flat.validity_buffer());
  return finish_lanes(lanes, bounds, to, pool);
}

/// Converts through 128 bits. `convert` takes a From and returns std::optional<int128_t>.
template <typename From, typename Convert>
VectorPtr cast_to_exact(const Vector& flat, const Type& to, const CastContext& context, Convert convert) {
  const ExactRange range = exact_range(to);
  const VectorPtr wide =
      cast_rows<From, int128_t>(flat, TypeId::kHugeInt, {context.pool, context.zone}, [&](From value) {
        const std::optional<int128_t> result = convert(value);
        return result && range.contains(*result) ? result : std::nullopt;
      });
  if (context.errors != nullptr && wide->validity() != flat.validity()) {
    bits::for_each<false>(wide->validity(), flat.size(), [&](size_t row) {
      if (!flat.is_null(row)) report_failure(flat, row, to, context);
    });
  }
  return truncate_to<int128_t>(*wide, to, context.pool);
}

VectorPtr cast_exact(const VectorPtr& vector, const Type& to, const CastContext& context) {
  if (VectorPtr result = cast_exact_unchecked(vector, to, context.pool)) return result;
  const VectorPtr flat = flatten(vector, context.pool);
  const int shift = to.scale() - flat->type().scale();
  return visit_integer_storage(flat->type().storage(), [&]<typename T>() {
    return cast_to_exact<T>(*flat, to, context, [&](T value) {
      const bool is_too_large = std::is_same_v<T, uint128_t> && static_cast<int128_t>(value) < 0;
      return is_too_large ? std::nullopt : rescale(static_cast<int128_t>(value), shift);
    });
  });
}

/// Integers round half to even, and decimals half away from zero.
template <typename T>
VectorPtr cast_float_to_exact(const Vector& flat, const Type& to, const CastContext& context) {
  if (to == TypeId::kUHugeInt) {
    return cast_rows<T, uint128_t>(flat, to, context, [](double value) -> std::optional<uint128_t> {
      const double rounded = std::nearbyint(value);
      return rounded >= 0 && rounded < 0x1p128 ? std::optional(static_cast<uint128_t>(rounded)) : std::nullopt;
    });
  }
  const bool is_decimal = to == TypeId::kDecimal;
  const auto factor = static_cast<double>(kPowersOfTen[to.scale()]);
  VectorPtr quick = is_decimal ? cast_float_unchecked<T>(flat, to, context.pool,
                                                         [=](double value) { return std::round(value * factor); })
                               : cast_float_unchecked<T>(flat, to, context.pool, [](double value) { return value; });
  if (quick) return quick;
  return cast_to_exact<T>(flat, to, context, [=](double value) -> std::optional<int128_t> {
    const double rounded = is_decimal ? std::round(value * factor) : std::nearbyint(value);
    if (std::fabs(rounded) < 0x1p63) return static_cast<int64_t>(rounded);
    return rounded >= -0x1p127 && rounded < 0x1p127 ? std::optional(static_cast<int128_t>(rounded)) : std::nullopt;
  });
}

/// Beyond this, integers are no longer all doubles.
constexpr ExactRange kExactInDouble{-(int128_t{1} << 53), int128_t{1} << 53};

template <typename T>
double decimal_to_double(T unscaled, int scale) {
  const auto divisor = static_cast<T>(kPowersOfTen[scale]);
  if (kExactInDouble.contains(unscaled)) return static_cast<double>(unscaled) / static_cast<double>(divisor);
  const T whole = unscaled / divisor;
  return static_cast<double>(whole) + static_cast<double>(unscaled % divisor) / static_cast<double>(divisor);
}

/// Null unless one division for each row gives the nearest double.
VectorPtr cast_lanes_to_double(const VectorPtr& vector, MemoryPool& pool) {
  const int scale = vector->type().scale();
  if (scale > 0) {
    const std::optional<Bounds> bounds = measure_bounds(vector);
    if (!bounds || !kExactInDouble.contains(ExactRange{bounds->min, bounds->max})) return nullptr;
  }
  const VectorPtr lanes = as_int64(vector, pool);
  if (!lanes) return nullptr;
  const MutableVectorPtr result = Vector::flat(TypeId::kDouble, lanes->size(), pool);
  divide_as_doubles(lanes->values<int64_t>(), lanes->size(), static_cast<double>(kPowersOfTen[scale]),
                    result->mutable_values<double>());
  result->set_validity(lanes->validity_buffer());
  return result;
}

/// The 64-bit lanes of a narrow vector, or else the vector, which is flat.
const Vector& stored_values(const VectorPtr& vector) { return vector->is_flat() ? *vector : *vector->base(); }

VectorPtr cast_double_to_float(const Vector& flat, const CastContext& context) {
  const auto overflows = [](double value) -> bool {
    return std::isfinite(value) && std::isinf(static_cast<float>(value));
  };
  const double* values = flat.values<double>();
  unsigned any_overflows = 0;
  for (size_t row = 0, size = flat.size(); row < size; ++row) any_overflows |= overflows(values[row]) ? 1 : 0;
  if (any_overflows == 0) return convert_all<double, float>(flat, TypeId::kFloat, context.pool, std::identity());
  return cast_rows<double, float>(flat, TypeId::kFloat, context,
                                  [&](double value) { return overflows(value) ? std::nullopt : std::optional(value); });
}

/// From anything but a DOUBLE.
template <typename To>
VectorPtr cast_to_float(const VectorPtr& vector, const Type& to, MemoryPool& pool) {
  const int scale = vector->type().scale();
  const bool takes_lanes = scale > 0 || (to == TypeId::kDouble && storage_width(vector->type().storage()) >= 8);
  if (VectorPtr doubles = takes_lanes ? cast_lanes_to_double(vector, pool) : nullptr)
    return to == TypeId::kDouble ? doubles : convert_all<double, To>(*doubles, to, pool, std::identity());
  const VectorPtr flat = scale > 0 ? flatten(vector, pool) : vector;
  const Vector& stored = stored_values(flat);
  return visit_number(stored.type().storage(), [&]<typename From>() -> VectorPtr {
    return convert_all<From, To>(stored, to, pool, [=](From value) {
      if constexpr (std::is_same_v<From, int64_t> || std::is_same_v<From, int128_t>) {
        if (scale > 0) return static_cast<To>(decimal_to_double(value, scale));
        if (value == static_cast<int64_t>(value)) return static_cast<To>(static_cast<int64_t>(value));
      } else if constexpr (std::is_same_v<From, uint128_t>) {
        return static_cast<To>(std::min<double>(static_cast<double>(value), std::numeric_limits<To>::max()));
      }
      return static_cast<To>(value);
    });
  });
}

VectorPtr cast_to_boolean(const Vector& flat, MemoryPool& pool) {
  return visit_number(flat.type().storage(), [&]<typename T>() -> VectorPtr {
    const auto result = convert_all<T, uint8_t>(flat, TypeId::kBoolean, pool, [](T value) { return value != 0; });
    result->set_bounds(Bounds{0, 1});
    return result;
  });
}

}  // namespace

VectorPtr cast_number(const VectorPtr& vector, const Type& to, const CastContext& context) {
  const Type& from = vector->type();
  if (to == TypeId::kBoolean) return cast_to_boolean(stored_values(vector), context.pool);
  if (to == TypeId::kDouble) return cast_to_float<double>(vector, to, context.pool);
  if (to == TypeId::kFloat) {
    return from == TypeId::kDouble ? cast_double_to_float(*vector, context)
                                   : cast_to_float<float>(vector, to, context.pool);
  }
  if (from == TypeId::kFloat) return cast_float_to_exact<float>(*vector, to, context);
  if (from == TypeId::kDouble) return cast_float_to_exact<double>(*vector, to, context);
  return cast_exact(vector, to, context);
}

}  // namespace quern::casts
