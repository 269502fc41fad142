#include "quern/expr/arithmetic_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "quern/base/simd.h"
#include "quern/vector/calendar.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/expr/arithmetic_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::HWY_NAMESPACE {
namespace {

// These are plain loops, which the compiler vectorizes for each target: Highway 1.0.3 lacks most integer products.

template <typename T, Operation kOperation>
HWY_INLINE T compute(T left, T right) {
  using Wide = std::common_type_t<T, unsigned>;  // Small integers must not be promoted to a signed type.
  if constexpr (kOperation == Operation::kAdd) return static_cast<T>(Wide{left} + right);
  if constexpr (kOperation == Operation::kSubtract) return static_cast<T>(Wide{left} - right);
  if constexpr (kOperation == Operation::kMultiply) return static_cast<T>(Wide{left} * right);
  if constexpr (kOperation == Operation::kDivide) {
    using Real = std::conditional_t<std::is_floating_point_v<T>, T, double>;
    return static_cast<T>(static_cast<Real>(left) / static_cast<Real>(right));
  }
}

template <typename T, Operation kOperation>
void loop(Lanes left_lanes, Lanes right_lanes, size_t size, void* output) {
  const T* __restrict left = static_cast<const T*>(left_lanes.values);
  const T* __restrict right = static_cast<const T*>(right_lanes.values);
  T* __restrict out = static_cast<T*>(output);
  if (left_lanes.is_constant) {
    const T constant = *left;
    for (size_t i = 0; i < size; ++i) out[i] = compute<T, kOperation>(constant, right[i]);
  } else if (right_lanes.is_constant) {
    const T constant = *right;
    for (size_t i = 0; i < size; ++i) out[i] = compute<T, kOperation>(left[i], constant);
  } else {
    for (size_t i = 0; i < size; ++i) out[i] = compute<T, kOperation>(left[i], right[i]);
  }
}

template <typename T>
void loop_for(Operation operation, Lanes left, Lanes right, size_t size, void* out) {
  if (operation == Operation::kAdd) return loop<T, Operation::kAdd>(left, right, size, out);
  if (operation == Operation::kSubtract) return loop<T, Operation::kSubtract>(left, right, size, out);
  if (operation == Operation::kMultiply) return loop<T, Operation::kMultiply>(left, right, size, out);
  if constexpr (std::is_floating_point_v<T>) loop<T, Operation::kDivide>(left, right, size, out);
}

void compute_kernel(Operation operation, Storage storage, Lanes left, Lanes right, size_t size, void* out) {
  if (storage == Storage::kDouble) return loop_for<double>(operation, left, right, size, out);
  if (storage == Storage::kFloat) return loop_for<float>(operation, left, right, size, out);
  if (operation == Operation::kDivide) {
    return (storage == Storage::kInt32 ? loop<int32_t, Operation::kDivide>
                                       : loop<int64_t, Operation::kDivide>)(left, right, size, out);
  }
  visit_width(storage_width(storage), [&]<typename T>() {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) loop_for<T>(operation, left, right, size, out);
  });
}

void divide_kernel(const int64_t* __restrict values, size_t size, double divisor, double* __restrict out) {
  if (divisor == 1) {
    for (size_t i = 0; i < size; ++i) out[i] = static_cast<double>(values[i]);
  } else {
    for (size_t i = 0; i < size; ++i) out[i] = static_cast<double>(values[i]) / divisor;
  }
}

/// SIMD has no integer division, and AVX2 neither multiplies 64-bit integers nor converts them. So this works in
/// doubles. A product comes near the quotient, and leaves an exact rest. With a half added, a second product of that
/// errs too little to change the whole number.
class Divider {
 public:
  static constexpr int64_t kLargestUnit = int64_t{1} << 49;

