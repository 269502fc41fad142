// exec/hash/group_kernels.h: SIMD steps of a group table. Arrays are padded as a Buffer is.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::group_kernels {

/// Numbers the runs of equal keys from `first_id` on, and writes the last row of each. Returns how many there are, or
/// zero if a key is below the one before it. Requires at least one row.
size_t number_runs(const int64_t* keys, size_t num_rows, uint32_t first_id, uint32_t* ids, uint32_t* last_rows);

/// Sets counts[group] for each of the groups, to one of which every row belongs.
void count_ids(const uint32_t* ids, size_t num_rows, size_t num_groups, uint32_t* counts);
inline constexpr size_t kMaxCountedGroups = 32;

}  // namespace quern::group_kernels
