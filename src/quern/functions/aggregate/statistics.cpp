// Variance, higher moments, correlation and linear regression.
//
// Sums of powers are taken about the first value. That keeps the digits that sums about zero would cancel, and costs no
// division for each row.
#include <array>
#include <cmath>

#include "quern/functions/aggregate/one_state.h"
#include "quern/functions/aggregate/sum_kernels.h"

namespace quern::aggregates {
namespace {

using Result = std::optional<double>;

template <size_t kOrder>
struct Moments {
  using Sums = std::array<double, kOrder + 1>;

  double origin = 0;
  Sums sums{};  // Of (x - origin) to the power of the index.

  void add(double x) {
    if (sums[0] == 0) origin = x;
    double power = 1;
    for (double& sum : sums) sum += std::exchange(power, power * (x - origin));
  }
  void add_run(size_t size, const double* x) {
    if (count() == 0) origin = x[0];
    sums[0] += static_cast<double>(size);
    add_power_sums(x, size, origin, kOrder, &sums[1]);
  }
  void merge(const Moments& later) {
    if (later.count() == 0) return;
    if (count() == 0) origin = later.origin;
    const Sums moved = later.moved_by(later.origin - origin);
    for (size_t power = 0; power <= kOrder; ++power) sums[power] += moved[power];
  }

  /// The sums if each term were `distance` greater, by the binomial theorem.
  Sums moved_by(double distance) const {
    Sums moved = sums;
    for (size_t round = 1; round <= kOrder; ++round) {
      for (size_t power = kOrder; power >= round; --power) moved[power] += distance * moved[power - 1];
    }
    return moved;
  }
  double count() const { return sums[0]; }
  double mean() const { return origin + sums[1] / count(); }
  double central(size_t power) const { return moved_by(-sums[1] / count())[power]; }
  double squares() const {
    if (std::isinf(sums[2]) && std::isfinite(origin) && std::isfinite(sums[1])) return sums[2];
    return std::max(sums[2] - sums[1] * (sums[1] / count()), 0.0);
  }
};

using Spread = Moments<2>;
using Shape = Moments<4>;

struct Pairs {
  Spread y;
  Spread x;
  double products = 0;

  void add(double y_value, double x_value) {
    y.add(y_value);
    x.add(x_value);
    products += (y_value - y.origin) * (x_value - x.origin);
  }
  void add_run(size_t size, const double* y_values, const double* x_values) {
    y.add_run(size, y_values);
    x.add_run(size, x_values);
    products += sum_of_products(y_values, x_values, size, y.origin, x.origin);
  }
  void merge(const Pairs& later) {
    if (later.count() == 0) return;
    y.merge(later.y);
    x.merge(later.x);
    const double y_distance = later.y.origin - y.origin;
    const double x_distance = later.x.origin - x.origin;
    products +=
        later.products + y_distance * later.x.sums[1] + x_distance * (later.y.sums[1] + y_distance * later.count());
  }

  double count() const { return x.count(); }
  double central_products() const { return products - y.sums[1] * (x.sums[1] / count()); }
  double slope() const { return x.squares() == 0 ? NAN : central_products() / x.squares(); }
  double correlation() const {
    if (x.squares() == 0 || y.squares() == 0) return NAN;
    const double product = x.squares() * y.squares();
    const double scale = std::isnormal(product) ? std::sqrt(product) : std::sqrt(x.squares()) * std::sqrt(y.squares());
    return std::clamp(central_products() / scale, -1.0, 1.0);
  }
};

/// For those that need no products.
struct PairTotals {
  double y = 0;
  double x = 0;
  uint64_t num_pairs = 0;

