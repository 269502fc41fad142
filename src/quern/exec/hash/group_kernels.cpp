#include "quern/exec/hash/group_kernels.h"

#include <algorithm>
#include <bit>

#include "quern/base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "quern/exec/hash/group_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quern::group_kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

size_t number_runs_kernel(const int64_t* keys, size_t num_rows, uint32_t first_id, uint32_t* ids, uint32_t* last_rows) {
  const hn::CappedTag<uint32_t, 16> d;
  const hn::CappedTag<int64_t, 8> wide;
  const size_t lanes = hn::Lanes(d);
  const auto lanes_before = hn::Sub(hn::Shl(hn::Set(d, 1), hn::Iota(d, 0)), hn::Set(d, 1));
  size_t num_ended = 0;
  size_t row = 0;
  for (; row + lanes < num_rows; row += lanes) {
    uint64_t ends = 0;
    for (size_t i = 0; i < lanes; i += hn::Lanes(wide)) {
      const auto current = hn::LoadU(wide, keys + row + i);
      const auto next = hn::LoadU(wide, keys + row + i + 1);
      if (!hn::AllFalse(wide, hn::Lt(next, current))) return 0;
      uint8_t bits[8];
      hn::StoreMaskBits(wide, hn::Ne(next, current), bits);
      ends |= uint64_t{bits[0]} << i;
    }
    const auto ended_before = hn::PopulationCount(hn::And(hn::Set(d, static_cast<uint32_t>(ends)), lanes_before));
    hn::StoreU(hn::Add(hn::Set(d, static_cast<uint32_t>(first_id + num_ended)), ended_before), d, ids + row);
    const auto is_end = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&ends));
    hn::StoreU(hn::Compress(hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<uint32_t>(row))), is_end), d,
               last_rows + num_ended);
    num_ended += std::popcount(ends);
  }
  for (; row < num_rows; ++row) {
    const bool is_last = row + 1 == num_rows;
    if (!is_last && keys[row + 1] < keys[row]) return 0;
    ids[row] = static_cast<uint32_t>(first_id + num_ended);
    if (is_last || keys[row + 1] != keys[row]) last_rows[num_ended++] = static_cast<uint32_t>(row);
  }
  return num_ended;
}

/// As bytes, a vector holds enough ids that comparing them with every group beats counting through memory.
void count_ids_kernel(const uint32_t* ids, size_t num_rows, size_t num_groups, uint32_t* counts) {
  constexpr size_t kBlock = 1024;
  const hn::CappedTag<uint8_t, 64> d;
  const size_t lanes = hn::Lanes(d);
  HWY_ALIGN uint8_t bytes[kBlock];
  std::fill_n(counts, num_groups, 0);
  for (size_t begin = 0; begin < num_rows; begin += kBlock) {
    const size_t size = std::min(kBlock, num_rows - begin);
    std::fill(std::copy_n(ids + begin, size, bytes), bytes + kBlock, UINT8_MAX);
    for (size_t group = 0; group < num_groups; ++group) {
      const auto wanted = hn::Set(d, static_cast<uint8_t>(group));
      size_t count = 0;
      for (size_t i = 0; i < size; i += lanes) count += hn::CountTrue(d, hn::Eq(hn::Load(d, bytes + i), wanted));
      counts[group] += static_cast<uint32_t>(count);
    }
  }
}

}  // namespace quern::group_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quern::group_kernels {

QUERN_SIMD_EXPORT(number_runs_kernel);
QUERN_SIMD_EXPORT(count_ids_kernel);

size_t number_runs(const int64_t* keys, size_t num_rows, uint32_t first_id, uint32_t* ids, uint32_t* last_rows) {
  return QUERN_SIMD_DISPATCH(number_runs_kernel)(keys, num_rows, first_id, ids, last_rows);
}

void count_ids(const uint32_t* ids, size_t num_rows, size_t num_groups, uint32_t* counts) {
  QUERN_SIMD_DISPATCH(count_ids_kernel)(ids, num_rows, num_groups, counts);
}

}  // namespace quern::group_kernels
#endif
