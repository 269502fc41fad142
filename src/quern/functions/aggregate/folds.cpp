// Products, bitwise folds, other means, and sums and means of times.
#include <cmath>
#include <limits>
#include <utility>

#include "quern/expr/time_arithmetic.h"
#include "quern/functions/aggregate/one_state.h"
#include "quern/functions/aggregate/sum_kernels.h"

namespace quern::aggregates {
namespace {

struct Product {
  double value = 1;
  uint64_t count = 0;

  void add(double x) { merge({x, 1}); }
  void merge(const Product& later) { *this = {value * later.value, count + later.count}; }
  static std::optional<double> finish(const Product& state) {
    return state.count > 0 ? std::optional(state.value) : std::nullopt;
  }
};

struct WeightedMean {
  double total = 0;
  double weights = 0;
  uint64_t count = 0;

  void add(double x, double weight) { merge({x * weight, weight, 1}); }
  void add_run(size_t size, const double* x, const double* weight) {
    merge({sum_of_products(x, weight, size, 0, 0), sum_of(weight, size), size});
  }
  void merge(const WeightedMean& later) { *this = {total + later.total, weights + later.weights, count + later.count}; }
  static std::optional<double> finish(const WeightedMean& state) {
    return state.count > 0 ? std::optional(state.total / state.weights) : std::nullopt;
  }
};

/// It multiplies for as long as the product stays a normal, positive number, so few values need a logarithm.
struct GeometricMean {
  double product = 1;
  double logarithms = 0;  // Of the values that are not in the product.
  uint64_t count = 0;

  void add(double x) {
    multiply(x);
    ++count;
  }
  void multiply(double x) {
    using Limits = std::numeric_limits<double>;
    const double next = product * x;
    if (next >= Limits::min() && next <= Limits::max()) [[likely]] {
      product = next;
    } else {
      logarithms += std::log(std::exchange(product, 1)) + std::log(x);
    }
  }
  void merge(const GeometricMean& later) {
    multiply(later.product);
    logarithms += later.logarithms;
    count += later.count;
  }
  static std::optional<double> finish(const GeometricMean& state) {
    if (state.count == 0) return std::nullopt;
    return std::exp((state.logarithms + std::log(state.product)) / static_cast<double>(state.count));
  }
};

enum class BitOperator : uint8_t { kAnd, kOr, kXor };

/// All three folds at once, which costs little more than one and a third of the code.
template <typename T>
struct Bits {
  T all = static_cast<T>(~T{0});
  T any = 0;
  T odd = 0;

  void add(T x) { merge({x, x, x}); }
  void merge(const Bits& later) {
    all &= later.all;
    any |= later.any;
    odd ^= later.odd;
  }
  template <BitOperator kOperator>
  static std::optional<T> finish(const Bits& state) {
    if ((state.all & ~state.any) != 0) return std::nullopt;  // Only without values can a bit be in all but in none.
    return kOperator == BitOperator::kAnd ? state.all : kOperator == BitOperator::kOr ? state.any : state.odd;
  }
};

template <BitOperator kOperator>
Bound bind_bits(const CallRequest& request) {
  if (request.args.size() != 1) return {};
  const Type type = request.type(0).is_integer() ? request.type(0) : TypeId::kBigInt;
  AccumulatorMaker make = visit_width(storage_width(type.storage()), [&]<typename T>() {
    return one_state(type, &Bits<T>::template finish<kOperator>);
  });
  return bind_call(request, {request.coerced(0, type)}, type, std::move(make),
                   {.ignores_duplicates = kOperator != BitOperator::kXor});
}

struct IntervalTotal {
  int128_t months = 0;
  int128_t days = 0;
  int128_t micros = 0;
  int128_t count = 0;