  void add(double y_value, double x_value) { merge({y_value, x_value, 1}); }
  void add_run(size_t size, const double* y_values, const double* x_values) {
    merge({sum_of(y_values, size), sum_of(x_values, size), size});
  }
  void merge(const PairTotals& later) { *this = {y + later.y, x + later.x, num_pairs + later.num_pairs}; }
  double count() const { return static_cast<double>(num_pairs); }
};

/// `value`, if the state has at least that many rows.
template <typename State>
Result from_rows(const State& state, int min_count, double value) {
  return state.count() >= min_count ? Result(value) : std::nullopt;
}

Result sample_variance(const Spread& state) { return from_rows(state, 2, state.squares() / (state.count() - 1)); }
Result population_variance(const Spread& state) { return from_rows(state, 1, state.squares() / state.count()); }
Result root(Result variance) { return variance ? Result(std::sqrt(*variance)) : std::nullopt; }

Result skewness(const Shape& state) {
  const double n = state.count();
  if (state.squares() == 0) return std::nullopt;
  const double variance = state.squares() / n;
  return from_rows(state, 3,
                   std::sqrt(n * (n - 1)) / (n - 2) * (state.central(3) / n) / (variance * std::sqrt(variance)));
}

Result population_kurtosis(const Shape& state) {
  if (state.squares() == 0) return std::nullopt;
  return from_rows(state, 2, state.count() * state.central(4) / (state.squares() * state.squares()) - 3);
}

Result sample_kurtosis(const Shape& state) {
  const double n = state.count();
  const Result excess = population_kurtosis(state);
  return excess ? from_rows(state, 4, (n - 1) * ((n + 1) * *excess + 6) / ((n - 2) * (n - 3))) : std::nullopt;
}

Result intercept(const Pairs& state) {
  return state.x.squares() == 0 ? std::nullopt : from_rows(state, 1, state.y.mean() - state.slope() * state.x.mean());
}

Result determination(const Pairs& state) {
  if (state.x.squares() == 0) return std::nullopt;
  return from_rows(state, 1, state.y.squares() == 0 ? 1 : state.correlation() * state.correlation());
}

std::optional<uint32_t> pair_count(const PairTotals& state) {
  if (state.count() > UINT32_MAX) fail(ErrorCode::kOutOfRange, "regr_count is past the range of UINTEGER");
  return static_cast<uint32_t>(state.count());
}

template <typename State>
void add(FunctionRegistry& registry, std::string_view name, const FunctionDoc& doc, Result (*finish)(const State&)) {
  registry.add_aggregate(name, doc,
                         of_doubles(std::is_same_v<State, Pairs> || std::is_same_v<State, PairTotals> ? 2 : 1,
                                    TypeId::kDouble, one_state(TypeId::kDouble, finish)));
}

void register_moments(FunctionRegistry& registry) {
  add<Spread>(registry, "var_samp", {"The variance of a sample.", "var_samp(x) FROM range(3) t(x)", "1.0"},
              sample_variance);
  registry.add_alias("variance", "var_samp");
  add<Spread>(registry, "var_pop", {"The variance of a population.", "var_pop(x) FROM range(2) t(x)", "0.25"},
              population_variance);
  add<Spread>(registry, "stddev_samp",
              {"The standard deviation of a sample.", "stddev_samp(x) FROM range(3) t(x)", "1.0"},
              [](const Spread& state) { return root(sample_variance(state)); });
  registry.add_alias("stddev", "stddev_samp");
  add<Spread>(registry, "stddev_pop",
              {"The standard deviation of a population.", "stddev_pop(x) FROM range(2) t(x)", "0.5"},
              [](const Spread& state) { return root(population_variance(state)); });
  add<Spread>(registry, "sem",
              {"stddev_pop over the root of the count: the standard error of the mean.",
               "sem(x % 2) FROM range(4) t(x)", "0.25"},
              [](const Spread& state) { return from_rows(state, 1, std::sqrt(state.squares()) / state.count()); });
  add<Shape>(registry, "skewness", {"The skewness of a sample.", "skewness(x) FROM range(5) t(x)", "0.0"}, skewness);
  add<Shape>(registry, "kurtosis",
             {"The excess kurtosis of a sample, corrected for bias.", "kurtosis(x % 2) FROM range(4) t(x)", "-6.0"},
             sample_kurtosis);
  add<Shape>(registry, "kurtosis_pop",
             {"The excess kurtosis of a population.", "kurtosis_pop(x % 2) FROM range(4) t(x)", "-2.0"},
             population_kurtosis);
}

void register_pairs(FunctionRegistry& registry) {
  add<Pairs>(registry, "corr", {"Pearson's correlation of y and x.", "corr(-x, x) FROM range(3) t(x)", "-1.0"},
             [](const Pairs& state) { return from_rows(state, 1, state.correlation()); });
  add<Pairs>(registry, "covar_samp", {"The covariance of a sample.", "covar_samp(2 * x, x) FROM range(3) t(x)", "2.0"},
             [](const Pairs& state) { return from_rows(state, 2, state.central_products() / (state.count() - 1)); });
  add<Pairs>(registry, "covar_pop",
             {"The covariance of a population.", "covar_pop(2 * x, x) FROM range(2) t(x)", "0.5"},
             [](const Pairs& state) { return from_rows(state, 1, state.central_products() / state.count()); });
  add<Pairs>(registry, "regr_slope",
             {"The slope of the least-squares line of y on x.", "regr_slope(2 * x + 1, x) FROM range(3) t(x)", "2.0"},
             [](const Pairs& state) { return from_rows(state, 1, state.slope()); });
  add<Pairs>(
      registry, "regr_intercept",
      {"The intercept of the least-squares line of y on x.", "regr_intercept(2 * x + 1, x) FROM range(3) t(x)", "1.0"},
      intercept);
  add<Pairs>(
      registry, "regr_r2",
      {"The share of the variance of y that a line on x explains.", "regr_r2(2 * x + 1, x) FROM range(3) t(x)", "1.0"},
      determination);
  add<PairTotals>(
      registry, "regr_avgx",
      {"The mean of x in the pairs (y, x) without a NULL.", "regr_avgx(2 * x, x) FROM range(3) t(x)", "1.0"},
      [](const PairTotals& state) { return from_rows(state, 1, state.x / state.count()); });
  add<PairTotals>(
      registry, "regr_avgy",
      {"The mean of y in the pairs (y, x) without a NULL.", "regr_avgy(2 * x, x) FROM range(3) t(x)", "2.0"},
      [](const PairTotals& state) { return from_rows(state, 1, state.y / state.count()); });
  add<Pairs>(registry, "regr_sxx",
             {"The sum of the squared deviations of x.", "regr_sxx(2 * x, x) FROM range(3) t(x)", "2.0"},
             [](const Pairs& state) { return from_rows(state, 1, state.x.squares()); });
  add<Pairs>(registry, "regr_syy",
             {"The sum of the squared deviations of y.", "regr_syy(2 * x, x) FROM range(3) t(x)", "8.0"},
             [](const Pairs& state) { return from_rows(state, 1, state.y.squares()); });
  add<Pairs>(registry, "regr_sxy",
             {"The sum of the products of the deviations of y and x.", "regr_sxy(2 * x, x) FROM range(3) t(x)", "4.0"},
             [](const Pairs& state) { return from_rows(state, 1, state.central_products()); });
  registry.add_aggregate(
      "regr_count",
      {"The number of pairs without a NULL.", "regr_count(y, x) FROM (VALUES (1, 2), (NULL, 3)) t(y, x)", "1"},
      of_doubles(2, TypeId::kUInteger, one_state(TypeId::kUInteger, pair_count), {.is_zero_when_empty = true}));
}

}  // namespace

void register_statistics(FunctionRegistry& registry) {
  register_moments(registry);
  register_pairs(registry);
}

}  // namespace quern::aggregates