  explicit Divider(int64_t unit)
      : unit_(static_cast<double>(unit)),
        shift_(unit < 1 << kSpareBits ? kSpareBits : 0),
        step_(static_cast<double>(unit << shift_)),
        per_step_(1 / step_),
        per_unit_(1 / unit_) {}

  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  /// Of value + bias, rounded down. Requires 0 <= bias < unit.
  HWY_INLINE Result operator()(int64_t value, double bias) const {
    const double high = std::bit_cast<double>(static_cast<uint64_t>(value) >> 32 ^ kHighBits) - (0x1p84 + 0x1p63);
    const double low = std::bit_cast<double>((value & UINT32_MAX) | std::bit_cast<int64_t>(0x1p52)) - 0x1p52;
    const double near = std::fma(high, per_step_, kWhole);
    const double rest = std::fma(kWhole - near, step_, high) + (low + bias);
    const double more = std::floor((rest + 0.5) * per_unit_);
    return {static_cast<int64_t>((whole(near) << shift_) + whole(more + kWhole)),
            static_cast<int64_t>(whole(std::fma(-more, unit_, rest) + kWhole))};
  }

 private:
  /// Adding this rounds a number below 2^51, and leaves it in the low bits.
  static constexpr double kWhole = 0x1.8p52;
  /// Without so many of its low bits, any quotient is that small.
  static constexpr int kSpareBits = 13;
  static constexpr auto kHighBits = std::bit_cast<uint64_t>(0x1p84 + 0x1p63);

  HWY_INLINE static uint64_t whole(double sum) {
    return std::bit_cast<uint64_t>(sum) - std::bit_cast<uint64_t>(kWhole);
  }

  double unit_;
  int64_t shift_;
  double step_;
  double per_step_;
  double per_unit_;
};

void round_kernel(const int64_t* __restrict values, size_t size, int64_t unit, Rounding rounding,
                  int64_t* __restrict out) {
  using enum Rounding;
  if (unit == 1) return static_cast<void>(std::copy_n(values, size, out));
  if (unit > Divider::kLargestUnit || rounding == kHalfEven) {
    for (size_t i = 0; i < size; ++i) out[i] = divide_rounding(values[i], unit, rounding);
    return;
  }
  // What to add before rounding down.
  const int64_t if_positive = rounding == kHalfAway ? unit / 2 : rounding == kUp ? unit - 1 : 0;
  const int64_t if_negative = rounding == kHalfAway ? (unit - 1) / 2 : rounding == kDown ? 0 : unit - 1;
  // A choice between the two would be made among integers, and converted for each value.
  const auto bias = static_cast<double>(if_positive);
  const double other_bias = static_cast<double>(if_negative - if_positive) + bias;
  const Divider divide(unit);
  for (size_t i = 0; i < size; ++i) out[i] = divide(values[i], values[i] < 0 ? other_bias : bias).quotient;
}

void remainder_kernel(const int64_t* __restrict values, size_t size, int64_t unit, int64_t* __restrict out) {
  if (unit > Divider::kLargestUnit) {
    for (size_t i = 0; i < size; ++i) out[i] = floor_mod(values[i], unit);
    return;
  }
  const Divider divide(unit);
  for (size_t i = 0; i < size; ++i) out[i] = divide(values[i], 0).remainder;
}

}  // namespace
}  // namespace quern::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern {

QUERN_SIMD_EXPORT(compute_kernel);
QUERN_SIMD_EXPORT(divide_kernel);
QUERN_SIMD_EXPORT(round_kernel);
QUERN_SIMD_EXPORT(remainder_kernel);

void compute_unchecked(Operation operation, Storage storage, Lanes left, Lanes right, size_t size, void* out) {
  QUERN_CHECK(!left.is_constant || !right.is_constant || size == 1);
  QUERN_SIMD_DISPATCH(compute_kernel)(operation, storage, left, right, size, out);
}

void divide_as_doubles(const int64_t* values, size_t size, double divisor, double* out) {
  QUERN_SIMD_DISPATCH(divide_kernel)(values, size, divisor, out);
}

void divide_rounding(const int64_t* values, size_t size, int64_t unit, Rounding rounding, int64_t* out) {
  QUERN_SIMD_DISPATCH(round_kernel)(values, size, unit, rounding, out);
}

void floor_remainders(const int64_t* values, size_t size, int64_t unit, int64_t* out) {
  QUERN_SIMD_DISPATCH(remainder_kernel)(values, size, unit, out);
}

}  // namespace quern
#endif
