#include "quern/functions/aggregate/sum_kernels.h"

#include <algorithm>

#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/functions/aggregate/sum_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::aggregates::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
T sum_block(const T* values, size_t count) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  auto sum0 = hn::Zero(d);
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  size_t row = 0;
  for (; row + 4 * lanes <= count; row += 4 * lanes) {
    sum0 = hn::Add(sum0, hn::LoadU(d, values + row));
    sum1 = hn::Add(sum1, hn::LoadU(d, values + row + lanes));
    sum2 = hn::Add(sum2, hn::LoadU(d, values + row + 2 * lanes));
    sum3 = hn::Add(sum3, hn::LoadU(d, values + row + 3 * lanes));
  }
  T rest = 0;
  for (; row < count; ++row) rest += values[row];
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3)))) + rest;
}

int64_t sum_integers(const int64_t* values, size_t count) { return sum_block(values, count); }

double sum_doubles(const double* values, size_t count) {
  constexpr size_t kBlock = 256;
  if (count <= kBlock) return sum_block(values, count);
  const size_t half = (count / kBlock + 1) / 2 * kBlock;
  return sum_doubles(values, half) + sum_doubles(values + half, count - half);
}

/// Adds to sums[first], and the three after it.
template <typename T>
void add_four_groups(const T* values, const uint32_t* ids, size_t count, uint64_t first, T* sums) {
  const hn::ScalableTag<T> d;
  const hn::Rebind<uint64_t, decltype(d)> wide;
  const hn::Rebind<uint32_t, decltype(d)> narrow;
  const size_t lanes = hn::Lanes(d);
  auto sum0 = hn::Zero(d);
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  for (size_t row = 0; row < count; row += lanes) {
    const auto groups = hn::PromoteTo(wide, hn::LoadU(narrow, ids + row));
    const auto terms = hn::LoadU(d, values + row);
    sum0 = hn::IfThenElse(hn::RebindMask(d, hn::Eq(groups, hn::Set(wide, first))), hn::Add(sum0, terms), sum0);
    sum1 = hn::IfThenElse(hn::RebindMask(d, hn::Eq(groups, hn::Set(wide, first + 1))), hn::Add(sum1, terms), sum1);
    sum2 = hn::IfThenElse(hn::RebindMask(d, hn::Eq(groups, hn::Set(wide, first + 2))), hn::Add(sum2, terms), sum2);
    sum3 = hn::IfThenElse(hn::RebindMask(d, hn::Eq(groups, hn::Set(wide, first + 3))), hn::Add(sum3, terms), sum3);
  }
  sums[first] += hn::GetLane(hn::SumOfLanes(d, sum0));
  sums[first + 1] += hn::GetLane(hn::SumOfLanes(d, sum1));
  sums[first + 2] += hn::GetLane(hn::SumOfLanes(d, sum2));
  sums[first + 3] += hn::GetLane(hn::SumOfLanes(d, sum3));
}

template <typename T>
void sum_groups(const T* values, const uint32_t* ids, size_t count, size_t num_groups, T* sums) {
  const size_t whole = count - count % hn::Lanes(hn::ScalableTag<T>());
  std::fill_n(sums, kMaxLaneGroups, T{0});
  for (size_t first = 0; first < num_groups; first += 4) add_four_groups(values, ids, whole, first, sums);
  for (size_t row = whole; row < count; ++row) sums[ids[row]] += values[row];
}

void sum_integer_groups(const int64_t* values, const uint32_t* ids, size_t count, size_t num_groups, int64_t* sums) {
  sum_groups(values, ids, count, num_groups, sums);
}

void sum_double_groups(const double* values, const uint32_t* ids, size_t count, size_t num_groups, double* sums) {
  sum_groups(values, ids, count, num_groups, sums);
}

/// Calls step(deviations) for each vector of rows. deviations(values, origin) loads those, with zero past the end.
template <typename Step>
HWY_INLINE void for_each_vector(size_t count, const Step& step) {
  const hn::ScalableTag<double> d;
  size_t row = 0;
  const auto whole = [&](const double* values, double origin)
                         HWY_ATTR { return hn::Sub(hn::LoadU(d, values + row), hn::Set(d, origin)); };
  for (; row + hn::Lanes(d) <= count; row += hn::Lanes(d)) step(whole);
  if (row == count) return;
  step([&](const double* values, double origin)
           HWY_ATTR { return hn::IfThenElseZero(hn::FirstN(d, count - row), whole(values, origin)); });
}

void add_power_sums_kernel(const double* values, size_t count, double origin, size_t num_powers, double* sums) {
  const hn::ScalableTag<double> d;
  auto firsts = hn::Zero(d);
  auto seconds = firsts;
  auto thirds = firsts;
  auto fourths = firsts;
  for_each_vector(count, [&](auto deviations) HWY_ATTR {
    const auto first = deviations(values, origin);
    const auto second = hn::Mul(first, first);
    firsts = hn::Add(firsts, first);
    seconds = hn::Add(seconds, second);
    if (num_powers <= 2) return;
    thirds = hn::Add(thirds, hn::Mul(second, first));
    fourths = hn::Add(fourths, hn::Mul(second, second));
  });
  const auto total = [d](auto lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d, lanes)); };
  const double totals[] = {total(firsts), total(seconds), total(thirds), total(fourths)};
  for (size_t power = 0; power < num_powers; ++power) sums[power] += totals[power];
}

double sum_of_products_kernel(const double* left, const double* right, size_t count, double left_origin,
                              double right_origin) {
  const hn::ScalableTag<double> d;
  auto sums = hn::Zero(d);
  for_each_vector(count, [&](auto deviations) HWY_ATTR {
    sums = hn::Add(sums, hn::Mul(deviations(left, left_origin), deviations(right, right_origin)));
  });
  return hn::GetLane(hn::SumOfLanes(d, sums));
}

}  // namespace quern::aggregates::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::aggregates {

QUERN_SIMD_EXPORT(sum_integers);
QUERN_SIMD_EXPORT(sum_doubles);
QUERN_SIMD_EXPORT(sum_integer_groups);
QUERN_SIMD_EXPORT(sum_double_groups);
QUERN_SIMD_EXPORT(add_power_sums_kernel);
QUERN_SIMD_EXPORT(sum_of_products_kernel);

int64_t sum_of(const int64_t* values, size_t count) { return QUERN_SIMD_DISPATCH(sum_integers)(values, count); }
double sum_of(const double* values, size_t count) { return QUERN_SIMD_DISPATCH(sum_doubles)(values, count); }

void sum_by_group(const int64_t* values, const uint32_t* ids, size_t count, size_t num_groups, int64_t* sums) {
  QUERN_SIMD_DISPATCH(sum_integer_groups)(values, ids, count, num_groups, sums);
}

void sum_by_group(const double* values, const uint32_t* ids, size_t count, size_t num_groups, double* sums) {
  QUERN_SIMD_DISPATCH(sum_double_groups)(values, ids, count, num_groups, sums);
}

void add_power_sums(const double* values, size_t count, double origin, size_t num_powers, double* sums) {
  QUERN_SIMD_DISPATCH(add_power_sums_kernel)(values, count, origin, num_powers, sums);
}

double sum_of_products(const double* left, const double* right, size_t count, double left_origin, double right_origin) {
  return QUERN_SIMD_DISPATCH(sum_of_products_kernel)(left, right, count, left_origin, right_origin);
}

}  // namespace quern::aggregates
#endif
