#include "quern/functions/aggregate/sum_kernels.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "support/simd_targets.h"

namespace quern::aggregates {
namespace {

/// Whole numbers, whose sums are exact in any order.
template <typename T>
void check_against_plain_loops() {
  std::mt19937 random(1);
  for (size_t count = 0; count < 1200; count += 1 + count / 8) {
    const size_t num_groups = 1 + random() % kMaxLaneGroups;
    std::vector<T> values(count);
    std::vector<uint32_t> ids(count);
    std::array<T, kMaxLaneGroups> expected{};
    for (size_t row = 0; row < count; ++row) {
      values[row] = static_cast<int32_t>(random());
      ids[row] = random() % num_groups;
      expected[ids[row]] += values[row];
    }
    std::array<T, kMaxLaneGroups> sums{};
    sum_by_group(values.data(), ids.data(), count, num_groups, sums.data());
    EXPECT_EQ(sums, expected) << count;
    EXPECT_EQ(sum_of(values.data(), count), std::accumulate(values.begin(), values.end(), T{0})) << count;
  }
}

TEST(SumKernels, MatchPlainLoops) {
  test::for_each_simd_target([] {
    check_against_plain_loops<int64_t>();
    check_against_plain_loops<double>();
  });
}

TEST(SumKernels, SumsOfDeviationsMatchPlainLoops) {
  constexpr size_t kPadding = 8;
  test::for_each_simd_target([] {
    std::mt19937 random(2);
    for (size_t count = 0; count < 100; ++count) {
      std::vector<double> left(count + kPadding, NAN);
      std::vector<double> right = left;
      std::array<double, 4> expected{1, 2, 3, 4};
      std::array<double, 4> sums = expected;
      double products = 0;
      for (size_t row = 0; row < count; ++row) {
        left[row] = static_cast<double>(random() % 1000);
        right[row] = static_cast<double>(random() % 1000);
        double power = 1;
        for (double& sum : expected) sum += power *= left[row] - 500;
        products += (left[row] - 500) * (right[row] - 7);
      }
      add_power_sums(left.data(), count, 500, sums.size(), sums.data());
      EXPECT_EQ(sums, expected) << count;
      EXPECT_EQ(sum_of_products(left.data(), right.data(), count, 500, 7), products) << count;
    }
  });
}

TEST(SumKernels, ErrorOfALongFloatSumStaysSmall) {
  const std::vector<double> tenths(1'000'000, 0.1);
  test::for_each_simd_target([&] { EXPECT_NEAR(sum_of(tenths.data(), tenths.size()), 100'000, 1e-9); });
}

}  // namespace
}  // namespace quern::aggregates
