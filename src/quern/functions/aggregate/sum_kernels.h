// functions/aggregate/sum_kernels.h: sums of one batch in SIMD lanes. Integer sums must not overflow.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::aggregates {

/// Up to this many groups, comparing each row's group in every lane is quicker than adding through memory.
inline constexpr size_t kMaxLaneGroups = 8;

int64_t sum_of(const int64_t* values, size_t count);
/// Pairwise, so its error grows with the logarithm of the count.
double sum_of(const double* values, size_t count);

// These two read into a Buffer's padding.

/// Adds to sums[k] the sum of (values[row] - origin) to the power of k + 1, for each k below `num_powers`, at most 4.
void add_power_sums(const double* values, size_t count, double origin, size_t num_powers, double* sums);
/// The sum of (left[row] - left_origin) * (right[row] - right_origin), added in the same order as those.
double sum_of_products(const double* left, const double* right, size_t count, double left_origin, double right_origin);

/// Sets sums[group] for all of kMaxLaneGroups. Requires ids[row] < num_groups <= kMaxLaneGroups.
void sum_by_group(const int64_t* values, const uint32_t* ids, size_t count, size_t num_groups, int64_t* sums);
void sum_by_group(const double* values, const uint32_t* ids, size_t count, size_t num_groups, double* sums);

}  // namespace quern::aggregates