  void add(Interval x) { merge({x.months, x.days, x.micros, 1}); }
  void merge(const IntervalTotal& later) {
    *this = {months + later.months, days + later.days, micros + later.micros, count + later.count};
  }
  /// What is left of months goes to days, and of days to the time.
  std::optional<Interval> divided_by(int128_t divisor) const {
    if (count == 0) return std::nullopt;
    const int128_t all_days = days + months % divisor * 30;
    const std::optional<Interval> result =
        checked_interval(months / divisor, all_days / divisor, (micros + all_days % divisor * kMicrosPerDay) / divisor);
    if (!result) fail(ErrorCode::kOutOfRange, "overflow in a sum of intervals");
    return result;
  }
  static std::optional<Interval> sum(const IntervalTotal& state) { return state.divided_by(1); }
  static std::optional<Interval> mean(const IntervalTotal& state) { return state.divided_by(state.count); }
};

struct TimeMean {
  int128_t total = 0;
  int64_t count = 0;
  int32_t has_past = 0;  // Infinities.
  int32_t has_future = 0;

  void add(int64_t ticks) { merge({ticks, 1, ticks <= -kInfiniteTimestamp, ticks >= kInfiniteTimestamp}); }
  void merge(const TimeMean& later) {
    *this = {total + later.total, count + later.count, has_past | later.has_past, has_future | later.has_future};
  }
  static std::optional<int64_t> finish(const TimeMean& state) {
    if (state.count == 0 || (state.has_past & state.has_future) != 0) return std::nullopt;
    if (state.has_past != state.has_future) return (state.has_future - state.has_past) * kInfiniteTimestamp;
    const int128_t half = (state.count - 1) / 2;
    return static_cast<int64_t>((state.total + (state.total < 0 ? -half : half)) / state.count);
  }
};

}  // namespace

Bound bind_interval_sum(const CallRequest& request) {
  return bind_call(request, {request.coerced(0, TypeId::kInterval)}, TypeId::kInterval,
                   one_state(TypeId::kInterval, IntervalTotal::sum));
}

Bound bind_time_average(const CallRequest& request) {
  const Type type = request.type(0) == TypeId::kDate ? TypeId::kTimestamp : request.type(0);
  if (type == TypeId::kInterval) return bind_call(request, request.args, type, one_state(type, IntervalTotal::mean));
  if (!type.is_timestamp() && type != TypeId::kTime) return {};
  return bind_call(request, {request.coerced(0, type)}, type, one_state(type, TimeMean::finish));
}

void register_folds(FunctionRegistry& registry) {
  const Type real = TypeId::kDouble;
  registry.add_aggregate("product", {"The product, as a DOUBLE.", "product(x) FROM range(1, 5) t(x)", "24.0"},
                         of_doubles(1, real, one_state(real, Product::finish)));
  registry.add_aggregate("weighted_avg",
                         {"The mean of the first argument, weighted by the second.",
                          "weighted_avg(x, w) FROM (VALUES (1, 3), (5, 1)) t(x, w)", "2.0"},
                         of_doubles(2, real, one_state(real, WeightedMean::finish)));
  registry.add_alias("wavg", "weighted_avg");
  registry.add_aggregate("geomean", {"The geometric mean.", "round(geomean(x), 6) FROM (VALUES (2), (8)) t(x)", "4.0"},
                         of_doubles(1, real, one_state(real, GeometricMean::finish)));
  registry.add_alias("geometric_mean", "geomean");
  registry.add_aggregate("bit_and",
                         {"The bits that are set in all values.", "bit_and(x) FROM (VALUES (6), (3)) t(x)", "2"},
                         bind_bits<BitOperator::kAnd>);
  registry.add_aggregate("bit_or",
                         {"The bits that are set in any value.", "bit_or(x) FROM (VALUES (6), (3)) t(x)", "7"},
                         bind_bits<BitOperator::kOr>);
  registry.add_aggregate(
      "bit_xor", {"The bits that are set in an odd number of values.", "bit_xor(x) FROM (VALUES (6), (3)) t(x)", "5"},
      bind_bits<BitOperator::kXor>);
}

}  // namespace quern::aggregates
