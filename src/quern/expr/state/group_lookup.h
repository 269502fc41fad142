// expr/state/group_lookup.h: what the indexes that turn keys into dense ids have in common.
//
// Each gives the next free id to a key that it has not seen, and reports the rows where that happened.
#pragma once

#include "quern/memory/pool_array.h"
#include "quern/vector/vector_ops.h"

namespace quern {

/// The outcome of looking up some rows.
struct GroupLookup {
  explicit GroupLookup(MemoryPool& pool) : ids(pool), new_rows(pool) {}

  PoolArray<uint32_t> ids;
  PoolArray<uint32_t> new_rows;  // The first row of each new group, in the order of their ids.
};

namespace probing {

inline constexpr size_t kPrefetchDistance = 16;  // A Buffer's padding holds as many places.

/// The slots for `size` keys. Tables that fit a cache are kept emptier, since a collision costs a mispredicted branch.
inline size_t capacity_for(size_t size) {
  constexpr size_t kSmall = size_t{1} << 13;
  if (size >= size_t{1} << 31) fail(ErrorCode::kOutOfRange, "too many groups in one hash table");
  return std::bit_ceil(std::max({size_t{64}, std::min(size, kSmall) * 4, size + size * 3 / 4}));
}

inline int shift_for(size_t capacity) { return 64 - std::countr_zero(capacity); }

/// Sets ids[row] to table[index[row]], and tells whether none is kNoRow.
template <typename Index>
bool gather_ids(const uint32_t* table, const Index* index, size_t num_rows, uint32_t* __restrict ids) {
  for (size_t row = 0; row < num_rows; ++row) ids[row] = table[index[row]];
  uint32_t highest = 0;
  for (size_t row = 0; row < num_rows; ++row) highest = std::max(highest, ids[row]);
  return highest != kNoRow;
}

}  // namespace probing
}  // namespace quern
